package record

import "time"

// A Message is what the operator tells a run while it is under way.
type Message struct {
	Header
	ID        string    `json:"id"`
	Time      time.Time `json:"time"`
	Component string    `json:"component,omitempty"` // "" for all
	Text      string    `json:"text"`
	Read      bool      `json:"read"` // it has reached a brief; set by the store
}
