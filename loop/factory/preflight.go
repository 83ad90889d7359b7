package factory

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/loop/agent"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/confine"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// preflight makes sure of everything that a first attempt needs.
func (j *Job) preflight(ctx context.Context) (err error) {
	l := &j.loop
	l.Bounds = j.Config.Bounds(len(l.Component.Open()))
	if err := j.chooseTeam(ctx); err != nil {
		return err
	}
	if err := j.openMeter(); err != nil {
		return err
	}
	if err := j.prepareSites(ctx); err != nil {
		return err
	}
	if len(l.Meter.Checks())+len(l.Component.Fixtures) == 0 && l.Team.Reviewer == nil {
		return errors.New("nothing would judge the work: no check was found, and review is skipped\n" +
			"Set [verify] test_command in " + policy.ConfigFile + ", or turn review on")
	}
	if err := l.Baseline.Preflight(ctx); err != nil {
		return err
	}
	l.Desk.Uncommitted = j.uncommitted()
	for _, a := range []agent.Agent{l.Team.Engineer, cmp.Or(l.Team.Reviewer, l.Team.Engineer)} {
		if err := proc.Runnable(a.Profile().Command, l.Workspace.Dir, l.Team.Env); err != nil {
			return fmt.Errorf("the agent's command cannot run: %w\nIt runs in a checkout of the base: use an absolute path, or commit the file", err)
		}
	}
	return nil
}

func (j *Job) openMeter() (err error) {
	if j.pool, err = j.Repo.Pool(j.Cache); err == nil {
		j.loop.Meter, err = sensors.NewMeter(j.Repo, j.pool, j.Config, j.Env, j.secrets)
	}
	return err
}

func (j *Job) chooseTeam(ctx context.Context) (err error) {
	team, needCost := &j.loop.Team, j.loop.Bounds.CostRequired
	team.Env = append(confine.AgentEnv(j.Env), "KSTRL_RUN="+j.id) // by which one that outlives kstrl is found
	if team.Engineer, err = agent.ForRole(j.Config, agent.Engineer, team.Env); err != nil {
		return err
	}
	if j.Config.ReviewMode != policy.ReviewSkip {
		if team.Reviewer, team.Choice, err = agent.ChooseReviewer(ctx, j.Config, team.Engineer, team.Env, needCost); err != nil {
			return fmt.Errorf("choose the reviewer: %w", err)
		}
	}
	for _, a := range []agent.Agent{team.Engineer, cmp.Or(team.Reviewer, team.Engineer)} {
		if needCost && a.Profile().Unpriced {
			return fmt.Errorf("%s reports no cost, so factory.max_cost_usd could not be kept\nRemove the cap and rely on the other bounds, or use another agent", a.Profile().Name)
		}
	}
	return nil
}

// prepareSites checks out and sets up the base twice: to work in, and to measure.
func (j *Job) prepareSites(ctx context.Context) error {
	l := &j.loop
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		l.Workspace, err = l.Meter.Prepare(ctx, sensors.ForWork, j.base)
		return err
	})
	group.Go(func() (err error) {
		l.Baseline, err = l.Meter.Prepare(ctx, sensors.ForJudging, j.base)
		return err
	})
	err := group.Wait()
	for _, site := range []*sensors.Site{l.Workspace, l.Baseline} {
		if site != nil {
			j.release = append(j.release, site.Release)
		}
	}
	return err
}
