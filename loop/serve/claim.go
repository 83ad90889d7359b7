package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/factory"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

// A claim is an item in a worker's hands.
type claim struct {
	record.Entry
	end      record.Move       // that releases it
	delivery []gitstore.Update // that goes with the release

	renewing sync.Mutex
}

var (
	errLost    = errors.New("another worker has taken the item over")
	errTooLong = errors.New("it took longer than serve.factory_timeout_seconds")
)

const longestBackoff = 30 * time.Minute

// fail has the item tried again after a wait, if it has attempts left.
func (c *claim) fail(w *worker, err error) {
	wait := min(w.Config.Serve.Backoff.Duration()<<min(max(c.Attempts-1, 0), 20), longestBackoff)
	c.delivery, c.end.To, c.end.Reason, c.end.Until = nil, w.afterFault(c.Attempts), err.Error(), time.Now().Add(wait)
}

// work runs an item while it keeps the lease, and settles how the claim is to end.
func (w *worker) work(parent context.Context, c *claim) {
	w.Tell("%s, attempt %d: %s", c.ID, c.Attempts, c.Title)
	c.end = record.Move{Item: c.ID, Lease: c.Lease, By: w.name}
	ctx, cancel := context.WithCancelCause(parent)
	var keeper sync.WaitGroup
	defer keeper.Wait()
	defer cancel(nil)
	keeper.Go(func() {
		for sleep(ctx, w.lease()/2); ctx.Err() == nil; sleep(ctx, w.lease()/2) {
			if errors.Is(w.renew(ctx, c), errLost) {
				cancel(errLost)
			}
		}
	})
	if limit := w.Config.Serve.Timeout.Duration(); limit > 0 {
		defer time.AfterFunc(limit, func() { cancel(errTooLong) }).Stop()
	}

	w.report(ctx, c, record.StageRunning)
	switch err := w.attempt(ctx, c); {
	case err != nil && parent.Err() != nil:
		c.delivery, c.end.To, c.end.Reason = nil, record.StageQueued, "its worker was stopped"
	case errors.Is(context.Cause(ctx), errLost), errors.Is(err, errLost):
		c.fail(w, errLost)
		return
	case err != nil:
		c.fail(w, cmp.Or(context.Cause(ctx), err))
	}
	w.report(parent, c, c.end.To)
}

// renew extends a lease, and moves some branches only if that succeeds.
func (w *worker) renew(ctx context.Context, c *claim, updates ...gitstore.Update) error {
	c.renewing.Lock()
	defer c.renewing.Unlock()
	_, err := w.Change(ctx, func(tx *gitstore.QueueTx) error {
		if !tx.Move(record.Move{Item: c.ID, To: record.StageRunning, Lease: c.Lease, Until: time.Now().Add(w.lease())}) {
			return errLost
		}
		tx.Deliver(updates)
		return nil
	})
	if err == nil && w.Remote == "" && updates != nil {
		_, err = w.Store.Push(ctx, w.upstream(), false)
		err = errors.Join(err, w.Store.PushBranches(ctx, w.upstream(), updates...))
	}
	return err
}

// attempt returns an error for a fault, which another attempt might not meet.
func (w *worker) attempt(ctx context.Context, c *claim) error {
	if c.Seat != "" {
		leave, err := w.Store.Sit(c.Seat)
		if err != nil {
			return err
		}
		defer leave()
	}
	work, err := w.Store.Work(&c.Entry)
	if err == nil && work.Pull != 0 && work.Plan == nil {
		waits, _, err := w.merge(ctx, work.Pull, time.Unix(work.Heard, 0))
		c.end.To, c.end.Reason = record.StageDone, cmp.Or(waits, "merged")
		return err
	}
	var req factory.Request
	if err == nil {
		req, err = w.request(ctx, c, work)
	}
	if err != nil {
		return err
	}
	run, err := w.Run(ctx, req)
	c.end.Outcome = record.Outcome{Reason: run.Reason, Run: run.ID, Verdict: run.State}
	if c.end.To = record.StagePoison; err != nil || run.State == record.Interrupted {
		return cmp.Or(err, errors.New(run.Reason))
	} else if run.State == record.Accepted {
		c.end.To = record.StageDone
	}

	if w.Config.Publish.Enabled || c.Pull != 0 {
		published, err := w.publish(ctx, run, c.Base, func(updates ...gitstore.Update) error { return w.renew(ctx, c, updates...) })
		for _, p := range published {
			c.end.Links = append(c.end.Links, strings.Fields(p.Link)...)
		}
		return err
	}
	if tip := w.Store.Branch(c.Branch); w.Remote != "" && tip.ID != "" {
		update, err := w.Store.Advance(w.Remote, c.Branch, tip.ID)
		c.delivery = []gitstore.Update{update}
		return err
	}
	return nil
}

