package tui

import (
	"math"
	"slices"
)

// A pane is what the keys for moving act on.
type pane interface {
	move(by int)
	page() int
}

const farthest = math.MaxInt32

// A list is the cursor among some rows, of which only those in view are made.
type list struct{ cursor, top, count, height int }

const cursorWidth = 2

func (l *list) move(by int) { l.cursor = max(min(l.cursor+by, l.count-1), 0) }
func (l *list) page() int   { return l.height }

// reset gives the list another length, and the cursor a place unless that is negative.
func (l *list) reset(count, cursor int) {
	if l.count = count; cursor >= 0 {
		l.cursor = cursor
	}
	l.move(0)
}

// view returns the rows in view. A click selects one, and then calls picked
// with whether it was selected already.
func (l *list) view(height int, focused bool, row func(i int) line, picked func(again bool)) (rows []line) {
	l.height = max(height, 1)
	l.top = max(min(l.top, l.cursor, l.count-l.height), l.cursor-l.height+1, 0)
	for i := l.top; i < min(l.top+l.height, l.count); i++ {
		selected := focused && i == l.cursor
		text := cat(gap(cursorWidth), row(i))
		if selected {
			text = cat(accent.of("▌ "), row(i).each(func(s *span) { s.tone = s.tone&^faint | strong }))
		}
		rows = append(rows, text.onClick(func() { l.cursor = i; picked(selected) }))
	}
	return rows
}

// place says where the cursor is, if some rows are out of view.
func (l *list) place() line {
	return when(l.count > l.height, faint.f("%d of %d", l.cursor+1, l.count))
}

// A pager scrolls and searches a text, which it writes again only when that is
// stale or the width changes.
type pager struct {
	write  func(*doc)
	grows  bool // so that going to its end means staying there
	follow bool

	doc         doc
	top, height int
	query       string
	match       int    // the row that the search is at
	missing     bool   // no row has the query
	reveal      string // a row to bring to the top at the next view
}

func (p *pager) stale()    { p.doc.width = 0 }
func (p *pager) page() int { return p.height }
func (p *pager) last() int { return max(len(p.doc.rows)-p.height, 0) }

func (p *pager) move(by int) {
	p.top = max(min(p.top+by, p.last()), 0)
	p.follow, p.match = p.grows && p.top == p.last(), p.top
}

// seek goes to the next row with the query, from a row onward or backward, round the end.
func (p *pager) seek(from, step int) {
	p.missing = true
	for i, n := 0, len(p.doc.rows); i < n && p.query != ""; i++ {
		if row := ((from+i*step)%n + n) % n; find(p.doc.rows[row].String(), p.query) >= 0 {
			p.match, p.follow, p.missing = row, false, false
			p.top = max(min(row-p.height/3, p.last()), 0)
			return
		}
	}
}

// rows returns all of the text, for a box of some width.
func (p *pager) rows(width int) []line {
	if width = max(width-boxedWidth, 1); p.doc.width != width {
		p.doc = doc{width: width}
		p.write(&p.doc)
	}
	return p.doc.rows
}

func (p *pager) view(b box, width, height int) []line {
	all := p.rows(width)
	p.height = max(height-boxedHeight, 1)
	if p.reveal != "" {
		p.top, p.reveal = max(slices.IndexFunc(all, func(row line) bool { return row.String() == p.reveal }), 0), ""
	}
	if p.top = min(p.top, p.last()); p.follow {
		p.top = p.last()
	}
	var rows []line
	for _, row := range all[p.top:min(p.top+p.height, len(all))] {
		rows = append(rows, row.marked(p.query))
	}
	search := when(p.query != "", cat(warn.of("/"+p.query), when(p.missing, bad.of(" no match"))))
	b.wheel = p.move
	b.foot = join(" · ", b.foot, search, when(p.last() > 0, faint.f("%d–%d of %d", p.top+1, p.top+len(rows), len(all))))
	return b.around(rows, width, height)
}
