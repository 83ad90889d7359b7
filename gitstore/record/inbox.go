package record

import (
	"cmp"
	"slices"
	"time"
)

// ItemState is where an inbox item stands.
type ItemState string

// An item is resolved when it is sent for another try, or when later work on its
// stories is accepted.
const (
	Open     ItemState = "open"
	Snoozed  ItemState = "snoozed"
	Approved ItemState = "approved"
	Declined ItemState = "rejected"
	Resolved ItemState = "resolved"
)

// An Op moves an inbox item to a state. Ops are ordered by Clock, which is one
// more than that of the last op that their writer had seen, and then by Writer.
type Op struct {
	Header
	Item    string    `json:"item"`
	Clock   int       `json:"clock"`
	Writer  string    `json:"writer"`
	Time    time.Time `json:"time"`
	To      ItemState `json:"to"`
	By      string    `json:"by,omitempty"`
	Comment string    `json:"comment,omitempty"`
	Until   time.Time `json:"until,omitzero"` // for Snoozed
	Matter  *Matter   `json:"matter,omitempty"`
	Own     bool      `json:"-"` // it was written in this clone
}

// Checkpoint is the kind of item that asks whether finished work may be merged.
const Checkpoint = "merge_gate"

// A Matter is the held verdict that an item asks about.
type Matter struct {
	Kind    string  `json:"kind"`
	Title   string  `json:"title"`
	Reason  string  `json:"reason"`
	Receipt string  `json:"receipt"`
	Branch  string  `json:"branch"`
	Base    string  `json:"base"`
	Tree    string  `json:"tree"`
	Stories []Story `json:"stories"`
}

// An Item is the fold of its ops.
type Item struct {
	ID    string    `json:"id"`
	State ItemState `json:"state"`
	Matter
	Opened      time.Time `json:"opened"`
	Occurrences int       `json:"occurrences"`
	Until       time.Time `json:"until,omitzero"`
	By          string    `json:"by,omitempty"`
	Comment     string    `json:"comment,omitempty"`
	Clock       int       `json:"-"`
	// Own means that it was answered in this clone. Anyone who can push can
	// answer in another, so only such an answer steers a verdict or a brief.
	Own bool `json:"-"`
}

// Waiting reports whether the item is still to be decided.
func (i Item) Waiting() bool { return i.State == Open || i.State == Snoozed }

// Concerns reports whether the item is about a story, as it is now or, on the
// same branch, as it was.
func (i Item) Concerns(branch string, story Story) bool {
	return slices.ContainsFunc(i.Stories, func(s Story) bool {
		return s.ID == story.ID && (i.Branch == branch || s == story)
	})
}

// FoldItem returns an item as it stands at some time. The first decision holds.
func FoldItem(ops []Op, now time.Time) Item {
	item := Item{State: Open}
	for _, op := range slices.SortedFunc(slices.Values(ops), func(a, b Op) int { return cmp.Or(a.Clock-b.Clock, cmp.Compare(a.Writer, b.Writer)) }) {
		switch item.ID, item.Clock = op.Item, op.Clock; {
		case !item.Waiting():
		case op.Matter != nil && item.Occurrences > 0 && (op.Matter.Tree != item.Tree || op.Matter.Base != item.Base): // it cannot become another
		case op.Matter != nil:
			if item.Matter, item.Occurrences = *op.Matter, item.Occurrences+1; item.Opened.IsZero() {
				item.Opened = op.Time
			}
		default:
			item.State, item.Until, item.By, item.Comment, item.Own = op.To, op.Until, op.By, op.Comment, op.Own
		}
	}
	if item.State == Snoozed && !now.Before(item.Until) {
		item.State = Open
	}
	return item
}
