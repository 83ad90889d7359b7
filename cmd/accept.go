package cmd

import (
	"context"
	"os"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/factory"
	"github.com/git-kstrl/git-kstrl/policy"
)

type acceptCmd struct {
	Rev  string `arg:"" help:"The commit or branch to judge."`
	Base string `placeholder:"REV" help:"Compare with where it left this revision, instead of the default branch."`
	PRD  string `name:"prd" type:"path" placeholder:"FILE" help:"Have a reviewer judge it by this plan's stories."`

	checkFlags  `embed:""`
	holdoutFlag `embed:""`
}

func (acceptCmd) Help() string {
	return `The config comes from the base, and no agent is needed unless a plan is given. Example:

    git kstrl accept HEAD --base origin/main`
}

func (c acceptCmd) Run(ctx context.Context, repo *git.Repo, store *gitstore.Store, out *output) (err error) {
	s := factory.Submission{Planned: c.PRD != ""}
	if s.Commit, err = commitNamed(repo, c.Rev); err != nil {
		return err
	}
	if s.Base, err = repo.MergeBase(c.Base, s.Commit); err != nil {
		return err
	}
	req := factory.Request{Repo: repo, Submission: &s, Holdout: c.Holdout, Env: os.Environ()}
	if req.Config, err = policy.At(repo, s.Base, req.Env, append(c.settings(), given(flag{"--prd", "paths.prd", c.PRD})...)); err != nil {
		return err
	}
	run, err := work(ctx, req, out)
	if err != nil {
		return err
	}
	if len(run.Receipts) == 0 { // it was stopped before a verdict
		return conclude(ctx, run, out)
	}
	receipt, err := store.Receipt(run.Receipts[0].Receipt)
	if err != nil {
		return fault{err}
	}
	out.result(receipt, func(p *page) {
		p.receipt(receipt)
		if receipt.Verdict == record.Held {
			p.printf("\nNext: git kstrl inbox ls\n")
		}
	})
	return exitFor(ctx, receipt.Verdict)
}
