package record

import "time"

// Kind says what an event reports, and so which of its fields are set.
type Kind string

// The kinds, in the order in which a run meets them. Readers pass over others.
// An event of the whole run, or of a merge, names no component.
const (
	RunStarted       Kind = "run_started"       // Start
	RunResumed       Kind = "run_resumed"       // Text: its id
	Planned          Kind = "planned"           // Start: only its components; Checks: the audit of a spec
	ComponentStarted Kind = "component_started" // Commit: its base; only where there is a merge train
	Steered          Kind = "steered"           // Messages: those that the next brief is the first to hold
	TurnStarted      Kind = "turn_started"      // Stories: the one in the brief; Agent, if it is not the usual one
	BaseMeasured     Kind = "base_measured"     // Checks
	TurnEnded        Kind = "turn_ended"        // Turn, Usage, Stories: those claimed
	Waiting          Kind = "waiting"           // Text: for what; Until and Agent, unless for a person
	Measured         Kind = "measured"          // Checks
	ReviewStarted    Kind = "review_started"    // Stories
	JudgeAnswered    Kind = "judge_answered"    // Usage
	Reviewed         Kind = "reviewed"          // Checks
	Decided          Kind = "decided"           // State, Text, Stories, Decision; Merged, for a merge
	Ready            Kind = "ready"             // the component waits for the merge train
	MergeStarted     Kind = "merge_started"     // Merged: the components being measured together
	SentBack         Kind = "sent_back"         // Text, Checks: the clash; Stories: those reopened; Commit: the work
	Notice           Kind = "notice"            // Text
	ComponentEnded   Kind = "component_ended"   // State, Text
	RunEnded         Kind = "run_ended"         // State, Text
)

// An Event is one thing that happened in a run.
type Event struct {
	Header
	Time      time.Time `json:"time"`
	Kind      Kind      `json:"kind"`
	Component string    `json:"component,omitempty"`
	Attempt   int       `json:"attempt,omitempty"`

	State    State     `json:"state,omitempty"`
	Text     string    `json:"text,omitempty"`
	Stories  []string  `json:"stories,omitempty"`
	Merged   []string  `json:"merged,omitempty"`
	Messages []string  `json:"messages,omitempty"`
	Commit   string    `json:"commit,omitempty"`
	Agent    string    `json:"agent,omitempty"`
	Until    time.Time `json:"until,omitzero"`
	Usage    Usage     `json:"usage,omitzero"`
	Checks   []Check   `json:"checks,omitempty"`
	Start    *Start    `json:"start,omitempty"`
	Turn     *Turn     `json:"turn,omitempty"`
	Decision *Decision `json:"decision,omitempty"`
}

// Start is what a run set out to do.
type Start struct {
	Run    string `json:"run"`
	Title  string `json:"title"`
	Branch string `json:"branch"`
	Base   string `json:"base"`
	Pins
	Engineer   Agent       `json:"engineer"`
	Reviewer   Agent       `json:"reviewer,omitzero"`
	Security   Agent       `json:"security,omitzero"`
	Bounds     string      `json:"bounds"`
	BudgetUSD  float64     `json:"budget_usd,omitempty"`
	Holdout    bool        `json:"holdout,omitempty"`
	Components []Component `json:"components"`
}

// Turn is the outcome of the engineer's part of an attempt.
type Turn struct {
	Took      Millis `json:"took_ms"`
	ExitCode  int    `json:"exit_code"`
	TimedOut  bool   `json:"timed_out,omitempty"`
	Idle      bool   `json:"idle,omitempty"`  // it timed out by printing nothing
	Cut       bool   `json:"cut,omitempty"`   // by a signal or a fault, before it could finish
	Fault     string `json:"fault,omitempty"` // what kept the agent from working; the attempt is then made again
	Blocked   string `json:"blocked,omitempty"`
	Refusals  int    `json:"refusals,omitempty"`
	Tree      string `json:"tree"`
	Files     int    `json:"files"`               // changed since the last step
	Candidate string `json:"candidate,omitempty"` // a commit of Tree, kept by the run's local ref
	Bundle    string `json:"bundle,omitempty"`    // in its place: a file below the git directory
}

// Decision leads from a run to one of its receipts.
type Decision struct {
	Receipt string `json:"receipt"`          // its id
	Object  string `json:"object"`           // its commit in the receipts ref
	Commit  string `json:"commit,omitempty"` // the step, if accepted
}
