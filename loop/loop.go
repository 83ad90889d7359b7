// Package loop drives one component: brief, agent turn, snapshot, measure,
// review, decide. Start reading at Run.
package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/agent"
	"github.com/git-kstrl/git-kstrl/loop/agent/prepare"
	"github.com/git-kstrl/git-kstrl/loop/brief"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/plan"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// A Loop takes one component from its base to a verdict.
type Loop struct {
	Setting

	Component plan.Component
	Upstream  []string // the components whose facts it gets in full
	Desk      Desk
	Scope     policy.Scope
	Bounds    policy.Bounds
	Branch    string
	BranchTip string           // "" until the branch exists
	Base      git.Commit       // its last step, or where it is to begin
	Steps     []record.Receipt // that it has made, in this run or before
	Past      *Past            // nil unless an earlier process began it
	Draft     git.Commit       // if it has an ID: stopped work to go on from
	Tolerant  bool             // its last step may leave failing tests that it inherited
	Workspace *sensors.Site    // if nil, Run prepares one; Run releases it

	site       *sensors.Site     // of the current candidate, once it is needed
	kit        *prepare.Kit      // what the workspace has beside the code
	quarantine *git.Repo         // takes the workspace's objects until they are scanned
	laid       map[string][]byte // the operator's files that the workspace has otherwise
	start      git.Commit        // where the component began
	clash      *Clash            // that the next step is to mend
	clock      *clock
	step       step
	tally      policy.Tally
	brief      brief.Brief
	engineer   record.Agent // of the last turn, with the model that it reported
	paid       record.Usage // since the last receipt
}

// The Setting is what the loops of a run share.
type Setting struct {
	Repo      *git.Repo
	Store     *gitstore.Store
	Journal   *gitstore.Journal
	Meter     *sensors.Meter
	Config    *policy.Config
	Pins      record.Pins
	Team      *Team
	Memory    *Memory
	Holdout   sensors.Holdout
	Inbox     []record.Item
	Documents []plan.Document
	Advice    string // from people, for every brief
	Attended  bool   // someone is there to answer a checkpoint
	NoTurns   bool   // only deliver what a person has approved

	// Watch is told what the engineer is doing, as it happens.
	Watch func(agent.Event)
}

// A step is the way from one delivered commit to the next.
type step struct {
	notes     string          // the engineer's, when it began
	told      map[string]bool // the changes to tests that were fed back
	last      candidate
	seen      []string            // trees
	reviews   map[string]reviewed // by tree and stories
	trend     policy.Trend
	rung      int // of the ladder
	diagnosed bool
	charted   bool // the brief has its context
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
	ctx, l.clock = startClock(ctx, l.Bounds.Time)
	defer l.clock.stop()
	defer func() { l.closeWorkspace() }() // a race may leave it another
	l.start = l.Base
	l.beginStep()
	l.require(nil)
	return Outcome(ctx, l.attempts(ctx))
}

// Outcome tells the errors with which a bound or a verdict ends work from faults.
func Outcome(ctx context.Context, err error) (record.State, string, error) {
	if ctx.Err() != nil && err != nil {
		err = context.Cause(ctx)
	}
	end := &stop{record.Accepted, "every story is accepted"}
	if err != nil && !errors.As(err, &end) {
		return record.Interrupted, "", err
	}
	return end.state, end.reason, nil
}

func (l *Loop) attempts(ctx context.Context) error {
	if err := l.begin(ctx); err != nil {
		return err
	}
	for len(l.Component.Open()) > 0 {
		if err := l.changeTactic(ctx); err != nil {
			return err
		}
		if err := l.mayGoOn(ctx); err != nil {
			return err
		}
		attempt := l.attempt
		if len(l.Team.Racers) > 1 && l.step.rung == 0 {
			attempt = l.race
		}
		if err := attempt(ctx); err != nil {
			return err
		}
	}
	return nil
}

// begin gives the workspace the files from which the first turn is to start.
func (l *Loop) begin(ctx context.Context) error {
	if err := l.openWorkspace(ctx); err != nil {
		return err
	}
	if past := l.Past; past != nil {
		l.Past = nil
		return l.catchUp(ctx, past)
	}
	return l.carryOver(ctx)
}

func (l *Loop) mayGoOn(ctx context.Context) error {
	reason := l.Bounds.Tripped(l.tally, l.Journal.Run().Usage)
	if l.Team.Reviewer != nil || l.Team.Security != nil { // no claim could be judged
		reason = cmp.Or(reason, l.Bounds.Judged(l.Team.calls()))
	}
	switch {
	case l.NoTurns:
		return &stop{record.Pending, "it has stories left"}
	case reason != "":
		return &stop{record.Rejected, strings.TrimSpace(reason + "\n" + sensors.Advice(l.brief.Feedback))}
	}
	return ctx.Err()
}

// attempt is one agent turn and what follows from it. A turn that a fault cut
// short is not counted.
func (l *Loop) attempt(ctx context.Context) error {
	engineer, err := l.available(ctx, l.Team.onRung(l.step.rung))
	if err != nil {
		return err
	}
	l.tally.Attempts++
	c, err := l.turn(ctx, engineer)
	if err != nil {
		return err
	} else if c.cut {
		l.tally.Attempts--
		return nil
	}
	return l.conclude(ctx, c)
}

// turn has an engineer work, and saves what it leaves.
func (l *Loop) turn(ctx context.Context, engineer agent.Agent) (candidate, error) {
	t, err := l.work(ctx, engineer)
	if err != nil {
		return candidate{}, err
	}
	c, err := l.snapshot(t)
	return c, cmp.Or(err, ctx.Err())
}

// conclude measures a turn's candidate, and judges its claim if it makes one.
func (l *Loop) conclude(ctx context.Context, c candidate) error {
	defer l.releaseSite()
	m, err := l.measure(ctx, c)
	if err != nil {
		return err
	}
	return l.judge(ctx, c, m)
}

func (l *Loop) beginStep() {
	l.step = step{notes: l.Desk.Progress, last: candidate{commit: l.Base}, seen: []string{l.Base.Tree}, told: map[string]bool{}, reviews: map[string]reviewed{}}
	l.tally = policy.Tally{Attempts: l.tally.Attempts}
	l.brief.Outcome, l.brief.Feedback, l.brief.Diagnosis = "", nil, ""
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
