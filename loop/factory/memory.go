package factory

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/agent"
	"github.com/git-kstrl/git-kstrl/loop/audit"
	"github.com/git-kstrl/git-kstrl/loop/brief/atlas"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/review"
)

// factsWait is the longest that a component's start waits for its dependencies' facts.
// Any that come later reach its next turn.
const factsWait = 30 * time.Second

func (j *Job) openMemory() {
	memory, team := j.setting.Memory, j.setting.Team
	memory.Atlas, memory.Project = atlas.Open(j.Repo, j.pool.Dir, j.Config), j.plan.Branch
	if j.Config.Knowledge.Enabled && (len(j.plan.Components) != 1 || j.Config.Knowledge.Distil == policy.DistilAlways) {
		team.Distiller, _ = agent.ForRole(j.Config, review.DistillerName, team.Env) // a run can do without
	}
	if j.Config.Evolution.Enabled {
		trials, _ := audit.Lessons(j.setting.Store)
		for _, trial := range trials {
			if trial.Status != audit.Retired {
				memory.Lessons = append(memory.Lessons, trial.Lesson)
			}
		}
	}
}

// upstream returns the components that count as a lane's dependencies.
func (j *Job) upstream(l *lane) (ids []string) {
	for _, first := range l.needs {
		if ids = append(ids, first.id()); j.Config.Knowledge.Dependencies == policy.Transitive {
			ids = append(ids, first.Upstream...)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// distil has facts noted about a lane's work, beside its merge.
func (f *floor) distil(ctx context.Context, l *lane) {
	needed := slices.ContainsFunc(f.lanes, func(o *lane) bool { return o.state == record.Pending })
	if l.Team.Distiller == nil || !needed && f.Config.Knowledge.Distil != policy.DistilAlways {
		return
	}
	work := l.Distil()
	noted, done := context.WithTimeout(ctx, factsWait)
	l.noted = noted.Done()
	f.send(func() func() {
		work(ctx)
		return done
	})
}

// learn looks, after a run that had a claim rejected, at which failures recur.
func (j *Job) learn() {
	settings, journal := j.Config.Evolution, j.setting.Journal
	run := journal.Run()
	if !settings.Enabled || !settings.Propose && !settings.Apply || run.Branch == "" || !slices.ContainsFunc(run.Receipts, func(d record.Decision) bool { return d.Commit == "" }) {
		return
	}
	proposals, _ := audit.Propose(j.setting.Store, settings)
	for _, p := range proposals {
		text := fmt.Sprintf("%s has recurred in %d of %d pieces of work; see `git kstrl evolve`", p.Signature, p.Before.Had, p.Before.Of)
		if settings.Apply && audit.Mechanical(p) && audit.Apply(j.setting.Store, j.secrets.Redact, p) == nil {
			text = p.Signature + " has recurred, and is now a lesson"
		}
		journal.Append(record.Event{Kind: record.Notice, Text: text})
	}
}
