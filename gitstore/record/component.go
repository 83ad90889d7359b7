package record

import (
	"slices"
	"time"
)

// The phases of a component that is running.
const (
	PhasePreparing = "preparing"
	PhaseWorking   = "working"
	PhaseMeasuring = "measuring"
	PhaseReviewing = "reviewing"
	PhaseWaiting   = "waiting"
	PhaseReady     = "ready"
	PhaseMerging   = "merging"
)

// A Component is where one part of the plan stands.
type Component struct {
	ID        string    `json:"id"`
	State     State     `json:"state"`
	Reason    string    `json:"reason,omitempty"` // for its state, or for its wait
	Phase     string    `json:"phase,omitempty"`
	Until     time.Time `json:"until,omitzero"` // when its wait ends
	Updated   time.Time `json:"updated,omitzero"`
	DependsOn []string  `json:"depends_on,omitempty"`
	Usage     Usage     `json:"usage,omitzero"`
	Attempts  int       `json:"attempts"`
	Refusals  int       `json:"refusals,omitempty"`
	Clashes   int       `json:"clashes,omitempty"`   // how often the merge train sent it back
	Receipt   string    `json:"receipt"`             // the latest
	Base      string    `json:"base,omitempty"`      // where its work began, if not at the run's
	Candidate string    `json:"candidate,omitempty"` // the latest work that is not delivered
	Open      []string  `json:"open,omitempty"`      // stories
	Done      []string  `json:"done,omitempty"`      // stories that this run delivered
}

// Calling reports whether a call to an agent is under way, whose cost is not yet known.
func (c Component) Calling() bool { return c.Phase == PhaseWorking || c.Phase == PhaseReviewing }

func (c *Component) enter(phase string) {
	c.State, c.Phase, c.Until, c.Reason = Running, phase, time.Time{}, ""
}

func (c *Component) apply(e Event) {
	c.Updated = e.Time
	c.Usage.Add(e.Usage)
	switch {
	case e.Kind == ComponentStarted:
		c.enter(PhasePreparing)
		c.Base = e.Commit
	case e.Kind == TurnStarted:
		c.enter(PhaseWorking)
		c.Attempts = max(c.Attempts, e.Attempt)
	case e.Kind == TurnEnded && e.Turn != nil:
		c.enter(PhaseMeasuring)
		if c.Refusals += e.Turn.Refusals; e.Turn.Candidate != "" {
			c.Candidate = e.Turn.Candidate
		}
	case e.Kind == Waiting:
		c.Phase, c.Until, c.Reason = PhaseWaiting, e.Until, e.Text
	case e.Kind == ReviewStarted:
		c.enter(PhaseReviewing)
	case e.Kind == Decided && e.Decision != nil && e.Merged == nil:
		c.Receipt = e.Decision.Receipt
		if e.State == Accepted {
			c.Candidate, c.Open, c.Done = "", without(c.Open, e.Stories), append(c.Done, e.Stories...)
		}
	case e.Kind == Decided && e.State == Accepted:
		c.State, c.Phase = Accepted, ""
	case e.Kind == Ready, e.Kind == Decided:
		c.enter(PhaseReady)
	case e.Kind == MergeStarted:
		c.enter(PhaseMerging)
	case e.Kind == SentBack:
		c.State, c.Phase, c.Reason, c.Base, c.Candidate = Pending, "", e.Text, "", e.Commit
		c.Clashes, c.Open, c.Done = c.Clashes+1, e.Stories, without(c.Done, e.Stories)
	case e.Kind == ComponentEnded:
		c.State, c.Phase, c.Until, c.Reason = e.State, "", time.Time{}, e.Text
	}
}

func without(ids, some []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(some, id) })
}
