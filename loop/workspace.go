package loop

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/agent/prepare"
	"github.com/git-kstrl/git-kstrl/sensors"
)

const scaffoldTimeout = 2 * time.Minute

func (l *Loop) openWorkspace(ctx context.Context) (err error) {
	if l.Workspace == nil {
		if l.Workspace, err = l.Meter.Prepare(ctx, sensors.ForWork, l.Base); err != nil {
			return err
		}
	}
	if l.kit, err = prepare.Plan(l.Config, l.Repo, l.Workspace); err != nil {
		return err
	}
	l.laid = l.Desk.unlike(l.Workspace)
	l.quarantine, err = l.Repo.Quarantine(filepath.Join(l.Workspace.Home, "objects"))
	return err
}

func (l *Loop) closeWorkspace() {
	if l.quarantine != nil {
		l.quarantine.Discard()
	}
	if l.Workspace != nil {
		l.Workspace.Release()
	}
	l.Workspace, l.quarantine = nil, nil
}

// scaffold runs a component's command for that, before its very first turn. What
// it writes is the engineer's to keep, and its failure the engineer's to mend.
func (l *Loop) scaffold(ctx context.Context) error {
	if l.Component.Scaffold == "" || len(l.Steps) > 0 || l.clash != nil || l.step.last.commit.Tree != l.Base.Tree {
		return nil
	}
	check, err := l.Workspace.Shell(ctx, "scaffold", l.Component.Scaffold, scaffoldTimeout)
	if err == nil && check.Blocks() {
		l.notice("the scaffold command failed with status %d; the work goes on", check.ExitCode)
		l.brief.Outcome, l.brief.Feedback = "There was none, but the plan's scaffold command failed.", []record.Check{check}
	}
	return err
}

// restore gives the workspace the files of an earlier candidate, if it is one for this step.
func (l *Loop) restore(ctx context.Context, id string) (candidate, error) {
	commit, err := l.Repo.Commit(id)
	if id == "" || err != nil || !slices.Equal(commit.Parents, []string{l.Base.ID}) {
		if commit = l.Base; id != "" && id != l.Base.ID {
			l.notice("the last attempt's files are not in this clone, or not for this base; the work goes on from the last step")
		}
	}
	c := candidate{commit: commit}
	if c.change, err = l.Meter.Inspect(l.Repo, sensors.Span{From: l.Base.Tree, To: commit.Tree, Origin: l.start.Tree}, l.Scope); err != nil {
		return c, err
	}
	l.step.last, l.step.seen = c, append(slices.Clip(l.step.seen), commit.Tree)
	if err := l.Workspace.Load(ctx, commit); err != nil {
		return c, err
	}
	return c, l.Workspace.SetHead(l.Base.ID)
}
