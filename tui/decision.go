package tui

import (
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// A decision puts an inbox item before a person, with all that bears on it.
// Leaving it answers nothing.
type decision struct {
	*console
	item    record.Item
	receipt record.Receipt // zero if this clone has none
	run     record.Run

	findings, change pager
	inFindings       bool
}

func (c *console) decide(item record.Item) {
	d := &decision{console: c, item: item}
	d.receipt, _ = c.Store.Receipt(item.Receipt)
	d.findings.write = d.writeFindings
	d.change.write = func(text *doc) {
		text.diff(c.Repo, d.receipt)
		text.or("There is no change.")
	}
	c.push(d)
}

func (d *decision) name() string { return matter(d.item) }
func (d *decision) tick()        {}

func (d *decision) refresh() (err error) {
	if d.receipt.Run != "" {
		d.run, err = d.Store.Run(d.receipt.Run)
	}
	return err
}

// open reports whether the item still waits. It can be answered from anywhere.
func (d *decision) open() bool {
	return slices.ContainsFunc(d.inbox, func(item record.Item) bool { return item.ID == d.item.ID })
}

func (d *decision) keys() []binding {
	p := &d.change
	if d.inFindings {
		p = &d.findings
	}
	return slices.Concat([]binding{
		{"a", "approve", "Accept this very tree", d.open(), func() { d.answer(nil, "approve", "approved", "") }},
		{"r", "reject", "Refuse this tree for good", d.open(), func() { d.askReason("Reject", "reject", "rejected") }},
		{"t", "retry", "Send it back for another try", d.open(), func() { d.askReason("Send back", "retry", "sent back") }},
		{"esc", "leave waiting", "Go back, and answer nothing", d.open() && p.query == "", d.back},
		{"tab backtab", "pane", "Between the findings and the change", true, func() { d.inFindings = !d.inFindings }},
	}, d.reading(p))
}

func (d *decision) askReason(title, verb, outcome string) {
	form := &dialog{title: title, verb: verb, fields: []field{{label: "Reason", example: "optional; the next brief has it"}}}
	form.submit = func(reason []string) { d.answer(form, verb, outcome, reason[0]) }
	d.ask(form)
}

func (d *decision) answer(from *dialog, verb, outcome, reason string) {
	over := d.run.State != record.Running && canGoOn(d.run) // so that nothing is there to act on a retry
	d.command(from, "answering", func(string) {
		if d.top() == screen(d) {
			d.back()
		}
		if d.say(good.of("✓ " + outcome + ": " + d.item.Title)); verb == "retry" && over {
			d.retry(nil, d.run.ID, d.receipt.Component)
		}
	}, append([]string{"inbox", verb, d.item.ID}, flags([]string{reason}, "reason")...)...)
}

func (d *decision) writeFindings(text *doc) {
	text.findings(d.Repo, d.receipt)
	text.space()
	text.checks(slices.DeleteFunc(slices.Clone(d.receipt.Checks), eventful))
	text.or("Nothing was measured.")
}

func (d *decision) view(width, height int) []line {
	r, state := d.receipt, signed(record.Held, matter(d.item))
	if !d.open() {
		state = faint.of("– answered")
	}
	head := doc{width: width - 1}
	head.rows = []line{spread(cat(gap(1), state.with(strong), gap(2), strong.of(d.item.Title)), faint.of(d.item.Branch).clip(width/3), width-1)}
	head.hang(gap(1), warn.of(d.item.Reason))
	rows := head.rows[:min(len(head.rows), 4)]
	if r.ID != "" {
		rows = append(rows, cat(gap(1), join(" · ", faint.f("%s, attempt %d", r.Component, r.Attempt), cat(faint.of("this verdict "), cost(r.Usage)),
			cat(faint.of("the run "), cost(d.run.Usage), when(d.run.BudgetUSD > 0, faint.f(" of $%.2f", d.run.BudgetUSD))))).clip(width))
	}
	findings := box{title: strong.of("Findings"), corner: statuses(r.Checks), focused: d.inFindings}
	change := box{title: strong.of("Change"), focused: !d.inFindings}
	if height -= len(rows); width >= wide {
		side := width * 2 / 5
		return append(rows, beside(d.findings.view(findings, side, height), d.change.view(change, width-side, height))...)
	}
	share := height * 2 / 5
	if d.inFindings {
		share = height * 3 / 4
	}
	upper := min(len(d.findings.rows(width))+boxedHeight, share)
	return slices.Concat(rows, d.findings.view(findings, width, upper), d.change.view(change, width, height-upper))
}
