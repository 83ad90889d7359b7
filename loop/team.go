package loop

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/agent"
)

// How many faults in a row an agent may have before it is given up. A custom
// command that fails without a word is more often broken than unlucky.
const (
	maxFaults       = 10
	maxCustomFaults = 3
)

// A Team is the agents of a run, and what they have in common: a usage limit
// that one component meets holds for all. It is safe for concurrent use.
type Team struct {
	Engineer  agent.Agent
	Reviewer  agent.Agent // nil if review is skipped
	Security  agent.Agent // likewise
	Distiller agent.Agent // nil if there is none to be had
	Choice    string      // why that reviewer
	Fallback  []agent.Agent
	Ladder    []agent.Agent
	Racers    []agent.Agent
	Env       []string

	mu     sync.Mutex
	asked  int                // calls to judges
	ailing map[string]ailment // by agent
}

// An ailment is an agent's latest fault.
type ailment struct {
	agent.Fault
	count int // in a row
}

func nameOf(a agent.Agent) string {
	if p := a.Profile(); p.Command != "" {
		return p.String() + " " + record.Short(record.Digest(p.Command))
	}
	return a.Profile().String()
}

// Recall takes from a run's earlier events the calls made and the limits met.
func (t *Team) Recall(events []record.Event) {
	t.ailing = map[string]ailment{}
	for _, e := range events {
		if e.Kind == record.JudgeAnswered {
			t.asked++
		} else if e.Kind == record.Waiting && e.Agent != "" {
			t.ailing[e.Agent] = ailment{Kind: agent.Limited, Reason: "as before the restart", Until: e.Until}
		}
	}
}

func (t *Team) onRung(rung int) agent.Agent {
	if rung == 0 {
		return t.Engineer
	}
	return t.Ladder[rung-1]
}

func (t *Team) calls() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.asked
}

// book counts a call to a judge, unless refuse gives a reason against one more.
func (t *Team) book(refuse func(calls int) string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	reason := refuse(t.asked)
	if reason == "" {
		t.asked++
	}
	return reason
}

// report notes how a call went. Where the agent does not say how long to wait,
// the wait doubles from delay with each fault.
func (t *Team) report(a agent.Agent, fault agent.Fault, delay time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	last := t.ailing[nameOf(a)]
	if fault.Kind == "" {
		delete(t.ailing, nameOf(a))
		return
	} else if time.Now().Before(last.Until) && fault.Kind == last.Kind { // another component met the same one
		return
	}
	if fault.Kind == agent.Limited && fault.Until.IsZero() {
		delay *= 30
	}
	if !fault.Until.After(time.Now()) {
		fault.Until = time.Now().Add(delay << last.count)
	}
	if last.count++; last.count >= maxFaults || last.count >= maxCustomFaults && fault.Kind == agent.Transient && a.Profile().Command != "" {
		fault.Kind, fault.Reason = agent.Permanent, fmt.Sprintf("%s (%d times in a row)", fault.Reason, last.count)
	}
	if t.ailing == nil {
		t.ailing = map[string]ailment{}
	}
	t.ailing[nameOf(a)] = ailment{fault, last.count}
}

// fault returns what keeps an agent from being called now, if anything.
func (t *Team) fault(a agent.Agent) agent.Fault {
	t.mu.Lock()
	defer t.mu.Unlock()
	if f := t.ailing[nameOf(a)].Fault; f.Kind == agent.Permanent || time.Now().Before(f.Until) {
		return f
	}
	return agent.Fault{}
}

// available returns the agent to call in the place of wanted, and waits if there
// is none for now. An outage is sat out; a limit or a lasting fault gives way to
// the fallbacks.
func (l *Loop) available(ctx context.Context, wanted agent.Agent) (agent.Agent, error) {
	for {
		var soonest agent.Agent
		var wait agent.Fault
		for _, a := range append([]agent.Agent{wanted}, l.Team.Fallback...) {
			fault := l.Team.fault(a)
			if fault.Kind == "" {
				return a, nil
			}
			if fault.Kind != agent.Permanent && (soonest == nil || fault.Until.Before(wait.Until)) {
				soonest, wait = a, fault
			}
			if fault.Kind == agent.Transient {
				break
			}
		}
		switch longest := l.Config.LongestWait.Duration(); {
		case soonest == nil:
			return nil, errors.New(wanted.Profile().Name + " could not work: " + l.Team.fault(wanted).Reason)
		case longest > 0 && time.Until(wait.Until) > longest:
			return nil, fmt.Errorf("%s could not work: %s\nIts limit lasts until %s, which is beyond timeout.usage_limit. Resume then, or set agent.fallback",
				soonest.Profile().Name, wait.Reason, wait.Until.Local().Format(time.DateTime))
		}
		why := soonest.Profile().Name + ": " + wait.Reason
		if err := l.wait(ctx, record.Event{Text: why, Until: wait.Until.UTC(), Agent: nameOf(soonest)}, until(ctx, wait.Until)); err != nil {
			return nil, err
		}
	}
}

// wait records what the component is waiting for, and stops its clock meanwhile.
func (l *Loop) wait(ctx context.Context, e record.Event, block func()) error {
	e.Kind, e.Text = record.Waiting, record.Line(e.Text, 300)
	l.record(e)
	if err := l.Journal.Flush(); err != nil {
		return err
	}
	defer l.clock.pause()()
	block()
	return context.Cause(ctx)
}

// until waits by the wall clock, which unlike a timer runs on while a laptop sleeps.
func until(ctx context.Context, t time.Time) func() {
	return func() {
		for t = t.Round(0); time.Now().Before(t) && ctx.Err() == nil; {
			select {
			case <-ctx.Done():
			case <-time.After(min(time.Until(t), time.Minute)):
			}
		}
	}
}
