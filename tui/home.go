package tui

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// firstRuns is how many runs the first frame waits for.
const firstRuns = 100

// home lists the inbox and every run.
type home struct {
	*console
	catalog *gitstore.Catalog // nil while it is being read
	reading bool
	all     []record.Run
	shown   []int // indexes of those that the filter lets through
	filter  string

	runs, items list
	chosen      string // the run that the cursor stays with; "" at the top
	inInbox     bool
	launched    time.Time // when a run was asked for, until it appears
}

func (h *home) name() string { return "" }
func (h *home) tick()        {}

func (h *home) refresh() (err error) {
	if h.chosen = ""; h.runs.cursor > 0 {
		h.chosen = h.selected().ID
	}
	if h.catalog != nil {
		h.all, err = h.catalog.Runs()
	} else {
		h.all, err = h.Store.Runs(firstRuns)
	}
	h.applyFilter()
	h.items.reset(len(h.inbox), -1)
	h.inInbox = h.inInbox && len(h.inbox) > 0
	if !h.reading {
		h.reading = true
		h.background(func() func() {
			catalog := h.Store.Catalog()
			_, _ = catalog.Runs() // a failure shows when it is asked again
			return func() { h.catalog = catalog; h.console.refresh() }
		})
	}
	if len(h.all) > 0 && !h.launched.IsZero() && h.all[0].Own && h.all[0].Started.After(h.launched) && h.dialog == nil {
		h.launched, h.flash = time.Time{}, nil
		h.push(h.newBoard(h.all[0].ID))
	}
	return err
}

func (h *home) applyFilter() {
	h.shown = h.shown[:0]
	for i, run := range h.all {
		origin := "fetched"
		if run.Own {
			origin = ""
		}
		if matches(h.filter, run.Title, string(run.State), run.Branch, run.ID, origin) {
			h.shown = append(h.shown, i)
		}
	}
	h.runs.reset(len(h.shown), slices.IndexFunc(h.shown, func(i int) bool { return h.all[i].ID == h.chosen }))
}

// selected returns the run at the cursor, or the zero run.
func (h *home) selected() record.Run {
	if len(h.shown) == 0 {
		return record.Run{}
	}
	return h.all[h.shown[h.runs.cursor]]
}

func (h *home) open() {
	if h.inInbox {
		h.decide(h.inbox[h.items.cursor])
	} else {
		h.push(h.newBoard(h.selected().ID))
	}
}

func (h *home) keys() []binding {
	run := h.selected()
	some := run.ID != "" && !h.inInbox
	panes := h.filtering(&h.runs, &h.filter, h.applyFilter)
	if h.inInbox {
		panes = moving(&h.items)
	}
	return append([]binding{
		{"enter", "open", "Open the run's board, or the item", some || h.inInbox, h.open},
		{"c", "decide", "Decide on an item that waits for you", len(h.inbox) > 0, func() { h.decide(h.inbox[h.items.cursor]) }},
		{"n", "run", "Start a run", true, h.askRun},
		{"F", "factory", "Start a factory", true, h.askFactory},
		{"t", "retry", "Retry or resume the run", some && canGoOn(run), func() { h.askRetry(run, record.Component{}) }},
		{"x", "stop", "Stop the run", some && run.State == record.Running, func() { h.askStop(run) }},
		{"p", "replay", "Replay the run", some && run.State != record.Running, func() { h.replay(run) }},
		{"tab backtab", "", "Between the inbox and the runs", len(h.inbox) > 0, func() { h.inInbox = !h.inInbox }},
	}, append(panes,
		binding{"o", "config", "Show and edit the settings", true, h.showConfig},
		binding{"i", "", "Detect the checks and write kstrl.toml", true, h.askInit})...)
}

func (h *home) view(width, height int) (rows []line) {
	if len(h.inbox) > 0 {
		rows = h.viewInbox(width, min(len(h.inbox), max(height/5, 1))+boxedHeight)
	}
	height -= len(rows)
	if width < wide || len(h.shown) == 0 {
		return append(rows, h.viewRuns(width, height)...)
	}
	side := width * 3 / 10
	return append(rows, beside(h.viewRuns(width-side, height), h.viewSelected(side, height))...)
}

func (h *home) viewInbox(width, height int) []line {
	t := table{{width: 13}, {}, {}, {width: 4, right: true}}.sized(width - boxedWidth - cursorWidth)
	rows := h.items.view(height-boxedHeight, h.inInbox, func(i int) line {
		item := h.inbox[i]
		return t.row(signed(record.Held, matter(item)), plain.of(item.Title), faint.of(item.Reason), age(item.Opened, h.now))
	}, func(again bool) { h.picked(true, again) })
	return box{title: strong.of("Inbox"), foot: h.items.place(), focused: h.inInbox, wheel: h.items.move}.around(rows, width, height)
}

