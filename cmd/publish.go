package cmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/serve"
)

type publishCmd struct {
	runArg     `embed:""`
	BaseBranch string `placeholder:"NAME" help:"The branch to merge into, if not the plan's or the default one."`
	SinglePR   bool   `name:"single-pr" help:"One pull request for all components."`
	Labelled   int    `placeholder:"ISSUE" help:"Only if this issue is still as it was when someone with write access labelled it."`
}

func (publishCmd) Help() string {
	return `It pushes the branch and the history. Work that stopped short becomes a draft, and publishing again makes nothing twice. Example:

    git kstrl publish`
}

func (c publishCmd) Run(ctx context.Context, repo *git.Repo, store *gitstore.Store, out *output) error {
	run, err := c.find(store)
	if err != nil {
		return err
	} else if run.State == record.Running || run.Branch == "" {
		return errors.New("that run is still at work, or has no branch\nSee `git kstrl runs`")
	}
	desk, err := openDesk(repo, store, out, "", given(flag{"--single-pr", "factory.single_pr", on(c.SinglePR)})...)
	if err == nil && c.Labelled != 0 {
		_, _, err = desk.Admit(ctx, c.Labelled)
	}
	if err != nil {
		return err
	}
	published, err := desk.Publish(ctx, run, c.BaseBranch)
	if err != nil {
		return fault{err}
	}
	out.result(published, func(p *page) {
		if p.publications(published); len(published) == 0 {
			p.printf("The base has all that run %s delivered.\n", run.ID)
		}
	})
	return nil
}

func (p *page) publications(all []serve.Publication) {
	for _, pub := range all {
		switch {
		case pub.Merged:
			p.printf("%s is merged: %s\n", pub.Branch, pub.Reason)
		case pub.Draft:
			p.printf("%s is a draft\n", pub.Link)
		default:
			p.printf("%s is open; %s\n", pub.Link, pub.Reason)
		}
	}
}

// concludeInPublic is conclude for a run that is to be published, or whose branch has been.
func concludeInPublic(ctx context.Context, desk *serve.Desk, run record.Run, base string, out *output) error {
	earlier, _ := desk.Store.Effects(run.Branch)
	_, declined := desk.Config.Given["factory.create_prs"]
	if !desk.Config.Publish.Enabled && (declined || len(earlier) == 0) || ctx.Err() != nil || run.Branch == "" {
		return conclude(ctx, run, out)
	}
	published, err := desk.Publish(ctx, run, base)
	out.result(struct {
		record.Run
		Published []serve.Publication `json:"published"`
	}{run, published}, func(p *page) {
		p.status(run)
		p.publications(published)
	})
	if err != nil {
		out.json = false // the run is the one document
		return fault{fmt.Errorf("not published: %w\nThe work is kept: `git kstrl publish %s` tries again", err, run.ID)}
	}
	return exitFor(ctx, run.State)
}
