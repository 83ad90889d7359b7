package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// An attempt is the events of one. Number 0 is what came before any turn.
type attempt struct {
	number int
	events []record.Event
}

func (a attempt) last(kind record.Kind) record.Event {
	for _, e := range slices.Backward(a.events) {
		if e.Kind == kind {
			return e
		}
	}
	return record.Event{}
}

func (a attempt) String() string {
	switch {
	case a.number > 0:
		return fmt.Sprintf("attempt %d", a.number)
	case a.last(record.BaseMeasured).Kind != "":
		return "the base"
	}
	return "the start"
}

// The tabs of a detail.
const (
	timelineTab = iota
	findingsTab
	testsTab
	transcriptTab
	diffTab
	receiptTab
	briefTab
)

var tabNames = [...]string{"Timeline", "Findings", "Tests", "Transcript", "Diff", "Receipt", "Brief"}

// A detail shows the attempts of one component.
type detail struct {
	*console
	id, component string
	frozen        bool // at a moment of a replay
	run           record.Run
	start         record.Start
	attempts      []attempt

	chosen list
	tab    int
	tabs   [len(tabNames)]pager
	live   string // the transcript of the chosen attempt, while its turn lasts
}

func (c *console) newDetail(run, component string) *detail {
	d := &detail{console: c, id: run, component: component}
	for i, write := range []func(*doc){d.writeTimeline, d.writeFindings, d.writeTests, d.writeTranscript, d.writeDiff, d.writeReceipts, d.writeBrief} {
		d.tabs[i] = pager{write: write, grows: i == timelineTab || i == transcriptTab}
		d.tabs[i].follow = d.tabs[i].grows
	}
	return d
}

func (d *detail) name() string { return d.component }

func (d *detail) refresh() error {
	if d.frozen {
		return nil
	}
	run, err := d.Store.Run(d.id)
	if err != nil {
		return err
	}
	events, err := d.Store.EventsAfter(run, d.run.Length)
	if err == nil {
		d.show(run, events)
		d.tick()
	}
	return err
}

// show takes in further events. A cursor on the last attempt stays on the last.
func (d *detail) show(run record.Run, events []record.Event) {
	was, atLast, changed := d.attempt().number, d.chosen.cursor >= len(d.attempts)-1, false
	for _, e := range events {
		if e.Start != nil {
			d.start = *e.Start
		}
		number := e.Attempt
		if e.Component != d.component && !slices.Contains(e.Merged, d.component) {
			continue
		} else if (number == 0 || e.Component == "") && e.Kind != record.BaseMeasured && len(d.attempts) > 0 { // it belongs to what came before it
			number = d.attempts[len(d.attempts)-1].number
		}
		i, found := d.find(number)
		if !found {
			d.attempts = slices.Insert(d.attempts, i, attempt{number: number})
		}
		d.attempts[i].events, changed = append(d.attempts[i].events, e), true
	}
	if changed || run.State != d.run.State {
		d.stale()
	}
	cursor, _ := d.find(was)
	if atLast {
		cursor = len(d.attempts)
	}
	d.run = run
	if d.chosen.reset(len(d.attempts), cursor); d.attempt().number != was {
		d.turned()
	}
}

func (d *detail) find(number int) (int, bool) {
	return slices.BinarySearchFunc(d.attempts, number, func(a attempt, n int) int { return cmp.Compare(a.number, n) })
}

// attempt returns the chosen one.
func (d *detail) attempt() attempt {
	if len(d.attempts) == 0 {
		return attempt{}
	}
	return d.attempts[d.chosen.cursor]
}

func (d *detail) stale() {
	for i := range d.tabs {
		d.tabs[i].stale()
	}
}

// turned starts the tabs afresh for another attempt.
func (d *detail) turned() {
	d.live = ""
	d.stale()
	for i := findingsTab; i < len(d.tabs); i++ {
		d.tabs[i].top, d.tabs[i].follow = 0, d.tabs[i].grows
	}
}

func (d *detail) choose(by int) {
	d.chosen.move(by)
	d.turned()
	d.tabs[timelineTab].follow = false
	d.tabs[timelineTab].reveal = d.heading(d.attempt()).String()
}

// tick reads the live transcript. One that is not followed holds still to be read.
func (d *detail) tick() {
	if p := &d.tabs[transcriptTab]; d.tab == transcriptTab && (p.follow || d.live == "") {
		if live := d.Store.LiveTranscript(d.id, d.component, d.attempt().number); live != "" && live != d.live {
			d.live = live
			p.stale()
		}
	}
}

