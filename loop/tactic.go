package loop

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/review"
)

// rejected feeds a verdict back, and stops a step whose rejections show that
// more of them would not help.
func (l *Loop) rejected(c candidate, r record.Receipt) error {
	l.tally.Rejected++
	l.brief.Outcome, l.brief.Feedback = fmt.Sprintf("Its claim on %s was rejected: %s.", r.Subject(), r.Reason), r.Checks
	rejection := policy.Rejection{Lines: c.lines(), Checks: r.Checks}
	if r.Review != nil {
		rejection.Rulings = r.Review.Rulings
	}
	l.step.trend = append(slices.Clip(l.step.trend), rejection)

	if criterion := l.step.trend.Flips(); criterion != "" {
		return &stop{record.Rejected, fmt.Sprintf("the criterion %q has twice been met and lost again; it may contradict another", criterion)}
	}
	if l.Config.Divergence != policy.ReviewSkip && l.step.trend.Diverges(l.Config.GrowthSteps) {
		const diverging = "the change grows with each review, and mends nothing that was found (divergence.mode)"
		if l.Config.Divergence == policy.Block {
			return &stop{record.Rejected, diverging}
		}
		l.notice(diverging)
	}
	return nil
}

// changeTactic gives a step that is stuck to the next engineer of the ladder,
// and has a repeated rejection diagnosed, once.
func (l *Loop) changeTactic(ctx context.Context) error {
	if l.step.rung < len(l.Team.Ladder) && l.Bounds.Stuck(l.tally) {
		l.step.rung++
		l.tally = policy.Tally{Attempts: l.tally.Attempts}
		l.notice("the step is stuck, so %s takes over (agent.ladder)", l.Team.onRung(l.step.rung).Profile().Agent)
	}
	if l.step.diagnosed || !l.step.trend.Repeats() || !l.diagnoses() || l.mayGoOn(ctx) != nil {
		return nil
	}
	l.step.diagnosed = true
	defer l.releaseSite()
	asker, err := l.askerOn(ctx, l.Team.Reviewer, l.step.last)
	if err != nil {
		return err
	}
	l.brief.Diagnosis, err = review.Diagnose(ctx, asker, l.brief.Stories, l.brief.Feedback, l.step.last.change.Files)
	if errors.Is(err, review.ErrNoAnswer) {
		l.notice("the same rejection came twice, and no diagnosis could be had")
		return nil
	} else if err == nil {
		l.notice("the same rejection came twice; the next brief has a diagnosis")
	}
	return err
}

// diagnoses reports whether there is anyone to ask. A custom command need not
// know the role, so it is asked only if the config says so.
func (l *Loop) diagnoses() bool {
	_, asked := l.Config.Given["breaker.diagnose"]
	return l.Config.Diagnose && l.Team.Reviewer != nil && !l.step.last.change.Unsafe && (asked || l.Team.Reviewer.Profile().Command == "")
}
