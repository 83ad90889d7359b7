package loop

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/agent"
	"github.com/git-kstrl/git-kstrl/policy/confine"
	"github.com/git-kstrl/git-kstrl/review"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// An asker puts judges' questions to an agent, within the run's budget and on its record.
type asker struct {
	loop  *Loop
	agent agent.Agent
	site  *sensors.Site // nil unless a custom command may be asked

	mu       sync.Mutex
	calls    int
	answered record.Agent // which may be a fallback
}

// askerOn returns an asker about a candidate. A custom command runs in a judging
// site of it, and not in the workspace, which has the engineer's notes. With no
// judge there is no asker.
func (l *Loop) askerOn(ctx context.Context, judge agent.Agent, c candidate) (*asker, error) {
	if judge == nil {
		return nil, nil
	}
	a := &asker{loop: l, agent: judge, answered: judge.Profile().Agent}
	for _, who := range append([]agent.Agent{judge}, l.Team.Fallback...) {
		if who.Profile().Command != "" && a.site == nil {
			if err := l.loadSite(ctx, c); err != nil {
				return nil, err
			}
			a.site = l.site
		}
	}
	return a, nil
}

// Consult lets f put questions about the Base to a judge. An error that a bound
// caused is one for Outcome.
func (l *Loop) Consult(ctx context.Context, judge agent.Agent, f func(review.Asker) error) error {
	defer l.releaseSite()
	asker, err := l.askerOn(ctx, judge, candidate{commit: l.Base})
	if err != nil {
		return err
	}
	return f(asker)
}

// Ask asks again after a fault, which says nothing about the question.
func (a *asker) Ask(ctx context.Context, q review.Question) ([]byte, error) {
	l := a.loop
	if reason := l.Team.book(l.Bounds.Judged); reason != "" {
		return nil, &stop{record.Rejected, reason}
	}
	for {
		if reason := l.Bounds.Spent(l.Journal.Run().Usage); reason != "" {
			return nil, &stop{record.Rejected, reason}
		}
		judge, err := l.available(ctx, a.agent)
		if err != nil {
			return nil, err
		}
		t, err := a.call(ctx, judge, q)
		switch l.Team.report(judge, t.Fault, l.Config.RetryDelay.Duration()); {
		case err != nil || ctx.Err() != nil:
			return nil, cmp.Or(err, context.Cause(ctx))
		case t.Exit.TimedOut:
			return nil, fmt.Errorf("%w: it timed out", review.ErrNoAnswer)
		case t.Fault.Kind != "":
		case t.Exit.Code != 0:
			return nil, fmt.Errorf("%w: it exited with status %d", review.ErrNoAnswer, t.Exit.Code)
		case len(t.Reply) == 0:
			return nil, fmt.Errorf("%w: it was empty, or over 5 MiB", review.ErrNoAnswer)
		default:
			return t.Reply, nil
		}
	}
}

func (a *asker) call(ctx context.Context, judge agent.Agent, q review.Question) (turn, error) {
	l := a.loop
	timeout := l.Config.ReviewTimeout
	switch q.Role {
	case review.SecurityName:
		timeout = l.Config.SecurityTimeout
	case review.DistillerName:
		timeout = l.Config.Knowledge.Timeout
	}
	req := l.request(q.Role, timeout.Duration())
	req.Instructions, req.Prompt, req.Nonce, req.Schema = q.Instructions, q.Prompt, q.Nonce, q.Schema
	if req.Cell = l.Meter.Cells.For(confine.Agent, nil); judge.Profile().Command != "" {
		req.Dir, req.Cell = a.site.Dir, a.site.Cell(confine.Agent)
	}
	t, err := call(ctx, judge, req)
	if err != nil {
		return t, err
	}

	a.mu.Lock()
	a.calls++
	a.answered = judge.Profile().Agent
	a.answered.Model = cmp.Or(t.Model, a.answered.Model)
	name := fmt.Sprintf("%s-%d", q.Role, a.calls)
	a.mu.Unlock()
	l.Team.mu.Lock() // several askers may serve one loop at once
	l.paid.Add(t.Usage)
	l.Team.mu.Unlock()
	l.Journal.Keep(l.file(name+".prompt.md"), q.Prompt)
	l.Journal.Keep(l.file(name+".reply.txt"), string(t.Reply))
	err = l.keep(t, name+".transcript.txt")
	l.record(record.Event{Kind: record.JudgeAnswered, Usage: t.Usage})
	return t, err
}
