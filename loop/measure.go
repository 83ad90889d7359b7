package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy/input"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// surveyBase measures the base beside the first turn. The function that it
// returns gives up on that.
func (l *Loop) surveyBase(ctx context.Context) (abandon func()) {
	ctx, cancel := context.WithCancel(ctx)
	wait := l.Baseline.Survey(ctx, l.keepLogs(0), func(checks []record.Check, err error) {
		l.Baseline.Release()
		event := record.Event{Kind: record.BaseMeasured, Component: l.Component.ID, Checks: checks}
		if err != nil {
			event = record.Event{Kind: record.Notice, Text: "the base could not be measured: " + err.Error()}
		} else if !l.Config.Ratchet && slices.ContainsFunc(checks, func(c record.Check) bool { return len(c.Ledger) > 0 }) {
			event.Text = "The run must mend these tests too, unless verify.known_failures lists them or --ratchet is given."
		}
		if ctx.Err() == nil {
			l.Journal.Append(event)
		}
	})
	return func() { cancel(); wait() }
}

// measure gathers the evidence on a candidate that costs no model call.
func (l *Loop) measure(ctx context.Context, c candidate) (m sensors.Measurement, err error) {
	claimed := c.claimed() && (c.commit.Tree != l.step.base.Tree || l.delivered())
	if !c.change.Unsafe { // or its logs would spread the secret
		if m, err = l.examine(ctx, c, claimed); err != nil {
			return m, err
		}
	}
	m.Checks = slices.Concat(c.change.Checks, m.Checks)
	if q := l.Config.Quality; q.Critique && claimed && c.asIs == "" {
		notes := l.Desk.Progress
		if q.CritiquePath != "" {
			notes = string(l.Workspace.Read(q.CritiquePath, input.MaxSize))
		}
		m.Checks = append(m.Checks, sensors.SelfCritique(notes, l.step.notes, q.CritiqueBullets))
	}
	l.record(record.Event{Kind: record.Measured, Checks: m.Checks})
	if i := slices.IndexFunc(m.Checks, func(c record.Check) bool { return c.NotRunnable }); i >= 0 { // on the base too, so no attempt would mend it
		return m, fmt.Errorf("the %s check needs a program that is missing\nInstall it, or set [verify] setup_command; `git kstrl sense` tries it at no cost", m.Checks[i].Name)
	}
	return m, context.Cause(ctx)
}

// examine runs the checks. If the candidate's dependencies cannot be set up,
// that is its one check.
func (l *Loop) examine(ctx context.Context, c candidate, claimed bool) (sensors.Measurement, error) {
	err := l.loadSite(ctx, c)
	if failed, ok := errors.AsType[*sensors.SetupError](err); ok {
		return sensors.Measurement{Checks: []record.Check{failed.Check}}, nil
	} else if err != nil {
		return sensors.Measurement{}, err
	}
	open := len(l.Component.Open())
	return l.site.Examine(ctx, sensors.Question{
		Base: l.step.base, Candidate: c.commit, Change: c.change, Keep: l.keepLogs(l.tally.Attempts),
		Claimed: claimed, Final: cmp.Or(len(c.claims), 1) >= open, MayChangeTests: l.mayChangeTests(c),
		Fixtures: l.Component.Fixtures, Snapshots: l.Snapshots, Holdout: l.holdout(c),
	})
}

// holdout applies to the run's last step only: it may test any story.
func (l *Loop) holdout(c candidate) sensors.Holdout {
	if len(c.claims) < len(l.Component.Open()) {
		return nil
	}
	return l.Holdout
}

func (l *Loop) mayChangeTests(c candidate) []string {
	if !c.claimed() {
		return l.brief.Story.MayChangeTests
	}
	var globs []string
	for _, story := range c.claims {
		globs = append(globs, story.MayChangeTests...)
	}
	slices.Sort(globs)
	return slices.Compact(globs)
}

func (l *Loop) loadSite(ctx context.Context, c candidate) (err error) {
	if l.site != nil {
		return l.site.Load(ctx, c.commit)
	}
	l.site, err = l.Meter.Prepare(ctx, sensors.ForJudging, c.commit)
	return err
}

func (l *Loop) releaseSite() {
	if l.site != nil {
		l.site.Release()
		l.site = nil
	}
}

func (l *Loop) keepLogs(attempt int) sensors.LogKeeper {
	return func(name string, log *proc.Spool) (string, error) {
		return l.Journal.KeepOutput(AttemptFile(l.Component.ID, attempt, name+".log"), log)
	}
}
