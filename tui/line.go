package tui

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// A tone is a colour and any of the attributes.
type tone uint8

const (
	plain tone = iota
	good
	bad
	warn
	busy
	accent
	colour = tone(7) // masks the above

	strong   tone = 1 << 3
	faint    tone = 1 << 4
	inverse  tone = 1 << 5
	editable tone = 1 << 6 // the place of the field that is being typed in
)

// A line is one row of text. Its spans go to the screen cell by cell, so nothing
// in them is ever read as markup.
type line []span

type span struct {
	text  string
	tone  tone
	click func()
	wheel func(by int)
}

// of makes a line of any text. What a terminal would act on is spelled out.
func (t tone) of(text string) line {
	if text == "" {
		return nil
	}
	if !strings.ContainsFunc(text, unprintable) {
		return line{{text: text, tone: t}}
	}
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == '\t':
			b.WriteString("    ")
		case r == '\n':
			b.WriteByte(' ')
		case r < ' ' || r == 0x7f:
			b.Write([]byte{'^', byte(r) ^ 0x40})
		case unprintable(r) && r != utf8.RuneError:
			fmt.Fprintf(&b, "<U+%04X>", r)
		default:
			b.WriteRune(r)
		}
	}
	return line{{text: b.String(), tone: t}}
}

func (t tone) f(format string, args ...any) line { return t.of(fmt.Sprintf(format, args...)) }

func unprintable(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxASCII && (r == utf8.RuneError || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp))
}

func gap(n int) line { return plain.of(strings.Repeat(" ", max(n, 0))) }

func cat(parts ...line) line { return slices.Concat(parts...) }

// join puts a separator between the parts that are not empty.
func join(separator string, parts ...line) (joined line) {
	for _, part := range parts {
		if len(joined) > 0 && len(part) > 0 {
			joined = append(joined, faint.of(separator)...)
		}
		joined = append(joined, part...)
	}
	return joined
}

func when(condition bool, l line) line {
	if condition {
		return l
	}
	return nil
}

func (l line) String() string {
	var b strings.Builder
	for _, s := range l {
		b.WriteString(s.text)
	}
	return b.String()
}

// each returns the line with every span changed.
func (l line) each(change func(*span)) line {
	l = slices.Clone(l)
	for i := range l {
		change(&l[i])
	}
	return l
}

func (l line) with(attribute tone) line { return l.each(func(s *span) { s.tone |= attribute }) }

func (l line) onClick(do func()) line { return l.each(func(s *span) { s.click = do }) }

// measure returns how many bytes of the line fit in some cells, and how many cells those take.
func (l line) measure(room int) (bytes, cells int) {
	for _, s := range l {
		for text := s.text; text != ""; {
			size, width := 1, 1
			if text[0] > unicode.MaxASCII || len(text) > 1 && text[1] > unicode.MaxASCII {
				var cluster string
				cluster, _, width, _ = uniseg.FirstGraphemeClusterInString(text, -1)
				size = len(cluster)
			}
			if cells+width > room {
				return bytes, cells
			}
			bytes, cells, text = bytes+size, cells+width, text[size:]
		}
	}
	return bytes, cells
}

// widest is more than any screen has, and spares measuring all of a huge line.
const widest = 4096

func (l line) width() int {
	_, cells := l.measure(widest)
	return cells
}

func (l line) split(bytes int) (head, rest line) {
	for i, s := range l {
		if bytes < len(s.text) {
			head, rest = slices.Clone(l[:i+1]), slices.Clone(l[i:])
			head[i].text, rest[0].text = s.text[:bytes], s.text[bytes:]
			return head, rest
		}
		bytes -= len(s.text)
	}
	return l, nil
}

// clip cuts a line to a width, and marks the cut.
func (l line) clip(width int) line {
	bytes, _ := l.measure(width)
	if _, rest := l.split(bytes); rest == nil {
		return l
	}
	bytes, _ = l.measure(width - 1)
	head, _ := l.split(bytes)
	return cat(head, when(width > 0, faint.of("…")))
}

// fit clips or pads a line to exactly a width.
func (l line) fit(width int) line {
	l = l.clip(width)
	return cat(l, gap(width-l.width()))
}

// spread puts two lines at the ends of a width. The left gives way.
func spread(left, right line, width int) line {
	if right = right.clip(width); len(right) == 0 {
		return left.fit(width)
	}
	return cat(left.fit(width-right.width()-1), when(right.width() < width, gap(1)), right)
}

// wrap breaks a line into rows, at a space if there is one near the end.
func (l line) wrap(width int) (rows []line) {
	for {
		bytes, _ := l.measure(max(width, 4)) // no character is wider
		head, rest := l.split(bytes)
		if rest == nil {
			return append(rows, head)
		}
		if space := strings.LastIndexByte(head.String(), ' '); space > bytes/2 {
			head, rest = l.split(space + 1)
		}
		rows, l = append(rows, head), rest
	}
}

// marked returns the line with every match of a query inverted.
func (l line) marked(query string) (done line) {
	for query != "" {
		at := find(l.String(), query)
		if at < 0 {
			break
		}
		before, rest := l.split(at)
		match, after := rest.split(len(query))
		done, l = cat(done, before, match.each(func(s *span) { s.tone = warn | inverse })), after
	}
	return cat(done, l)
}

// find is strings.Index for any letter case.
func find(text, query string) int {
	for at := range text {
		if at+len(query) <= len(text) && strings.EqualFold(text[at:at+len(query)], query) {
			return at
		}
	}
	return -1
}

// matches reports whether each word of a query is in one of some texts.
func matches(query string, texts ...string) bool {
	for word := range strings.FieldsSeq(query) {
		if !slices.ContainsFunc(texts, func(text string) bool { return find(text, word) >= 0 }) {
			return false
		}
	}
	return true
}
