package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/serve"
)

type queueCmd struct {
	Remote string `placeholder:"NAME" help:"Act on this remote's queue at once, instead of at the next push."`

	Ls     queueLsCmd     `cmd:"" default:"withargs" help:"List the items, in the order in which they will run."`
	Add    queueAddCmd    `cmd:"" help:"Queue a copy of a spec or a plan, or a task."`
	Report queueReportCmd `cmd:"" help:"File a GitHub issue, and queue it."`
	Sync   queueSyncCmd   `cmd:"" help:"Queue labelled GitHub issues, and what kstrl's pull requests need."`
	Show   queueShowCmd   `cmd:"" help:"Show an item and its history."`
	Retry  queueRetryCmd  `cmd:"" help:"Send a failed or poisoned item back."`
	Rm     queueRmCmd     `cmd:"" help:"Remove an item."`
	Pause  queuePauseCmd  `cmd:"" help:"Let no item start."`
	Resume queueResumeCmd `cmd:"" help:"Let items start again."`
}

func (queueCmd) Help() string {
	return `Examples:

    git kstrl queue add docs/export.md --priority 2
    git kstrl queue add --task "Reject negative prices" --remote origin`
}

// BeforeApply gives every subcommand a desk.
func (c *queueCmd) BeforeApply(parsed *kong.Context) error {
	return parsed.BindSingletonProvider(func(repo *git.Repo, store *gitstore.Store, out *output) (*serve.Desk, error) {
		return openDesk(repo, store, out, c.Remote)
	})
}

func readQueue(ctx context.Context, desk *serve.Desk) (record.Queue, error) {
	if desk.Remote == "" {
		return desk.Store.Queue()
	}
	return desk.Change(ctx, func(*gitstore.QueueTx) error { return nil })
}

type queueLsCmd struct {
	State []string `enum:"queued,leased,running,done,failed,poison" placeholder:"STATE" help:"Only those in these states."`
}

func (c queueLsCmd) Run(ctx context.Context, desk *serve.Desk, out *output) error {
	queue, err := readQueue(ctx, desk)
	if err != nil {
		return fault{err}
	}
	entries := queue.Entries(func(e *record.Entry) bool {
		return e.State != record.StageRemoved && (len(c.State) == 0 || slices.Contains(c.State, string(e.State)))
	})
	out.result(entries, func(p *page) {
		rows, done := [][]string{{"ITEM", "STATE", "PRIORITY", "ATTEMPTS", "TITLE", ""}}, 0
		for _, e := range entries {
			if e.State == record.StageDone && len(c.State) == 0 {
				done++
			} else {
				rows = append(rows, []string{e.ID, string(e.State), strconv.Itoa(e.Priority), strconv.Itoa(e.Attempts), record.Line(e.Title, 40), record.Line(e.Reason, 70)})
			}
		}
		if len(rows) > 1 {
			p.table("", rows)
		} else {
			p.printf("Nothing is waiting.\n")
		}
		if done > 0 {
			p.printf("%d done; `--state done` lists them.\n", done)
		}
		if queue.Paused != nil {
			p.printf("The queue is paused: %s\n", cmp.Or(queue.Paused.Reason, "by "+queue.Paused.By))
		}
	})
	return nil
}

type priorityFlag struct {
	Priority int16 `placeholder:"N" help:"Higher goes first."`
}

type queueAddCmd struct {
	File         string `arg:"" optional:"" type:"path" help:"A spec, or a plan in any format."`
	Task         string `placeholder:"TEXT" help:"One task, in the place of a file."`
	Branch       string `placeholder:"NAME" help:"Deliver to this branch."`
	BaseBranch   string `placeholder:"NAME" help:"Start from this branch instead of the default one."`
	priorityFlag `embed:""`
}

func (c queueAddCmd) Run(ctx context.Context, desk *serve.Desk, out *output) error {
	if c.Task = strings.TrimSpace(c.Task); (c.File == "") == (c.Task == "") {
		return errors.New("there must be either a file or a task to queue\nSee `git kstrl help queue add`")
	}
	work, err := desk.Read(c.File, c.Task)
	if err != nil {
		return err
	}
	work.Branch, work.Base, work.Priority = cmp.Or(c.Branch, work.Branch), cmp.Or(c.BaseBranch, work.Base), int(c.Priority)
	entry, err := desk.Add(ctx, work)
	return out.entry(entry, err)
}

type queueReportCmd struct {
	Title        string `arg:"" help:"The issue's title."`
	Body         string `placeholder:"TEXT" help:"Its text."`
	priorityFlag `embed:""`
}

func (c queueReportCmd) Run(ctx context.Context, desk *serve.Desk, out *output) error {
	entry, err := desk.Report(ctx, c.Title, c.Body, int(c.Priority))
	if err != nil {
		return fault{err}
	}
	return out.entry(entry, nil)
}

type queueSyncCmd struct {
	DryRun bool `short:"n" help:"Only say what would be queued."`
}

