package record

import (
	"time"
)

// A Fact is something true of a component's code, for as long as what it cites is unchanged.
type Fact struct {
	Header
	ID         string     `json:"id"`
	Time       time.Time  `json:"time"`
	Run        string     `json:"run"`
	Component  string     `json:"component"`
	Scope      string     `json:"scope"`
	Confidence string     `json:"confidence"`
	Claim      string     `json:"claim"`
	Tags       []string   `json:"tags,omitempty"`
	Evidence   []Citation `json:"evidence"`
}

// Confidences are those of facts, the highest first.
var Confidences = []string{"test_verified", "review_passed", "asserted"}

// A Citation names some lines by their place and their digest. It holds no code.
type Citation struct {
	Path   string `json:"path"`
	Line   int    `json:"line"`
	Lines  int    `json:"lines"`
	Digest string `json:"digest"`
}

// Uptake is how many of one tier's facts a brief had, and how many of those show in the work.
type Uptake struct {
	Tier     string `json:"tier"`
	Injected int    `json:"injected"`
	Used     int    `json:"used"` // a lower bound
}

// A Lesson warns engineers of a failure that has recurred. The latest with an id stands.
type Lesson struct {
	Header
	ID        string    `json:"id"`
	Time      time.Time `json:"time"`
	Signature string    `json:"signature"`
	Text      string    `json:"text"`
	Before    Rate      `json:"before"`
	Withdrawn bool      `json:"withdrawn,omitempty"` // by a person
}

// A Rate is in how many pieces of work a failure occurred.
type Rate struct {
	Had int `json:"had"`
	Of  int `json:"of"`
}

// Share returns the rate as a fraction.
func (r Rate) Share() float64 { return float64(r.Had) / float64(max(r.Of, 1)) }
