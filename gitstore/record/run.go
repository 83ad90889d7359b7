package record

import (
	"slices"
	"time"
)

// A Run is the fold of a run's events.
type Run struct {
	Header
	ID         string      `json:"run"`
	State      State       `json:"state"`
	Reason     string      `json:"reason"`
	Title      string      `json:"title"`
	Branch     string      `json:"branch"`
	Base       string      `json:"base"`
	Started    time.Time   `json:"started,omitzero"`
	Updated    time.Time   `json:"updated,omitzero"`
	Components []Component `json:"components"`
	Usage      Usage       `json:"usage"`
	BudgetUSD  float64     `json:"budget_usd,omitempty"`
	Receipts   []Decision  `json:"receipts,omitempty"`
	Events     string      `json:"events,omitempty"` // the last commit of events; set by the store
	Length     int         `json:"length"`           // how many events
	Own        bool        `json:"-"`                // this clone wrote the last of them; set by the store
}

// A Component is where one part of the plan stands.
type Component struct {
	ID        string    `json:"id"`
	State     State     `json:"state"`
	Reason    string    `json:"reason,omitempty"` // for its state, or for its wait
	Phase     string    `json:"phase,omitempty"`  // while running: working, measuring, reviewing, waiting, ready or merging
	Until     time.Time `json:"until,omitzero"`   // when its wait ends
	Updated   time.Time `json:"updated,omitzero"`
	DependsOn []string  `json:"depends_on,omitempty"`
	Usage     Usage     `json:"usage,omitzero"`
	Attempts  int       `json:"attempts"`
	Receipt   string    `json:"receipt"`             // the latest
	Candidate string    `json:"candidate,omitempty"` // the latest work that is not delivered
	Open      []string  `json:"open,omitempty"`      // stories
	Done      []string  `json:"done,omitempty"`      // stories that this run delivered
}

// Fold returns the run that the events describe.
func Fold(events []Event) Run {
	var run Run
	for _, e := range events {
		run.Apply(e)
	}
	return run
}

// Apply advances the run by one event. It never changes what earlier copies of
// the run can see, and it passes over an event that makes no sense.
func (r *Run) Apply(e Event) {
	r.Updated, r.Length = e.Time, r.Length+1
	r.Usage.Add(e.Usage)
	switch {
	case e.Kind == RunStarted && e.Start != nil:
		r.Header, r.State, r.Started = e.Header, Running, e.Time
		r.ID, r.Title, r.Branch, r.Base = e.Start.Run, e.Start.Title, e.Start.Branch, e.Start.Base
		r.Components, r.BudgetUSD = e.Start.Components, e.Start.BudgetUSD
	case e.Kind == RunResumed:
		r.State, r.Reason, r.Components = Running, "", slices.Clone(r.Components)
		for i := range r.Components {
			r.Components[i].State = Running
		}
	case e.Kind == RunEnded:
		r.End(e.State, e.Text)
	case e.Kind == Decided && e.Decision != nil:
		r.Receipts = append(r.Receipts, *e.Decision)
	}
	if i := slices.IndexFunc(r.Components, func(c Component) bool { return c.ID == e.Component }); i >= 0 {
		r.Components = slices.Clone(r.Components)
		r.Components[i].apply(e)
	}
}

// End closes the run, and every component that is still running.
func (r *Run) End(state State, reason string) {
	r.State, r.Reason = state, reason
	r.Components = slices.Clone(r.Components)
	for i := range r.Components {
		if c := &r.Components[i]; c.State == Running {
			r.Usage.Add(Usage{LowerBound: c.Calling()})
			c.State, c.Phase = Interrupted, ""
		}
	}
}

// Attempts counts the turns of all components.
func (r Run) Attempts() int {
	n := 0
	for _, c := range r.Components {
		n += c.Attempts
	}
	return n
}

// Calling reports whether a call to an agent is under way, whose cost is not yet known.
func (c Component) Calling() bool { return c.Phase == "working" || c.Phase == "reviewing" }

func (c *Component) apply(e Event) {
	c.Updated = e.Time
	c.Usage.Add(e.Usage)
	switch {
	case e.Kind == TurnStarted:
		c.State, c.Attempts, c.Phase, c.Until, c.Reason = Running, e.Attempt, "working", time.Time{}, ""
	case e.Kind == Waiting:
		c.Phase, c.Until, c.Reason = "waiting", e.Until, e.Text
	case e.Kind == TurnEnded && e.Turn != nil:
		c.Phase = "measuring"
		if e.Turn.Candidate != "" {
			c.Candidate = e.Turn.Candidate
		}
	case e.Kind == ReviewStarted:
		c.Phase = "reviewing"
	case e.Kind == Decided && e.Decision != nil:
		c.Receipt = e.Decision.Receipt
		if e.State == Accepted {
			c.Candidate = ""
			c.Done = append(c.Done, e.Stories...)
			c.Open = slices.DeleteFunc(slices.Clone(c.Open), func(id string) bool { return slices.Contains(e.Stories, id) })
		}
	case e.Kind == ComponentEnded:
		c.State, c.Phase, c.Reason = e.State, "", e.Text
	}
}
