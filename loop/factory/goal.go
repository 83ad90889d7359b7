package factory

import (
	"context"
	"errors"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/plan"
	"github.com/git-kstrl/git-kstrl/review"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// goalCheck is the name of a goal's success command among the checks.
const goalCheck = policy.PlanCheck + "goal"

// pursue plans one story at a time for a lane, until the goal is reached.
func (j *Job) pursue(ctx context.Context, l *lane) (record.State, string, error) {
	goal := *j.plan.Goal
	for {
		if len(l.Component.Open()) > 0 {
			if state, reason, err := l.Run(ctx); state != record.Accepted {
				return state, reason, err
			}
		}
		short, err := j.evaluate(ctx, l, goal)
		switch steps := len(l.Component.Stories); {
		case err != nil:
			return loop.Outcome(ctx, err)
		case len(short) == 0:
			return record.Accepted, "the success command passes after " + record.Count(steps, "step"), nil
		case steps >= goal.Steps:
			return record.Rejected, "the success command still fails after " + record.Count(steps, "step") + " (--max-steps)", nil
		case j.setting.NoTurns:
			return record.Pending, "", nil
		}

		var story plan.Story
		var blocked string
		err = l.Consult(ctx, j.planner, func(asker review.Asker) (err error) {
			story, blocked, err = review.NextStep(ctx, asker, goal, l.Component.Stories, short)
			return err
		})
		switch {
		case errors.Is(err, review.ErrNoAnswer):
			return record.Rejected, "the planner gave " + err.Error(), nil
		case err != nil:
			return loop.Outcome(ctx, err)
		case blocked != "":
			return record.Rejected, "the planner sees no way on: " + blocked, nil
		}
		l.Component.Stories = append(l.Component.Stories, story)
		j.plan.Components[0].Stories = append(j.plan.Components[0].Stories, story)
		l.Pins.Plan = record.Digest(j.plan)
		l.Journal.Replan(j.plan, record.Event{Kind: record.Planned, Start: &record.Start{Components: []record.Component{{ID: l.id(), Open: []string{story.ID}}}}})
	}
}

// evaluate returns the checks by which a lane's last step falls short of the goal.
// The command is judged as any check is, so gutting what it runs does not reach it.
func (j *Job) evaluate(ctx context.Context, l *lane, goal plan.Goal) ([]record.Check, error) {
	start, err := j.commit(l.Journal.Run().Base)
	q := sensors.Question{Base: start, Candidate: l.Base, Claimed: true, Final: true}
	if err == nil {
		q.Change.Files, err = j.Repo.Diff(start.Tree, l.Base.Tree)
	}
	if err != nil {
		return nil, err
	}
	setting, config := l.Setting, j.Config.ForMerge()
	config.Test, config.Lint, config.Typecheck, config.Ratchet = policy.NoCommand, policy.NoCommand, policy.NoCommand, false
	config.Checks = []*policy.Check{{Name: goalCheck, Command: goal.Command}}
	setting.Meter = setting.Meter.Fork(config)
	m, err := setting.Remeasure(ctx, q, l.Steps, loop.AttemptFile("_goal", len(l.Component.Stories), ""))
	for i, c := range m.Checks {
		if c.Name == goalCheck && (c.ExitCode != 0 || c.Status == record.Skipped) && !c.Blocks() { // no failure is excused for being old
			m.Checks[i].Status = record.Fail
		}
	}
	l.Journal.Append(record.Event{Kind: record.Measured, Checks: m.Checks})
	return slices.DeleteFunc(m.Checks, func(c record.Check) bool { return !c.Blocks() }), err
}