func (c queueSyncCmd) Run(ctx context.Context, desk *serve.Desk, out *output) error {
	if c.DryRun {
		desk.Config.Intake.DryRun, desk.GitHub.DryRun = true, true
	}
	admissions, err := desk.Look(ctx, true)
	if err != nil {
		return fault{err}
	}
	out.result(admissions, func(p *page) {
		for _, a := range admissions {
			p.printf("#%d: %s\n", a.Number, strings.TrimSuffix(a.Note+" as "+a.Item, " as "))
		}
		if len(admissions) == 0 {
			p.printf("Nothing new has the label %s.\n", desk.Config.Intake.Label)
		}
	})
	return nil
}

type entryArg struct {
	ID string `arg:"" name:"item" help:"An item's id, or its start."`
}

func (a entryArg) in(queue *record.Queue) (*record.Entry, error) {
	found := queue.Entries(func(e *record.Entry) bool { return a.ID != "" && strings.HasPrefix(e.ID, a.ID) })
	if len(found) != 1 {
		return nil, fmt.Errorf("%q names %s\nList them with `git kstrl queue ls`", a.ID, record.Count(len(found), "queue item"))
	}
	return found[0], nil
}

// move makes a person's move, if the item is in a state from which it may be made.
func (a entryArg) move(ctx context.Context, desk *serve.Desk, out *output, m record.Move, check func(*record.Entry) error) error {
	var entry *record.Entry
	_, err := desk.Change(ctx, func(tx *gitstore.QueueTx) (err error) {
		if entry, err = a.in(&tx.Queue); err == nil {
			err = check(entry)
		}
		if err == nil {
			m.Item, m.By = entry.ID, desk.Repo.Operator()
			tx.Move(m)
		}
		return err
	})
	return out.entry(entry, err)
}

func (o *output) entry(e *record.Entry, err error) error {
	if err == nil {
		o.result(e, func(p *page) { p.printf("%s is %s: %s\n", e.ID, e.State, record.Line(e.Title, 200)) })
	}
	return err
}

type queueShowCmd struct {
	entryArg `embed:""`
}

func (c queueShowCmd) Run(ctx context.Context, desk *serve.Desk, out *output) error {
	queue, err := readQueue(ctx, desk)
	if err != nil {
		return fault{err}
	}
	e, err := c.in(&queue)
	if err != nil {
		return err
	}
	out.result(struct {
		*record.Entry
		History []record.Move `json:"history"`
	}{e, e.History}, func(p *page) {
		p.table("", [][]string{{"item", e.ID + ", " + string(e.State)}, {"title", e.Title}, {"branch", e.Branch}, {"run", e.Run}, {"why", e.Reason}, {"links", strings.Join(e.Links, " ")}})
		var rows [][]string
		for _, m := range e.History {
			rows = append(rows, []string{m.Time.Local().Format(time.DateTime), string(m.To), m.By, record.Line(m.Reason, 100)})
		}
		p.printf("\n")
		p.table("", rows)
	})
	return nil
}

type queueRetryCmd struct {
	entryArg `embed:""`
	Reset    bool `aliases:"reset-attempts" help:"Give its attempts back."`
}

func (c queueRetryCmd) Run(ctx context.Context, desk *serve.Desk, out *output) error {
	return c.move(ctx, desk, out, record.Move{To: record.StageQueued, Reset: c.Reset}, func(e *record.Entry) error {
		if e.State != record.StageFailed && e.State != record.StagePoison {
			return fmt.Errorf("%s is %s\nOnly a failed or poisoned item can be retried", e.ID, e.State)
		} else if e.Attempts >= desk.Config.Serve.MaxAttempts && !c.Reset {
			return fmt.Errorf("%s has used its %s\nGive --reset to allow more", e.ID, record.Count(e.Attempts, "attempt"))
		}
		return nil
	})
}

type queueRmCmd struct {
	entryArg `embed:""`
}

func (c queueRmCmd) Run(ctx context.Context, desk *serve.Desk, out *output) error {
	return c.move(ctx, desk, out, record.Move{To: record.StageRemoved}, func(*record.Entry) error { return nil })
}

type queuePauseCmd struct {
	reasonFlag `embed:""`
}

func (c queuePauseCmd) Run(ctx context.Context, desk *serve.Desk, out *output) error {
	return setQueue(ctx, desk, out, record.Move{To: record.StagePaused, Reason: c.Reason})
}

type queueResumeCmd struct{}

func (queueResumeCmd) Run(ctx context.Context, desk *serve.Desk, out *output) error {
	return setQueue(ctx, desk, out, record.Move{To: record.StageQueued})
}

func setQueue(ctx context.Context, desk *serve.Desk, out *output, m record.Move) error {
	m.By = desk.Repo.Operator()
	queue, err := desk.Change(ctx, func(tx *gitstore.QueueTx) error { tx.Move(m); return nil })
	if err != nil {
		return fault{err}
	}
	state := "open"
	if queue.Paused != nil {
		state = "paused"
	}
	out.result(struct {
		Paused bool `json:"paused"`
	}{queue.Paused != nil}, func(p *page) { p.printf("The queue is %s.\n", state) })
	return nil
}
