package factory

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

// The files in which a run's private ref has its pins.
const (
	pinnedConfig = "config.toml"
	pinnedDesk   = "desk.json"
)

// A Resumption asks for an earlier run to go on.
type Resumption struct {
	Run record.Run
	// Afresh gives what stopped short new bounds, and the run the operator's
	// config as it is now.
	Afresh    bool
	Component string // the only one to retry, if not all
	NoTurns   bool   // only deliver and merge what a person has approved
}

// prepareResumption pins what the run pinned. But commands are never taken from
// another clone, and what was redacted cannot be had back: in both cases the
// config is the operator's.
func (j *Job) prepareResumption(ctx context.Context) (err error) {
	store, run, afresh := j.setting.Store, j.Resumption.Run, j.Resumption.Afresh
	if j.past, err = store.Events(run); err != nil {
		return err
	}
	data, _ := store.Plan(run)
	j.plan, err = record.Decode[plan.Plan](data)
	if err != nil || run.Branch == "" || j.planned() && len(j.plan.Components) == 0 || len(j.past) == 0 || j.past[0].Start == nil {
		return fmt.Errorf("run %s has no work that could go on\nRun the command that made it again", run.ID)
	}
	if j.past[0].Start.Holdout && j.setting.Holdout == nil {
		return fmt.Errorf("run %s had a holdout, of which nothing is stored\nGive it again: git kstrl resume %[1]s --holdout DIR", run.ID)
	}
	if err := j.vouch(run); err != nil {
		return err
	}
	j.id, j.Task, j.branch, j.setting.NoTurns = run.ID, "", run.Branch, j.Resumption.NoTurns
	if text, _ := j.Repo.Blob(gitstore.LocalFile(run.ID, pinnedConfig)); run.Own && !afresh && record.Digest(string(text)) == j.past[0].Start.Config {
		if j.Config, err = policy.Parse(text, nil, nil); err != nil {
			return err
		}
	}
	if j.setting.Team.Recall(j.past); afresh {
		j.Config.Renew(run)
	}

	last := run.Base
	for _, e := range j.past {
		if e.Decision != nil && e.Decision.Commit != "" && (e.Merged != nil || !j.trained()) {
			last = e.Decision.Commit
		}
	}
	if j.base, err = j.commit(last); err != nil {
		return err
	}
	j.pinPlan()
	if err := j.readDesk(); err != nil {
		return err
	}
	if desk, _ := j.Repo.Blob(gitstore.LocalFile(run.ID, pinnedDesk)); run.Own && !afresh {
		_ = json.Unmarshal(desk, &j.desk) // without it, the operator's stands
	}
	if err := j.takeBranch(); err != nil {
		return err
	}
	if now, err := store.Run(run.ID); err != nil || now.Events != run.Events {
		return cmp.Or(err, fmt.Errorf("run %s has gone on meanwhile\nSee `git kstrl status`", run.ID))
	}
	proc.EndMarked("KSTRL_RUN=" + run.ID)
	if err := j.preflight(ctx); err != nil {
		return err
	}
	return j.redeliver(run)
}

// vouch refuses another clone's plan if it has commands that the operator's own
// copy of it has not.
func (j *Job) vouch(run record.Run) (err error) {
	if j.plan.Components, err = plan.Order(j.plan.Components); err != nil && j.planned() {
		return fmt.Errorf("the plan of run %s: %w", run.ID, err)
	}
	if run.Own || j.Plan != nil {
		return nil
	}
	own, _ := plan.Load(j.Repo.Root, cmp.Or(j.inWorkspace(j.plan.Source, ""), j.Config.PlanPath))
	for _, command := range j.plan.Commands() {
		if !slices.Contains(own.Commands(), command) {
			return fmt.Errorf("run %s is another clone's, and its plan would run `%s`\nCheck out the same plan here, or start a run of your own", run.ID, record.Line(command, 100))
		}
	}
	return nil
}

// lastStep returns the latest commit that the resumed run made on a lane, unless
// that was sent back.
func (j *Job) lastStep(component string) (commit string) {
	for _, e := range j.past {
		if e.Component == component && e.Kind == record.SentBack {
			commit = ""
		} else if e.Component == component && e.Decision != nil {
			commit = cmp.Or(e.Decision.Commit, commit)
		}
	}
	return commit
}

// recall gives a lane its past. One that had stopped short stays so, unless it is
// retried or a person has answered.
func (j *Job) recall(l *lane) {
	run := j.Resumption.Run
	was := run.Component(l.id())
	l.Past = &loop.Past{Afresh: j.Resumption.Afresh && cmp.Or(j.Resumption.Component, l.id()) == l.id()}
	for _, e := range j.past {
		if e.Component == l.id() {
			l.Past.Events = append(l.Past.Events, e)
		}
	}
	if j.trained() {
		l.Past.Start, _ = j.Repo.Commit(cmp.Or(was.Base, "-")) // if it is not here, the lane starts anew
	} else {
		l.Past.Start, _ = j.Repo.Commit(run.Base)
	}
	if l.Base.ID == "" && was.Attempts > 0 {
		l.Base = l.Past.Start
	}
	if l.Past.Afresh {
		return
	}
	l.clashes = was.Clashes
	waiting := j.itemOf(l).Waiting() && (!j.Attended || j.itemOf(l).Kind != record.Checkpoint)
	if was.State == record.Rejected || was.State == record.Held && waiting {
		l.state, l.reason = was.State, was.Reason
	}
}

// itemOf returns the inbox item on a lane's latest verdict.
func (j *Job) itemOf(l *lane) record.Item {
	receipt := j.Resumption.Run.Component(l.id()).Receipt
	if i := slices.IndexFunc(j.setting.Inbox, func(item record.Item) bool { return item.Receipt == receipt }); i >= 0 {
		return j.setting.Inbox[i]
	}
	return record.Item{State: record.Open}
}

// redeliver brings the branch up to the run's last step. The receipt proves that
// it was meant to be there.
func (j *Job) redeliver(run record.Run) error {
	i := slices.IndexFunc(run.Receipts, func(d record.Decision) bool { return d.Commit == j.base.ID })
	if i < 0 || j.tip == j.base.ID {
		return nil
	}
	r, err := j.setting.Store.Receipt(run.Receipts[i].Receipt)
	if err != nil || r.Verdict != record.Accepted || r.Commit != j.base.ID || r.Branch != j.branch {
		return err
	}
	err = j.setting.Store.Redeliver(r, j.tip)
	if j.tip = r.Commit; !j.trained() {
		j.lanes[0].BranchTip = r.Commit
	}
	return err
}

// commit reads one that a resumed run names.
func (j *Job) commit(id string) (git.Commit, error) {
	commit, err := j.Repo.Commit(id)
	if err != nil {
		err = fmt.Errorf("this clone lacks the code of run %s: %w\nRun `git kstrl push --attempts` where it began, then `git kstrl fetch` here", j.id, err)
	}
	return commit, err
}
