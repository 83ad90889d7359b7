package cmd

import (
	"cmp"
	"context"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

type remoteArg struct {
	Remote string `arg:"" optional:"" help:"A remote's name or address; by default the only one, or origin."`
}

type pushCmd struct {
	remoteArg `embed:""`
	Attempts  bool `help:"Also push attempts' code, prompts, transcripts and logs."`
}

func (pushCmd) Help() string {
	return `Example:

    git kstrl push origin`
}

func (c pushCmd) Run(ctx context.Context, repo *git.Repo, store *gitstore.Store, out *output) error {
	sync, err := store.Push(ctx, cmp.Or(c.Remote, repo.DefaultRemote()), c.Attempts)
	return out.synced(sync, err)
}

type fetchCmd struct {
	remoteArg `embed:""`
}

func (fetchCmd) Help() string {
	return `Example:

    git kstrl fetch origin`
}

func (c fetchCmd) Run(ctx context.Context, repo *git.Repo, store *gitstore.Store, out *output) error {
	sync, err := store.Fetch(ctx, cmp.Or(c.Remote, repo.DefaultRemote()))
	return out.synced(sync, err)
}

func (o *output) synced(sync gitstore.Sync, err error) error {
	for _, problem := range sync.Problems {
		o.say("warning: %s\n", record.Line(problem, 300))
	}
	if err != nil {
		return fault{err}
	}
	o.result(sync, func(p *page) {
		p.printf("%s: %s fetched, %d pushed\n", sync.Remote, record.Count(len(sync.Fetched), "ref"), len(sync.Pushed))
	})
	return nil
}
