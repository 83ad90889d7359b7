// Package brief writes the engineer's prompt.
package brief

import (
	_ "embed"
	"fmt"
	"regexp"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/agent"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

// Limits on the parts that can grow, in bytes.
const (
	maxGuide    = 64 << 10
	maxNotes    = 16 << 10
	maxFeedback = 24 << 10 // for each check
)

var (
	//go:embed protocol.md
	protocol string
	//go:embed method.md
	method string
)

// A Guide is a file in which a repository instructs agents.
type Guide struct{ Name, Text string }

// A Brief is what the engineer is told for one turn.
type Brief struct {
	// The same in every turn of a component.
	Template                        string // the operator's, in the place of the built-in method
	PlanPath, ProgressPath, MapPath string // absolute
	Guides                          []Guide
	Checks                          []policy.Check
	Scope                           policy.Scope
	Documents                       []plan.Document
	Description                     string
	Fixtures                        bool
	Critique                        int // how many bullets of self-critique are required

	Lessons  []string
	Standing string // the operator's feedback

	Context   string // on the code that the stories are about
	Knowledge Knowledge
	Stories   []plan.Story // one, unless several are to be done again together
	Notes     string
	Outcome   string // of the last attempt
	Feedback  []record.Check
	Diagnosis string   // of a rejection that came twice
	Refused   []string // what the last turn was not permitted to do
	Words     []string // from people
}

// String gives the prompt. What changes least comes first, so that providers
// can cache it.
func (b Brief) String() string {
	var w strings.Builder
	section := func(heading, body string) {
		if body = strings.TrimSpace(body); body != "" {
			fmt.Fprintf(&w, "\n%s%s\n", heading, body)
		}
	}
	w.WriteString(protocol)
	if b.Template == "" {
		b.Template = method
	}
	section("", b.expand(b.Template))
	for _, guide := range b.Guides {
		section("# The repository's "+guide.Name+"\n\n", record.Clip(guide.Text, maxGuide))
	}
	section("# Checks that must pass\n\n", b.checks())
	section("# Paths that you may change\n\n", b.Scope.String())
	section("# The plan\n\n", b.Description)
	for _, document := range b.Documents {
		section("# The plan's document "+record.Line(document.Path, 200)+"\n\n", record.Clip(document.Text, maxGuide))
	}
	section("# Lessons from earlier runs\n\n", record.Indent(strings.Join(b.Lessons, "\n"), "- "))
	var notes strings.Builder
	for _, story := range b.Stories {
		section("# Your story\n\n", describe(story))
		notes.WriteString(story.Notes + "\n")
	}
	section("# Where to look\n\n", b.Context)
	section("# Facts about the code, as a model noted them\n\n", b.Knowledge.String())
	section("# Notes from earlier turns\n\n", record.Tail(notes.String(), maxNotes)+"\n"+record.Tail(b.Notes, maxNotes))
	section("# What happened to the last attempt\n\n", b.feedback())
	section("# What the last turn was not permitted to do\n\n", strings.Join(b.Refused, "\n"))
	section("# A second opinion on why this keeps failing\n\n", b.Diagnosis)
	for _, words := range b.Words {
		section("# From a person\n\n", words)
	}
	section("# Standing feedback\n\n", record.Clip(b.Standing, maxGuide))
	return defuse(strings.ReplaceAll(w.String(), "\r\n", "\n"))
}

var variable = regexp.MustCompile(`\$(?:\$|\w+|\{\w+\})`)

// expand fills in $name and ${name}, turns $$ into $, and leaves unknown names.
func (b Brief) expand(template string) string {
	values := map[string]string{"$": "$", "prd_path": b.PlanPath, "progress_path": b.ProgressPath, "codebase_map_path": b.MapPath}
	return variable.ReplaceAllStringFunc(template, func(use string) string {
		if value, known := values[strings.Trim(use[1:], "{}")]; known {
			return value
		}
		return use
	})
}

func (b Brief) checks() string {
	var w strings.Builder
	for _, check := range b.Checks {
		fmt.Fprintf(&w, "- %s: `%s`\n", check.Name, check.Command)
	}
	if b.Fixtures {
		fmt.Fprintf(&w, "- the fixtures in %s\n", b.PlanPath)
	}
	if b.Critique > 0 {
		fmt.Fprintf(&w, "- your notes end with a new section `## Self-Critique`, with %d or more bullets on how the change could be wrong\n", b.Critique)
	}
	return w.String()
}

func describe(s plan.Story) string {
	var w strings.Builder
	fmt.Fprintf(&w, "%s: %s\n\n", s.ID, s.Title)
	if s.Description != "" {
		w.WriteString(s.Description + "\n\n")
	}
	w.WriteString("It is finished when all of these hold:\n\n")
	for _, criterion := range s.Unticked() {
		fmt.Fprintf(&w, "- %s\n", criterion)
	}
	if len(s.MayChangeTests) > 0 {
		fmt.Fprintf(&w, "\nYou may change what the tests in these files expect: %s\n", strings.Join(s.MayChangeTests, ", "))
	}
	return w.String()
}

func (b Brief) feedback() string {
	var w strings.Builder
	w.WriteString(b.Outcome + "\n")
	for _, check := range b.Feedback {
		if !check.Blocks() && len(check.Findings) == 0 {
			continue
		}
		var findings strings.Builder
		for _, f := range check.Findings {
			findings.WriteString(f.String())
		}
		fmt.Fprintf(&w, "\n## %s: %s\n\n%s", check.Name, check.Summary(), record.Clip(findings.String(), maxFeedback))
	}
	return w.String()
}

// defuse keeps a marker from starting a line, so that an agent which echoes its
// prompt has claimed nothing.
func defuse(prompt string) string {
	var w strings.Builder
	for line := range strings.Lines(prompt) {
		if bare := strings.TrimSpace(line); bare == agent.DoneMarker || strings.HasPrefix(bare, agent.BlockedMarker) {
			line = "(on a line of its own) " + bare + "\n"
		}
		w.WriteString(line)
	}
	return w.String()
}
