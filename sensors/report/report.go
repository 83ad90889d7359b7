// Package report turns a tool's output into findings, with the source lines
// that they point at and a hint.
package report

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

const (
	maxLine    = 8 << 10 // the rest of a longer line is not read
	maxMessage = 600
	maxFound   = 50_000
	headLines  = 15
	tailLines  = 40
)

// A Report is what one command's output says.
type Report struct {
	Findings []record.Finding
	Excerpt  string // the first and last lines
	Known    bool   // the findings say all that matters in it
	NoTests  bool   // a test runner says that it found none
}

// A parser is given every line, and adds to the findings those of its tool.
type parser interface {
	line(text string)
	end()
}

// Parse reads the output of a command that ran in dir, a checkout of files.
// Every parser sees all of it, because one command may run several tools. A
// format names an errorformat preset to use in their place.
func Parse(output io.Reader, dir string, files []string, format string) (Report, error) {
	found := &findings{dir: dir, files: files}
	tests, log := &testCount{}, &sarif{findings: found}
	parsers := []parser{
		&goTest{findings: found}, &pytest{findings: found}, &failures{findings: found}, &mocha{findings: found}, compiler{found},
		&pointer{findings: found}, &eslint{findings: found}, log, tests,
	}
	if preset := errorFormat(format); preset != nil {
		parsers = []parser{&formatted{findings: found, format: preset}, tests}
	}
	var excerpt excerpt

	reader := bufio.NewReaderSize(output, maxLine)
	for rest := false; ; {
		raw, more, err := reader.ReadLine()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return Report{}, err
		}
		if !rest {
			text := record.Plain(string(raw))
			excerpt.add(text)
			for _, p := range parsers {
				p.line(text)
			}
		} else {
			log.more(raw)
		}
		rest = more
	}
	for _, p := range parsers {
		p.end()
	}
	if !slices.ContainsFunc(found.list, func(f record.Finding) bool { return !f.Advisory }) {
		for i := range found.list { // if the command failed, it was for its warnings
			found.list[i].Advisory = false
		}
	}
	return Report{Findings: found.list, Excerpt: excerpt.String(), Known: found.known && !found.vague, NoTests: tests.none && !tests.some}, nil
}

// findings collects what the parsers find.
type findings struct {
	dir    string
	files  []string
	byName map[string][]string
	list   []record.Finding
	seen   map[string]bool
	known  bool
	vague  bool // some failure has no explanation but the output itself
	// inTest means that lines shaped like compiler messages are stack frames.
	inTest bool
}

// add keeps a finding that a tool's own parser made.
func (f *findings) add(finding record.Finding) {
	f.known = true
	f.keep(finding)
}

// guess keeps a finding that does not tell the whole story.
func (f *findings) guess(finding record.Finding) {
	f.vague = true
	f.keep(finding)
}

func (f *findings) keep(finding record.Finding) {
	finding.Message = record.Line(strings.ReplaceAll(finding.Message, f.dir+"/", ""), maxMessage)
	if f.seen == nil {
		f.seen = map[string]bool{}
	}
	if key := finding.Headline(); !f.seen[key] && len(f.list) < maxFound {
		f.seen[key] = true
		f.list = append(f.list, finding)
	}
}

// file returns the checkout's file that a tool means by name, or "". The name
// may be relative to a folder that is known only as the end of within, a Go
// import path, or not at all.
func (f *findings) file(name, within string) string {
	if f.byName == nil {
		f.byName = map[string][]string{}
		for _, file := range f.files {
			f.byName[path.Base(file)] = append(f.byName[path.Base(file)], file)
		}
	}
	name = strings.TrimPrefix(path.Clean(strings.TrimPrefix(name, "file://")), f.dir+"/")
	best := ""
	var possible []string
	for _, file := range f.byName[path.Base(name)] {
		if !strings.HasSuffix("/"+file, "/"+name) {
			continue
		}
		possible = append(possible, file)
		if strings.HasSuffix("/"+within+"/"+name, "/"+file) && len(file) > len(best) {
			best = file
		}
	}
	if best == "" && len(possible) == 1 {
		return possible[0]
	}
	return best
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // the patterns allow only digits
	return n
}

// excerpt keeps the head and tail of an output.
type excerpt struct {
	head  []string
	tail  [tailLines]string // a ring
	later int
}

func (e *excerpt) add(line string) {
	if len(e.head) < headLines {
		e.head = append(e.head, line)
		return
	}
	e.tail[e.later%tailLines] = line
	e.later++
}

func (e *excerpt) String() string {
	lines, skipped := e.head, max(e.later-tailLines, 0)
	if skipped > 0 {
		lines = append(lines, fmt.Sprintf("[%s left out]", record.Count(skipped, "line")))
	}
	for i := skipped; i < e.later; i++ {
		lines = append(lines, e.tail[i%tailLines])
	}
	for i, line := range lines {
		if len(line) > 2*maxWidth { // both ends of a long line matter
			lines[i] = record.Clip(line, maxWidth) + record.Tail(line, maxWidth)
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

const maxWidth = 200

// Source returns the lines of a file around one of them, with a mark on that one.
func Source(file []byte, line int) string {
	var b strings.Builder
	n := 0
	for text := range bytes.Lines(file) {
		mark := " "
		if n++; n == line {
			mark = ">"
		}
		if n > line+2 || line <= 0 {
			break
		} else if n >= line-2 {
			fmt.Fprintf(&b, "%s %4d | %s\n", mark, n, record.Clip(strings.TrimRight(string(text), "\r\n"), maxWidth))
		}
	}
	return b.String()
}
