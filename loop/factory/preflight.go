package factory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/loop/agent"
	"github.com/git-kstrl/git-kstrl/loop/agent/prepare"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/confine"
	"github.com/git-kstrl/git-kstrl/review"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// preflight makes sure of everything that a first attempt needs.
func (j *Job) preflight(ctx context.Context) (err error) {
	if err := j.chooseTeam(ctx); err != nil {
		return err
	}
	if err := j.openMeter(); err != nil {
		return err
	}
	j.openMemory()
	if err := j.prepareSites(ctx); err != nil {
		return err
	}
	team := j.setting.Team
	for _, a := range j.agents() {
		if err := proc.Runnable(a.Profile().Command, j.workspace.Dir, team.Env); err != nil {
			return fmt.Errorf("the agent's command cannot run: %w\nIt runs in a checkout of the base: use an absolute path, or commit the file", err)
		}
	}
	if j.PlanOnly {
		return nil
	}
	if _, err := prepare.Plan(j.Config, j.Repo, j.workspace); err != nil {
		return err
	}
	unjudged := func(l *lane) bool {
		return len(l.Component.Open()) > 0 && len(l.Component.Fixtures)+len(l.Component.Commands()) == 0
	}
	if len(j.setting.Meter.Checks()) == 0 && team.Reviewer == nil && (!j.planned() || slices.ContainsFunc(j.lanes, unjudged) || j.plan.Goal != nil) {
		return errors.New("nothing would judge the work: no check was found, and review is skipped\n" +
			"Set [verify] test_command in " + policy.ConfigFile + ", or turn review on")
	}
	if err := j.baseline.Preflight(ctx); err != nil {
		return err
	}
	return j.checkCommands()
}

// checkCommands looks for the programs of the plan's own commands. One that is
// named by a path may be the work of a story.
func (j *Job) checkCommands() error {
	env, err := j.baseline.Env(j.Env)
	commands := []string{j.Config.ContractTest}
	for _, l := range j.lanes {
		commands = append(commands, l.Component.Commands()...)
	}
	for _, command := range commands {
		calls, _ := proc.Calls(command)
		if err != nil || command == policy.NoCommand || slices.ContainsFunc(calls, func(call []string) bool { return strings.Contains(call[0], "/") || proc.Script(call) != "" }) {
			continue
		}
		if err := proc.Runnable(command, j.baseline.Dir, env); err != nil {
			return fmt.Errorf("the command `%s` cannot run: %w\nInstall it, or change it in the plan or in [contract]", command, err)
		}
	}
	return err
}

func (j *Job) openMeter() (err error) {
	if j.pool, err = j.Repo.Pool(); err == nil {
		j.setting.Meter, err = sensors.NewMeter(j.Repo, j.pool, j.Config, j.Env, j.secrets)
	}
	if err != nil {
		return err
	} else if j.Holdout != "" {
		j.setting.Meter.Cells.Hide(j.Holdout)
	}
	for _, dir := range j.Guarded {
		j.setting.Meter.Cells.Show(dir)
	}
	return nil
}

func (j *Job) chooseTeam(ctx context.Context) (err error) {
	team, config, needCost := j.setting.Team, j.Config, j.Config.Bounds(0).CostRequired
	team.Env = append(confine.AgentEnv(j.Env), "KSTRL_RUN="+j.id) // by which one that outlives kstrl is found
	named := func(key string, names []string) (agents []agent.Agent) {
		for _, name := range names {
			if a, namedErr := agent.Named(config, name, team.Env); namedErr == nil {
				agents = append(agents, a)
			} else if err == nil {
				err = fmt.Errorf("%s: %w", key, namedErr)
			}
		}
		return agents
	}
	if !j.planned() || j.plan.Goal != nil {
		j.planner, err = agent.ForRole(config, "architect", team.Env)
	}
	if team.Fallback = named("agent.fallback", config.Fallback); err == nil && !j.PlanOnly {
		team.Engineer, err = agent.ForRole(config, agent.Engineer, team.Env)
	}
	if err == nil && !j.PlanOnly {
		err = j.chooseJudges(ctx)
	}
	team.Ladder = named("agent.ladder", config.Ladder)
	racers := named("agent.race", config.Racers)
	if len(racers) == 0 {
		racers = []agent.Agent{team.Engineer}
	}
	if err != nil {
		return err
	} else if config.Rivals() > maxRivals {
		return fmt.Errorf("a race of %d is over the limit of %d\nLower --race or run.race", config.Rivals(), maxRivals)
	}
	for i := range config.Rivals() {
		team.Racers = append(team.Racers, racers[i%len(racers)])
	}
	for _, a := range j.agents() {
		if needCost && a.Profile().Unpriced {
			return fmt.Errorf("%s reports no cost, so factory.max_cost_usd could not be kept\nRemove the cap and rely on the other bounds, or use another agent", a.Profile().Name)
		}
	}
	return nil
}

func (j *Job) chooseJudges(ctx context.Context) (err error) {
	team, config := j.setting.Team, j.Config
	if config.ReviewMode != policy.ReviewSkip {
		if team.Reviewer, team.Choice, err = agent.ChooseReviewer(ctx, config, team.Engineer, team.Env, config.Bounds(0).CostRequired); err != nil {
			return fmt.Errorf("choose the reviewer: %w", err)
		}
	}
	if config.SecurityMode != policy.ReviewSkip {
		if team.Security, err = agent.ForRole(config, review.SecurityName, team.Env); err != nil {
			return fmt.Errorf("choose the security reviewer: %w", err)
		}
	}
	return nil
}

const maxRivals = 16

// agents lists all that the run may call.
func (j *Job) agents() []agent.Agent {
	team := j.setting.Team
	all := slices.Concat([]agent.Agent{team.Engineer, team.Reviewer, team.Security, j.planner}, team.Fallback, team.Ladder, team.Racers)
	return slices.DeleteFunc(all, func(a agent.Agent) bool { return a == nil })
}

// prepareSites checks out and sets up the base twice: to work in, and to measure.
func (j *Job) prepareSites(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		j.workspace, err = j.setting.Meter.Prepare(ctx, sensors.ForWork, j.base)
		return err
	})
	group.Go(func() (err error) {
		if !j.PlanOnly {
			j.baseline, err = j.setting.Meter.Prepare(ctx, sensors.ForJudging, j.base)
		}
		return err
	})
	return group.Wait()
}
