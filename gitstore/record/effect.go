package record

import "time"

// An Effect is something done outside the clone that must not be done twice. It
// is written before the attempt, and again once the outcome is known.
type Effect struct {
	Header
	Time time.Time `json:"time"`
	Kind string    `json:"kind"` // push, pull_request, merge or issue
	Done bool      `json:"done"` // until then, it may or may not have happened
	Link string    `json:"link,omitempty"`

	Commit string `json:"commit,omitempty"`
	Draft  bool   `json:"draft,omitempty"`  // Commit is work that was not accepted, on top of the last step
	Manual bool   `json:"manual,omitempty"` // only a person may merge it
}
