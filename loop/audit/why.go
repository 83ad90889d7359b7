package audit

import (
	"errors"
	"fmt"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

// ErrNoReceipt means that a line was not written by a step that this clone knows.
var ErrNoReceipt = errors.New("no receipt")

// An Origin is the account of one line.
type Origin struct {
	Commit   string           `json:"commit"`
	Stale    bool             `json:"stale,omitempty"` // the commit's tree is not the judged one
	Stories  []plan.Story     `json:"stories"`
	Attempts int              `json:"attempts"`
	Usage    record.Usage     `json:"usage"`   // of all of them
	Earlier  []record.Receipt `json:"earlier"` // the verdicts before it on the same step
	Receipt  record.Receipt   `json:"receipt"`
}

// Why follows a line of a file, given by its absolute path, to the step that wrote it.
func Why(repo *git.Repo, store *gitstore.Store, file string, line int) (o Origin, err error) {
	commit, err := repo.Blame(file, line)
	if err != nil {
		return o, err
	}
	o.Commit, o.Earlier = commit.ID, []record.Receipt{}
	if o.Receipt, o.Stale, err = store.ReceiptOf(commit); errors.Is(err, gitstore.ErrNotFound) {
		return o, fmt.Errorf("the line is from %s, which has %w\nIf it was made in another clone, run `git kstrl fetch`", record.Short(commit.ID), ErrNoReceipt)
	} else if err != nil {
		return o, err
	}

	last := o.Receipt
	if last.Approval != nil { // the work was done in the run that was held
		if last, err = store.Receipt(last.Approval.Receipt); err != nil {
			return o, err
		}
	}
	run, err := store.Run(last.Run)
	if err != nil {
		return o, err
	}
	since := 0
	for _, d := range run.Receipts {
		r, err := store.Receipt(d.Receipt)
		if err != nil {
			return o, err
		}
		if r.Component != last.Component {
			continue
		}
		if o.Usage.Add(r.Usage); r.ID == last.ID {
			break
		}
		if o.Earlier = append(o.Earlier, r); r.Verdict == record.Accepted {
			o.Earlier, o.Usage, since = o.Earlier[:0], record.Usage{}, r.Attempt
		}
	}
	o.Attempts = last.Attempt - since

	data, err := store.Plan(run)
	pinned, _ := record.Decode[plan.Plan](data) // without it there are still the titles
	for _, story := range last.Stories {
		o.Stories = append(o.Stories, plan.Story{ID: story.ID, Title: story.Title})
		for _, c := range pinned.Components {
			if i := slices.IndexFunc(c.Stories, func(s plan.Story) bool { return s.ID == story.ID }); i >= 0 && c.ID == last.Component {
				o.Stories[len(o.Stories)-1] = c.Stories[i]
			}
		}
	}
	return o, err
}
