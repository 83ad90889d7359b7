package policy

import (
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// Evidence is all that a verdict may depend on.
type Evidence struct {
	Checks     []record.Check
	ReviewMode string
	Review     *record.Check // nil if the reviewer was not asked
	Confirmed  bool          // the reviewer passed every criterion without reserve
	Empty      bool          // the candidate is the tree of the last step
	Delivered  bool          // this run has made a step, which could already meet the story
	Blocked    string        // why the agent says that it cannot go on
}

// WorthReviewing reports whether a review could lead to acceptance.
func (e Evidence) WorthReviewing() bool {
	e.Review, e.Confirmed = &record.Check{Status: record.Pass}, true
	verdict, _ := Decide(e)
	return e.ReviewMode != ReviewSkip && verdict == record.Accepted
}

// Decide returns the verdict that evidence earns, and the reason.
func Decide(e Evidence) (record.State, string) {
	failed := slices.DeleteFunc(slices.Clone(e.Checks), func(c record.Check) bool { return !c.Blocks() })
	ran := slices.ContainsFunc(e.Checks, func(c record.Check) bool { return c.Command != "" && c.Status == record.Pass })
	hard := e.ReviewMode == ReviewHard
	approved := e.Review != nil && e.Review.Status == record.Pass

	switch {
	case e.Blocked != "":
		return record.Held, "the agent is blocked: " + e.Blocked
	case e.Empty && (!e.Delivered || e.ReviewMode == ReviewSkip):
		return record.Rejected, "nothing was changed"
	case len(failed) > 0:
		return record.Rejected, record.Statuses(failed)
	case hard && (e.Review == nil || e.Review.Status == record.Unknown):
		return record.Held, "the checks pass, but review is unavailable"
	case hard && !approved:
		return record.Rejected, "the reviewer found faults"
	case e.Empty && (!approved || !e.Confirmed):
		return record.Rejected, "nothing was changed, and the reviewer did not find the story in earlier steps"
	case e.Empty:
		return record.Accepted, "the reviewer found the story in earlier steps"
	case approved && ran:
		return record.Accepted, "the checks and the review pass"
	case approved:
		return record.Accepted, "the review passes; there was no check to run"
	case ran:
		return record.Accepted, "the checks pass"
	}
	return record.Held, "no check ran and no reviewer approved, so nothing is known about the change"
}
