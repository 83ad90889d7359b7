package loop

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/agent"
	"github.com/git-kstrl/git-kstrl/policy/plan"
	"github.com/git-kstrl/git-kstrl/sensors"
	"github.com/git-kstrl/git-kstrl/sensors/stack"
)

// A candidate is the workspace after a turn.
type candidate struct {
	commit  git.Commit // has no ID if the change is unsafe
	bundle  string     // where it is instead
	change  sensors.Change
	changed bool // by this turn
	cut     bool // by a fault or a signal, before the turn could finish
	claims  []plan.Story
	blocked string // why the engineer cannot go on
	asIs    string // the title of a commit that someone else made, and that is only judged
}

func (c candidate) claimed() bool { return len(c.claims) > 0 || c.asIs != "" }

// lines counts those that it adds and removes, outside lockfiles.
func (c candidate) lines() (n int) {
	for _, file := range c.change.Files {
		for _, hunk := range file.TextFragments {
			if !stack.IsLockfile(file.NewName) {
				n += int(hunk.LinesAdded + hunk.LinesDeleted)
			}
		}
	}
	return n
}

// snapshot saves a turn, however it ended: its tree, its claims and its transcript.
func (l *Loop) snapshot(t turn) (candidate, error) {
	c, err := l.takeTree()
	// The transcript comes second, so that a secret found in the tree is redacted in it.
	err = errors.Join(err, l.keep(t, Transcript))

	flagged := l.readDesk()
	if t.Fault.Kind != "" && (t.Done || c.changed && t.Fault.Kind == agent.Transient && t.agent.Profile().Command != "") {
		t.Fault = agent.Fault{} // whatever went wrong came after the work
	}
	l.Team.report(t.agent, t.Fault, l.Config.RetryDelay.Duration())
	if c.cut, c.blocked = t.Exit.Stopped || t.Fault.Kind != "", t.Blocked; !c.cut {
		c.claims = l.claims(flagged, t.Done || t.Blocked != "", !c.changed && t.Wants == nil)
		l.tally.Stalled, l.tally.Refused = l.tally.Stalled+1, t.Refusals
	}
	if !slices.Contains(l.step.seen, c.commit.Tree) || t.Wants != nil {
		l.tally.Stalled, l.step.seen = 0, append(l.step.seen, c.commit.Tree)
	}
	l.step.last, l.engineer = c, t.agent.Profile().Agent
	l.engineer.Model, l.engineer.Standing = cmp.Or(t.Model, l.engineer.Model), l.kit.Standing(l.engineer.Standing)
	l.engineer.Degraded = append(l.engineer.Degraded, t.Degraded...)
	l.paid.Add(t.Usage)

	outcome := &record.Turn{
		Took: record.Took(t.Exit.Took), ExitCode: t.Exit.Code, TimedOut: t.Exit.TimedOut, Idle: t.Idle, Refusals: len(t.Refusals),
		Tree: c.commit.Tree, Files: len(c.change.Files), Bundle: c.bundle, Cut: c.cut, Fault: record.Line(t.Fault.Reason, 300), Blocked: t.Blocked,
	}
	if c.commit.ID != l.Base.ID {
		outcome.Candidate = c.commit.ID
	}
	l.record(record.Event{Kind: record.TurnEnded, Turn: outcome, Usage: t.Usage, Stories: plan.IDs(c.claims)})
	if !c.changed && t.Said != "" { // it may have asked a question
		l.watch(agent.Event{Kind: agent.LastWords, Text: strings.TrimSpace(t.Said)})
	}
	for _, path := range l.Workspace.EditedSubmodules() {
		l.notice("the agent edited files in the submodule %s; they are not part of the candidate", path)
	}
	return c, errors.Join(err, l.Journal.Flush())
}

// takeTree turns the workspace into a tree, and lets it into the repository only
// after the change has been scanned for secrets.
func (l *Loop) takeTree() (candidate, error) {
	last, base := l.step.last, l.Base
	last.changed, last.claims = false, nil
	quarantine := l.quarantine
	tree, err := l.Workspace.Snapshot(quarantine, func(path string) bool { return l.onDesk(path) || l.Workspace.Foreign(path) || l.kit.Has(path) })
	if err != nil {
		return last, fmt.Errorf("snapshot %s: %w", l.Workspace.Dir, err)
	}
	if tree == last.commit.Tree && last.change.Checks != nil {
		return last, nil
	}

	c := candidate{commit: git.Commit{Tree: tree}, changed: tree != last.commit.Tree}
	switch c.change, err = l.Meter.Inspect(quarantine, sensors.Span{From: base.Tree, To: tree, Origin: l.start.Tree}, l.Scope); {
	case err != nil:
	case tree == base.Tree:
		c.commit = base
	case c.change.Unsafe:
		c.bundle, err = l.Journal.BundleCandidate(quarantine, base, tree)
	default:
		c.commit, err = l.Journal.KeepCandidate(quarantine, base, tree, fmt.Sprintf("Attempt %d at %s", l.tally.Attempts, l.brief.Stories[0].ID))
	}
	return c, err
}

// claims returns the open stories that a turn asks to have judged: those that it
// flagged, and those in its brief if it says so or has nothing more to change.
// A story cannot be claimed ahead of one that it depends on.
func (l *Loop) claims(flagged []string, said, idle bool) []plan.Story {
	if l.clash != nil { // they are all in one tree
		said, flagged = said || len(flagged) > 0, nil
	}
	var claims []plan.Story
	waiting := map[string]bool{}
	for _, story := range l.Component.Open() {
		wanted := slices.Contains(flagged, story.ID) || (said || idle) && slices.Contains(plan.IDs(l.brief.Stories), story.ID)
		if wanted && !slices.ContainsFunc(story.DependsOn, func(id string) bool { return waiting[id] }) {
			claims = append(claims, story)
		} else {
			waiting[story.ID] = true
		}
	}
	return claims
}
