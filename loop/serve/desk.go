// Package serve works through a queue with nobody there: it takes in items and
// issues, claims them, has the factory run them, and sees the result to a forge.
// Start reading at Serve.
package serve

import (
	"cmp"
	"context"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/factory"
	"github.com/git-kstrl/git-kstrl/loop/forge"
	"github.com/git-kstrl/git-kstrl/policy"
)

// A Desk is a clone, with the ways to its queue and its forge.
type Desk struct {
	Repo   *git.Repo
	Store  *gitstore.Store
	Config *policy.Config // the operator's
	GitHub *forge.GitHub
	Remote string // that decides the queue; "" if it is this clone's own
	Env    []string
	Redact gitstore.Redactor

	Run  func(context.Context, factory.Request) (record.Run, error)
	Tell func(format string, args ...any)
}

// upstream is the remote that the forge has.
func (d *Desk) upstream() string { return cmp.Or(d.Remote, d.Repo.DefaultRemote()) }

// Change lets decide change the queue.
func (d *Desk) Change(ctx context.Context, decide func(*gitstore.QueueTx) error) (record.Queue, error) {
	return d.Store.ChangeQueue(ctx, d.Remote, d.Redact, decide)
}

// takeUp has a request go on from what a remote has of its branch: the steps,
// whatever a person has added, and a draft.
func (d *Desk) takeUp(ctx context.Context, req *factory.Request, branch string) error {
	tip := d.Store.RemoteBranch(d.upstream(), branch)
	if d.Store.IsDraft(branch, tip.ID) && len(tip.Parents) == 1 {
		req.Draft, req.Advice = tip, d.remarksOn(ctx, branch)
		tip, _ = d.Repo.Commit(tip.Parents[0])
	}
	if merged, _ := d.Repo.IsAncestor(tip.ID, req.Base.ID); tip.ID == "" || merged {
		return nil
	}
	req.Base = tip
	return d.Store.Follow(branch, tip.ID)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
