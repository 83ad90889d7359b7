package plan

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// pattern compiles an expression when it is first needed.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	headingLine = pattern(`^(#{1,6}) +(.*?)(?: +#+)?$`)
	labelLine   = pattern(`^\*\*([^*]+?):?\*\*:?$`)
	boxLine     = pattern(`^(?:[-*+]|\d+[.)]) *\[ *([xX✓✔✅~/!?>-]?) *\](?: *([^( ].*)| +(.*))$`)
	itemLine    = pattern(`^(?:[-*+]|\d+[.)]) +(.+)$`)
	fenceLine   = pattern("^(?:[-*+] +|\\d+[.)] +)?(?:(`{3,})[^`]*|(~{3,}).*)$")
)

type kind int

const (
	prose kind = iota
	heading
	item    // of a list
	box     // an item with a checkbox
	fence   // opens or closes code
	code    // between fences
	comment // or front matter
)

// label is the level of a line that is all bold, which people use as a heading.
const label = 7

// A line is one line of Markdown. Plans are looser than CommonMark, which would
// take a deeply indented task for code, and `-[ ]` for prose.
type line struct {
	number int
	raw    string
	kind   kind
	level  int    // a heading's, or else the indent
	text   string // without the marks of its kind
	ticked bool
}

const maxLines = 1_000_000

func (f file) outline() ([]line, error) {
	if max(bytes.Count(f.data, []byte("\n")), bytes.Count(f.data, []byte("\r"))) > maxLines {
		return nil, fmt.Errorf("%s: the file is over the limit of %d lines\nShorten or split it", f.name, maxLines)
	}
	lines, unclosed := outline(string(f.data))
	if unclosed.number > 0 && slices.ContainsFunc(lines[unclosed.number:], func(l line) bool { return classify(l.raw).kind == box }) {
		what := map[kind]string{fence: "block of code", comment: "comment"}[unclosed.kind]
		return nil, f.errorAt(unclosed, "this %s is never closed, and hides the tasks after it\nClose it", what)
	}
	return lines, nil
}

// outline reads every line. Unclosed is the start of a comment or a block of code
// that runs to the end.
func outline(text string) (lines []line, unclosed line) {
	text = record.Plain(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
	lines = make([]line, 0, strings.Count(text, "\n")+1)
	open := "" // the fence of the code that is being read
	inComment := false
	for raw := range strings.SplitSeq(text, "\n") {
		l := classify(raw)
		l.number = len(lines) + 1
		switch bare := strings.TrimSpace(raw); {
		case open != "" && strings.HasPrefix(bare, open) && strings.Trim(bare, open[:1]) == "":
			l.kind, open = fence, ""
		case open != "":
			l.kind = code
		case inComment || strings.HasPrefix(bare, "<!--"):
			l.kind, inComment = comment, !strings.Contains(bare, "-->")
		case l.kind == fence:
			open = l.text
		}
		if open == "" && !inComment {
			unclosed = line{}
		} else if unclosed.number == 0 {
			unclosed = l
		}
		lines = append(lines, l)
	}
	hideFrontMatter(lines)
	return lines, unclosed
}

// classify reads a line by itself.
func classify(raw string) line {
	l := line{raw: strings.TrimRight(raw, " \t"), text: strings.Join(strings.Fields(raw), " ")}
	if l.text == "" {
		return l
	}
	l.level = len(strings.ReplaceAll(raw[:len(raw)-len(strings.TrimLeft(raw, " \t"))], "\t", "    "))
	if !strings.ContainsAny(l.text[:1], "#*-+`~0123456789") {
		return l
	}
	if m := headingLine().FindStringSubmatch(l.text); m != nil {
		l.kind, l.level, l.text = heading, len(m[1]), strings.ReplaceAll(m[2], "**", "")
	} else if m := labelLine().FindStringSubmatch(l.text); m != nil && l.level == 0 {
		l.kind, l.level, l.text = heading, label, m[1]
	} else if m := boxLine().FindStringSubmatch(l.text); m != nil {
		l.kind, l.text, l.ticked = box, m[2]+m[3], strings.ContainsAny(m[1], "xX✓✔✅")
	} else if m := fenceLine().FindStringSubmatch(l.text); m != nil {
		l.kind, l.text = fence, m[1]+m[2]
	} else if m := itemLine().FindStringSubmatch(l.text); m != nil {
		l.kind, l.text = item, m[1]
	}
	return l
}

func hideFrontMatter(lines []line) {
	if lines[0].raw != "---" {
		return
	}
	for end := 1; end < len(lines) && lines[end].kind != box; end++ {
		if lines[end].raw == "---" {
			for i := range end + 1 {
				lines[i].kind = comment
			}
			return
		}
	}
}

// whole returns the text of the item that lines start with, joined to the lines
// that continue it, and how many lines that makes.
func whole(lines []line) (text string, count int) {
	first, parts, count := lines[0], []string{lines[0].text}, 1
	for i, l := range lines[1:] {
		if l.kind == prose && l.text == "" {
			continue
		}
		wrapped := l.kind == prose && i+1 == count && !strings.ContainsAny(l.text[:1], "*-|>")
		if !wrapped && (l.kind != prose && l.kind != item || l.level <= first.level) {
			break
		}
		parts, count = append(parts, strings.Join(strings.Fields(l.raw), " ")), i+2
	}
	return strings.Join(parts, " "), count
}

// narrative returns lines as text, without comments, rules, or headings that
// have nothing left under them.
func narrative(lines []line) string {
	var kept []line
	dropBare := func(level int) {
		for n := len(kept) - 1; n >= 0 && (kept[n].raw == "" || kept[n].kind == heading && kept[n].level >= level); n-- {
			kept = kept[:n]
		}
	}
	for _, l := range lines {
		switch {
		case l.kind == comment, l.kind == prose && l.text == "---":
		case l.kind == prose && l.text == "" && len(kept) > 0 && kept[len(kept)-1].raw == "":
		case l.kind == heading:
			dropBare(l.level)
			kept = append(kept, line{}, l)
		default:
			kept = append(kept, l)
		}
	}
	dropBare(1)
	var b strings.Builder
	for _, l := range kept {
		b.WriteString(l.raw + "\n")
	}
	return strings.Trim(b.String(), "\n")
}

func count(lines []line, is func(line) bool) (n int) {
	for _, l := range lines {
		if is(l) {
			n++
		}
	}
	return n
}
