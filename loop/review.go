package loop

import (
	"bytes"
	"context"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/plan"
	"github.com/git-kstrl/git-kstrl/review"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// reviewed is what the reviewers said of a claim. A check is nil if its judge was not asked.
type reviewed struct {
	code, security *record.Check
	review         *record.Review
	guard          record.Agent // the security reviewer
	confirmed      bool
	tied           bool // each change to a test is called for by a criterion
}

func (r reviewed) checks() (checks []record.Check) {
	for _, check := range []*record.Check{r.code, r.security} {
		if check != nil {
			checks = append(checks, *check)
		}
	}
	return checks
}

// review asks the reviewers about a claim, side by side, and once: an agent that
// repeats its claim gets no second throw of the dice.
func (l *Loop) review(ctx context.Context, c candidate, m sensors.Measurement) (r reviewed, err error) {
	key := c.commit.Tree + strings.Join(plan.IDs(c.claims), "\n")
	if earlier, ok := l.step.reviews[key]; ok || l.Team.Reviewer == nil && l.Team.Security == nil {
		return earlier, nil
	}
	req := review.Request{Checks: m.Checks, Diff: c.change.Files, TestFiles: m.TestFiles, TestChanges: m.TestChanges}
	for _, story := range c.claims {
		story.Criteria = story.Unticked()
		req.Stories = append(req.Stories, story)
	}
	req.Lines = func(path string) (int, bool) {
		data, err := l.Repo.Blob(c.commit.Tree + ":" + path)
		return bytes.Count(data, []byte("\n")) + 1, err == nil
	}
	if c.commit.Tree == l.Base.Tree { // the story may have come with an earlier step
		if req.Diff, err = l.Repo.Diff(l.earlier(), c.commit.Tree); err != nil {
			return r, err
		}
	}
	code, err := l.askerOn(ctx, l.Team.Reviewer, c)
	if err != nil {
		return r, err
	}
	security, err := l.askerOn(ctx, l.Team.Security, c)
	if err != nil {
		return r, err
	}

	l.record(record.Event{Kind: record.ReviewStarted, Stories: plan.IDs(c.claims)})
	if err := l.Journal.Flush(); err != nil {
		return r, err
	}
	var group errgroup.Group // a call that is paid for is left to finish
	if code != nil {
		group.Go(func() error {
			result, err := review.Code(ctx, code, req)
			r.code, r.confirmed, r.tied = &result.Check, result.Confirmed, result.Tied
			r.review = &record.Review{Reviewer: code.answered, Choice: l.Team.Choice, Parts: result.Parts, Rulings: result.Rulings, TestChanges: result.Ties}
			return err
		})
	}
	if security != nil {
		group.Go(func() error {
			threshold := "" // nothing blocks
			if l.Config.SecurityMode == policy.ReviewHard {
				threshold = l.Config.SecurityThreshold
			}
			check, err := review.Security(ctx, security, req, threshold)
			r.security, r.guard = &check, security.answered
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return r, err
	}
	l.step.reviews[key] = r
	l.record(record.Event{Kind: record.Reviewed, Checks: r.checks()})
	return r, nil
}
