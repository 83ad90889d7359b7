package loop

import (
	"context"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy/plan"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// A Past is the part of a run that an earlier process made.
type Past struct {
	Events []record.Event
	Start  git.Commit
	Afresh bool // with all its bounds to use again
}

// catchUp puts the loop and the workspace where the past left them, and gives
// the last turn its verdict if it has none. No finished turn is made again.
func (l *Loop) catchUp(ctx context.Context) error {
	var turn *record.Event // the last since the last step
	decided := false
	for i, e := range l.Past.Events {
		switch l.paid.Add(e.Usage); {
		case e.Kind == record.TurnStarted:
			l.tally.Attempts = e.Attempt
		case e.Kind == record.TurnEnded && e.Turn != nil:
			turn, decided, l.brief.Feedback = &l.Past.Events[i], false, nil
		case e.Kind == record.Measured, e.Kind == record.Reviewed:
			l.brief.Feedback = append(l.brief.Feedback, e.Checks...)
		case e.Kind == record.Decided && e.State == record.Accepted:
			turn, l.paid, l.tally.Rejected, l.brief.Outcome, l.brief.Feedback = nil, record.Usage{}, 0, "", nil
		case e.Kind == record.Decided:
			decided, l.paid, l.brief.Outcome = true, record.Usage{}, "Its claim was "+string(e.State)+": "+e.Text+"."
			l.tally.Rejected++
		}
		if notes, err := l.Repo.Blob(gitstore.LocalFile(l.Journal.Run().ID, AttemptFile(e.Component, e.Attempt, progressFile))); e.Kind == record.TurnEnded && err == nil {
			l.Desk.Progress = string(notes)
		}
	}
	if finished := slices.DeleteFunc(slices.Clone(l.Past.Events), func(e record.Event) bool { return e.Turn == nil || e.Turn.Cut }); l.Past.Afresh {
		l.tally.Rejected, l.Bounds.Attempts = 0, l.Bounds.Attempts+l.tally.Attempts
	} else {
		l.Bounds.Attempts += l.tally.Attempts - len(finished) // a turn that was cut short is not held against it
	}
	if turn == nil {
		return nil
	}

	c, err := l.restore(ctx, turn.Turn.Candidate)
	if err != nil || decided || turn.Turn.Bundle != "" || turn.Attempt != l.tally.Attempts {
		return err
	}
	c.claims = slices.DeleteFunc(l.Component.Open(), func(s plan.Story) bool { return !slices.Contains(turn.Stories, s.ID) })
	l.brief.Story = l.Component.Open()[0]
	return l.conclude(ctx, c, turn.Turn.Blocked)
}

// restore gives the workspace the files of an earlier candidate, if it is one for this step.
func (l *Loop) restore(ctx context.Context, id string) (candidate, error) {
	commit, err := l.Repo.Commit(id)
	if id == "" || err != nil || !slices.Equal(commit.Parents, []string{l.step.base.ID}) {
		if commit = l.step.base; id != "" {
			l.notice("the last attempt's files are not in this clone, or not for this base; the work goes on from the last step")
		}
	}
	c := candidate{commit: commit}
	if c.change, err = l.Meter.Inspect(l.Repo, sensors.Span{From: l.step.base.Tree, To: commit.Tree, Origin: l.start.Tree}, l.Scope); err != nil {
		return c, err
	}
	l.step.last, l.step.seen = c, append(l.step.seen, commit.Tree)
	if err := l.Workspace.Load(ctx, commit); err != nil {
		return c, err
	}
	return c, l.Workspace.SetHead(l.step.base.ID)
}
