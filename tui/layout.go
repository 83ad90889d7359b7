package tui

import (
	"slices"
	"strings"
)

// wide is the width from which panes stand side by side.
const wide = 130

// A box is a border around a pane.
type box struct {
	title, corner line // at its top left and top right
	foot          line // at its bottom right
	focused       bool
	wheel         func(by int)
}

// boxed is the cells that a box takes from the width and from the height.
const boxedWidth, boxedHeight = 4, 2

func (b box) around(rows []line, width, height int) []line {
	edge := faint
	if b.focused {
		edge = accent
	}
	rule := func(start string, left, right line, end string) line {
		pad := func(l line, room int) line { return when(len(l) > 0 && room > 3, cat(gap(1), l.clip(room-2), gap(1))) }
		left = pad(left, width-4)
		right = pad(right, width-5-left.width())
		return cat(edge.of(start+"─"), left, edge.of(strings.Repeat("─", max(width-4-left.width()-right.width(), 0))), right, edge.of("─"+end))
	}
	framed := []line{rule("╭", b.title, b.corner, "╮")}
	for _, row := range fill(rows, height-boxedHeight) {
		row = cat(edge.of("│"), gap(1), row.fit(width-boxedWidth), gap(1), edge.of("│"))
		framed = append(framed, row.each(func(s *span) { s.wheel = b.wheel }))
	}
	return fill(append(framed, rule("╰", nil, b.foot, "╯")), height)
}

// fill cuts or pads rows to a height.
func fill(rows []line, height int) []line {
	filled := make([]line, max(height, 0))
	copy(filled, rows)
	return filled
}

// beside joins two boxes of one height.
func beside(left, right []line) []line {
	for i := range left {
		left[i] = cat(left[i], right[i])
	}
	return left
}

// meter draws a share of a whole.
func meter(t tone, part, whole float64, width int) line {
	filled := 0
	if whole > 0 && part > 0 {
		filled = max(int(min(part/whole, 1)*float64(width)), 1)
	}
	return cat(t.of(strings.Repeat("━", filled)), faint.of(strings.Repeat("─", max(width-filled, 0))))
}

// A column of a table. One of no width shares what the others leave.
type column struct {
	name   string
	width  int
	right  bool
	hidden bool
}

type table []column

// sized returns the table with every column's width set.
func (t table) sized(width int) table {
	t, flexible := slices.Clone(t), 0
	for _, c := range t {
		if !c.hidden {
			width -= c.width + 2
		}
		if !c.hidden && c.width == 0 {
			flexible++
		}
	}
	for i := range t {
		if !t[i].hidden && t[i].width == 0 {
			t[i].width = max((width+2)/flexible, 1)
		}
	}
	return t
}

func (t table) heading() line {
	names := make([]line, len(t))
	for i, c := range t {
		names[i] = faint.of(c.name)
	}
	return cat(gap(cursorWidth), t.row(names...))
}

func (t table) row(cells ...line) line {
	var shown []line
	for i, c := range t {
		switch {
		case c.hidden:
		case c.right:
			shown = append(shown, cat(gap(c.width-cells[i].width()), cells[i]).fit(c.width))
		default:
			shown = append(shown, cells[i].fit(c.width))
		}
	}
	return join("  ", shown...)
}

// A doc is text that is being wrapped to a width.
type doc struct {
	width int
	rows  []line
}

// hang adds a line after a prefix, beneath whose end it wraps.
func (d *doc) hang(prefix, body line) {
	indent := prefix.width()
	for i, row := range body.wrap(d.width - indent) {
		if i == 1 {
			prefix = gap(indent)
		}
		d.rows = append(d.rows, cat(prefix, row))
	}
}

func (d *doc) add(parts ...line) { d.hang(nil, cat(parts...)) }

// text adds text of any number of lines.
func (d *doc) text(prefix line, t tone, text string) {
	for row := range strings.Lines(text) {
		d.hang(prefix, t.of(strings.TrimRight(row, "\r\n")))
	}
}

// fact adds a value with its label, if there is a value.
func (d *doc) fact(label string, value line) {
	if len(value) > 0 {
		d.hang(faint.of(label).fit(12), value)
	}
}

// space begins a paragraph.
func (d *doc) space() {
	if len(d.rows) > 0 && len(d.rows[len(d.rows)-1]) > 0 {
		d.rows = append(d.rows, nil)
	}
}

// or adds a remark if nothing else was added.
func (d *doc) or(remark string) {
	if len(d.rows) == 0 {
		d.text(nil, faint, remark)
	}
}
