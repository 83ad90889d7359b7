package loop

import (
	"context"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// Accept judges a commit as it is, against a base, as a claim on every
// story of the component. There is no engineer and no branch. The commits are
// those that lead to it.
func (l *Loop) Accept(ctx context.Context, base, commit git.Commit, commits []git.Commit) (record.State, string, error) {
	l.start, l.Base, l.tally.Attempts = base, base, 1
	l.beginStep()
	title, _, _ := strings.Cut(commit.Message, "\n")
	c := candidate{commit: commit, claims: l.Component.Stories, asIs: record.Short(commit.ID) + " " + title}

	var err error
	if c.change, err = l.Meter.Inspect(l.Repo, sensors.Span{From: l.start.Tree, To: commit.Tree, Commits: commits}, l.Scope); err != nil {
		return Outcome(ctx, err)
	}
	if !c.change.Unsafe {
		l.Journal.KeepCommit(commit.ID) // a person may be asked about it after its branch is gone
	}
	return Outcome(ctx, l.conclude(ctx, c))
}
