package tui

import (
	"slices"
	"strings"
)

// A binding is a row of the one table from which come what a key does, the
// hints in the footer, and the help.
type binding struct {
	keys  string // their names, with spaces between
	hint  string // a word for the footer, if it is to be there
	about string
	on    bool
	do    func()
}

func press(bindings []binding, key string) bool {
	i := slices.IndexFunc(bindings, func(b binding) bool { return b.on && slices.Contains(strings.Fields(b.keys), key) })
	if i >= 0 {
		bindings[i].do()
	}
	return i >= 0
}

// hints gives as many of the bindings that can be used now as fit.
func hints(bindings []binding, width int) (row line) {
	for _, b := range bindings {
		hint := cat((accent | strong).of(strings.Fields(b.keys)[0]), faint.of(" "+b.hint)).onClick(b.do)
		if longer := join("  ", row, hint); b.on && b.hint != "" && longer.width() <= width {
			row = longer
		}
	}
	return row
}

func moving(p pane) []binding {
	return []binding{
		{"down j", "", "Down a line", true, func() { p.move(1) }},
		{"up k", "", "Up a line", true, func() { p.move(-1) }},
		{"pgdn space ctrl-f ctrl-d", "", "Down a page", true, func() { p.move(p.page()) }},
		{"pgup b ctrl-b ctrl-u", "", "Up a page", true, func() { p.move(-p.page()) }},
		{"home g", "", "To the top", true, func() { p.move(-farthest) }},
		{"end G", "", "To the bottom", true, func() { p.move(farthest) }},
	}
}

// reading is the keys of a pager.
func (c *console) reading(p *pager) []binding {
	from := p.top
	return append([]binding{
		{"/", "search", "Search the text", true, func() { c.search("Search", func(query string) { p.query = query; p.seek(from, 1) }) }},
		{"n", "next", "The next match", p.query != "", func() { p.seek(p.match+1, 1) }},
		{"N", "", "The previous match", p.query != "", func() { p.seek(p.match-1, -1) }},
		{"esc", "", "End the search", p.query != "", func() { p.query = "" }},
	}, moving(p)...)
}

// filtering is the keys of a list, of which apply keeps the rows that match a query.
func (c *console) filtering(l *list, query *string, apply func()) []binding {
	set := func(text string) { *query = text; apply() }
	return append([]binding{
		{"/", "filter", "Show only the rows with some words", true, func() { c.search("Filter", set) }},
		{"esc", "", "Drop the filter", *query != "", func() { set("") }},
	}, moving(l)...)
}

func (c *console) help() {
	bindings := c.bindings()
	c.push(c.newPage("help", func(d *doc) {
		for _, b := range bindings {
			keys, about := accent|strong, plain
			if !b.on {
				keys, about = faint, faint
			}
			d.hang(keys.of(b.keys).fit(26), cat(about.of(b.about), when(!b.on, faint.of(" (not now)"))))
		}
		d.space()
		d.text(nil, faint, "A click selects a row, a tab or a hint, and a second click opens the row. The wheel scrolls. Hold Shift to select text.\n"+
			"A cost with + is a lower bound: some call reported none. ↓ marks a run that was fetched.")
	}))
}
