package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop"
)

type showCmd struct {
	Name string `arg:"" name:"id-or-rev" help:"A receipt's id, a delivered commit or branch, or a run's id."`

	Attempt    int    `short:"a" placeholder:"N" help:"Of a run: show this attempt's findings and diff."`
	Component  string `short:"c" placeholder:"ID" help:"The attempt is this component's."`
	Since      int    `placeholder:"N" help:"Give the diff from this other attempt instead."`
	Prompt     bool   `xor:"file" help:"Print the attempt's prompt instead."`
	Transcript bool   `xor:"file" help:"Print its transcript instead."`
}

func (showCmd) Help() string {
	return `Examples:

    git kstrl show kstrl/login
    git kstrl show 1f4c09e2 --attempt 2 --transcript`
}

func (c showCmd) Run(repo *git.Repo, store *gitstore.Store, out *output) error {
	if c.Attempt != 0 || c.Component != "" || c.Since != 0 || c.Prompt || c.Transcript {
		return c.attempt(repo, store, out)
	}
	if commit, err := repo.Commit(c.Name); err == nil {
		receipt, stale, err := store.ReceiptOf(commit)
		if errors.Is(err, gitstore.ErrNotFound) {
			return fmt.Errorf("the commit %s has no receipt in this clone\nList the receipts with `git log refs/kstrl`", record.Short(commit.ID))
		} else if err != nil {
			return err
		}
		out.result(struct {
			record.Receipt
			Stale bool `json:"stale,omitempty"`
		}{receipt, stale}, func(p *page) {
			if stale {
				p.printf("stale: this commit's tree is not the one that was judged\n\n")
			}
			p.receipt(receipt)
		})
		return nil
	}
	if receipt, err := store.Receipt(c.Name); !errors.Is(err, gitstore.ErrNotFound) {
		if err == nil {
			out.result(receipt, func(p *page) { p.receipt(receipt) })
		}
		return err
	}
	run, err := store.Run(c.Name)
	if errors.Is(err, gitstore.ErrNotFound) {
		return fmt.Errorf("%q is no receipt, commit or run\nSee `git kstrl runs` and `git log refs/kstrl`", c.Name)
	} else if err != nil {
		return err
	}
	events, err := store.Events(run)
	if err != nil {
		return fault{err}
	}
	out.result(run, func(p *page) { p.attempts(run, events, repo) })
	return nil
}

func (p *page) receipt(r record.Receipt) {
	p.printf("%s %s\n\n", r.Verdict, r.Subject())
	runs := make([]string, len(r.Runs))
	for i, run := range r.Runs {
		runs[i] = fmt.Sprintf("%s (%s) %s", run.Check, run.Purpose, run.Took)
	}
	p.table("", slices.Concat([][]string{{"Receipt:", r.ID}}, r.Facts(),
		[][]string{{"Confinement:", r.Gates.Confinement}, {"Suite runs:", record.Line(cmp.Or(strings.Join(runs, ", "), "none"), 400)}}))
	p.printf("\n")
	p.loggedChecks("", r.Checks)
	if r.Review != nil {
		p.printf("\n")
		var rows [][]string
		for _, ruling := range r.Review.Rulings {
			rows = append(rows, []string{ruling.Verdict, ruling.Story, ruling.Criterion})
		}
		for _, tie := range r.Review.TestChanges {
			rows = append(rows, []string{"changes", tie.Test, tie.Criterion})
		}
		p.table("", rows)
	}
}

func (p *page) loggedChecks(indent string, checks []record.Check) {
	for _, check := range checks {
		if p.checks(indent, []record.Check{check}, len(check.Findings)); check.Blocks() && check.Log != "" {
			p.printf("%s  full log: git show %s\n", indent, record.Short(check.Log))
		}
	}
}

// attempts goes through a run's attempts, and says where the files of each are.
func (p *page) attempts(run record.Run, events []record.Event, repo *git.Repo) {
	p.printf("run %s: %s\n", run.ID, run.Title)
	var last record.Event
	events = slices.Clone(events)
	slices.SortStableFunc(events, func(a, b record.Event) int { return place(run, a) - place(run, b) })
	for _, e := range events {
		switch {
		case e.Kind == record.TurnEnded && e.Turn != nil:
			last = e
			p.printf("\n%sattempt %d: ", about(e.Component, run), e.Attempt)
			p.turn(*e.Turn, strings.Join(e.Stories, ", "))
			which := fmt.Sprint("--attempt ", e.Attempt)
			if len(run.Components) > 1 {
				which += " --component " + e.Component
			}
			p.printf("; %s\n  more       git kstrl show %s %s [--prompt | --transcript]\n", e.Usage, run.ID, which)
		case e.Kind == record.MergeStarted:
			p.printf("\nmerge of %s\n", strings.Join(e.Merged, ", "))
		case e.Kind == record.Measured, e.Kind == record.Reviewed:
			p.loggedChecks("  ", e.Checks)
		case e.Kind == record.Decided && e.Decision != nil:
			p.printf("  %-10s %s; receipt %s\n", e.State, e.Text, e.Decision.Receipt)
		}
	}
	transcript, _ := repo.Blob(gitstore.LocalFile(run.ID, loop.AttemptFile(last.Component, last.Attempt, loop.Transcript))) // only in the clone that ran it
	if run.State != record.Accepted && len(transcript) > 0 {
		p.printf("\nThe end of the last turn:\n%s", record.Indent(record.Tail(string(transcript), 600), "  | "))
	}
	p.printf("\n%s: %s\n", run.State, run.Reason)
}

// place orders a run's events: those of the whole run, of each component, and of merges.
func place(run record.Run, e record.Event) int {
	if e.Merged != nil {
		return len(run.Components)
	}
	return slices.IndexFunc(run.Components, func(c record.Component) bool { return c.ID == e.Component })
}
