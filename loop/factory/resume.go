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
	// Afresh gives it new bounds, and the operator's config as it is now.
	Afresh bool
}

// prepareResumption pins what the run pinned. But commands are never taken from
// another clone, and what was redacted cannot be had back: in both cases the
// config is the operator's.
func (j *Job) prepareResumption(ctx context.Context) error {
	l, run := &j.loop, j.Resumption.Run
	events, err := j.store.Events(run)
	if err != nil {
		return err
	}
	data, _ := j.store.Plan(run)
	j.plan, err = record.Decode[plan.Plan](data)
	if err != nil || run.Branch == "" || len(j.plan.Components) != 1 || len(events) == 0 || events[0].Start == nil {
		return fmt.Errorf("run %s has no work that could go on\nRun the command that made it again", run.ID)
	}
	if events[0].Start.Holdout && l.Holdout == nil {
		return fmt.Errorf("run %s had a holdout, of which nothing is stored\nGive it again with --holdout", run.ID)
	}
	j.id, j.Task, l.Branch = run.ID, "", run.Branch
	if text, _ := j.Repo.Blob(gitstore.LocalFile(run.ID, pinnedConfig)); run.Own && !j.Resumption.Afresh && record.Digest(string(text)) == events[0].Start.Config {
		if j.Config, err = policy.Parse(text, nil, nil); err != nil {
			return err
		}
	}
	if l.Config = j.Config; j.Resumption.Afresh && j.Config.MaxCostUSD > 0 {
		j.Config.MaxCostUSD += run.Usage.CostUSD
	}
	if err := cmp.Or(j.pinPlan(), j.layDesk()); err != nil {
		return err
	}
	if desk, _ := j.Repo.Blob(gitstore.LocalFile(run.ID, pinnedDesk)); run.Own && !j.Resumption.Afresh {
		_ = json.Unmarshal(desk, &l.Desk) // without it, the operator's stands
	}

	l.Past = &loop.Past{Events: events, Afresh: j.Resumption.Afresh}
	if l.Past.Start, j.base, err = j.whereItStood(run); err != nil {
		return err
	}
	if err := j.takeBranch(); err != nil {
		return err
	}
	if now, err := j.store.Run(run.ID); err != nil || now.Events != run.Events {
		return cmp.Or(err, fmt.Errorf("run %s has gone on meanwhile\nSee `git kstrl status`", run.ID))
	}
	proc.EndMarked("KSTRL_RUN=" + run.ID)
	if err := j.preflight(ctx); err != nil {
		return err
	}
	return j.redeliver(run)
}

// redeliver brings the branch up to the run's last step. The receipt proves that
// it was meant to be there.
func (j *Job) redeliver(run record.Run) error {
	l := &j.loop
	i := slices.IndexFunc(run.Receipts, func(d record.Decision) bool { return d.Commit == j.base.ID })
	if i < 0 || l.BranchTip == j.base.ID {
		return nil
	}
	r, err := j.store.Receipt(run.Receipts[i].Receipt)
	if err != nil || r.Verdict != record.Accepted || r.Commit != j.base.ID || r.Branch != l.Branch {
		return err
	}
	tip := l.BranchTip
	l.BranchTip = r.Commit
	return j.store.Redeliver(r, tip)
}

// whereItStood returns the commits at which a run began, and made its last step.
func (j *Job) whereItStood(run record.Run) (start, last git.Commit, err error) {
	step := run.Base
	for _, d := range slices.Backward(run.Receipts) {
		if d.Commit != "" {
			step = d.Commit
			break
		}
	}
	if start, err = j.Repo.Commit(run.Base); err == nil {
		last, err = j.Repo.Commit(step)
	}
	if err != nil {
		err = fmt.Errorf("this clone lacks the code of run %s: %w\nRun `git kstrl push --attempts` where it began, then `git kstrl fetch` here", run.ID, err)
	}
	return start, last, err
}
