package gitstore

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

var itemID = regexp.MustCompile(`^[0-9a-f]{8}$`)

// Inbox returns every item, decided or not, oldest first.
func (s *Store) Inbox() ([]record.Item, error) {
	logs, err := s.repo.Refs(logPrefix)
	if err != nil {
		return nil, err
	}
	ops := map[string][]record.Op{}
	for _, log := range logs {
		entries, err := s.repo.Entries(log.ID + ":inbox")
		if !errors.Is(err, git.ErrMissing) {
			s.skip(err)
		}
		own := s.owns(log.Name)
		for _, entry := range entries {
			op, err := read[record.Op](s.repo, entry.Hash.String(), "the inbox of "+log.Name)
			if err == nil && !itemID.MatchString(op.Item) {
				err = fmt.Errorf("the inbox of %s has an item with no proper id", log.Name)
			}
			if s.skip(err); err == nil {
				op.Own = own
				ops[op.Item] = append(ops[op.Item], op)
			}
		}
	}
	items := []record.Item{}
	for _, id := range slices.Sorted(maps.Keys(ops)) {
		items = append(items, record.FoldItem(ops[id], time.Now()))
	}
	slices.SortStableFunc(items, func(a, b record.Item) int { return a.Opened.Compare(b.Opened) })
	return items, nil
}

// Item returns the item whose id starts with name.
func (s *Store) Item(name string) (record.Item, error) {
	items, err := s.Inbox()
	if err != nil {
		return record.Item{}, err
	}
	if items = slices.DeleteFunc(items, func(i record.Item) bool { return name == "" || !strings.HasPrefix(i.ID, name) }); len(items) != 1 {
		return record.Item{}, fmt.Errorf("%q names %s\nList them with `git kstrl inbox ls --all`", name, record.Count(len(items), "inbox item"))
	}
	return items[0], nil
}

// Answer records a person's word on an item that is waiting. Approval is not
// given here, but by the receipt that it leads to.
func (s *Store) Answer(op record.Op, redact Redactor) (item record.Item, err error) {
	writer, err := s.writer()
	if err != nil {
		return item, err
	}
	op.Comment = redact(op.Comment)
	err = s.exclusively(func() error {
		batch := s.repo.Batch()
		if err := s.addOps(batch, writer, op); err != nil {
			return err
		}
		return batch.Apply()
	})
	if err != nil {
		return item, err
	}
	return s.Item(op.Item)
}

// addOps appends to a writer's log. An op that opens an item joins a waiting
// one about the same change, if there is one; any other needs its item to be waiting.
func (s *Store) addOps(batch *git.Batch, writer string, ops ...record.Op) error {
	if len(ops) == 0 {
		return nil
	}
	items, err := s.Inbox()
	log, tipErr := s.repo.Tip(logPrefix + writer)
	if err = errors.Join(err, tipErr); err != nil {
		return err
	}
	files := map[string]string{}
	for _, op := range ops {
		i := slices.IndexFunc(items, func(i record.Item) bool {
			m := op.Matter
			return i.ID == op.Item || m != nil && i.Waiting() && i.Tree == m.Tree && i.Base == m.Base && i.Branch == m.Branch
		})
		if i >= 0 && !items[i].Waiting() && op.By != "" {
			return fmt.Errorf("the item %s is already %s\nSee `git kstrl inbox ls`", op.Item, items[i].State)
		} else if i >= 0 {
			op.Item, op.Clock = items[i].ID, items[i].Clock
		}
		op.Version, op.Clock, op.Writer, op.Time = record.Version, op.Clock+1, writer, time.Now().UTC().Truncate(time.Millisecond)
		files[fmt.Sprintf("inbox/%s-%d.json", op.Item, op.Clock)] = batch.Blob(append(marshal(op), '\n'))
	}
	batch.Move(logPrefix+writer, log.ID, batch.Commit(batch.Tree(log.Tree, files), fmt.Sprintf("inbox %s\n", ops[0].To), log.ID).ID)
	return nil
}

// opsFor returns what a receipt does to the inbox.
func opsFor(r record.Receipt, d Delivery) []record.Op {
	var ops []record.Op
	switch {
	case r.Verdict == record.Held && d.Kind != "":
		ops = append(ops, record.Op{Item: record.Digest(r.ID)[len("sha256:"):][:8], To: record.Open, Matter: &record.Matter{
			Kind: d.Kind, Title: r.Subject(), Reason: r.Reason, Receipt: r.ID, Branch: r.Branch, Base: r.Base, Tree: r.Tree, Stories: r.Stories,
		}})
	case r.Verdict == record.Accepted && d.Approves:
		ops = append(ops, record.Op{Item: r.Approval.Item, To: record.Approved, By: r.Approval.By, Comment: r.Approval.Reason})
	case r.Verdict == record.Accepted:
		for _, item := range d.Resolves {
			ops = append(ops, record.Op{Item: item, To: record.Resolved})
		}
	}
	return ops
}
