package factory

import (
	"cmp"
	"context"
	"fmt"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/agent"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/confine"
	"github.com/git-kstrl/git-kstrl/policy/plan"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// A Submission is a commit to be judged as it is.
type Submission struct {
	Commit, Base git.Commit
	Planned      bool // the plan that the config names applies to it
}

// prepareSubmission is pin and preflight for a run with no engineer.
func (j *Job) prepareSubmission(ctx context.Context) (err error) {
	l, s := &j.loop, j.Submission
	if j.base = s.Base; s.Base.Tree == s.Commit.Tree {
		return fmt.Errorf("%s changes nothing since %s\nName what it is to be compared with, such as --base %[1]s^", record.Short(s.Commit.ID), record.Short(s.Base.ID))
	}
	j.plan = plan.Plan{Header: record.Header{Version: record.Version}, Components: []plan.Component{{ID: "main"}}}
	if s.Planned {
		if j.plan, err = j.readPlan(); err != nil {
			return err
		}
	}
	j.plan.Title = "accept " + record.Short(s.Commit.ID)
	if err := j.pinPlan(); err != nil {
		return err
	}
	for i := range l.Component.Stories { // the flags are the author's word
		l.Component.Stories[i].Done = false
	}
	l.Bounds, l.Scope = j.Config.Bounds(1), l.Scope.With(j.inWorkspace(j.Config.PlanPath, j.Config.PlanPath), j.Config.Progress(j.Config.PlanPath))
	if len(l.Component.Stories) == 0 {
		j.Config.SkipReview()
	} else if j.Config.ReviewMode != policy.ReviewSkip {
		l.Team.Env = confine.AgentEnv(j.Env)
		if l.Team.Reviewer, l.Team.Choice, err = agent.ChooseReviewer(ctx, j.Config, nil, l.Team.Env, l.Bounds.CostRequired); err != nil {
			return fmt.Errorf("a plan needs a reviewer: %w", err)
		}
	}
	if err := j.reserve(j.id); err != nil { // it has no branch, but must be seen to be alive
		return err
	}
	if err := j.openMeter(); err != nil {
		return err
	}

	// The base comes first, so that its checks are the ones that are pinned.
	if l.Baseline, err = l.Meter.Prepare(ctx, sensors.ForJudging, s.Base); err != nil {
		return err
	}
	j.release = append(j.release, l.Baseline.Release)
	if err := l.Baseline.Preflight(ctx); err != nil {
		return err
	}
	if len(l.Meter.Checks()) == 0 && l.Team.Reviewer == nil { // the commit may bring the project's first
		if err := l.Baseline.Load(ctx, s.Commit); len(l.Meter.Checks()) == 0 {
			return cmp.Or(err, sensors.ErrNoChecks)
		}
	}
	return nil
}

func (j *Job) accept(ctx context.Context) (record.State, string, error) {
	commits, err := j.Repo.Range(j.base.ID, j.Submission.Commit.ID)
	if err != nil {
		return record.Interrupted, "", err
	}
	return j.loop.Accept(ctx, j.base, j.Submission.Commit, commits)
}
