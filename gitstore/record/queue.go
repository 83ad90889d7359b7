package record

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"
)

// A Stage is where a queue item stands.
type Stage string

// The stages. The queue as a whole moves between Paused and Queued.
const (
	StageQueued  Stage = "queued"
	StageLeased  Stage = "leased" // claimed, with no attempt charged yet
	StageRunning Stage = "running"
	StageDone    Stage = "done"
	StageFailed  Stage = "failed" // by a fault; it is tried again after a wait
	StagePoison  Stage = "poison" // only a person sends it back
	StageRemoved Stage = "removed"
	StagePaused  Stage = "paused"
)

// Claimed reports whether an item at this stage has a lease.
func (s Stage) Claimed() bool { return s == StageLeased || s == StageRunning }

// Pending reports whether an item at this stage will be worked on without a person's help.
func (s Stage) Pending() bool { return s == StageQueued || s == StageFailed || s.Claimed() }

func (s Stage) leadsTo(next Stage) bool {
	switch next {
	case StageLeased:
		return s == StageQueued || s == StageFailed || s == StageLeased
	case StageQueued:
		return s == StageFailed || s == StagePoison || s.Claimed()
	case StageRunning, StageDone, StageFailed, StagePoison:
		return s.Claimed()
	}
	return next == StageRemoved
}

// A Move takes a queue item, or with no Item the whole queue, to a stage. Moves
// are ordered as inbox operations are: by Clock, and then by Writer.
type Move struct {
	Header
	Item   string    `json:"item,omitempty"`
	Clock  int       `json:"clock"`
	Writer string    `json:"writer"`
	Time   time.Time `json:"time"`
	To     Stage     `json:"to"`
	By     string    `json:"by,omitempty"`    // a person or a worker
	Lease  string    `json:"lease,omitempty"` // the claim that it makes, renews or ends
	Seat   string    `json:"seat,omitempty"`  // the id under which the claim's run is written
	Until  time.Time `json:"until,omitzero"`  // when the lease or the wait ends
	Reset  bool      `json:"reset,omitempty"` // the attempts are given back
	Outcome
	Order *Order `json:"order,omitempty"` // if it adds the item
	Work  string `json:"work,omitempty"`  // with Order: the commit that holds the Work
	Own   bool   `json:"-"`               // it was written in this clone
}

// An Outcome is what came of an attempt at an item.
type Outcome struct {
	Reason  string   `json:"reason,omitempty"`
	Run     string   `json:"run,omitempty"`
	Verdict State    `json:"verdict,omitempty"`
	Links   []string `json:"links,omitempty"` // its pull requests
}

// An Order is what a worker must know to choose an item.
type Order struct {
	Title    string `json:"title"`
	Priority int    `json:"priority"`
	Branch   string `json:"branch"`
	Base     string `json:"base,omitempty"`     // a branch; "" for the default one
	Issue    int    `json:"issue,omitempty"`    // the issue that asks for it
	Labelled bool   `json:"labelled,omitempty"` // it came by a label, so its text may be a stranger's
	Pull     int    `json:"pull,omitempty"`     // the pull request that it repairs or, with no plan, merges
	Heard    int64  `json:"heard,omitempty"`    // with Pull: the Unix time of the last comment that it answers
}

// Work is an item as it was queued. It has a commit of its own, so that a
// signature covers all of it.
type Work struct {
	Header
	Item string `json:"item"`
	Order
	Plan     json.RawMessage `json:"plan,omitempty"`
	Spec     string          `json:"spec,omitempty"`
	SpecPath string          `json:"spec_path,omitempty"`
}

// An Entry is the fold of an item's moves.
type Entry struct {
	ID    string `json:"id"`
	State Stage  `json:"state"`
	Order
	Added    time.Time `json:"added"`
	Updated  time.Time `json:"updated"`
	Attempts int       `json:"attempts"`
	Worker   string    `json:"worker,omitempty"`
	Until    time.Time `json:"until,omitzero"`
	Outcome

	Lease   string `json:"-"`
	Seat    string `json:"-"`
	Work    string `json:"-"`
	Own     bool   `json:"-"` // it was added in this clone
	History []Move `json:"-"` // the moves that took effect
	clock   int
}

