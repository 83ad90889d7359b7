package loop

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/agent"
	"github.com/git-kstrl/git-kstrl/policy/plan"
	"github.com/git-kstrl/git-kstrl/review"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// reviewed is a review, as the verdict and the receipt need it.
type reviewed struct {
	record.Review
	check     record.Check
	confirmed bool
	tied      bool // each change to a test is called for by a criterion
}

// review asks the reviewer about a claim, once: an agent that repeats its claim
// gets no second throw of the dice.
func (l *Loop) review(ctx context.Context, c candidate, m sensors.Measurement) (reviewed, error) {
	key := c.commit.Tree + strings.Join(plan.IDs(c.claims), "\n")
	if earlier, ok := l.step.reviews[key]; ok {
		earlier.check.Cached = true
		return earlier, nil
	}
	req := review.Request{Stories: c.claims, Checks: m.Checks, Diff: c.change.Files, TestFiles: m.TestFiles, TestChanges: m.TestChanges}
	asker := &asker{loop: l, agent: l.Team.Reviewer}
	var err error
	if c.commit.Tree == l.step.base.Tree { // the story may have come with an earlier step
		if req.Diff, err = l.Repo.Diff(l.start.Tree, c.commit.Tree); err != nil {
			return reviewed{}, err
		}
	}
	if l.Team.Reviewer.Profile().Command != "" { // not the workspace, which has the engineer's notes
		if err := l.loadSite(ctx, c); err != nil {
			return reviewed{}, err
		}
		asker.dir = l.site.Dir
	}

	l.record(record.Event{Kind: record.ReviewStarted, Stories: plan.IDs(c.claims)})
	if err := l.Journal.Flush(); err != nil {
		return reviewed{}, err
	}
	result, err := review.Code(ctx, asker, req)
	if err != nil {
		return reviewed{}, err
	}
	r := reviewed{check: result.Check, confirmed: result.Confirmed, tied: result.Tied}
	r.Review = record.Review{Reviewer: l.Team.Reviewer.Profile().Agent, Choice: l.Team.Choice, Parts: result.Parts, Rulings: result.Rulings, TestChanges: result.Ties}
	r.Reviewer.Model = cmp.Or(asker.model, r.Reviewer.Model)
	l.step.reviews[key] = r
	l.record(record.Event{Kind: record.Reviewed, Checks: []record.Check{r.check}})
	return r, nil
}

// An asker puts judges' questions to an agent, within the run's budget and on its record.
type asker struct {
	loop  *Loop
	agent agent.Agent
	dir   string

	mu    sync.Mutex
	calls int
	model string
}

func (a *asker) Ask(ctx context.Context, q review.Question) ([]byte, error) {
	l := a.loop
	if reason := l.Bounds.Spent(l.Journal.Run().Usage); reason != "" {
		return nil, &stop{record.Rejected, reason}
	}
	req := l.request(q.Role, l.Config.ReviewTimeout.Duration())
	req.Dir, req.Instructions, req.Prompt, req.Nonce, req.Schema = a.dir, q.Instructions, q.Prompt, q.Nonce, q.Schema
	t, err := call(ctx, a.agent, req)
	if err != nil {
		return nil, err
	}

	a.mu.Lock()
	a.calls++
	a.model = cmp.Or(t.Model, a.model)
	name := fmt.Sprintf("%s-%d", q.Role, a.calls)
	l.paid.Add(t.Usage)
	a.mu.Unlock()
	l.Journal.Keep(l.file(name+".prompt.md"), q.Prompt)
	l.Journal.Keep(l.file(name+".reply.txt"), string(t.Reply))
	err = l.keep(t, name+".transcript.txt")
	l.record(record.Event{Kind: record.JudgeAnswered, Usage: t.Usage})

	switch {
	case err != nil || ctx.Err() != nil:
		return nil, cmp.Or(err, context.Cause(ctx))
	case t.Exit.TimedOut:
		return nil, fmt.Errorf("%w: it timed out (timeout.review_agent)", review.ErrNoAnswer)
	case t.Fault.Kind != "":
		return nil, fmt.Errorf("%s could not review: %s", a.agent.Profile().Name, t.Fault.Reason)
	case t.Exit.Code != 0:
		return nil, fmt.Errorf("%w: it exited with status %d", review.ErrNoAnswer, t.Exit.Code)
	case len(t.Reply) == 0:
		return nil, fmt.Errorf("%w: it was empty, or over 5 MiB", review.ErrNoAnswer)
	}
	return t.Reply, nil
}
