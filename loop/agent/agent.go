// Package agent drives coding agents. Each adapter turns one program's flags
// and output into the same Request, Events and Result.
package agent

import (
	"context"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// What an engineer prints at the start of a line to claim its story, to give up
// with a reason, or to ask for plugins.
const (
	DoneMarker    = "<promise>COMPLETE</promise>"
	BlockedMarker = "<promise>BLOCKED</promise>"
	InstallMarker = "<promise>INSTALL</promise>"
)

// Engineer is the role that writes code. Every other role is a judge.
const Engineer = "engineer"

// maxReply is the limit on a judge's reply, in bytes.
const maxReply = 5 << 20

// An Agent answers requests, each in a new conversation.
type Agent interface {
	Profile() Profile
	// Login finds out, without calling a model, whether the agent has an account to use.
	Login(ctx context.Context) Login
	// Run returns when the agent and all that it started have ended. What went
	// wrong in the agent is in the Result; the error is for kstrl's own faults.
	Run(ctx context.Context, req Request) (Result, error)
}

// A Profile is what is known of an agent before it runs.
type Profile struct {
	record.Agent
	Unpriced bool   // it never reports cost
	Command  string // a custom agent's, which needs a checkout in every role
}

// Login says whether an agent has an account to use.
type Login string

// The answers.
const (
	LoggedIn     Login = "yes"
	LoggedOut    Login = "no"
	LoginUnknown Login = "unknown"
)

// A Request is one call.
type Request struct {
	Role, Run, Component string
	Attempt              int

	Cell      *proc.Cell // nil if unconfined
	Dir       string     // may be "" for a judge without a Command
	Env       []string
	Prompt    string
	Timeout   time.Duration
	Idle      time.Duration // how long it may print nothing; no limit if zero
	BudgetUSD float64       // none if zero
	Observe   func(Event)

	// For engineers: the files that were laid into Dir, and their digest.
	Prepared []string
	Hooks    string

	// For judges.
	Instructions string
	Nonce        string
	Schema       *jsonschema.Schema
}

// EventKind says what an Event's text is.
type EventKind string

// The kinds. A model's reasoning is never passed on.
const (
	Said       EventKind = "said"
	ToolCall   EventKind = "tool"
	ToolResult EventKind = "result"
	Refused    EventKind = "refused"
	Diagnostic EventKind = "diagnostic"
	LastWords  EventKind = "last words" // of a turn that changed nothing; sent by the loop
)

// An Event is one thing that an agent did.
type Event struct {
	Kind      EventKind
	Text      string
	Component string // filled in by the loop
}

// String gives the event as it stands in a transcript.
func (e Event) String() string {
	text := e.Text
	if e.Kind != Said {
		text = "[" + string(e.Kind) + "] " + text
	}
	if strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

// A Result is how a call ended.
type Result struct {
	Exit     proc.Exit
	Idle     bool // it timed out by Request.Idle
	Usage    record.Usage
	Model    string // as the agent reports it
	Done     bool
	Blocked  string   // the reason
	Said     string   // its last words
	Reply    []byte   // a judge's; nil if there was none, or it was too long
	Refusals []string // a lower bound
	Fault    Fault    // zero if nothing kept it from working

	Wants        []string // the plugins that it asked for
	Acknowledged bool     // it gave Request.Hooks back
	Degraded     []string // how it fell short of its declaration
}
