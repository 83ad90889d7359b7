package report

import (
	"regexp"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

var (
	// The line with which jest, vitest, node, TAP and cargo begin on a failed test.
	failureHeading = regexp.MustCompile(`^(?: *● (.+)| FAIL  (.+)| *✖ (.+) \([\d.]+ms\)| *not ok \d+ - (.+)|---- (.+) stdout ----)$`)
	// A frame of a stack, or the place of a panic.
	failureFrame = regexp.MustCompile(`([^\s(']+\.\w+):(\d+):\d+\)?:?$`)
	// Source lines, and the fields of TAP that say nothing of the cause.
	failureNoise = regexp.MustCompile(`^(?:>? *\d* ?\||---$|(?:duration_ms|location|failureType|type|code|name|operator|stack):)`)
	// What ends the account of a failure.
	failureEnd = regexp.MustCompile(`^(?:[✔▶ℹ⎯✖]|ok \d|\.\.\.$|Test Suites:|failures:|stack backtrace:|note: run with)`)
)

// failures reads the runners that give each failure as a heading, a message and
// a stack. The place is the innermost frame that is in the project.
type failures struct {
	*findings
	current *record.Finding
	stack   bool // the message is over
}

func (f *failures) line(text string) {
	trimmed := strings.TrimSpace(text)
	if trimmed != "" && strings.ContainsRune("●F✖n-", []rune(trimmed[:min(len(trimmed), 4)])[0]) {
		if m := failureHeading.FindStringSubmatch(text); m != nil && m[1] != "Console" {
			f.end()
			f.current = &record.Finding{Rule: strings.Join(m[1:], ""), Hint: testHint}
			return
		}
	}
	f.account(trimmed)
}

// account takes in a line that follows a heading.
func (f *failures) account(trimmed string) {
	switch {
	case f.current == nil || failureNoise.MatchString(trimmed):
	case failureEnd.MatchString(trimmed):
		f.end()
	default:
		if m := failureFrame.FindStringSubmatch(strings.TrimSuffix(trimmed, " {")); m != nil {
			if file := f.file(m[1], ""); file != "" && f.current.File == "" {
				f.current.File, f.current.Line = file, number(m[2])
			}
			f.stack = f.current.Message != ""
		} else if !f.stack && len(f.current.Message) < 2*maxMessage {
			f.current.Message = strings.TrimSpace(f.current.Message + " " + trimmed)
		}
	}
}

func (f *failures) end() {
	switch c := f.current; {
	case c == nil || c.Message == "" || strings.Contains(c.Message, "subtest") && c.File == "": // a group, whose members have told
	case c.File == "":
		f.guess(*c)
	default:
		f.add(*c)
	}
	f.current, f.stack = nil, false
}
