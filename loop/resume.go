package loop

import (
	"context"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

// A Past is the part of a component's work that an earlier process did.
type Past struct {
	Events []record.Event
	Start  git.Commit
	Afresh bool // with all its bounds to use again
}

// catchUp puts the loop and the workspace where the past left them, and gives
// the last turn its verdict if it has none. No finished turn is made again.
func (l *Loop) catchUp(ctx context.Context, past *Past) error {
	l.start = past.Start
	turn, verdict := l.replay(past)
	if turn == nil {
		return l.carryOver(ctx)
	}
	c, err := l.restore(ctx, turn.Turn.Candidate)
	switch {
	case err != nil:
		return err
	case verdict != nil && verdict.State == record.Held:
		held, err := l.Store.Receipt(verdict.Decision.Receipt)
		if err != nil || held.Tree != c.commit.Tree || held.Base != l.Base.ID || past.Afresh && l.itemOf(held.ID).State != record.Approved {
			return nil
		} else if atCheckpoint(held) && l.Attended {
			return l.await(ctx, held)
		}
		return l.answered(held)
	case turn.Turn.Fault != "" && turn.Attempt == l.tally.Attempts:
		l.tally.Attempts, l.Bounds.Attempts = l.tally.Attempts-1, l.Bounds.Attempts-1
		return nil
	case verdict != nil || turn.Turn.Bundle != "" || turn.Attempt != l.tally.Attempts:
		return nil
	}
	c.claims = slices.DeleteFunc(l.Component.Open(), func(s plan.Story) bool { return !slices.Contains(turn.Stories, s.ID) })
	c.blocked, l.brief.Stories = turn.Turn.Blocked, l.briefed()
	return l.conclude(ctx, c)
}

// replay restores the tally, the feedback and the notes. It returns the last
// turn since the last step, and the verdict on it.
func (l *Loop) replay(past *Past) (turn, verdict *record.Event) {
	finished := 0
	for i, e := range past.Events {
		switch l.paid.Add(e.Usage); {
		case e.Kind == record.TurnStarted:
			l.tally.Attempts, l.engineer = max(l.tally.Attempts, e.Attempt), l.Team.Engineer.Profile().Agent
			if e.Agent != "" {
				l.engineer = record.Agent{Name: e.Agent}
			}
		case e.Kind == record.TurnEnded && e.Turn != nil:
			if turn, verdict = &past.Events[i], nil; !e.Turn.Cut {
				finished, l.brief.Feedback = finished+1, nil
			}
			if notes, err := l.Repo.Blob(gitstore.LocalFile(l.Journal.Run().ID, AttemptFile(e.Component, e.Attempt, progressFile))); err == nil {
				l.Desk.Progress = string(notes)
			}
		case e.Kind == record.Measured, e.Kind == record.Reviewed:
			l.brief.Feedback = append(l.brief.Feedback, e.Checks...)
		case e.Kind == record.SentBack:
			l.clash = &Clash{Work: e.Commit, Reason: e.Text, Checks: e.Checks}
		case e.Kind == record.Decided && e.State == record.Accepted:
			turn, l.clash, l.paid, l.tally.Rejected, l.brief.Outcome, l.brief.Feedback = nil, nil, record.Usage{}, 0, "", nil
		case e.Kind == record.Decided && e.Decision != nil:
			verdict, l.paid, l.brief.Outcome = &past.Events[i], record.Usage{}, "Its claim was "+string(e.State)+": "+e.Text+"."
			if e.State == record.Rejected {
				l.tally.Rejected++
			}
		}
	}
	if past.Afresh {
		l.tally.Rejected, finished = 0, 0
	}
	l.Bounds.Attempts += l.tally.Attempts - finished // a turn that was cut short is not held against it
	return turn, verdict
}
