package tui

import (
	"slices"
	"strings"
)

// A dialog asks for some texts, or for a yes, beneath the screen.
type dialog struct {
	*console
	title   string
	about   string
	verb    string // what enter does
	fields  []field
	at      int
	problem string

	submit  func(values []string)
	changed func(text string) // as a field is typed in; may be nil
}

type field struct{ label, example, value string }

func (c *console) ask(d *dialog) { d.console, c.dialog = c, d }

// search asks for a query, which takes effect as it is typed.
func (c *console) search(title string, apply func(query string)) {
	apply("")
	c.ask(&dialog{title: title, verb: "keep", fields: []field{{}}, changed: apply, submit: func([]string) {}})
}

// typed takes the text of the current field.
func (d *dialog) typed(text string) {
	if d.fields[d.at].value = text; d.changed != nil {
		d.changed(text)
	}
}

func (d *dialog) cancel() {
	if d.dialog = nil; d.changed != nil {
		d.changed("")
	}
}

func (d *dialog) keys() []binding {
	n := len(d.fields)
	return []binding{
		{"enter", d.verb, "", d.submit != nil, func() {
			values := make([]string, n)
			for i, f := range d.fields {
				values[i] = strings.TrimSpace(f.value)
			}
			d.dialog = nil
			d.submit(values)
		}},
		{"tab down", "next field", "", n > 1, func() { d.at = (d.at + 1) % n }},
		{"backtab up", "", "", n > 1, func() { d.at = (d.at + n - 1) % n }},
		{"esc", "cancel", "", true, d.cancel},
	}
}

func (d *dialog) view(width, most int) []line {
	text, labels := doc{width: width - boxedWidth}, 0
	for _, f := range d.fields {
		labels = max(labels, len(f.label))
	}
	for i, f := range d.fields {
		label, value := faint.of(f.label), cat(plain.of(f.value), when(f.value == "", faint.of(f.example)))
		mark := faint.of("› ")
		if i == d.at {
			label, mark, value = strong.of(f.label), (accent | strong).of("› "), editable.of(strings.Repeat(" ", text.width-labels-3))
		}
		text.rows = append(text.rows, cat(when(labels > 0, label.fit(labels+1)), mark, value).fit(text.width).onClick(func() { d.at = i }))
	}
	if d.about != "" && d.problem == "" {
		text.space()
		text.text(nil, faint, d.about)
	} else if d.problem != "" {
		text.space()
		text.hang(bad.of("✗ "), bad.of(firstLine(d.problem)))
		text.text(gap(2), plain, strings.Join(slices.Collect(strings.Lines(d.problem))[1:], ""))
	}
	return box{title: strong.of(d.title), focused: true}.around(text.rows, width, min(len(text.rows)+boxedHeight, most))
}

func firstLine(text string) string {
	first, _, _ := strings.Cut(text, "\n")
	return first
}
