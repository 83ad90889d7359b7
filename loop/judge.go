package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/confine"
	"github.com/git-kstrl/git-kstrl/policy/plan"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// judge gives a claim its verdict and its receipt, and acts on it.
func (l *Loop) judge(ctx context.Context, c candidate, m sensors.Measurement, blocked string) error {
	receipt := l.receipt(c, m)
	evidence := policy.Evidence{
		Checks: m.Checks, ReviewMode: l.Config.ReviewMode, Blocked: blocked,
		Empty: c.commit.Tree == l.step.base.Tree, Delivered: l.delivered(), Insisted: l.insists(m.TestChanges) || c.asIs != "",
	}
	l.recall(&receipt, &evidence)
	if evidence.WorthReviewing() {
		r, err := l.review(ctx, c, m)
		if err != nil {
			return err
		}
		if evidence.Review, evidence.Confirmed, receipt.Review = &r.check, r.confirmed, &r.Review; r.tied {
			evidence.Checks = record.Waived(evidence.Checks, "the reviewer tied each change to a criterion", record.ByReviewer)
		}
	}
	receipt.Verdict, receipt.Reason = policy.Decide(evidence)
	if receipt.Checks = evidence.Checks; evidence.Review != nil {
		receipt.Checks = append(slices.Clip(receipt.Checks), *evidence.Review)
	}
	receipt.Usage, l.paid = l.paid, record.Usage{}
	receipt.Gates.Protections = sensors.Protections(receipt.Checks)
	if receipt.Verdict == record.Held {
		receipt.Contested = contested(receipt.Checks, m.TestFiles)
	}

	stored, err := l.Journal.Decide(receipt, l.delivery(receipt))
	switch {
	case err != nil:
		return err
	case receipt.Verdict == record.Held || c.asIs != "":
		return &stop{receipt.Verdict, receipt.Reason}
	case receipt.Verdict == record.Rejected:
		l.tally.Rejected++
		l.brief.Outcome, l.brief.Feedback = fmt.Sprintf("Its claim on %s was rejected: %s.", receipt.Subject(), receipt.Reason), receipt.Checks
		return nil
	}
	return l.advance(git.Commit{ID: stored.Commit, Tree: c.commit.Tree}, c.claims)
}

func (l *Loop) delivered() bool { return l.step.base.ID != l.start.ID }

// insists reports whether the engineer has already been told of all these
// changes to tests, and notes that it is being told now.
func (l *Loop) insists(changes []record.TestChange) bool {
	insists := true
	for _, change := range changes {
		insists = insists && l.step.told[change.Test]
	}
	for _, change := range changes {
		l.step.told[change.Test] = true
	}
	return insists
}

// recall applies what a person has already decided about this very change.
func (l *Loop) recall(r *record.Receipt, evidence *policy.Evidence) {
	for _, item := range l.Inbox {
		switch {
		case !item.Own || item.Tree != r.Tree || item.Base != r.Base || len(r.Stories) > 0 && !slices.Equal(item.Stories, r.Stories):
		case item.State == record.Declined:
			evidence.Refused = cmp.Or(item.Comment, "no reason was given")
		case item.State == record.Approved:
			r.Approval = &record.Approval{Item: item.ID, Receipt: item.Receipt, By: item.By, Reason: item.Comment}
			evidence.Checks = record.Waived(evidence.Checks, "approved by "+item.By, record.ByReviewer, record.ByPerson)
		}
	}
}

// contested returns the files that a person has to look at.
func contested(checks []record.Check, testFiles []string) []string {
	var files []string
	if len(policy.Blocking(checks, record.ByReviewer)) > 0 {
		if files = slices.Clone(testFiles); files == nil {
			return nil // the code has changed what the tests do, so all of it matters
		}
	}
	for _, check := range policy.Blocking(checks, record.ByPerson) {
		if check.Note != "" { // it does not list them all
			return nil
		}
		for _, f := range check.Findings {
			files = append(files, f.File)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

func (l *Loop) delivery(r record.Receipt) gitstore.Delivery {
	d := gitstore.Delivery{Tip: l.BranchTip}
	if l.Config.Inbox {
		d.Kind = "halted_run"
		if len(policy.Blocking(r.Checks, record.ByReviewer))+len(policy.Blocking(r.Checks, record.ByPerson)) > 0 {
			d.Kind = "policy_exception"
		}
	}
	for _, item := range l.Inbox {
		same := r.Branch != "" && slices.ContainsFunc(r.Stories, func(s record.Story) bool { return item.Concerns(r.Branch, s) }) ||
			item.Tree == r.Tree && item.Base == r.Base
		if item.Waiting() && item.Branch == r.Branch && same {
			d.Resolves = append(d.Resolves, item.ID)
		}
	}
	return d
}

// advance makes a delivered commit the base of what follows.
func (l *Loop) advance(step git.Commit, stories []plan.Story) error {
	ids := plan.IDs(stories)
	for i := range l.Component.Stories {
		story := &l.Component.Stories[i]
		story.Done = story.Done || slices.Contains(ids, story.ID)
	}
	l.BranchTip = step.ID
	l.beginStep(step)
	if len(l.Component.Open()) == 0 {
		return nil
	}
	return l.Workspace.SetHead(step.ID)
}

func (l *Loop) receipt(c candidate, m sensors.Measurement) record.Receipt {
	r := record.Receipt{
		Component: l.Component.ID, Attempt: l.tally.Attempts, Branch: l.Branch, Base: l.step.base.ID, BaseTree: l.step.base.Tree, Tree: c.commit.Tree, Patch: git.PatchID(c.change.Files),
		Pins: l.Pins, Runs: m.Runs, Snapshots: m.Snapshots, Stories: []record.Story{},
		Gates: record.Gates{
			ReviewMode: l.Config.ReviewMode, Config: l.Config.Gates(), AllowedPaths: l.Scope, Setup: l.Meter.Commands().Setup, Included: l.Meter.Included(),
			Ratchet: l.Config.Ratchet, KnownFailures: l.Config.KnownFailures, MayChangeTests: l.mayChangeTests(c),
			Overrides: l.Config.Overrides(), Confinement: confine.Mechanism,
		},
	}
	if c.asIs != "" {
		r.Title, r.Commit = record.Line(c.asIs, 200), c.commit.ID
	} else {
		r.Engineer = l.Team.Engineer.Profile().Agent
		r.Engineer.Model = cmp.Or(l.model, r.Engineer.Model)
	}
	for _, story := range c.claims {
		r.Stories = append(r.Stories, story.Ref())
	}
	return r
}
