package tui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// recentEvents is how many events a board holds, however long its run.
const recentEvents = 300

// A board shows where each component of a run stands.
type board struct {
	*console
	id     string
	run    record.Run
	events []record.Event    // the most recent
	live   map[string]string // the transcripts of turns in progress, by component
	asked  map[string]bool   // the checkpoints that have opened by themselves

	shown      []record.Component
	filter     string
	components list
	activity   pager
	inActivity bool
	open       func() // the selected component
}

func (c *console) newBoard(run string) *board {
	b := &board{console: c, id: run, live: map[string]string{}, asked: map[string]bool{}}
	b.activity = pager{write: b.writeActivity, grows: true, follow: true}
	b.open = func() { b.push(b.newDetail(b.id, b.selected().ID)) }
	return b
}

func (b *board) name() string { return short(b.id) }

func (b *board) refresh() error {
	run, err := b.Store.Run(b.id)
	if err != nil {
		return err
	}
	events := b.events
	if run.Length != b.run.Length {
		fresh, err := b.Store.EventsAfter(run, max(b.run.Length, run.Length-recentEvents))
		if err != nil {
			b.show(run, events)
			return err
		}
		events = slices.Concat(events, fresh)
	}
	b.show(run, events)
	b.tick()
	for _, item := range b.waiting(b.id) {
		if b.Embedded && b.dialog == nil && item.Kind == record.Checkpoint && !b.asked[item.ID] {
			b.asked[item.ID] = true
			b.decide(item)
			break
		}
	}
	return nil
}

func (b *board) show(run record.Run, events []record.Event) {
	if run.Length != b.run.Length {
		b.activity.stale()
	}
	b.run, b.events = run, events[max(len(events)-recentEvents, 0):]
	b.applyFilter()
}

func (b *board) tick() {
	clear(b.live)
	for _, c := range b.run.Components {
		if b.run.State == record.Running && c.Phase == record.PhaseWorking {
			b.live[c.ID] = b.Store.LiveTranscript(b.id, c.ID, c.Attempts)
		}
	}
}

func (b *board) applyFilter() {
	chosen := b.selected().ID
	b.shown = slices.DeleteFunc(slices.Clone(b.run.Components), func(c record.Component) bool { return !matches(b.filter, c.ID, string(c.State), c.Phase) })
	b.components.reset(len(b.shown), slices.IndexFunc(b.shown, func(c record.Component) bool { return c.ID == chosen }))
}

// selected returns the component at the cursor, or the zero component.
func (b *board) selected() record.Component {
	if len(b.shown) == 0 {
		return record.Component{}
	}
	return b.shown[b.components.cursor]
}

func (b *board) keys() []binding {
	c, running, items := b.selected(), b.run.State == record.Running, b.waiting(b.id)
	return append([]binding{
		{"enter", "detail", "Open the component", c.ID != "", b.open},
		{"c", "decide", "Open the checkpoint, or the held item", len(items) > 0, func() {
			b.decide(items[max(slices.IndexFunc(items, func(item record.Item) bool { return item.Receipt == c.Receipt }), 0)])
		}},
		{"f", "follow", "Follow the component's transcript", c.Attempts > 0, func() {
			d := b.newDetail(b.id, c.ID)
			d.follow()
			b.push(d)
		}},
		{"s", "steer", "Put a message in the component's next brief", running && (c.State == record.Running || c.State == record.Pending), func() { b.askSteer(b.run, c.ID) }},
		{"x", "stop", "Stop the run", running && !b.Embedded, func() { b.askStop(b.run) }},
		{"t", "retry", "Retry the component, or resume the run", canGoOn(b.run) && !b.Embedded, func() { b.askRetry(b.run, c) }},
		{"p", "replay", "Replay the run", !running && b.run.ID != "", func() { b.replay(b.run) }},
	}, b.paneKeys()...)
}

func (b *board) paneKeys() []binding {
	keys := []binding{{"tab backtab", "", "Between the components and the activity", true, func() { b.inActivity = !b.inActivity }}}
	if b.inActivity {
		return append(keys, b.reading(&b.activity)...)
	}
	return append(keys, b.filtering(&b.components, &b.filter, b.applyFilter)...)
}

func (b *board) view(width, height int) []line {
	rows := b.viewSummary(width)
	if items := b.waiting(b.id); len(items) > 0 {
		rows = append(rows, cat(gap(1), (warn|strong).of("◆ Press c to decide on "), warn.of(items[0].Title)).clip(width).onClick(func() { b.press("c") }))
	}
	return append(rows, b.viewPanes(width, height-len(rows))...)
}

