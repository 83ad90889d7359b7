package gitstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// leasesRef is the one ref that all workers write. The remote takes a new tip
// only from a worker that has seen the last, which puts their moves in one order.
const leasesRef = "refs/kstrl/leases"

const (
	patience     = time.Minute      // with a remote that cannot be reached
	transferTime = 10 * time.Minute // before one that has gone silent is given up
)

// ErrPushRefused means that a remote could be reached, and would not take a push that raced with no other.
var ErrPushRefused = errors.New("the remote refuses the push")

// An Update moves a remote's branch, provided that it is still at From. To "" deletes it.
type Update struct{ Branch, From, To string }

// lease pushes the next commit of the leases, with the branches that go with it
// and all history that the remote lacks, as one. propose is called after each
// fetch, and may have no commit to offer.
func (s *Store) lease(ctx context.Context, remote string, propose func() (string, []Update, error)) error {
	ctx, cancel := context.WithTimeout(ctx, transferTime)
	defer cancel()
	sync, reached := Sync{Remote: remote}, time.Now()
	var sent string
	var seen map[string]string
	var refusals int
	for round := 1; ; round++ {
		theirs, err := s.fetch(ctx, &sync, true)
		if err != nil && (ctx.Err() != nil || time.Since(reached) > patience) {
			return err
		} else if err != nil {
			time.Sleep(time.Duration(min(round, 10)) * 200 * time.Millisecond)
			continue
		}
		if reached = time.Now(); sent != "" && s.leadsTo(sent, theirs[leasesRef]) { // only the reply was lost
			return nil
		}
		var branches []Update
		if sent, branches, err = propose(); err != nil || sent == "" {
			return err
		}
		history, notes, err := s.outgoing(theirs, false)
		if err != nil {
			return err
		}
		history = slices.DeleteFunc(history, func(r transfer) bool { return r.ref == leasesRef })
		err = s.send(ctx, &sync, slices.Concat(history, notes, transfers(branches), []transfer{{leasesRef, theirs[leasesRef], sent}}), branches != nil)
		if err == nil {
			return s.exclusively(func() error { return s.promote(map[string]string{leasesRef: sent}, &sync) })
		}
		if refusals++; !maps.Equal(theirs, seen) {
			seen, refusals = theirs, 0
		} else if refusals > 3 {
			return fmt.Errorf("%w: %w", ErrPushRefused, err)
		}
		time.Sleep(rand.N(time.Duration(min(round, 10))*40*time.Millisecond) + time.Duration(refusals)*100*time.Millisecond)
	}
}

func transfers(branches []Update) (all []transfer) {
	for _, b := range branches {
		all = append(all, transfer{"refs/heads/" + b.Branch, b.From, b.To})
	}
	return all
}

// Leased reports whether any remote's workers have served this queue.
func (s *Store) Leased() bool {
	tip, _ := s.repo.Tip(leasesRef)
	return tip.ID != ""
}

// FetchBranches takes in a remote's branches and history. The branches are kept
// apart from the operator's own copies; see RemoteBranch.
func (s *Store) FetchBranches(ctx context.Context, remote string) error {
	_, err := s.fetch(ctx, &Sync{Remote: remote}, true)
	return err
}

// RemoteBranch returns a remote's branch as it was last fetched or pushed by kstrl, or the zero Commit.
func (s *Store) RemoteBranch(remote, branch string) git.Commit {
	return s.branchTip(tracking(remote)+"heads/", branch)
}

// Branch is RemoteBranch for a branch of this clone.
func (s *Store) Branch(branch string) git.Commit { return s.branchTip("refs/heads/", branch) }

func (s *Store) branchTip(prefix, branch string) git.Commit {
	if !git.PlainName(branch) { // it may come from anyone, and must not be read as a revision
		return git.Commit{}
	}
	tip, _ := s.repo.Tip(prefix + branch)
	return tip
}

// PushBranches moves a remote's branches, all or none.
func (s *Store) PushBranches(ctx context.Context, remote string, branches ...Update) error {
	return s.send(ctx, &Sync{Remote: remote}, transfers(branches), true)
}

// Step returns the receipt that accepted a commit as a step, if there is one.
func (s *Store) Step(commit git.Commit) (record.Receipt, bool) {
	if commit.ID == "" {
		return record.Receipt{}, false
	}
	r, stale, err := s.ReceiptOf(commit)
	return r, err == nil && !stale && r.Commit == commit.ID && r.Verdict == record.Accepted && r.Branch != ""
}

// Base returns the branch that work starts from, and its tip: the one named or
// else the default one. With no remote it is this clone's.
func (s *Store) Base(remote, name string) (string, git.Commit, error) {
	names := []string{name}
	if name == "" {
		names = s.repo.BaseNames(remote)
	}
	for _, name := range names {
		tip := s.Branch(name)
		if remote != "" {
			tip = s.RemoteBranch(remote, name)
		}
		if tip.ID != "" {
			return name, tip, nil
		}
	}
	return "", git.Commit{}, fmt.Errorf("%s has no branch %s to start from\nPush it, or name another with --base-branch", cmp.Or(remote, "this clone"), record.Line(names[0], 100))
}

// Follow moves a branch of this clone to a commit that a remote has, unless it
// is there or beyond. Only steps are ever left behind, which their runs keep.
func (s *Store) Follow(branch, to string) error {
	tip := s.Branch(branch)
	if s.leadsTo(to, tip.ID) {
		return nil
	}
	if _, step := s.Step(tip); !step && !s.leadsTo(tip.ID, to) {
		return fmt.Errorf("the branch %s has commits here that the remote lacks\nPush or rename it", branch)
	}
	if worktree, err := s.repo.CheckedOut(branch); worktree != "" || err != nil {
		return cmp.Or(err, fmt.Errorf("the branch %s is checked out in %s\nSwitch away from it", branch, worktree))
	}
	batch := s.repo.Batch()
	batch.Move("refs/heads/"+branch, tip.ID, to)
	return batch.Apply()
}
