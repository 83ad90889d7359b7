package serve

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/agent"
)

// A Shift is what a worker did before it stopped.
type Shift struct {
	Items []record.Entry `json:"items"` // as it left them
	Halt  string         `json:"halt,omitempty"`
}

// Until says when a worker stops by itself.
type Until int

// The choices.
const (
	Stopped  Until = iota
	Drained        // nothing is left to claim
	Finished       // nor is anything claimed by others, or waiting to be tried again
	OneItem
)

// ErrUnarmed means that nobody has consented to this clone's being served.
var ErrUnarmed = errors.New("this clone has not consented to unattended work\nRun `git kstrl arm`")

type worker struct {
	*Desk
	name   string
	synced time.Time
	shift  Shift
}

// Serve claims items and runs them, one at a time. One change of the queue both
// ends a claim and makes the next, so an item costs a remote one push.
func (d *Desk) Serve(ctx context.Context, until Until) (Shift, error) {
	name, release, err := d.Store.Serve()
	if err != nil {
		return Shift{}, err
	}
	defer release()
	w := &worker{Desk: d, name: name, shift: Shift{Items: []record.Entry{}}}
	if err := w.ready(); err != nil {
		return w.shift, err
	}

	var last *claim
	for {
		w.intake(ctx)
		next, queue, err := w.turnOver(ctx, last, ctx.Err() == nil && (until != OneItem || last == nil))
		if last = next; err != nil && (until != Stopped || ctx.Err() != nil) {
			return w.shift, err
		} else if err != nil {
			w.Tell("%s", err)
		} else if next != nil {
			w.work(ctx, next)
			continue
		}
		_, armed := d.Store.Consent()
		pending := queue.Entries(func(e *record.Entry) bool { return e.State.Pending() && w.admits(e) })
		if ctx.Err() != nil || !armed || until != Stopped && (until != Finished || len(pending) == 0 || w.shift.Halt != "") {
			return w.shift, nil
		}
		wait := max(d.Config.Serve.Poll.Duration(), 100*time.Millisecond)
		for _, e := range pending {
			if soon := time.Until(e.Until); soon > 0 {
				wait = min(wait, soon)
			}
		}
		sleep(ctx, wait)
	}
}

func (w *worker) ready() error {
	if _, armed := w.Store.Consent(); !armed {
		return ErrUnarmed
	}
	if w.Remote == "" && w.Store.Leased() {
		return errors.New("workers share this queue, so only their remote can grant a claim\nGive --remote " + w.upstream())
	}
	engineer, err := agent.ForRole(w.Config, agent.Engineer, w.Env)
	if s := w.Config.Serve; err == nil && s.DailyUSD > 0 && !s.AllowUncovered && engineer.Profile().Unpriced {
		return fmt.Errorf("%s reports no cost, so serve.daily_budget_usd could not be kept\nUse another agent, or set serve.allow_uncovered_cost", engineer.Profile().Name)
	}
	if awake := exec.Command("caffeinate", "-i", "-w", strconv.Itoa(os.Getpid())); w.Config.Serve.Caffeinate {
		_ = awake.Start() // only a Mac has it
	}
	return nil
}

// intake looks at the forge, at most once in each poll. Trouble there holds up no queued work.
func (w *worker) intake(ctx context.Context) {
	if time.Since(w.synced) < w.Config.Serve.Poll.Duration() || ctx.Err() != nil {
		return
	}
	w.synced = time.Now()
	admissions, err := w.Look(ctx, w.Config.Intake.Enabled)
	for _, a := range admissions {
		w.Tell("#%d: %s", a.Number, a.Note)
	}
	if err != nil {
		w.Tell("GitHub: %s", err)
	}
}

// Look queues what the forge has to do: labelled issues, if they are wanted, and
// what kstrl's own pull requests need.
func (d *Desk) Look(ctx context.Context, issues bool) (all []Admission, err error) {
	all = []Admission{}
	if issues {
		queued, syncErr := d.Sync(ctx)
		all, err = append(all, queued...), syncErr
	}
	if d.Config.Publish.Enabled {
		tended, guardErr := d.Guard(ctx)
		all, err = append(all, tended...), errors.Join(err, guardErr)
	}
	return all, err
}

// turnOver ends a claim, if there is one, and makes another if it may.
func (w *worker) turnOver(ctx context.Context, last *claim, more bool) (next *claim, queue record.Queue, err error) {
	var lost bool
	var halt string
	queue, err = w.Change(context.WithoutCancel(ctx), func(tx *gitstore.QueueTx) error {
		if lost = last != nil && !tx.Move(last.end); last != nil && !lost {
			tx.Deliver(last.delivery)
		}
		w.reap(tx)
		if next, halt = nil, w.obstacle(tx); halt == "" && more {
			next = w.claim(tx)
		}
		return nil
	})
	if errors.Is(err, gitstore.ErrPushRefused) && last != nil && last.delivery != nil {
		last.fail(w, fmt.Errorf("the branch could not be pushed: %w", err))
		return w.turnOver(ctx, last, more)
	} else if err != nil {
		return nil, queue, err
	}
	if lost {
		w.Tell("%s was taken over, so its work stays in this clone", last.ID)
	} else if last != nil {
		w.shift.Items = append(w.shift.Items, *queue.Entry(last.ID))
		w.Tell("%s is %s: %s", last.ID, last.end.To, last.end.Reason)
	}
	if halt != "" && halt != w.shift.Halt {
		w.Tell("no item is taken: %s", halt)
	}
	w.shift.Halt = halt
	return next, queue, nil
}

