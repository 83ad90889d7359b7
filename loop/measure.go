package loop

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// surveyBase measures the base beside the first turn. One function waits for
// the result; the other gives up on it.
func (l *Loop) surveyBase(ctx context.Context) (wait func() []record.Check, abandon func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	var checks []record.Check
	go func() {
		defer close(done)
		defer l.Baseline.Release()
		event := record.Event{Kind: record.BaseMeasured, Component: l.Component.ID}
		found, err := l.Baseline.Survey(ctx, l.keepLogs(0))
		if err == nil {
			checks, event.Checks = found, sensors.AgainstBase(found, nil)
		} else {
			event.Kind, event.Text = record.Notice, "the base could not be measured: "+err.Error()
		}
		if ctx.Err() == nil {
			l.Journal.Append(event)
		}
	}()
	return func() []record.Check { <-done; return checks }, func() { cancel(); <-done }
}

// measure gathers the evidence on a candidate that costs no model call.
func (l *Loop) measure(ctx context.Context, c candidate) (policy.Evidence, error) {
	evidence := policy.Evidence{
		Checks: c.change.Checks, ReviewMode: l.Config.ReviewMode,
		Empty: c.commit.Tree == l.step.base.Tree, Delivered: l.step.base.ID != l.start.ID,
	}
	switch {
	case c.change.Unsafe: // its logs would spread the secret, and it is in no checkout's reach
	case evidence.Empty:
		evidence.Checks = slices.Concat(evidence.Checks, sensors.AgainstBase(l.step.checks(), nil))
	default:
		checks, err := l.runChecks(ctx, c)
		if err != nil {
			return evidence, err
		}
		base := l.step.checks()
		evidence.Checks = slices.Concat(evidence.Checks, sensors.AgainstBase(checks, base))
		if err := missingProgram(checks, base); err != nil {
			l.record(record.Event{Kind: record.Measured, Checks: evidence.Checks})
			return evidence, err
		}
	}
	l.record(record.Event{Kind: record.Measured, Checks: evidence.Checks})
	return evidence, ctx.Err()
}

// runChecks measures a candidate. If its dependencies cannot be set up, that is
// its one check.
func (l *Loop) runChecks(ctx context.Context, c candidate) ([]record.Check, error) {
	err := l.prepareSite(ctx, c)
	if failed, ok := errors.AsType[*sensors.SetupError](err); ok {
		return []record.Check{failed.Check}, nil
	} else if err != nil {
		return nil, err
	}
	return l.site.Measure(ctx, l.keepLogs(l.tally.Attempts))
}

func (l *Loop) prepareSite(ctx context.Context, c candidate) (err error) {
	if l.site == nil {
		l.site, err = l.Meter.Prepare(ctx, sensors.ForJudging, c.commit)
	}
	return err
}

func (l *Loop) releaseSite() {
	if l.site != nil {
		l.site.Release()
		l.site = nil
	}
}

// missingProgram finds a check that could not run on the base either. That is a
// fault of the set-up, which no further attempt would mend.
func missingProgram(checks, base []record.Check) error {
	for _, check := range checks {
		if check.NotRunnable && slices.ContainsFunc(base, func(b record.Check) bool { return b.Name == check.Name && b.NotRunnable }) {
			return fmt.Errorf("the %s check needs a program that is missing\nInstall it, or set [verify] setup_command; `git kstrl sense` tries it at no cost", check.Name)
		}
	}
	return nil
}

func (l *Loop) keepLogs(attempt int) sensors.LogKeeper {
	return func(check string, log *proc.Spool) (string, error) {
		return l.Journal.KeepOutput(AttemptFile(l.Component.ID, attempt, check+".log"), log)
	}
}