func (h *home) picked(inInbox, again bool) {
	if h.inInbox = inInbox; again {
		h.open()
	}
}

func (h *home) viewRuns(width, height int) []line {
	t := table{
		{name: "STATE", width: 13}, {name: "TITLE"}, {name: "BRANCH", width: 26, hidden: width < 110},
		{name: "AGE", width: 4, right: true}, {name: "TRIES", width: 5, right: true}, {name: "COST", width: 7, right: true}, {name: "RUN", width: 9},
	}.sized(width - boxedWidth - cursorWidth)
	rows := append([]line{t.heading()}, h.runs.view(height-boxedHeight-1, !h.inInbox, func(i int) line {
		run := h.all[h.shown[i]]
		parts := when(len(run.Components) > 1, faint.f(" %d/%d", count(run, record.Accepted), len(run.Components)))
		return t.row(badge(run.State), cat(plain.of(run.Title).clip(t[1].width-parts.width()), parts), faint.of(run.Branch),
			age(run.Started, h.now), plain.f("%d", run.Attempts()), cat(cost(run.Usage), unpaid(run)), cat(faint.of(short(run.ID)), when(!run.Own, accent.of("↓"))))
	}, func(again bool) { h.picked(false, again) })...)
	if len(h.all) == 0 {
		rows = welcome()
	} else if len(h.shown) == 0 {
		rows = append(rows, faint.of("  No run matches. Press esc to see them all."))
	}
	skipped := len(h.Store.Skipped())
	return box{
		title: join(" ", strong.of("Runs"), when(h.filter != "", warn.of("/"+h.filter))), corner: h.today(),
		foot:    join(" · ", when(skipped > 0, warn.of("some records cannot be read")), when(h.catalog == nil && len(h.all) == firstRuns, faint.of("reading older runs")), h.runs.place()),
		focused: !h.inInbox, wheel: h.runs.move,
	}.around(rows, width, height)
}

// today sums up the last 24 hours.
func (h *home) today() line {
	var runs, running, accepted int
	var usage record.Usage
	for _, run := range h.all {
		if h.now.Sub(run.Started) > 24*time.Hour {
			break
		}
		runs++
		usage.Add(run.Usage)
		switch run.State {
		case record.Running:
			running++
		case record.Accepted:
			accepted++
		}
	}
	return when(runs > 0, join(" · ", when(running > 0, busy.f("● %d running", running)), faint.f("last 24h: %d of %d accepted", accepted, runs), cost(usage).with(faint)))
}

func (h *home) viewSelected(width, height int) []line {
	run, d := h.selected(), doc{width: width - boxedWidth}
	d.add(strong.of(run.Title))
	d.add(join(" · ", badge(run.State), plain.of(firstLine(run.Reason))))
	d.space()
	d.fact("Run", plain.of(run.ID))
	d.fact("Branch", plain.of(run.Branch))
	d.fact("Started", plain.of(clock(run.Started, h.now)))
	d.fact("Took", elapsed(run, h.now))
	d.fact("Spent", join(" · ", cat(plain.of(run.Usage.Cost()), unpaid(run)), tokens(run.Usage)))
	d.space()
	t := table{{}, {width: 14}, {width: 7, right: true}}.sized(d.width)
	for _, c := range run.Components[:min(len(run.Components), height)] {
		d.add(t.row(plain.of(c.ID), standing(run, c, h.now), spent(c)))
	}
	return box{title: strong.of(short(run.ID))}.around(d.rows, width, height)
}

func welcome() []line {
	offer := func(key, text string) line { return cat(gap(4), (accent | strong).of(key), plain.of("  "+text)) }
	return []line{
		nil, strong.of("  No runs yet."), nil,
		offer("i", "Detect this project's checks and write kstrl.toml"),
		offer("n", "Hand a task to an agent"),
		offer("F", "Have a spec divided up, and built in parallel"),
		nil, faint.of("  `git kstrl fetch` gets a remote's runs. `git kstrl demo` needs no key."),
	}
}

// matter names the kind of an item.
func matter(item record.Item) string {
	known := map[string]string{"merge_gate": "checkpoint", "policy_exception": "exception", "halted_run": "halted"}
	return cmp.Or(known[item.Kind], strings.ReplaceAll(item.Kind, "_", " "))
}