// reap ends the claims that have expired, and this clone's own from before a crash.
func (w *worker) reap(tx *gitstore.QueueTx) {
	for _, e := range tx.Entries(func(e *record.Entry) bool {
		return e.State.Claimed() && (e.Worker == w.name || time.Now().After(e.Until))
	}) {
		end := record.Move{Item: e.ID, To: record.StageQueued, Lease: e.Lease, By: w.name, Reason: "its worker did not finish it"}
		if e.State == record.StageRunning {
			end.To = w.afterFault(e.Attempts)
		}
		tx.Move(end)
	}
}

func (w *worker) afterFault(attempts int) record.Stage {
	if attempts >= w.Config.Serve.MaxAttempts {
		return record.StagePoison
	}
	return record.StageFailed
}

// obstacle returns why no item may start, or "".
func (w *worker) obstacle(tx *gitstore.QueueTx) string {
	s := w.Config.Serve
	if streak := tx.Streak(); tx.Paused == nil && s.MaxPoison > 0 && streak >= s.MaxPoison {
		tx.Move(record.Move{To: record.StagePaused, By: w.name, Reason: fmt.Sprintf("%d items in a row were poisoned", streak)})
	}
	if _, armed := w.Store.Consent(); !armed {
		return "this clone is disarmed"
	} else if tx.Paused != nil {
		return "the queue is paused: " + cmp.Or(tx.Paused.Reason, "by "+tx.Paused.By) + "; `git kstrl queue resume` ends that"
	}
	if s.DailyUSD > 0 {
		switch today, err := w.spentToday(); {
		case err != nil:
			return "today's cost cannot be read: " + err.Error()
		case today.CostUSD >= s.DailyUSD:
			return "today has cost " + today.Cost() + ", which is all of serve.daily_budget_usd"
		case today.LowerBound && today.CostUSD == 0 && !s.AllowUncovered:
			return "today's runs reported no cost, so serve.daily_budget_usd cannot be kept"
		}
	}
	items, _ := w.Store.Inbox()
	if open := len(slices.DeleteFunc(items, func(i record.Item) bool { return i.State != record.Open })); s.InboxCap > 0 && open >= s.InboxCap {
		return fmt.Sprintf("%s wait in the inbox (inbox.open_item_cap)", record.Count(open, "item"))
	}
	return ""
}

// spentToday sums the runs that were at work since local midnight.
func (w *worker) spentToday() (usage record.Usage, err error) {
	year, month, day := time.Now().Date()
	midnight := time.Date(year, month, day, 0, 0, 0, 0, time.Local)
	for limit := 256; ; limit *= 8 {
		runs, err := w.Store.Runs(limit)
		if len(runs) == limit && runs[limit-1].Started.After(midnight.AddDate(0, 0, -7)) {
			continue
		}
		for _, run := range runs {
			if run.Updated.After(midnight) {
				usage.Add(run.Usage)
			}
		}
		return usage, err
	}
}

// admits reports whether the clone's consent covers an item.
func (w *worker) admits(e *record.Entry) bool {
	signers, _ := w.Store.Consent()
	if e.Own || len(signers) == 0 {
		return true
	}
	if _, err := w.Store.Work(e); err != nil {
		return false
	}
	signature, _ := w.Repo.Signature(e.Work, signers)
	return signature.Listed(signers)
}

// claim takes the first item that is due, and whose branch nobody is working on.
func (w *worker) claim(tx *gitstore.QueueTx) *claim {
	claimed := tx.Entries(func(e *record.Entry) bool { return e.State.Claimed() })
	for _, e := range tx.Entries(func(e *record.Entry) bool {
		return e.State.Pending() && !e.State.Claimed() && time.Now().After(e.Until)
	}) {
		if slices.ContainsFunc(claimed, func(other *record.Entry) bool { return other.Branch == e.Branch }) || !w.admits(e) {
			continue
		}
		move := record.Move{Item: e.ID, To: record.StageLeased, By: w.name, Lease: rand.Text(), Until: time.Now().Add(w.lease())}
		for n := 1; w.Remote != "" && move.Seat == ""; n++ {
			if !slices.ContainsFunc(claimed, func(other *record.Entry) bool { return other.Seat == gitstore.Seat(n) }) {
				move.Seat = gitstore.Seat(n)
			}
		}
		tx.Move(move)
		if move.To = record.StageRunning; tx.Move(move) {
			return &claim{Entry: *e}
		}
	}
	return nil
}

func (w *worker) lease() time.Duration { return max(w.Config.Serve.Lease.Duration(), time.Second) }
