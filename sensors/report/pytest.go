package report

import (
	"regexp"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

var (
	pytestHeading = regexp.MustCompile(`^_+ (.*[^_ ].*?) _+$`)
	pytestPlace   = regexp.MustCompile(`^(\S.*?\.\w+):(\d+):(?: |$)|^E? +File "(.+)", line (\d+)`)
	pytestSummary = regexp.MustCompile(`^(?:FAILED|ERROR) (\S+?\.\w+)(?:::(.+?))?(?: - (.*))?$`)
)

// pytest reads the sections under FAILURES and ERRORS, and takes the deepest
// frame that is in the project. Where tracebacks are off, it reads the summary.
type pytest struct {
	*findings
	failure  *record.Finding
	captured bool // what follows is the test's own output
	sections int
}

func (p *pytest) line(text string) {
	switch {
	case strings.HasPrefix(text, "="):
		p.end()
		p.inTest = strings.Contains(text, " FAILURES ") || strings.Contains(text, " ERRORS ")
	case p.inTest && pytestHeading.MatchString(text):
		p.end()
		p.failure = &record.Finding{Rule: pytestHeading.FindStringSubmatch(text)[1], Hint: testHint}
	case strings.HasPrefix(text, "ImportError while loading conftest"):
		p.failure, p.inTest = &record.Finding{Rule: "conftest", Hint: loadHint}, true
	case p.failure != nil:
		if p.captured = p.captured || strings.HasPrefix(text, "-") && strings.Contains(text, " Captured "); !p.captured {
			p.traceback(text)
		}
	case p.sections == 0 && (strings.HasPrefix(text, "FAILED ") || strings.HasPrefix(text, "ERROR ")):
		if m := pytestSummary.FindStringSubmatch(text); m != nil && p.file(m[1], "") != "" {
			p.add(record.Finding{File: p.file(m[1], ""), Rule: m[2], Message: m[3], Hint: testHint})
		}
	}
}

func (p *pytest) traceback(text string) {
	if m := pytestPlace.FindStringSubmatch(text); m != nil {
		if file := p.file(m[1]+m[3], ""); file != "" {
			p.failure.File, p.failure.Line = file, number(m[2]+m[4])
		}
	} else if said, ok := strings.CutPrefix(text, "E "); ok && len(p.failure.Message) < 2*maxMessage {
		p.failure.Message += " " + strings.TrimSpace(said)
	}
}

func (p *pytest) end() {
	if f := p.failure; f != nil {
		if strings.HasPrefix(f.Rule, "ERROR collecting") {
			f.Hint = loadHint
		}
		if p.sections++; f.Message == "" { // a doctest, or a traceback in another style
			f.Message = "the test failed"
			p.guess(*f)
		} else {
			p.add(*f)
		}
	}
	p.failure, p.captured = nil, false
}
