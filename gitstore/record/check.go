package record

import (
	"fmt"
	"slices"
	"strings"
)

// Status is the result of one check.
type Status string

// Unknown means that the check could not be made, and is never a pass.
const (
	Pass    Status = "pass"
	Fail    Status = "fail"
	Skipped Status = "skipped"
	Unknown Status = "unknown"
)

// A Check is what one sensor or judge says about a tree.
type Check struct {
	Name        string    `json:"name"`
	Status      Status    `json:"status"`
	Command     string    `json:"command,omitempty"`
	ExitCode    int       `json:"exit_code,omitempty"`
	Took        Millis    `json:"took_ms,omitempty"`
	Note        string    `json:"note,omitempty"` // why it is skipped or unknown, or what Findings leaves out
	Cached      bool      `json:"cached,omitempty"`
	NotRunnable bool      `json:"not_runnable,omitempty"` // a program is missing
	Unconfirmed bool      `json:"unconfirmed,omitempty"`  // it failed beside the agent, and was not repeated alone
	Log         string    `json:"log,omitempty"`          // a blob in the run's local ref, or a file
	Findings    []Finding `json:"findings"`

	Waiver Waiver `json:"waiver,omitempty"`
	Tests  int    `json:"tests,omitempty"` // how many ran
	Ledger Ledger `json:"ledger,omitempty"`
}

// A Waiver says who may let a failed check pass. Nobody may, if it has none.
type Waiver string

// The waivers.
const (
	ByReviewer Waiver = "reviewer" // by tying each change of a test to a criterion; or a person
	ByPerson   Waiver = "person"
)

// Waived returns the checks with those that a waiver covers turned to passes.
// Their findings stay, as advice.
func Waived(checks []Check, note string, waivers ...Waiver) []Check {
	checks = slices.Clone(checks)
	for i, c := range checks {
		if c.Blocks() && slices.Contains(waivers, c.Waiver) {
			checks[i].Status, checks[i].Note, checks[i].Findings = Pass, note, slices.Clone(c.Findings)
			for j := range c.Findings {
				checks[i].Findings[j].Advisory, checks[i].Findings[j].Hint = true, ""
			}
		}
	}
	return checks
}

// maxFindings bounds one check's share of a brief and of the shared history.
const maxFindings = 20

// Judged returns a check that fails if any finding blocks. It keeps the first
// findings, blocking ones before advice.
func Judged(name string, findings []Finding) Check {
	blocking := slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Advisory })
	advice := slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return !f.Advisory })
	check := Check{Name: name, Status: Pass, Findings: append(append([]Finding{}, blocking...), advice...)}
	if len(blocking) > 0 {
		check.Status = Fail
	}
	if len(findings) > maxFindings {
		check.Findings = check.Findings[:maxFindings]
		check.Note = fmt.Sprintf("the first %d of %d findings", maxFindings, len(findings))
	}
	return check
}

// Unmeasured returns a check that was skipped or could not be made.
func Unmeasured(name string, status Status, why string) Check {
	return Check{Name: name, Status: status, Note: why, Findings: []Finding{}}
}

// Blocks reports whether the check stands in the way of acceptance.
func (c Check) Blocks() bool { return c.Status != Pass && c.Status != Skipped }

// Summary gives the status with what qualifies it.
func (c Check) Summary() string {
	var notes []string
	if c.Tests > 0 {
		notes = append(notes, Count(c.Tests, "test"))
	}
	if c.Cached {
		notes = append(notes, "cached")
	} else if c.Command != "" && c.Status != Skipped {
		notes = append(notes, c.Took.String())
	}
	if c.Unconfirmed {
		notes = append(notes, "beside the agent")
	}
	if c.Note != "" {
		notes = append(notes, Line(c.Note, 300))
	}
	if len(notes) == 0 {
		return string(c.Status)
	}
	return fmt.Sprintf("%s (%s)", c.Status, strings.Join(notes, "; "))
}

// Statuses gives checks in one line, as in "test fail, lint pass".
func Statuses(checks []Check) string {
	words := make([]string, len(checks))
	for i, c := range checks {
		words[i] = c.Name + " " + string(c.Status)
	}
	return strings.Join(words, ", ")
}

// Shareable returns checks as the shared history holds them: short findings,
// without the code and tool output in their detail.
func Shareable(checks []Check) []Check {
	shared := append([]Check{}, checks...)
	for i := range shared {
		shared[i].Findings = append([]Finding{}, shared[i].Findings...)
		for j := range shared[i].Findings {
			f := &shared[i].Findings[j]
			f.Message, f.Hint, f.Detail = Line(f.Message, 300), Line(f.Hint, 300), ""
		}
	}
	return shared
}

// A Finding is one thing that is wrong, and where.
type Finding struct {
	File     string `json:"file"`
	Line     int    `json:"line"`
	Rule     string `json:"rule"` // a test's name, a lint code, a story's id or a kind of concern
	Message  string `json:"message"`
	Hint     string `json:"hint,omitempty"`
	Advisory bool   `json:"advisory,omitempty"`
	Detail   string `json:"detail,omitempty"` // source lines or tool output
}

// Headline gives the place, rule and message in one line.
func (f Finding) Headline() string {
	place := f.File
	if f.Line > 0 {
		place += fmt.Sprintf(":%d", f.Line)
	}
	if f.Advisory {
		place += " advice"
	}
	return Line(fmt.Sprintf("%s [%s] %s", place, f.Rule, f.Message), 1000)
}

// String gives the whole finding, as agents and people read it.
func (f Finding) String() string {
	text := f.Headline() + "\n" + Indent(Plain(f.Detail), "    ")
	if f.Hint != "" {
		text += "    hint: " + Line(f.Hint, 1000) + "\n"
	}
	return text
}
