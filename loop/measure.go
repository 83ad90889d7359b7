package loop

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/input"
	"github.com/git-kstrl/git-kstrl/policy/plan"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// Survey measures the base, which a judging site holds, beside the first turns.
// It releases the site. The function that it returns gives up.
func (l *Loop) Survey(ctx context.Context, site *sensors.Site) (abandon func()) {
	ctx, cancel := context.WithCancel(ctx)
	wait := site.Survey(ctx, l.keepLogs(l.file("")), func(checks []record.Check, err error) {
		site.Release()
		event := record.Event{Kind: record.BaseMeasured, Component: l.Component.ID, Checks: checks}
		switch {
		case err != nil:
			event = record.Event{Kind: record.Notice, Text: "the base could not be measured: " + err.Error()}
		case !l.Config.Ratchet && slices.ContainsFunc(checks, func(c record.Check) bool { return len(c.Ledger) > 0 }):
			event.Text = "The run must mend these tests too, unless verify.known_failures lists them or --ratchet is given."
		case slices.ContainsFunc(checks, func(c record.Check) bool { return c.Status == record.Unknown && !c.NotRunnable }):
			event.Text = "If that check is only slow, stop the run and raise timeout.verification_check."
		}
		if ctx.Err() == nil {
			l.Journal.Append(event)
		}
	})
	return func() { cancel(); wait() }
}

// measure gathers the evidence on a candidate that costs no model call.
func (l *Loop) measure(ctx context.Context, c candidate) (m sensors.Measurement, err error) {
	claimed := c.claimed() && (c.commit.Tree != l.Base.Tree || l.earlier() != "")
	if l.require(c.claims); !c.change.Unsafe { // or its logs would spread the secret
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
	return m, cmp.Or(runnable(m.Checks), context.Cause(ctx))
}

// require makes checks of the plan's commands: those of the stories that are
// done, of those in the brief, and of some more.
func (l *Loop) require(more []plan.Story) {
	usual, ids := l.Meter.Commands().Checks(), plan.IDs(slices.Concat(l.briefed(), more))
	var commands []string
	for _, story := range l.Component.Stories {
		for _, command := range story.Commands {
			known := slices.Contains(commands, command) || slices.ContainsFunc(usual, func(c policy.Check) bool { return c.Command == command })
			if !known && (story.Done || slices.Contains(ids, story.ID)) {
				commands = append(commands, command)
			}
		}
	}
	config := l.Config.WithCommands(commands)
	config.Ratchet = config.Ratchet || l.Tolerant
	l.Meter = l.Meter.Fork(config)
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
	open, snapshots := len(l.Component.Open()), map[string]string{}
	for _, step := range l.Steps {
		maps.Copy(snapshots, step.Snapshots)
	}
	return l.site.Examine(ctx, sensors.Question{
		Base: l.Base, Candidate: c.commit, Change: c.change, Keep: l.keepLogs(l.file("")),
		Claimed: claimed, Final: cmp.Or(len(c.claims), 1) >= open, MayChangeTests: l.mayChangeTests(c),
		Fixtures: l.Component.Fixtures, Snapshots: snapshots, Holdout: l.holdout(c),
	})
}

// holdout applies to the run's final tree only: it may test any story.
func (l *Loop) holdout(c candidate) sensors.Holdout {
	if len(c.claims) < len(l.Component.Open()) {
		return nil
	}
	return l.Holdout
}

func (l *Loop) mayChangeTests(c candidate) []string {
	stories := c.claims
	if !c.claimed() {
		stories = l.brief.Stories
	}
	var globs []string
	for _, story := range stories {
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
