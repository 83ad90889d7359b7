package report

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

var (
	diagnostic  = regexp.MustCompile(`^(?:vet: )?([^\s:][^:]*):(\d+)(?::\d+)*: (.+)`)
	mypyMessage = regexp.MustCompile(`^error: (.*?)(?:  \[([\w-]+)\])?$`)
	ruffMessage = regexp.MustCompile(`^([A-Z]+\d+|[a-z]+(?:-[a-z]+)+):? (?:\[\*\] )?(.+)`)
	ruffPlace   = regexp.MustCompile(`^ *--> (.+?\.(?:pyi?|ipynb|toml)):(\d+):\d+$`)
)

// compiler reads lines of the form FILE:LINE: MESSAGE, as the Go compiler,
// go vet, mypy and many other tools print them.
type compiler struct{ *findings }

func (c compiler) line(text string) {
	if c.inPytest || !strings.Contains(text, ": ") {
		return
	}
	m := diagnostic.FindStringSubmatch(text)
	if m == nil || c.file(m[1], "") == "" || strings.HasPrefix(m[3], "note: ") {
		return
	}
	f := record.Finding{File: c.file(m[1], ""), Line: number(m[2]), Rule: "error", Message: m[3]}
	python := strings.HasSuffix(f.File, ".py") || strings.HasSuffix(f.File, ".pyi")
	if strings.HasSuffix(f.File, ".go") {
		f.Rule, f.Hint = "go", goHint(f.Message)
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

// ruff reads ruff's default output: a message, its place on the next line, and
// after the source lines perhaps ruff's own advice.
type ruff struct {
	*findings
	previous string
	current  *record.Finding
}

func (r *ruff) line(text string) {
	if help, ok := strings.CutPrefix(text, "help: "); ok && r.current != nil {
		r.current.Hint = help
	} else if strings.Contains(text, "--> ") {
		place, said := ruffPlace.FindStringSubmatch(text), ruffMessage.FindStringSubmatch(r.previous)
		if place != nil && said != nil {
			r.end()
			r.current = &record.Finding{File: r.file(place[1], ""), Line: number(place[2]), Rule: said[1], Message: said[2], Hint: ruffHint(said[1])}
		}
	}
	r.previous = text
}

func (r *ruff) end() {
	if r.current != nil {
		r.add(*r.current)
		r.current = nil
	}
}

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
