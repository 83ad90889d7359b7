package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// Remeasure examines a tree that accepted steps make together, allowing what
// they were allowed. Its logs go to a folder of the run's private ref.
func (s Setting) Remeasure(ctx context.Context, q sensors.Question, steps []record.Receipt, folder string) (sensors.Measurement, error) {
	site, err := s.Meter.Prepare(ctx, sensors.ForJudging, q.Candidate)
	if failed, ok := errors.AsType[*sensors.SetupError](err); ok {
		return sensors.Measurement{Checks: []record.Check{failed.Check}}, nil
	} else if err != nil {
		return sensors.Measurement{}, err
	}
	defer site.Release()
	var waivers []record.Waiver
	q.MayChangeTests, waivers = record.Allowances(steps)
	q.Keep = s.keepLogs(folder)
	m, err := site.Examine(ctx, q)
	m.Checks = record.Waived(m.Checks, "as was allowed in a step", waivers...)
	return m, cmp.Or(err, context.Cause(ctx), runnable(m.Checks))
}

func (s Setting) keepLogs(folder string) sensors.LogKeeper {
	return func(name string, log *proc.Spool) (string, error) {
		return s.Journal.KeepOutput(path.Join(folder, name+".log"), log)
	}
}

// runnable returns an error for a check whose program is missing on the base
// too, so that no attempt would mend it. A plan may yet bring its own.
func runnable(checks []record.Check) error {
	for _, c := range checks {
		if c.NotRunnable && !strings.HasPrefix(c.Name, policy.PlanCheck) {
			return fmt.Errorf("the %s check needs a program that is missing\nInstall it, or set [verify] setup_command; `git kstrl sense` tries it at no cost", c.Name)
		}
	}
	return nil
}