func (d *detail) follow() {
	p := &d.tabs[transcriptTab]
	d.tab, p.follow = transcriptTab, d.tab != transcriptTab || !p.follow
}

func (d *detail) keys() []binding {
	c, items := d.standing(), d.waiting(d.id)
	items = slices.DeleteFunc(items, func(item record.Item) bool { return item.Receipt != c.Receipt })
	keys := []binding{
		{"c", "decide", "Open the checkpoint, or the held item", len(items) > 0, func() { d.decide(items[0]) }},
		{"tab right l", "next tab", "The next tab", true, func() { d.tab = (d.tab + 1) % len(d.tabs) }},
		{"backtab left h", "", "The previous tab", true, func() { d.tab = (d.tab + len(d.tabs) - 1) % len(d.tabs) }},
		{"[", "earlier", "The previous attempt", d.chosen.cursor > 0, func() { d.choose(-1) }},
		{"]", "later", "The next attempt", d.chosen.cursor < len(d.attempts)-1, func() { d.choose(1) }},
		{"f", "follow", "Follow the transcript, or hold it still", true, d.follow},
		{"s", "steer", "Put a message in the next brief", !d.frozen && d.run.State == record.Running && c.State == record.Running, func() { d.askSteer(d.run, d.component) }},
	}
	for i, name := range tabNames {
		keys = append(keys, binding{strconv.Itoa(i + 1), "", name, true, func() { d.tab = i }})
	}
	return append(keys, d.reading(&d.tabs[d.tab])...)
}

func (d *detail) standing() record.Component {
	if i := slices.IndexFunc(d.run.Components, func(c record.Component) bool { return c.ID == d.component }); i >= 0 {
		return d.run.Components[i]
	}
	return record.Component{}
}

func (d *detail) view(width, height int) []line {
	c, a := d.standing(), d.attempt()
	var tabs []line
	for i, name := range tabNames {
		tab := cat(faint.f(" %d ", i+1), plain.of(name+" "))
		if i == d.tab {
			tab = (accent | inverse | strong).f(" %d %s ", i+1, name)
		}
		tabs = append(tabs, tab.onClick(func() { d.tab = i }))
	}
	rows := []line{
		spread(cat(gap(1), standing(d.run, c, d.now).with(strong), gap(2), strong.of(c.ID), gap(2), faint.of(firstLine(c.Reason))),
			cat(join(" · ", plain.f("%d/%d stories", len(c.Done), len(c.Done)+len(c.Open)), when(c.Attempts > 0, plain.of(c.Usage.Cost()))), gap(1)), width),
		cat(gap(1), cat(tabs...)).clip(width),
	}
	frame := box{title: d.heading(a), focused: true}
	if d.tab == timelineTab {
		frame.title = strong.of(record.Count(c.Attempts, "attempt"))
	} else if d.tab == transcriptTab && d.working(a) {
		frame.corner = warn.of("‖ held still; f follows")
		if d.tabs[d.tab].follow {
			frame.corner = busy.of("● following")
		}
	}
	if height -= len(rows); width < wide {
		return append(rows, d.tabs[d.tab].view(frame, width, height)...)
	}
	const side = 36
	attempts := d.chosen.view(height-boxedHeight, true, func(i int) line {
		return spread(d.heading(d.attempts[i]), d.attempts[i].cost(), side-boxedWidth-cursorWidth)
	}, func(bool) { d.choose(0) })
	left := box{title: strong.of("Attempts"), foot: d.chosen.place(), wheel: d.choose}.around(attempts, side, height)
	return append(rows, beside(left, d.tabs[d.tab].view(frame, width-side, height))...)
}

func (a attempt) cost() line {
	var usage record.Usage
	for _, e := range a.events {
		usage.Add(e.Usage)
	}
	return when(usage != record.Usage{}, cost(usage).with(faint))
}

// working reports whether an attempt's turn is in progress.
func (d *detail) working(a attempt) bool {
	c := d.standing()
	return d.run.State == record.Running && c.Phase == "working" && c.Attempts == a.number
}

// heading names an attempt, with its verdict if it has one.
func (d *detail) heading(a attempt) line {
	verdict := a.last(record.Decided).State
	return join("  ", strong.of(a.String()), when(verdict != "", badge(verdict)))
}
