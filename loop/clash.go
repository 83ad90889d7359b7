package loop

import (
	"context"
	"fmt"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

// A Clash is why accepted work could not be merged.
type Clash struct {
	Work   string // its last commit
	Reason string
	Checks []record.Check // on the merged tree, if there was one
}

// SendBack reopens stories, which the next Run does again as one step on a new Base.
func (l *Loop) SendBack(clash Clash, stories []plan.Story) error {
	l.Journal.KeepCommit(clash.Work)
	l.Component.Stories, l.clash = slices.Clone(stories), &clash
	l.record(record.Event{Kind: record.SentBack, Text: clash.Reason, Checks: clash.Checks, Commit: clash.Work, Stories: plan.IDs(l.Component.Open())})
	if err := l.Journal.Flush(); err != nil {
		return err
	}
	tip := l.BranchTip
	l.BranchTip = ""
	return l.Store.Withdraw(record.Merged{Branch: l.Branch, Commit: tip})
}

// carryOver gives the workspace as much of the work that clashed as merges
// cleanly, and the brief the rest.
func (l *Loop) carryOver(ctx context.Context) error {
	if draft := l.Draft; draft.ID != "" {
		l.Draft, l.brief.Outcome = git.Commit{}, "It was made in an earlier run, and stopped short. Your files hold what it left."
		_, err := l.takeOver(ctx, draft)
		return err
	} else if l.clash == nil {
		return l.scaffold(ctx)
	}
	work, err := l.Repo.Commit(l.clash.Work)
	if err != nil {
		return fmt.Errorf("this clone lacks the work that clashed: %w\nRun `git kstrl push --attempts` where it began, then `git kstrl fetch` here", err)
	}
	fork, err := l.Repo.MergeBase(l.Base.ID, work)
	if err != nil {
		return err
	}
	conflicts, err := l.takeOver(ctx, work)
	if err != nil {
		return err
	}
	var findings []record.Finding
	for _, path := range conflicts {
		patch, _ := l.Repo.Patch(fork.ID, work.ID, path) // the hint stands without it
		findings = append(findings, record.Finding{
			File: path, Rule: "conflict", Message: "another component changed the same lines, and the file now has its version", Detail: record.Clip(patch, 4000),
			Hint: "Make this change of yours again, and keep what the other one needs.",
		})
	}
	l.brief.Feedback = append(slices.Clip(l.clash.Checks), record.Judged("merge", findings))
	l.brief.Outcome = fmt.Sprintf("It was accepted, but then clashed with other components: %s. Your files now hold their work and as much of yours as merged cleanly; "+
		"`git diff %s %s` shows all of yours. Make the whole work together, and claim again.", l.clash.Reason, record.Short(fork.ID), record.Short(work.ID))
	return nil
}

// takeOver gives the workspace the Base merged with other work, and returns the
// paths in conflict, which stay as the Base has them.
func (l *Loop) takeOver(ctx context.Context, work git.Commit) ([]string, error) {
	merged, conflicts, err := l.Repo.Merge(l.Base, work)
	if err == nil {
		merged, err = l.Repo.Scratch(merged.Tree, l.Base.ID)
	}
	if err == nil {
		_, err = l.restore(ctx, merged.ID)
	}
	return conflicts, err
}

// earlier returns the tree since which what is already delivered could meet a
// story, or "" if there is nothing.
func (l *Loop) earlier() string {
	if l.clash != nil {
		work, _ := l.Repo.Commit(l.clash.Work)
		fork, _ := l.Repo.MergeBase(l.Base.ID, work)
		return fork.Tree
	}
	if l.Base.ID == l.start.ID {
		return ""
	}
	return l.start.Tree
}