// request makes a run of an item. Another clone's gets its config from the base,
// and from this one only what keeps this machine safe or tells its owner.
func (w *worker) request(ctx context.Context, c *claim, work record.Work) (req factory.Request, err error) {
	req = factory.Request{Repo: w.Repo, Env: w.Env, Foreign: !c.Own || c.Labelled, Spec: plan.Document{Path: work.SpecPath, Text: work.Spec}, Project: c.Title}
	remote := w.Remote
	if remote == "" && (w.Config.Publish.Enabled || c.Pull != 0) {
		remote = w.upstream()
		err = w.Store.FetchBranches(ctx, remote)
	}
	var base string
	if err == nil {
		base, req.Base, err = w.Store.Base(remote, c.Base)
	}
	if err == nil && base == c.Branch {
		err = fmt.Errorf("the item would deliver to %s, which is its base", base)
	}
	if err == nil && c.Own {
		req.Config, err = policy.Load(w.Repo.Root, w.Env, nil)
	} else if err == nil {
		req.Config, err = policy.Committed(w.Repo, req.Base, w.Env, nil)
	}
	if err == nil && work.Plan != nil {
		req.Plan, err = planOf(work)
	}
	if err != nil {
		return req, err
	}

	config := req.Config
	config.Force("git.branch", c.Branch, "the queue")
	pushTo := w.Config.PushHistory
	if w.Remote != "" { // the history goes with the release
		pushTo = ""
	}
	config.Force("git.push_history", pushTo, "the queue")
	if config.Sinks = w.Config.Sinks; w.Config.Sandbox.Strict {
		config.Sandbox = w.Config.Sandbox
	}
	if s := w.Config.Serve; s.DailyUSD > 0 {
		today, _ := w.spentToday() // it was read for the claim
		left := min(max(s.DailyUSD-today.CostUSD, 0.01), cmp.Or(config.MaxCostUSD, s.DailyUSD))
		if config.MaxCostUSD = left; !s.AllowUncovered {
			config.Force("factory.max_cost_usd", left, "serve.daily_budget_usd")
		}
	}
	if earlier, err := w.Store.Run(c.Run); c.Run != "" && err == nil && earlier.State == record.Interrupted && w.Store.HasAttempts(earlier) {
		req.Resumption = &factory.Resumption{Run: earlier}
		return req, nil
	}
	if remote == "" {
		return req, nil
	}
	return req, w.takeUp(ctx, &req, c.Branch)
}

func planOf(work record.Work) (*plan.Plan, error) {
	p, err := record.Decode[plan.Plan](work.Plan)
	if err == nil {
		p.Components, err = plan.Order(p.Components)
	}
	p.Issue, p.Labelled = work.Issue, work.Labelled
	return &p, err
}

// report shows on an issue where its item stands. The item does not depend on that.
func (w *worker) report(ctx context.Context, c *claim, stage record.Stage) {
	if c.Issue == 0 || stage == record.StageQueued {
		return
	}
	err := w.GitHub.Show(ctx, c.Issue, string(stage))
	if w.Config.Intake.Comment && !stage.Pending() {
		text := fmt.Sprintf("kstrl's work on this is %s.\n\n%s\n%s\n", cmp.Or(c.end.Verdict, record.Interrupted), record.Fenced(w.Redact(c.end.Reason)), strings.Join(c.end.Links, "\n"))
		err = errors.Join(err, w.GitHub.Say(ctx, c.Issue, record.Key(c.ID, stage, c.end.Links), text))
	}
	if err != nil {
		w.Tell("GitHub: %s", err)
	}
}
