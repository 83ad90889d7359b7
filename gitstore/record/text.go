package record

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

var escapeSequence = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\))`)

// Plain removes whatever a terminal would act on. Tabs and newlines stay.
func Plain(text string) string {
	if strings.Contains(text, "\x1b") {
		text = escapeSequence.ReplaceAllString(text, "")
	}
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, text)
}

// Line makes text one plain line of about limit bytes at most, so that it can
// stand in a subject, a trailer or a table.
func Line(text string, limit int) string {
	return Clip(strings.Join(strings.Fields(Plain(text)), " "), limit)
}

// Clip keeps the first limit bytes of text, and marks a cut. Like Tail it drops
// a word that the cut goes through, since half a secret would escape redaction.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit
	for end > limit/2 && inWord(text[end]) && inWord(text[end-1]) {
		end--
	}
	return strings.TrimRight(strings.ToValidUTF8(text[:end], ""), " ") + "..."
}

// Tail keeps the last limit bytes of text, and marks a cut.
func Tail(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	start := len(text) - limit
	for start < len(text)-limit/2 && inWord(text[start]) && inWord(text[start-1]) {
		start++
	}
	return "..." + strings.ToValidUTF8(text[start:], "")
}

func inWord(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || strings.IndexByte("_-+/=", c) >= 0
}

// Indent puts a prefix before every line, and ends the last.
func Indent(text, prefix string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		b.WriteString(strings.TrimRight(prefix+line, " \n") + "\n")
	}
	return b.String()
}

// Short abbreviates an object id.
func Short(id string) string { return id[:min(len(id), 12)] }

// Count gives a number with its noun, as in "1 story" and "2 stories".
func Count(n int, noun string) string {
	if stem, ok := strings.CutSuffix(noun, "y"); n != 1 && ok {
		noun = stem + "ies"
	} else if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Fenced returns text as a block of Markdown in which nothing is markup or a mention.
func Fenced(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "text\n" + strings.TrimRight(Plain(text), "\n") + "\n" + fence + "\n"
}

// Code is Fenced for a few words within a line.
func Code(text string) string { return "`" + strings.ReplaceAll(Line(text, 200), "`", "'") + "`" }