// A Queue is the fold of all writers' moves.
type Queue struct {
	Paused  *Move // nil unless it is
	resumed time.Time
	clock   int
	entries map[string]*Entry
}

// FoldQueue returns the queue that the moves describe, in whatever order they come.
func FoldQueue(moves []Move) Queue {
	order := make([]*Move, len(moves))
	for i := range moves {
		order[i] = &moves[i]
	}
	slices.SortFunc(order, func(a, b *Move) int {
		return cmp.Or(cmp.Compare(a.Clock, b.Clock), cmp.Compare(a.Writer, b.Writer), a.Time.Compare(b.Time))
	})
	q := Queue{entries: map[string]*Entry{}}
	for _, m := range order {
		q.Apply(*m)
	}
	return q
}

// lastClock is more moves than any item has. Past it a clock could overflow,
// and a later claim would sort before the move that it follows.
const lastClock = 1 << 30

// Clock returns the clock of the next move of an item.
func (q *Queue) Clock(item string) int {
	if e := q.entries[item]; e != nil {
		return e.clock + 1
	} else if item == "" {
		return q.clock + 1
	}
	return 1
}

// Apply makes a move, and reports whether it took effect. One that is not
// allowed from the item's stage does not, and nor does one that lacks its lease.
func (q *Queue) Apply(m Move) bool {
	e := q.entries[m.Item]
	switch {
	case m.Clock > lastClock:
		return false
	case m.Item == "":
		if q.clock, q.Paused = m.Clock, &m; m.To != StagePaused {
			q.Paused, q.resumed = nil, m.Time
		}
		return true
	case e == nil && m.Order != nil:
		q.entries[m.Item] = &Entry{
			ID: m.Item, State: StageQueued, Order: *m.Order, Added: m.Time, Updated: m.Time,
			Work: m.Work, Own: m.Own, History: []Move{m}, clock: m.Clock,
		}
		return true
	case e == nil:
		return false
	}
	e.clock = m.Clock
	if m.Order != nil || e.State == StageRemoved || !e.State.leadsTo(m.To) || e.State.Claimed() && m.Lease != e.Lease && m.To != StageRemoved {
		return false
	}
	e.apply(m)
	return true
}

func (e *Entry) apply(m Move) {
	switch {
	case m.Reset:
		e.Attempts = 0
	case e.State == StageLeased && m.To != StageLeased && m.To != StageQueued:
		e.Attempts++
	case e.State == StageRunning && m.To == StageQueued: // its worker was asked to stop
		e.Attempts--
	}
	if !m.To.Claimed() {
		e.Worker, e.Lease, e.Seat = "", "", ""
		if e.Reason = m.Reason; m.Verdict != "" || m.To == StagePoison {
			e.Outcome = m.Outcome
		}
	} else if !e.State.Claimed() {
		e.Worker, e.Lease, e.Seat, e.Reason = m.By, m.Lease, m.Seat, ""
	}
	e.State, e.Until, e.Updated, e.History = m.To, m.Until, m.Time, append(e.History, m)
}

// Entry returns an item, or nil.
func (q *Queue) Entry(id string) *Entry { return q.entries[id] }

// Entries returns the items that keep selects: the highest priority first, and then the oldest.
func (q *Queue) Entries(keep func(*Entry) bool) []*Entry {
	entries := []*Entry{}
	for _, e := range q.entries {
		if keep(e) {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b *Entry) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), a.Added.Compare(b.Added), cmp.Compare(a.ID, b.ID))
	})
	return entries
}

// Streak counts the items poisoned since one was done or the queue was resumed.
// Work that is held for a person has not failed, and does not count.
func (q *Queue) Streak() (n int) {
	since := q.resumed
	for _, e := range q.entries {
		if e.State == StageDone && e.Updated.After(since) {
			since = e.Updated
		}
	}
	for _, e := range q.entries {
		if e.State == StagePoison && e.Verdict != Held && e.Updated.After(since) {
			n++
		}
	}
	return n
}
