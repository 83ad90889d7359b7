// Package record defines what kstrl stores: events, findings, verdicts and
// receipts, and the fold from a run's events to its state. It does no I/O.
//
// The JSON forms are a contract, described in docs/storage.md. Fields may be
// added; any other change needs a new Version.
package record

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"
)

// Version is the format of every record that this program writes.
const Version = 1

// A Record is anything that starts with a Header.
type Record interface{ format() int }

// Decode reads one record, and refuses a format that it does not know.
func Decode[T Record](data []byte) (T, error) {
	var rec T
	err := json.Unmarshal(data, &rec)
	switch {
	case rec.format() > Version:
		return rec, fmt.Errorf("record has format %d and this git-kstrl reads format %d\nUpgrade git-kstrl to read it", rec.format(), Version)
	case err != nil || rec.format() < 1:
		return rec, fmt.Errorf("not a kstrl record: %s", Line(string(data), 60))
	}
	return rec, nil
}

// Header starts every record.
type Header struct {
	Version int `json:"version"`
}

// Current is the header of a new record.
var Current = Header{Version: Version}

func (h Header) format() int { return h.Version }

// NewRunID returns an id such as 20270104-205312-1f4c09e2. Ids sort by time:
// the last part starts with the millisecond.
func NewRunID(now time.Time) string {
	var random [3]byte
	_, _ = rand.Read(random[:]) // never fails
	return fmt.Sprintf("%s-%03x%x", now.UTC().Format("20060102-150405"), now.Nanosecond()/1e6, random)[:24]
}

// Digest names a value by the SHA-256 of its JSON.
func Digest(value any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(value) // callers pass plain data
	return fmt.Sprintf("sha256:%x", hash.Sum(nil))
}

// Key returns a short name for some values, which is the same wherever it is made.
func Key(values ...any) string { return Digest(values)[len("sha256:"):][:16] }

// Millis is a duration, stored in milliseconds.
type Millis int64

// Took converts a duration.
func Took(d time.Duration) Millis { return Millis(d.Milliseconds()) }

func (m Millis) String() string {
	d := time.Duration(m) * time.Millisecond
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// Usage is what agents reported that they spent.
type Usage struct {
	Tokens     int64   `json:"tokens"` // input, cached input and output
	CostUSD    float64 `json:"cost_usd"`
	LowerBound bool    `json:"lower_bound"` // some call reported no cost
}

// Add counts another call.
func (u *Usage) Add(more Usage) {
	u.Tokens += more.Tokens
	u.CostUSD += more.CostUSD
	u.LowerBound = u.LowerBound || more.LowerBound
}

// Cost gives the amount. One that was not reported is never shown as zero.
func (u Usage) Cost() string {
	amount := fmt.Sprintf("$%.2f", u.CostUSD)
	if u.CostUSD > 0 && u.CostUSD < 0.01 {
		amount = fmt.Sprintf("$%.4f", u.CostUSD)
	}
	switch {
	case !u.LowerBound:
		return amount
	case u.CostUSD > 0:
		return "at least " + amount
	}
	return "cost not reported"
}

func (u Usage) String() string {
	if u.Tokens == 0 {
		return u.Cost()
	}
	return fmt.Sprintf("%s, %d tokens", u.Cost(), u.Tokens)
}

// Agent identifies who filled a role.
type Agent struct {
	Name    string `json:"name"`
	Model   string `json:"model,omitempty"`
	Billing string `json:"billing,omitempty"`
	Standing
}

func (a Agent) String() string {
	if a.Model == "" {
		return a.Name
	}
	return a.Name + " (" + a.Model + ")"
}
