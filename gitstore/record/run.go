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
	JudgeCalls int         `json:"judge_calls,omitempty"`
	Heard      []string    `json:"heard,omitempty"` // the ids of the messages that have reached a brief
	Receipts   []Decision  `json:"receipts,omitempty"`
	Events     string      `json:"events,omitempty"` // the last commit of events; set by the store
	Length     int         `json:"length"`           // how many events
	Own        bool        `json:"-"`                // this clone wrote the last of them; set by the store
}

// Fold returns the run that the events describe.
func Fold(events []Event) Run {
	var run Run
	run.Apply(events...)
	return run
}

// Apply advances the run by some events. It never changes what earlier copies of
// the run can see, and it passes over an event that makes no sense.
func (r *Run) Apply(events ...Event) {
	r.Components = slices.Clone(r.Components)
	for _, e := range events {
		r.apply(e)
	}
}

func (r *Run) apply(e Event) {
	r.Updated, r.Length = e.Time, r.Length+1
	r.Usage.Add(e.Usage)
	switch {
	case e.Kind == RunStarted && e.Start != nil:
		r.Header, r.State, r.Started = e.Header, Running, e.Time
		r.ID, r.Title, r.Branch, r.Base = e.Start.Run, e.Start.Title, e.Start.Branch, e.Start.Base
		r.Components, r.BudgetUSD = slices.Clone(e.Start.Components), e.Start.BudgetUSD
	case e.Kind == Planned && e.Start != nil:
		components := slices.Clone(e.Start.Components)
		for i, planned := range components {
			if c := r.Component(planned.ID); c.ID != "" { // it has been given more to do
				components[i], components[i].Open = c, planned.Open
			}
		}
		r.Components = components
	case e.Kind == RunResumed:
		r.State, r.Reason = Running, ""
		for i := range r.Components {
			if c := &r.Components[i]; len(r.Components) == 1 {
				c.enter("")
			} else if c.State != Accepted {
				c.State, c.Phase = Pending, ""
			}
		}
	case e.Kind == RunEnded:
		r.End(e.State, e.Text)
	case e.Kind == JudgeAnswered:
		r.JudgeCalls++
	case e.Kind == Steered:
		r.Heard = append(r.Heard, e.Messages...)
	case e.Kind == Decided && e.Decision != nil:
		r.Receipts = append(r.Receipts, *e.Decision)
	}
	for i := range r.Components {
		if c := &r.Components[i]; c.ID == e.Component || slices.Contains(e.Merged, c.ID) {
			c.apply(e)
		}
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

// Component returns the component with this id, or the zero Component.
func (r Run) Component(id string) Component {
	if i := slices.IndexFunc(r.Components, func(c Component) bool { return c.ID == id }); i >= 0 {
		return r.Components[i]
	}
	return Component{}
}
