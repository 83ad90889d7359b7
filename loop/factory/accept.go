package factory

import (
	"cmp"
	"context"
	"fmt"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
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
	s, team := j.Submission, j.setting.Team
	if j.base = s.Base; s.Base.Tree == s.Commit.Tree {
		return fmt.Errorf("%s changes nothing since %s\nName what it is to be compared with, such as --base %[1]s^", record.Short(s.Commit.ID), record.Short(s.Base.ID))
	}
	j.plan = plan.Plan{Header: record.Current, Components: []plan.Component{{ID: "main"}}}
	if s.Planned {
		if j.plan, err = j.readPlan(); err != nil {
			return err
		}
	}
	j.plan.Title = "accept " + record.Short(s.Commit.ID)
	j.pinPlan()
	l := &lane{state: record.Running, Component: j.plan.Whole(), Bounds: j.Config.Bounds(1)}
	if l.Scope, err = policy.NewScope(j.Config.Allowed, l.Component.AllowedPaths); err != nil {
		return err
	}
	source := cmp.Or(j.plan.Source, j.Config.PlanPath)
	j.lanes, l.Scope = []*lane{l}, l.Scope.With(j.inWorkspace(source, source), j.Config.Progress(source))
	if len(l.Component.Stories) == 0 {
		j.Config.Force("factory.review_mode", policy.ReviewSkip, "no plan")
	}
	team.Env = confine.AgentEnv(j.Env)
	if err := j.chooseJudges(ctx); err != nil {
		return err
	}
	if err := j.reserve(j.id); err != nil { // it has no branch, but must be seen to be alive
		return err
	}
	if err := j.openMeter(); err != nil {
		return err
	}

	// The base comes first, so that its checks are the ones that are pinned.
	meter := j.setting.Meter
	site, err := meter.Prepare(ctx, sensors.ForJudging, s.Base)
	if err != nil {
		return err
	}
	defer site.Release()
	if err := site.Preflight(ctx); err != nil {
		return err
	}
	if len(meter.Checks()) == 0 && team.Reviewer == nil { // the commit may bring the project's first
		if err := site.Load(ctx, s.Commit); len(meter.Checks()) == 0 {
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
	l := j.lanes[0]
	l.Setting = j.setting
	state, reason, err := l.Accept(ctx, j.base, j.Submission.Commit, commits)
	if err == nil {
		j.settle(l, state, reason)
	}
	return state, reason, err
}
