package loop

import (
	"cmp"
	"context"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// judge gives a claim its verdict and its receipt, and acts on it.
func (l *Loop) judge(ctx context.Context, c candidate, m sensors.Measurement) error {
	if !c.claimed() {
		l.brief.Outcome, l.brief.Feedback = "It did not claim the story. Its files were checked all the same.", m.Checks
		return nil
	}
	receipt := l.receipt(c, m)
	evidence := policy.Evidence{
		Checks: m.Checks, ReviewMode: l.Config.ReviewMode, SetPoint: l.Config.SetPoint == policy.Block, Blocked: c.blocked,
		Checkpoint: l.Component.Checkpoint && len(c.claims) == len(l.Component.Open()),
		Empty:      c.commit.Tree == l.Base.Tree, Delivered: l.earlier() != "", Insisted: l.insists(m.TestChanges) || c.asIs != "",
	}
	l.recall(&receipt, &evidence)
	var r reviewed
	if evidence.WorthReviewing() {
		var err error
		if r, err = l.review(ctx, c, m); err != nil {
			return err
		}
	}
	evidence.Review, evidence.Security, evidence.Confirmed, receipt.Review, receipt.Security = r.code, r.security, r.confirmed, r.review, r.guard
	if r.tied {
		evidence.Checks = record.Waived(evidence.Checks, "the reviewer tied each change to a criterion", record.ByReviewer)
	}
	receipt.Verdict, receipt.Reason = policy.Decide(evidence)
	receipt.Checks = slices.Concat(evidence.Checks, r.checks())
	receipt.Usage, l.paid = l.paid, record.Usage{}
	receipt.Gates.Protections = sensors.Protections(receipt.Checks)
	if atCheckpoint(receipt) {
		receipt.Origin = l.start.ID
	} else if receipt.Verdict == record.Held {
		receipt.Contested = contested(receipt.Checks, m.TestFiles)
	}

	stored, err := l.Journal.Decide(receipt, l.delivery(receipt))
	switch {
	case err != nil:
		return err
	case atCheckpoint(receipt) && l.Attended:
		return l.await(ctx, stored)
	case receipt.Verdict == record.Held || c.asIs != "":
		return &stop{receipt.Verdict, receipt.Reason}
	case receipt.Verdict == record.Rejected:
		return l.rejected(c, receipt)
	}
	return l.advance(stored)
}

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
			evidence.Checkpoint = false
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
	if atCheckpoint(r) { // with no item, nobody could ever let it through
		d.Kind = record.Checkpoint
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
func (l *Loop) advance(step record.Receipt) error {
	for i := range l.Component.Stories {
		story := &l.Component.Stories[i]
		story.Done = story.Done || slices.ContainsFunc(step.Stories, func(s record.Story) bool { return s.ID == story.ID })
	}
	l.Base, l.BranchTip, l.Steps, l.clash = git.Commit{ID: step.Commit, Tree: step.Tree}, step.Commit, append(slices.Clip(l.Steps), step), nil
	l.beginStep()
	if len(l.Component.Open()) == 0 {
		return nil
	}
	return l.Workspace.SetHead(step.Commit)
}

// Receipt returns the receipt of a tree on a base, as far as the setting knows it.
func (s Setting) Receipt(base git.Commit, tree string, change sensors.Change, m sensors.Measurement) record.Receipt {
	return record.Receipt{
		Base: base.ID, BaseTree: base.Tree, Tree: tree, Patch: git.PatchID(change.Files),
		Pins: s.Pins, Runs: m.Runs, Snapshots: m.Snapshots, Stories: []record.Story{},
		Gates: record.Gates{
			ReviewMode: s.Config.ReviewMode, Config: s.Config.Gates(), Setup: s.Meter.Commands().Setup, Included: s.Meter.Included(),
			Ratchet: s.Config.Ratchet, KnownFailures: s.Config.KnownFailures, Overrides: s.Config.Overrides(), Confinement: s.Meter.Cells.String(),
		},
	}
}

func (l *Loop) receipt(c candidate, m sensors.Measurement) record.Receipt {
	r := l.Receipt(l.Base, c.commit.Tree, c.change, m)
	r.Component, r.Attempt, r.Branch, r.Engineer = l.Component.ID, l.tally.Attempts, l.Branch, l.engineer
	r.Gates.AllowedPaths, r.Gates.MayChangeTests, r.Gates.Ratchet = l.Scope, l.mayChangeTests(c), r.Gates.Ratchet || l.Tolerant
	if r.Refusals = l.Journal.Run().Component(l.Component.ID).Refusals; c.asIs != "" {
		r.Title, r.Commit = record.Line(c.asIs, 200), c.commit.ID
	}
	l.account(&r, c)
	for _, story := range c.claims {
		r.Stories = append(r.Stories, story.Ref())
	}
	return r
}
