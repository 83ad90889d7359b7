// Package loop drives one component: brief, agent turn, snapshot, measure,
// review, decide. Start reading at Run.
package loop

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strconv"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/agent"
	"github.com/git-kstrl/git-kstrl/loop/brief"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/plan"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// A Loop takes one component from its base to a verdict. Its exported fields
// are what the run has pinned.
type Loop struct {
	Repo    *git.Repo
	Journal *gitstore.Journal
	Meter   *sensors.Meter
	Config  *policy.Config
	Pins    record.Pins
	Team    Team
	Desk    Desk

	Component plan.Component
	Scope     policy.Scope
	Bounds    policy.Bounds
	Branch    string
	BranchTip string // "" until the branch exists
	Holdout   sensors.Holdout
	Snapshots map[string]string // of fixtures, from the branch's earlier steps
	Inbox     []record.Item
	Past      *Past // nil for a new run

	Workspace *sensors.Site
	Baseline  *sensors.Site // a judging site of the same commit; Run releases it

	// Watch is told what the engineer is doing, as it happens.
	Watch func(agent.Event)

	site       *sensors.Site // of the current candidate, once it is needed
	quarantine *git.Repo     // takes the workspace's objects until they are scanned
	start      git.Commit    // where the component began
	step       step
	tally      policy.Tally
	brief      brief.Brief
	model      string       // the engineer's, as it reports it
	paid       record.Usage // since the last receipt
}

// A Team is the agents of a run.
type Team struct {
	Engineer agent.Agent
	Reviewer agent.Agent // nil if review is skipped
	Choice   string      // why that reviewer
	Env      []string
}

// A step is the way from one delivered commit to the next.
type step struct {
	base    git.Commit
	notes   string          // the engineer's, when it began
	told    map[string]bool // the changes to tests that were fed back
	last    candidate
	seen    []string            // trees
	reviews map[string]reviewed // by tree and stories
}

// A stop ends a component without a fault.
type stop struct {
	state  record.State
	reason string
}

func (s *stop) Error() string { return s.reason }

// Run makes attempts until every story is accepted, a person is needed or a
// bound trips. An error means that it was interrupted; the work is kept.
func (l *Loop) Run(ctx context.Context) (record.State, string, error) {
	if limit := l.Bounds.Time; limit > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, limit, &stop{record.Rejected, fmt.Sprintf("ran out of time after %s (timeout.component_total)", limit)})
		defer cancel()
	}
	l.start, l.brief = l.Workspace.Commit, l.firstBrief()
	defer l.surveyBase(ctx)()
	if l.beginStep(l.start); l.Past != nil {
		l.start = l.Past.Start
	}
	return l.end(ctx, l.attempts(ctx))
}

// end records how the component ended, unless that was by a fault.
func (l *Loop) end(ctx context.Context, err error) (record.State, string, error) {
	if ctx.Err() != nil && err != nil {
		err = context.Cause(ctx)
	}
	end := &stop{record.Accepted, "every story is accepted"}
	if err != nil && !errors.As(err, &end) {
		return record.Interrupted, "", err
	}
	l.record(record.Event{Kind: record.ComponentEnded, State: end.state, Text: end.reason})
	return end.state, end.reason, nil
}

func (l *Loop) attempts(ctx context.Context) (err error) {
	if l.quarantine, err = l.Repo.Quarantine(filepath.Join(l.Workspace.Home, "objects")); err != nil {
		return err
	}
	defer l.quarantine.Discard()
	if l.Past != nil && len(l.Component.Open()) > 0 {
		if err := l.catchUp(ctx); err != nil {
			return err
		}
	}
	for len(l.Component.Open()) > 0 {
		if reason := l.Bounds.Tripped(l.tally, l.Journal.Run().Usage); reason != "" {
			return &stop{record.Rejected, reason}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := l.attempt(ctx); err != nil {
			return err
		}
	}
	return nil
}

// attempt is one agent turn and what follows from it.
func (l *Loop) attempt(ctx context.Context) error {
	l.tally.Attempts++
	turn, err := l.work(ctx)
	if err != nil {
		return err
	}
	c, err := l.snapshot(turn)
	switch {
	case err != nil:
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case turn.Fault.Kind != "" && !c.changed:
		return fmt.Errorf("%s could not work: %s", l.Team.Engineer.Profile().Name, turn.Fault.Reason)
	}
	return l.conclude(ctx, c, turn.Blocked)
}

// conclude measures a turn's candidate, and judges its claim if it makes one.
func (l *Loop) conclude(ctx context.Context, c candidate, blocked string) error {
	defer l.releaseSite()
	m, err := l.measure(ctx, c)
	if err != nil {
		return err
	}
	if !c.claimed() {
		l.brief.Outcome, l.brief.Feedback = "It did not claim the story. Its files were checked all the same.", m.Checks
		return nil
	}
	return l.judge(ctx, c, m, blocked)
}

func (l *Loop) beginStep(base git.Commit) {
	l.step = step{base: base, notes: l.Desk.Progress, last: candidate{commit: base}, seen: []string{base.Tree}, told: map[string]bool{}, reviews: map[string]reviewed{}}
	l.tally = policy.Tally{Attempts: l.tally.Attempts}
	l.brief.Outcome, l.brief.Feedback = "", nil
}

func (l *Loop) record(e record.Event) {
	e.Component, e.Attempt = l.Component.ID, l.tally.Attempts
	l.Journal.Append(e)
}

func (l *Loop) notice(format string, args ...any) {
	l.record(record.Event{Kind: record.Notice, Text: record.Line(fmt.Sprintf(format, args...), 500)})
}

// AttemptFile returns the path of one of an attempt's files in the run's
// private ref. Attempt 0 is the measurement of the base.
func AttemptFile(component string, attempt int, name string) string {
	return path.Join(component, strconv.Itoa(attempt), name)
}

func (l *Loop) file(name string) string { return AttemptFile(l.Component.ID, l.tally.Attempts, name) }
