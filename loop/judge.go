package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/confine"
	"github.com/git-kstrl/git-kstrl/policy/plan"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// judge gives a claim its verdict and its receipt, and acts on it.
func (l *Loop) judge(ctx context.Context, c candidate, evidence policy.Evidence) error {
	receipt := l.receipt(c)
	receipt.Checks = evidence.Checks
	if evidence.WorthReviewing() {
		r, err := l.review(ctx, c, evidence)
		if err != nil {
			return err
		}
		evidence.Review, evidence.Confirmed = &r.check, r.confirmed
		receipt.Review, receipt.Checks = &r.Review, append(slices.Clip(receipt.Checks), r.check)
	}
	receipt.Verdict, receipt.Reason = policy.Decide(evidence)
	receipt.Usage, l.paid = l.paid, record.Usage{}

	stored, err := l.Journal.Decide(receipt, l.BranchTip)
	switch {
	case err != nil:
		return err
	case receipt.Verdict == record.Held:
		return &stop{record.Held, receipt.Reason}
	case receipt.Verdict == record.Rejected:
		l.tally.Rejected++
		l.brief.Outcome, l.brief.Feedback = fmt.Sprintf("Its claim on %s was rejected: %s.", receipt.Subject(), receipt.Reason), receipt.Checks
		return nil
	}
	return l.advance(git.Commit{ID: stored.Commit, Tree: c.commit.Tree}, c.claims, evidence.Checks)
}

// advance makes a delivered commit the base of what follows.
func (l *Loop) advance(step git.Commit, stories []plan.Story, checks []record.Check) error {
	ids := plan.IDs(stories)
	for i := range l.Component.Stories {
		story := &l.Component.Stories[i]
		story.Done = story.Done || slices.Contains(ids, story.ID)
	}
	checks = slices.DeleteFunc(slices.Clone(checks), func(c record.Check) bool { return c.Command == "" })
	l.BranchTip = step.ID
	l.beginStep(step, func() []record.Check { return checks })
	if len(l.Component.Open()) == 0 {
		return nil
	}
	return l.Workspace.SetHead(step.ID)
}

func (l *Loop) receipt(c candidate) record.Receipt {
	r := record.Receipt{
		Component: l.Component.ID, Attempt: l.tally.Attempts, Branch: l.Branch, Base: l.step.base.ID, Tree: c.commit.Tree,
		Pins: l.Pins, Engineer: l.Team.Engineer.Profile().Agent,
		Gates: record.Gates{
			ReviewMode: l.Config.ReviewMode, AllowedPaths: l.Scope, Setup: l.Meter.Commands().Setup, Included: l.Meter.Included(),
			Overrides: l.Config.Overrides(), Evidence: sensors.Evidence, Confinement: confine.Mechanism,
		},
	}
	r.Engineer.Model = cmp.Or(l.model, r.Engineer.Model)
	for _, story := range c.claims {
		r.Stories = append(r.Stories, story.Ref())
	}
	return r
}
