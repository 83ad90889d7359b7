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
	Security   *record.Check // likewise; its findings are advisory unless they are to block
	SetPoint   bool          // a story must be Confirmed, whatever the review's mode
	Confirmed  bool          // the reviewer passed every criterion without reserve
	Empty      bool          // the candidate is the tree of the last step
	Delivered  bool          // this run has made a step, which could already meet the story
	Blocked    string        // why the agent says that it cannot go on
	Insisted   bool          // the author has been told of its changes to tests, and keeps them
	Refused    string        // what a person said in rejecting this very tree
	Checkpoint bool          // what would be accepted is for a person to let through
}

// WorthReviewing reports whether a review could bring the candidate any nearer
// to acceptance.
func (e Evidence) WorthReviewing() bool {
	e.Review, e.Confirmed = &record.Check{Status: record.Pass}, true
	e.Checks = record.Waived(e.Checks, "", record.ByReviewer, record.ByPerson)
	verdict, _ := weigh(e)
	return verdict == record.Accepted
}

// Blocking returns the checks that stand in the way and have this waiver.
func Blocking(checks []record.Check, waiver record.Waiver) []record.Check {
	return slices.DeleteFunc(slices.Clone(checks), func(c record.Check) bool { return !c.Blocks() || c.Waiver != waiver })
}

// Decide returns the verdict that evidence earns, and the reason.
func Decide(e Evidence) (record.State, string) {
	verdict, reason := weigh(e)
	if verdict == record.Accepted && e.Checkpoint {
		return record.Held, AtCheckpoint + reason
	}
	return verdict, reason
}

// AtCheckpoint starts the reason of a verdict that is held only for a person's leave.
const AtCheckpoint = "it waits at the checkpoint: "

func weigh(e Evidence) (record.State, string) {
	failed, testChanges, authority := Blocking(e.Checks, ""), Blocking(e.Checks, record.ByReviewer), Blocking(e.Checks, record.ByPerson)
	measured := slices.ContainsFunc(e.Checks, ran)
	hard := e.ReviewMode == ReviewHard
	approved := e.Review != nil && e.Review.Status == record.Pass

	switch {
	case e.Blocked != "":
		return record.Held, "the agent is blocked: " + e.Blocked
	case e.Empty && (!e.Delivered || e.ReviewMode == ReviewSkip):
		return record.Rejected, "nothing was changed"
	case len(failed) > 0:
		return record.Rejected, record.Statuses(failed)
	case e.Refused != "":
		return record.Rejected, "a person has rejected this change: " + e.Refused
	case hard && e.Review != nil && e.Review.Status == record.Fail:
		return record.Rejected, "the reviewer found faults"
	case e.Security != nil && e.Security.Status == record.Fail:
		return record.Rejected, "the security reviewer found faults"
	case e.SetPoint && e.Review != nil && e.Review.Status != record.Unknown && !e.Confirmed:
		return record.Rejected, "the reviewer did not confirm every criterion (factory.setpoint_agreement)"
	case len(testChanges) > 0 && !e.Insisted:
		return record.Rejected, "it changes what the base expects" + first(testChanges)
	case len(testChanges) > 0:
		return record.Held, "it changes what the base expects" + first(testChanges)
	case len(authority) > 0:
		return record.Held, "it changes what only a person may" + first(authority)
	case hard && !approved:
		return record.Held, "the checks pass, but review is unavailable"
	case e.Security != nil && e.Security.Blocks():
		return record.Held, "the checks pass, but security review is unavailable"
	case e.Empty && (!approved || !e.Confirmed):
		return record.Rejected, "nothing was changed, and the reviewer did not find the story in earlier steps"
	case e.Empty:
		return record.Accepted, "the reviewer found the story in earlier steps"
	case approved && measured:
		return record.Accepted, "the checks and the review pass"
	case approved:
		return record.Accepted, "the review passes; there was no check to run"
	case measured:
		return record.Accepted, "the checks pass"
	}
	return record.Held, "no check ran and no reviewer approved, so nothing is known about the change"
}

func first(checks []record.Check) string {
	if len(checks[0].Findings) == 0 {
		return ""
	}
	return ": " + record.Clip(checks[0].Findings[0].Headline(), 200)
}

// Approvable reports whether a person may accept a held receipt as it stands:
// it has no failure that nobody may waive.
func Approvable(r record.Receipt) bool {
	return r.Verdict == record.Held && !slices.ContainsFunc(Blocking(r.Checks, ""), func(c record.Check) bool { return c.Name != "review" && c.Name != "security" })
}

// DecideMerge returns the verdict on accepted components, measured together.
func DecideMerge(checks []record.Check) (record.State, string) {
	if failed := slices.DeleteFunc(slices.Clone(checks), func(c record.Check) bool { return !c.Blocks() }); len(failed) > 0 {
		return record.Rejected, "merged, it gives " + record.Statuses(failed)
	}
	if slices.ContainsFunc(checks, ran) {
		return record.Accepted, "the checks pass on the merged tree"
	}
	return record.Accepted, "each part is accepted; no check ran on the merged tree"
}

func ran(c record.Check) bool {
	return (c.Command != "" || c.Name == "fixtures") && c.Status == record.Pass
}
