package tui

import (
	"slices"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// A replay is the board of a finished run as it was after some of its events.
type replay struct {
	*board
	all     []record.Event
	playing bool
	speed   int // events in two ticks
	credit  int
}

func (c *console) replay(run record.Run) {
	events, err := c.Store.Events(run)
	if err != nil || len(events) == 0 {
		c.say(bad.of("✗ the events of this run cannot be read"))
		return
	}
	r := &replay{board: c.newBoard(run.ID), all: events, playing: true, speed: 1}
	r.open = func() {
		d := c.newDetail(run.ID, r.selected().ID)
		d.frozen = true
		d.show(r.run, r.all[:r.run.Length])
		c.push(d)
	}
	r.seek(1)
	c.push(r)
}

func (r *replay) name() string   { return "replay" }
func (r *replay) refresh() error { return nil }

// seek shows the run after its first n events.
func (r *replay) seek(n int) {
	n = max(min(n, len(r.all)), 1)
	run := r.run
	if n < run.Length {
		run = record.Run{}
	}
	for _, e := range r.all[run.Length:n] {
		run.Apply(e)
	}
	r.show(run, r.all[:n])
	r.playing = r.playing && n < len(r.all)
}

func (r *replay) tick() {
	if r.playing {
		r.credit += r.speed
		r.seek(r.run.Length + r.credit/2)
		r.credit %= 2
	}
}

func (r *replay) keys() []binding {
	at, leap := r.run.Length, max(len(r.all)/10, 2)
	toggle := "play"
	if r.playing {
		toggle = "pause"
	}
	to := func(n int) func() { return func() { r.playing = false; r.seek(n) } }
	return slices.Concat([]binding{
		{"space", toggle, "Pause or play", true, func() {
			if r.playing = !r.playing; at == len(r.all) {
				r.seek(1)
			}
		}},
		{"left h", "back", "One event back", true, to(at - 1)},
		{"right l", "step", "One event on", true, to(at + 1)},
		{"[", "", "A tenth back", true, to(at - leap)},
		{"]", "leap", "A tenth on", true, to(at + leap)},
		{"home g", "", "To the start", true, to(1)},
		{"end G", "", "To the end", true, to(len(r.all))},
		{"+ =", "faster", "Play faster", r.speed < 1024, func() { r.speed *= 2 }},
		{"-", "slower", "Play slower", r.speed > 1, func() { r.speed /= 2 }},
		{"enter", "detail", "Open the component as it was", r.selected().ID != "", r.open},
	}, r.paneKeys())
}

func (r *replay) view(width, height int) []line {
	defer func(now time.Time) { r.now = now }(r.now)
	r.now = r.run.Updated

	state := " ‖ PAUSED "
	if r.playing {
		state = " ▶ REPLAY "
	}
	place := faint.f(" event %d of %d · %d× ", r.run.Length, len(r.all), r.speed)
	left, cells := cat(gap(1), (warn|inverse|strong).of(state), gap(1)), max(width-12-place.width(), 1)
	for i := range cells {
		n := (i + 1) * len(r.all) / cells
		played := 0.0
		if n <= r.run.Length {
			played = 1
		}
		left = append(left, meter(warn, played, 1, 1).onClick(func() { r.seek(n) })...)
	}
	rows := r.viewSummary(width)
	return slices.Concat(rows, r.viewPanes(width, height-len(rows)-1), []line{cat(left, place)})
}
