package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

var (
	goLog   = regexp.MustCompile(`^\s+(\S+\.go):(\d+): ?(.*)`)
	goFrame = regexp.MustCompile(`^\t(/.+\.go):(\d+)`)
)

// goTest reads the text of `go test`, with or without -v. Log lines name a file
// but not its folder, so they wait for the line that names the package.
type goTest struct {
	*findings
	test    string
	failed  []string
	logs    []record.Finding
	open    bool // the last log may have more lines
	crashed *record.Finding
}

func (g *goTest) line(text string) {
	trimmed := strings.TrimSpace(text)
	switch {
	case strings.HasPrefix(trimmed, "--- ") && strings.HasSuffix(trimmed, "s)"), strings.HasPrefix(text, "=== "):
		if words := strings.Fields(trimmed); len(words) >= 3 {
			g.test, g.open = words[2], false
			if words[1] == "FAIL:" && len(g.failed) < maxFound {
				g.failed = append(g.failed, g.test)
			} else if words[1] == "PASS:" || words[1] == "SKIP:" {
				g.logs = slices.DeleteFunc(g.logs, func(f record.Finding) bool { return f.Rule == g.test })
			}
		}
	case strings.HasPrefix(text, "FAIL\t"), strings.HasPrefix(text, "ok  \t"):
		g.endPackage(strings.Fields(text + " .")[1])
	case strings.HasPrefix(text, "panic: "), strings.HasPrefix(text, "fatal error: "):
		g.open = false
		if g.crashed == nil {
			g.crashed = &record.Finding{Rule: "panic", Message: text, Hint: "The test program crashed here. Tests after this one did not run."}
			if len(g.failed) > 0 {
				g.crashed.Rule = g.test
			}
		}
	case g.crashed != nil:
		if m := goFrame.FindStringSubmatch(text); m != nil && g.crashed.File == "" && g.file(m[1], "") != "" {
			g.crashed.File, g.crashed.Line = g.file(m[1], ""), number(m[2])
		}
	case g.test != "":
		g.log(text)
	}
}

func (g *goTest) log(text string) {
	if m := goLog.FindStringSubmatch(text); m != nil && len(g.logs) < maxFound {
		g.logs = append(g.logs, record.Finding{File: m[1], Line: number(m[2]), Rule: g.test, Message: m[3], Hint: testHint})
		g.open = true
	} else if last := len(g.logs) - 1; g.open && strings.HasPrefix(text, "    ") && len(g.logs[last].Message) < 2*maxMessage {
		g.logs[last].Message += " " + strings.TrimSpace(text)
	}
}

func (g *goTest) endPackage(importPath string) {
	if g.crashed != nil && (g.crashed.File != "" || len(g.failed) > 0) {
		g.add(*g.crashed)
	}
	for _, test := range g.failed {
		// What a test says last is most often why it failed; the rest leads up to it.
		f := record.Finding{Rule: test, Hint: testHint}
		for _, log := range slices.Backward(g.logs) {
			if log.Rule == test && f.Message == "" {
				f.File, f.Line, f.Message = g.file(log.File, importPath), log.Line, cmp.Or(log.Message, "the test failed")
			} else if log.Rule == test && len(f.Message) < maxMessage {
				f.Message += fmt.Sprintf("; before that, at line %d: %s", log.Line, log.Message)
			}
		}
		if f.File == "" {
			f.Line = 0
		}
		if f.Message != "" {
			g.add(f)
		} else if g.crashed == nil && !slices.ContainsFunc(g.failed, func(other string) bool { return strings.HasPrefix(other, test+"/") }) {
			f.Message = "the test failed" // an example, or a race: the excerpt has to tell
			g.guess(f)
		}
	}
	*g = goTest{findings: g.findings}
}

func (g *goTest) end() { g.endPackage("") }
