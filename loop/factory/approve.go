package factory

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/confine"
	"github.com/git-kstrl/git-kstrl/policy/plan"
	"github.com/git-kstrl/git-kstrl/sensors/secret"
)

// Approve accepts the very tree that an inbox item holds, on the operator's word,
// and delivers it. That is a run of its own, with no agent and no new measurement.
// Work that has yet to be merged is only marked: Approve then returns its own
// run, which delivers it while it waits there or when it is resumed.
// Unless the run has an id, an error is a refusal.
func Approve(repo *git.Repo, item record.Item, reason string, env []string) (record.Run, error) {
	store, id := gitstore.Open(repo), record.NewRunID(time.Now())
	if item.Receipt == "" {
		return record.Run{}, fmt.Errorf("the item %s holds no work to approve\nAnswer it with `git kstrl inbox retry` or `reject`", item.ID)
	}
	r, err := store.Receipt(item.Receipt)
	if err != nil {
		return record.Run{}, err
	}
	held, err := store.Run(r.Run)
	if err != nil {
		return record.Run{}, err
	}
	if len(held.Components) == 0 || r.Branch != "" && repo.CheckBranchName(r.Branch) != nil {
		return record.Run{}, fmt.Errorf("the record of run %s makes no sense\nReject the item", held.ID)
	}
	if err := approvable(repo, item, r); err != nil {
		return record.Run{}, err
	}
	redact := secret.New(confine.Secrets(env)).Redact
	if r.Branch != held.Branch || item.Kind == record.Checkpoint && held.State == record.Running {
		_, err := store.Answer(record.Op{Item: item.ID, To: record.Approved, By: repo.Operator(), Comment: reason}, redact)
		if err != nil {
			return record.Run{}, err
		}
		return held, nil
	}
	release, err := store.Hold(cmp.Or(r.Branch, id), id)
	if err != nil {
		return record.Run{}, err
	}
	defer release()
	tip, err := deliverable(repo, r)
	if err != nil {
		return record.Run{}, err
	}

	r = r.Approved(item.ID, repo.Operator(), reason)
	start := record.Start{
		Run: id, Title: "approve " + r.Subject(), Branch: r.Branch, Base: r.Base, Pins: r.Pins,
		Components: []record.Component{{ID: r.Component, State: record.Running, Open: held.Components[0].Open}},
	}
	journal, err := store.Begin(start, plan.Plan{Header: r.Header, Title: start.Title}, redact, func(record.Event) {})
	if err != nil {
		return record.Run{}, err
	}
	state, outcome := record.Accepted, r.Reason
	if _, err = journal.Decide(r, gitstore.Delivery{Tip: tip, Approves: true}); err != nil {
		state, outcome = record.Interrupted, err.Error()
	}
	journal.Append(record.Event{Kind: record.ComponentEnded, Component: r.Component, State: state, Text: outcome})
	err = errors.Join(err, journal.Seal(state, outcome))
	return journal.Run(), err
}

func approvable(repo *git.Repo, item record.Item, r record.Receipt) error {
	retry := "Send it back with `git kstrl inbox retry " + item.ID + " --reason \"...\"`"
	base, err := repo.Commit(r.Base)
	if err == nil && policy.Approvable(r) {
		_, err = repo.Entries(r.Tree)
	}
	switch {
	case !item.Waiting():
		return fmt.Errorf("the item %s is already %s\nSee `git kstrl inbox ls`", item.ID, item.State)
	case r.Tree != item.Tree || r.Base != item.Base || r.Branch != item.Branch:
		return fmt.Errorf("the item %s does not match its receipt\n%s", item.ID, retry)
	case !policy.Approvable(r):
		return fmt.Errorf("approval cannot stand in for a check: %s\n%s", record.Statuses(policy.Blocking(r.Checks, "")), retry)
	case err != nil:
		return fmt.Errorf("this clone does not have the held work: %w\n%s", err, retry)
	case base.Tree == r.Tree && item.Kind != record.Checkpoint:
		return errors.New("there is no change to approve\n" + retry)
	}
	return nil
}

// deliverable returns the tip of a receipt's branch, if the step can follow it.
func deliverable(repo *git.Repo, r record.Receipt) (string, error) {
	if r.Branch == "" {
		return "", nil
	}
	tip, err := repo.Tip("refs/heads/" + r.Branch)
	if err != nil || tip.ID == "" {
		return "", err
	}
	if behind, err := repo.IsAncestor(tip.ID, r.Base); err != nil || !behind {
		return "", cmp.Or(err, fmt.Errorf("the branch %s has moved since this tree was judged\nRun again, so that the work is measured on the new tip", r.Branch))
	}
	worktree, err := repo.CheckedOut(r.Branch)
	if worktree != "" {
		err = fmt.Errorf("the branch %s is checked out in %s\nSwitch away from it, and approve again", r.Branch, worktree)
	}
	return tip.ID, err
}
