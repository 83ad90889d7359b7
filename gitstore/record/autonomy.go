package record

import "time"

// A Transition is a change of the autonomy level. Only those that a person makes
// are stored; the rest follow from the evidence.
type Transition struct {
	Header
	Time    time.Time `json:"time"`
	To      int       `json:"to"`
	Trigger string    `json:"trigger"`
	By      string    `json:"by,omitempty"`
	Reason  string    `json:"reason"`
	Forced  bool      `json:"forced,omitempty"`
}
