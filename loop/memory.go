package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/brief"
	"github.com/git-kstrl/git-kstrl/loop/brief/atlas"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/review"
)

// Memory is what a run's briefs draw on beside the plan. None of it can fail a run.
type Memory struct {
	Atlas   *atlas.Atlas
	Lessons []record.Lesson
	Project string // whose facts are read and written

	mu      sync.Mutex
	charted string // the commit that was last asked about, as many components have the same base
	chart   func() (*atlas.Chart, error)
}

func (m *Memory) chartOf(base git.Commit) (*atlas.Chart, error) {
	m.mu.Lock()
	if m.charted != base.ID {
		m.charted, m.chart = base.ID, sync.OnceValues(func() (*atlas.Chart, error) { return m.Atlas.Chart(base.Tree, base) })
	}
	chart := m.chart
	m.mu.Unlock()
	return chart()
}

func (m *Memory) facts() string { return gitstore.Facts + "/" + record.Key(m.Project) }

func (s Setting) tree(commit git.Commit) brief.Tree {
	return func(path string) []byte {
		data, _ := s.Repo.Blob(commit.Tree + ":" + path) // nil if there is none
		return data
	}
}

// remember gives the brief what is known of the code at the last step.
func (l *Loop) remember() {
	b := &l.brief
	b.Standing, b.Lessons = l.Desk.Standing, nil
	for _, lesson := range l.Memory.Lessons {
		b.Lessons = append(b.Lessons, lesson.Text)
	}
	if l.Config.Knowledge.Enabled {
		facts, _ := l.Store.Filed[record.Fact](l.Memory.facts(), gitstore.Everyones)
		b.Knowledge = brief.Recall(facts, l.Component.ID, l.Upstream, l.Config.Knowledge, l.tree(l.Base))
	}
	if !l.Config.Context.Enabled || l.step.charted {
		return
	}
	var task []string
	for _, story := range b.Stories {
		task = slices.Concat(task, []string{story.Title, story.Description}, story.Criteria)
	}
	base, _ := l.Repo.Commit(l.Base.ID) // with its parents
	chart, err := l.Memory.chartOf(base)
	if l.step.charted, b.Context = true, ""; err != nil {
		l.notice("the brief has no context: %s", err)
		return
	}
	b.Context = chart.Slice(strings.Join(task, "\n"), l.Config.Context, nil).Text
}

// account adds to a receipt what its brief drew on.
func (l *Loop) account(r *record.Receipt, c candidate) {
	for _, lesson := range l.Memory.Lessons {
		r.Lessons = append(r.Lessons, lesson.ID)
	}
	r.Uptake = l.brief.Knowledge.Uptake(func() string {
		var work strings.Builder
		for _, file := range c.change.Files {
			for _, hunk := range file.TextFragments {
				for _, line := range hunk.Lines {
					if line.Op == gitdiff.OpAdd {
						work.WriteString(line.Line)
					}
				}
			}
		}
		return work.String() + l.Desk.Progress
	})
}

// Distil has facts noted about what a loop has delivered. It works on a copy, so
// the loop may go on, and it spends nothing that the run's own work could need.
func (l *Loop) Distil() func(context.Context) {
	d := &Loop{Setting: l.Setting, Component: l.Component, Bounds: l.Bounds, Base: l.Base, start: l.start, tally: l.tally, Steps: l.Steps}
	return func(ctx context.Context) {
		usage, b := d.Journal.Run().Usage, d.Bounds
		usage.CostUSD, usage.Tokens = 2*usage.CostUSD, 2*usage.Tokens
		if distiller := d.Team.Distiller; distiller == nil || d.start.Tree == d.Base.Tree || b.Spent(usage) != "" || b.JudgeCalls > 0 ||
			b.CostRequired && (distiller.Profile().Unpriced || distiller.Profile().Command != "") || d.Team.fault(distiller).Kind != "" {
			return
		}
		if err := d.distil(ctx); err != nil && ctx.Err() == nil {
			d.notice("no facts were noted: %s", err)
		}
	}
}

func (l *Loop) distil(ctx context.Context) error {
	defer l.releaseSite()
	diff, err := l.Repo.Diff(l.start.Tree, l.Base.Tree)
	asker, askerErr := l.askerOn(ctx, l.Team.Distiller, candidate{commit: l.Base})
	if err = cmp.Or(err, askerErr); err != nil {
		return err
	}
	claims, err := review.Distil(ctx, aside{asker}, l.Component.Stories, diff)
	best := record.Confidences[0]
	if last := l.Steps[len(l.Steps)-1]; last.Review == nil || last.Gates.ReviewMode != policy.ReviewHard {
		best = "asserted"
	}
	facts := map[string]record.Fact{}
	for _, claim := range claims {
		if f, ok := brief.Check(claim, best, l.tree(l.Base)); ok && len(facts) < l.Config.Knowledge.MaxFacts {
			f.ID, f.Run, f.Component = record.Key(l.Component.ID, f.Claim), l.Journal.Run().ID, l.Component.ID
			facts[f.ID] = f
		}
	}
	if len(claims) > 0 {
		l.notice("%s noted, of %d", record.Count(len(facts), "fact"), len(claims))
	}
	return cmp.Or(err, l.Store.File(l.Memory.facts(), facts, l.Meter.Secrets.Redact))
}

// aside asks once, and keeps a fault from the team, which would wait on it.
type aside struct{ *asker }

func (a aside) Ask(ctx context.Context, q review.Question) ([]byte, error) {
	t, err := a.call(ctx, a.agent, q)
	if err == nil && (t.Fault.Kind != "" || t.Exit.Code != 0) {
		err = fmt.Errorf("%w: %s", review.ErrNoAnswer, cmp.Or(t.Fault.Reason, "it failed, or ran out of time"))
	}
	return t.Reply, err
}
