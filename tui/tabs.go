package tui

import (
	"cmp"
	"path"
	"slices"
	"strconv"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

func (d *detail) writeTimeline(text *doc) {
	for _, a := range d.attempts {
		text.space()
		text.add(d.heading(a))
		for _, e := range a.events {
			text.event(e, gap(1))
		}
	}
	text.or("It has not started.")
}

// receipts returns those of the chosen attempt.
func (d *detail) receipts() (receipts []record.Receipt) {
	for _, e := range d.attempt().events {
		if e.Decision == nil {
			continue
		}
		if r, err := d.Store.Receipt(e.Decision.Receipt); err == nil {
			receipts = append(receipts, r)
		}
	}
	return receipts
}

// evidence returns what is known of the chosen attempt, in the form of a
// receipt, though it may have none yet.
func (d *detail) evidence() (r record.Receipt) {
	a := d.attempt()
	if receipts := d.receipts(); len(receipts) > 0 {
		r = receipts[0]
		for _, later := range receipts[1:] { // such as a merge's
			r.Checks = append(r.Checks, slices.DeleteFunc(later.Checks, func(c record.Check) bool { return !c.Blocks() })...)
		}
		return r
	}
	for _, e := range a.events {
		r.Checks = append(r.Checks, e.Checks...)
	}
	r.Review = &record.Review{Reviewer: d.start.Reviewer}
	if turn := a.last(record.TurnEnded).Turn; turn != nil && turn.Candidate != "" {
		r.Tree, r.Base = turn.Tree, d.run.Base
		if candidate, err := d.Repo.Commit(turn.Candidate); err == nil && len(candidate.Parents) > 0 {
			r.Base = candidate.Parents[0]
		}
	}
	return r
}

func (d *detail) writeFindings(text *doc) {
	r := d.evidence()
	text.findings(d.Repo, r)
	text.space()
	text.checks(slices.DeleteFunc(r.Checks, eventful))
	text.or("Nothing has been measured yet.")
}

func (d *detail) writeTests(text *doc) {
	text.ledger(d.evidence().Checks)
	text.or("No check gave results test by test.")
}

func (d *detail) writeDiff(text *doc) {
	if r := d.evidence(); r.Tree != "" {
		text.diff(d.Repo, r)
	}
	text.or("This attempt has no change to show.")
}

func (d *detail) writeReceipts(text *doc) {
	for _, r := range d.receipts() {
		text.space()
		text.receipt(r)
	}
	text.or("This attempt has no verdict. One is given when the agent claims a story.")
}

func (d *detail) file(name string) string {
	data, _ := d.Repo.Blob(gitstore.LocalFile(d.id, path.Join(d.component, strconv.Itoa(d.attempt().number), name))) // see notHere
	return string(data)
}

func (d *detail) writeTranscript(text *doc) {
	if text.transcript(cmp.Or(d.file("transcript.txt"), d.live)); d.working(d.attempt()) {
		text.or("The agent has said nothing yet.")
	}
	text.or("There is no transcript. " + notHere)
}

func (d *detail) writeBrief(text *doc) {
	text.text(nil, plain, d.file("prompt.md"))
	text.or("There is no brief. " + notHere)
}
