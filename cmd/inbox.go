package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/factory"
	"github.com/git-kstrl/git-kstrl/policy"
)

type inboxCmd struct {
	Ls      inboxLsCmd      `cmd:"" default:"withargs" help:"List the items that wait for a decision."`
	Show    inboxShowCmd    `cmd:"" help:"Show an item, with the exact difference to decide on."`
	Approve inboxApproveCmd `cmd:"" help:"Accept that very tree, and deliver it."`
	Reject  inboxRejectCmd  `cmd:"" help:"Refuse that tree for good. The next brief has your reason."`
	Retry   inboxRetryCmd   `cmd:"" help:"Close an item for another try. The next brief has your reason."`
	Snooze  inboxSnoozeCmd  `cmd:"" help:"Hide an item for a while."`
}

func (inboxCmd) Help() string {
	return `Examples:

    git kstrl inbox show 3fa8
    git kstrl inbox retry 3fa8 --reason "Keep the old name"`
}

type itemArg struct {
	ID string `arg:"" name:"item" help:"An item's id, or its start."`
}

type reasonFlag struct {
	Reason string `short:"m" aliases:"comment" placeholder:"TEXT" help:"Why."`
}

type inboxLsCmd struct {
	All bool `help:"Also those that are snoozed or decided."`
}

func (c inboxLsCmd) Run(store *gitstore.Store, out *output) error {
	items, err := store.Inbox()
	if err != nil {
		return fault{err}
	}
	items = slices.DeleteFunc(items, func(i record.Item) bool { return !c.All && i.State != record.Open })
	out.result(items, func(p *page) {
		if len(items) == 0 {
			p.printf("Nothing is waiting.\n")
			return
		}
		rows := [][]string{{"ITEM", "STATE", "WORK", "WHY"}}
		for _, item := range items {
			rows = append(rows, []string{item.ID, string(item.State), record.Line(item.Title, 40), record.Line(item.Reason, 90)})
		}
		p.table("", rows)
		if i := slices.IndexFunc(items, record.Item.Waiting); i >= 0 {
			p.printf("\nNext: git kstrl inbox show %s\n", items[i].ID)
		}
	})
	return nil
}

type inboxShowCmd struct {
	itemArg `embed:""`
}

func (c inboxShowCmd) Run(repo *git.Repo, store *gitstore.Store, out *output) error {
	item, err := store.Item(c.ID)
	if err != nil {
		return err
	}
	r, err := store.Receipt(item.Receipt)
	if err != nil {
		return fault{err}
	}
	from := cmp.Or(r.Origin, r.Base)
	run, _ := store.Run(r.Run) // the item stands without its cost
	usage := run.Component(r.Component).Usage
	diff, err := repo.Patch(from, r.Tree, r.Contested...)
	if err != nil {
		diff = "This clone does not have the held work."
	}
	checks := slices.DeleteFunc(r.Checks, func(c record.Check) bool { return !c.Blocks() && item.Kind != record.Checkpoint })
	out.result(struct {
		record.Item
		Checks []record.Check `json:"checks"`
		Diff   string         `json:"diff"`
		Usage  record.Usage   `json:"usage"`
	}{item, checks, diff, usage}, func(p *page) {
		p.table("", [][]string{
			{"item", item.ID + ", " + string(item.State)}, {"work", item.Title}, {"why", item.Reason},
			{"branch", item.Branch}, {"receipt", item.Receipt}, {"spent", usage.String()},
			{"answer", strings.Trim(item.By+": "+item.Comment, ": ")},
		})
		p.printf("\n")
		for i := range checks {
			for j := range checks[i].Findings {
				checks[i].Findings[j].Hint = "" // they are meant for the agent
			}
		}
		p.loggedChecks("", checks)
		p.printf("\n%s\n\nThe whole change: git diff %s %s\n", diff, record.Short(from), record.Short(r.Tree))
		if item.Waiting() {
			p.printf("Next: git kstrl inbox approve %s\n      git kstrl inbox reject %[1]s --reason \"...\"\n      git kstrl inbox retry %[1]s --reason \"...\"\n", item.ID)
		}
	})
	return nil
}

type inboxApproveCmd struct {
	itemArg     `embed:""`
	reasonFlag  `embed:""`
	holdoutFlag `embed:""`
}

func (c inboxApproveCmd) Run(ctx context.Context, repo *git.Repo, store *gitstore.Store, out *output) error {
	item, err := store.Item(c.ID)
	if err != nil {
		return err
	}
	run, err := factory.Approve(repo, item, c.Reason, os.Environ())
	if err != nil && run.ID != "" {
		return fault{err}
	} else if err != nil {
		return err
	}
	if run.State != record.Accepted && run.State != record.Running { // the work has yet to pass the merge train
		req, err := c.resumption(repo, factory.Resumption{Run: run, NoTurns: true})
		if err == nil {
			run, err = work(ctx, req, out)
		}
		if err != nil {
			return fmt.Errorf("the item is approved, but not merged: %w", err)
		}
	}
	out.result(run, func(p *page) { p.status(run) })
	return nil
}

type inboxRejectCmd struct {
	itemArg    `embed:""`
	reasonFlag `embed:""`
}

func (c inboxRejectCmd) Run(repo *git.Repo, store *gitstore.Store, out *output) error {
	return c.answer(repo, store, out, record.Op{To: record.Declined, Comment: c.Reason})
}

type inboxRetryCmd struct {
	itemArg    `embed:""`
	reasonFlag `embed:""`
}

func (c inboxRetryCmd) Run(repo *git.Repo, store *gitstore.Store, out *output) error {
	return c.answer(repo, store, out, record.Op{To: record.Resolved, Comment: c.Reason})
}

type inboxSnoozeCmd struct {
	itemArg `embed:""`
	Hours   string `placeholder:"N" help:"For how long; by default inbox.snooze_hours."`
}

func (c inboxSnoozeCmd) Run(repo *git.Repo, store *gitstore.Store, out *output) error {
	config, err := policy.Load(repo.Root, os.Environ(), given(flag{"--hours", "inbox.snooze_hours", c.Hours}))
	if err != nil {
		return err
	}
	return c.answer(repo, store, out, record.Op{To: record.Snoozed, Until: time.Now().UTC().Add(policy.Seconds(config.SnoozeHours * 3600).Duration())})
}

func (a itemArg) answer(repo *git.Repo, store *gitstore.Store, out *output, op record.Op) error {
	item, err := store.Item(a.ID)
	if err != nil {
		return err
	}
	if len(op.Comment) > 64<<10 {
		return errors.New("the reason is over 64 KiB\nShorten it")
	}
	op.Item, op.By = item.ID, repo.Operator()
	if item, err = store.Answer(op, redact); err != nil {
		return err
	}
	out.result(item, func(p *page) {
		if p.printf("%s is %s", item.ID, item.State); item.State == record.Snoozed {
			p.printf(" until %s", item.Until.Local().Format(time.DateTime))
		} else if !item.Waiting() && item.Branch != "" {
			p.printf("\nNext: git kstrl retry --run %s", strings.Split(item.Receipt, ".")[0])
		}
		p.printf("\n")
	})
	return nil
}