func (b *board) viewSummary(width int) []line {
	run := b.run
	done, all, unit := count(run, record.Accepted), len(run.Components), "components"
	if all == 1 {
		c := run.Components[0]
		done, all, unit = len(c.Done), len(c.Done)+len(c.Open), "stories"
	}
	bar := min(width/9, 24)
	spend := cat(plain.of(run.Usage.Cost()), unpaid(run))
	if run.BudgetUSD > 0 && (run.Usage.CostUSD > 0 || !run.Usage.LowerBound) {
		t := accent
		if run.Usage.CostUSD >= 0.8*run.BudgetUSD {
			t = warn
		}
		spend = cat(meter(t, run.Usage.CostUSD, run.BudgetUSD, bar), gap(1), spend, faint.f(" of $%.2f", run.BudgetUSD))
	}
	rows := []line{
		spread(cat(gap(1), badge(run.State).with(strong), gap(2), strong.of(run.Title)), cat(join(" · ", faint.of(run.Branch).clip(width/3), elapsed(run, b.now)), gap(1)), width),
		spread(cat(gap(1), when(all > 0, cat(meter(good, float64(done), float64(all), bar), plain.f(" %d/%d", done, all), faint.of(" "+unit)))),
			cat(join(" · ", spend, when(width >= 100, tokens(run.Usage).with(faint))), gap(1)), width),
	}
	if _, t := mark(run.State); run.Reason != "" {
		rows = append(rows, cat(gap(1), t.of(run.Reason)).clip(width))
	}
	return rows
}

func (b *board) viewPanes(width, height int) []line {
	const around = boxedHeight + 1
	rows := b.viewComponents(width, min(max(len(b.shown), 1)+around, max(height*3/5, around+1)))
	activity := box{title: strong.of("Activity"), focused: b.inActivity}
	switch height -= len(rows); {
	case height < around:
		return rows
	case width < wide:
		return append(rows, b.activity.view(activity, width, height)...)
	}
	side := width * 9 / 20
	return append(rows, beside(b.activity.view(activity, width-side, height), b.viewSelected(side, height))...)
}

func (b *board) viewComponents(width, height int) []line {
	name, state, needs := len("COMPONENT"), 13, 0
	for _, c := range b.run.Components {
		name, state = max(name, len(c.ID)), max(state, standing(b.run, c, b.now).width())
		needs = max(needs, b.needs(c).width())
	}
	t := table{
		{name: "COMPONENT", width: min(name, width/5)}, {name: "PHASE", width: min(state, 20)}, {name: "TRY", width: 3, right: true},
		{name: "STORIES", width: 7, right: true, hidden: width < 100}, {name: "LAST", width: 4, right: true}, {name: "COST", width: 7, right: true},
		{name: "NEEDS", width: min(max(needs, 5), width/4), hidden: needs == 0}, {hidden: width < 100 && needs > 0},
	}
	if t[len(t)-1].hidden {
		t[len(t)-2].width = 0
	}
	t = t.sized(width - boxedWidth - cursorWidth)
	rows := append([]line{t.heading()}, b.components.view(height-boxedHeight-1, true, func(i int) line {
		c := b.shown[i]
		return t.row(plain.of(c.ID), standing(b.run, c, b.now), when(c.Attempts > 0, plain.f("%d", c.Attempts)), plain.f("%d/%d", len(c.Done), len(c.Done)+len(c.Open)),
			age(c.Updated, b.now), spent(c), b.needs(c), b.remark(c))
	}, func(again bool) {
		if b.inActivity = false; again {
			b.open()
		}
	})...)
	return box{
		title: join(" ", strong.of("Components"), when(b.filter != "", warn.of("/"+b.filter))), corner: b.components.place(),
		foot: when(t[len(t)-1].hidden, b.remark(b.selected())), focused: !b.inActivity, wheel: b.components.move,
	}.around(rows, width, height)
}

// needs gives a component's dependencies, each with the sign of its state.
func (b *board) needs(c record.Component) line {
	var names []line
	for _, id := range c.DependsOn[:min(len(c.DependsOn), 8)] {
		if i := slices.IndexFunc(b.run.Components, func(other record.Component) bool { return other.ID == id }); i >= 0 {
			names = append(names, cat(signed(b.run.Components[i].State, ""), faint.of(" "+id)))
		}
	}
	return join("  ", names...)
}

// remark gives the last thing that a component's agent did, or the reason for its state.
func (b *board) remark(c record.Component) line {
	live := strings.TrimSpace(b.live[c.ID])
	last := strings.TrimPrefix(live[strings.LastIndexByte(live, '\n')+1:], "[tool] ")
	return faint.of(record.Clip(cmp.Or(last, firstLine(c.Reason)), widest))
}

func (b *board) writeActivity(d *doc) {
	names := 0
	for _, c := range b.run.Components {
		names = min(max(names, len(c.ID)), d.width/5)
	}
	for _, e := range b.events {
		d.event(e, when(len(b.run.Components) > 1, cat(plain.of(e.Component).fit(names), gap(1))))
	}
}

// viewSelected shows what the selected component's agent is doing, or else its last findings.
func (b *board) viewSelected(width, height int) []line {
	c, d := b.selected(), doc{width: width - boxedWidth}
	frame := box{title: strong.of(c.ID)}
	if live := b.live[c.ID]; live != "" {
		d.transcript(record.Tail(live, width*height))
		frame.corner = busy.of("● live")
		return frame.around(d.rows[max(len(d.rows)-height+boxedHeight, 0):], width, height)
	}
	var checks []record.Check
	for _, e := range b.events {
		if e.Component == c.ID && e.Kind == record.Measured {
			checks, frame.corner = e.Checks, faint.f("attempt %d", e.Attempt)
		} else if e.Component == c.ID && e.Kind == record.Reviewed {
			checks = slices.Concat(checks, e.Checks)
		}
	}
	d.checks(checks)
	d.or("Nothing has been measured yet.")
	return frame.around(d.rows, width, height)
}
