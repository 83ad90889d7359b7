package report

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

var (
	diagnostic  = regexp.MustCompile(`^(?:vet: )?([^\s:][^:]*):(\d+)(?::\d+)*: (.+)`)
	tscMessage  = regexp.MustCompile(`^(\S.*?)(?:\((\d+),\d+\):|:(\d+):\d+ -) error (TS\d+): (.+)`)
	goLinter    = regexp.MustCompile(`^(.+) \(([a-z][a-z0-9]+)\)$`)
	mypyMessage = regexp.MustCompile(`^error: (.*?)(?:  \[([\w-]+)\])?$`)
	ruffMessage = regexp.MustCompile(`^([A-Z]+\d+|[a-z]+(?:-[a-z]+)+):? (?:\[\*\] )?(.+)`)
	rustMessage = regexp.MustCompile(`^(error|warning)(?:\[(\w+)\])?: (.+)`)
	rustLint    = regexp.MustCompile(`index\.html#(\w+)|#\[(?:warn|deny)\(([\w:]+)\)\]`)
	arrow       = regexp.MustCompile(`^ *--> (.+?):(\d+):\d+$`)
	eslintLine  = regexp.MustCompile(`^ +(\d+):\d+ +(error|warning) +(.+?)(?:  +(\S+))?$`)
)

// compiler reads lines of the form FILE:LINE: MESSAGE, as the Go compiler,
// go vet, golangci-lint, mypy and many other tools print them, and those of tsc.
type compiler struct{ *findings }

func (c compiler) line(text string) {
	if c.inTest || !strings.Contains(text, ": ") {
		return
	}
	if strings.Contains(text, " error TS") {
		if m := tscMessage.FindStringSubmatch(text); m != nil {
			c.add(record.Finding{File: c.file(m[1], ""), Line: number(m[2] + m[3]), Rule: m[4], Message: m[5], Hint: typeHint})
			return
		}
	}
	m := diagnostic.FindStringSubmatch(text)
	if m == nil || c.file(m[1], "") == "" || strings.HasPrefix(m[3], "note: ") {
		return
	}
	f := record.Finding{File: c.file(m[1], ""), Line: number(m[2]), Rule: "error", Message: m[3]}
	python := strings.HasSuffix(f.File, ".py") || strings.HasSuffix(f.File, ".pyi")
	if strings.HasSuffix(f.File, ".go") {
		f.Rule, f.Hint = "go", goHint(f.Message)
		if m := goLinter.FindStringSubmatch(f.Message); m != nil {
			f.Rule, f.Message, f.Hint = m[2], m[1], lintHint
		}
		c.add(f)
	} else if m := mypyMessage.FindStringSubmatch(f.Message); python && m != nil {
		f.Rule, f.Message, f.Hint = cmp.Or(m[2], "mypy"), m[1], cmp.Or(mypyHints[m[2]], typeHint)
		c.add(f)
	} else if m := ruffMessage.FindStringSubmatch(f.Message); python && m != nil {
		f.Rule, f.Message, f.Hint = m[1], m[2], ruffHint(m[1])
		c.add(f)
	} else {
		c.guess(f)
	}
}

func (compiler) end() {}

// pointer reads the style of rustc, clippy and ruff: a message, an arrow to its
// place on the next line, and after the source lines perhaps the tool's advice.
type pointer struct {
	*findings
	previous string
	current  *record.Finding
}

func (p *pointer) line(text string) {
	previous := p.previous
	if p.previous = text; p.current != nil {
		if help, ok := strings.CutPrefix(text, "help: "); ok {
			p.current.Hint = help
		} else if m := rustLint.FindStringSubmatch(text); m != nil && p.current.Rule == "rustc" {
			p.current.Rule = m[1] + m[2]
		} else if _, label, ok := strings.Cut(text, "^^ "); ok && strings.HasSuffix(p.current.File, ".rs") {
			p.current.Message += ": " + label
		} else if text == "" {
			p.end()
		}
	}
	if !strings.Contains(text, "--> ") {
		return
	}
	place := arrow.FindStringSubmatch(text)
	if place == nil {
		return
	}
	f := record.Finding{File: p.file(place[1], ""), Line: number(place[2])}
	if said := rustMessage.FindStringSubmatch(previous); said != nil {
		f.Rule, f.Message, f.Hint, f.Advisory = cmp.Or(said[2], "rustc"), said[3], "The compiler objects to this line.", said[1] == "warning"
	} else if said := ruffMessage.FindStringSubmatch(previous); said != nil {
		f.Rule, f.Message, f.Hint = said[1], said[2], ruffHint(said[1])
	} else {
		return
	}
	p.end()
	p.current = &f
}

func (p *pointer) end() {
	if p.current != nil {
		p.add(*p.current)
		p.current = nil
	}
}

// eslint reads ESLint's default output: a file's path, then a line for each problem.
type eslint struct {
	*findings
	path string
}

func (e *eslint) line(text string) {
	if !strings.HasPrefix(text, " ") {
		e.path = text
	} else if strings.HasPrefix(e.path, "/") {
		if m := eslintLine.FindStringSubmatch(text); m != nil {
			e.add(record.Finding{File: e.file(e.path, ""), Line: number(m[1]), Rule: cmp.Or(m[4], "eslint"), Message: m[3], Hint: lintHint, Advisory: m[2] == "warning"})
		}
	}
}

func (*eslint) end() {}

// testCount notices a test runner that had nothing to run.
type testCount struct{ none, some bool }

func (t *testCount) line(text string) {
	switch bare := strings.Trim(text, "= "); {
	case strings.HasPrefix(text, "ok  \t"), strings.HasPrefix(text, "FAIL"), strings.HasPrefix(text, "ERROR"),
		strings.Contains(text, " passed"), strings.Contains(text, " failed"), strings.HasPrefix(text, "# pass "), strings.HasPrefix(text, "# fail "):
		t.some = true
	case strings.HasSuffix(text, "[no test files]"), text == "no packages to test", text == "no packages to vet",
		strings.HasPrefix(bare, "no tests ran in "), strings.HasPrefix(text, "No tests found"), strings.HasPrefix(text, "No test files found"):
		t.none = true
	}
}

func (*testCount) end() {}
