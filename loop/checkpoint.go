package loop

import (
	"context"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
)

func atCheckpoint(r record.Receipt) bool {
	return r.Verdict == record.Held && strings.HasPrefix(r.Reason, policy.AtCheckpoint)
}

// itemOf returns the inbox item that asks about a held receipt.
func (l *Loop) itemOf(receipt string) record.Item {
	if i := slices.IndexFunc(l.Inbox, func(item record.Item) bool { return item.Receipt == receipt }); i >= 0 {
		return l.Inbox[i]
	}
	return record.Item{State: record.Open}
}

// await waits at a checkpoint until its item is answered, from any process of this clone.
func (l *Loop) await(ctx context.Context, held record.Receipt) error {
	err := l.wait(ctx, record.Event{Text: "a person, at the checkpoint"}, func() {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		for changes, more := l.Store.Watch(ctx), true; more; _, more = <-changes {
			if items, err := l.Store.Inbox(); err == nil {
				l.Inbox = items
			}
			if l.itemOf(held.ID).State != record.Open {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	return l.answered(held)
}

// answered acts on what a person has said of a held tree. Unanswered, it stays held.
func (l *Loop) answered(held record.Receipt) error {
	switch item := l.itemOf(held.ID); {
	case item.Waiting() || !item.Own:
		return &stop{record.Held, held.Reason}
	case item.State == record.Approved:
		stored, err := l.Journal.Decide(held.Approved(item.ID, item.By, item.Comment), l.delivery(held))
		if err != nil {
			return err
		}
		return l.advance(stored)
	case item.State == record.Declined && atCheckpoint(held):
		return &stop{record.Rejected, "rejected at the checkpoint by " + item.By}
	}
	l.tally.Rejected++
	l.brief.Outcome, l.brief.Feedback = "A person sent it back.", held.Checks
	return nil
}
