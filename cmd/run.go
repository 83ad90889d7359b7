package cmd

import (
	"context"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
)

type runCmd struct {
	Issue    int  `xor:"plan" placeholder:"N" help:"Resolve this GitHub issue, and go on from its draft if it has one."`
	Labelled bool `help:"With --issue: only as it was when someone with write access labelled it."`

	planFlags `embed:""`
}

func (runCmd) Help() string {
	return `Examples:

    git kstrl run --task "Reject negative prices"
    git kstrl run 25 --prd plans/login.json
    git kstrl run --prd specs/001-login/tasks.md --dry-run

Exits 0 if accepted, 1 if rejected, 2 if refused before any spend, 3 if held for you, 4 after a fault and 130 after a signal.`
}

func (c runCmd) Run(ctx context.Context, repo *git.Repo, out *output) error {
	req, err := c.request(repo)
	if err == nil && c.Issue != 0 {
		err = deskOf(repo, req.Config, out).ForIssue(ctx, &req, c.Issue, c.Labelled)
	}
	if err != nil {
		return err
	}
	return c.start(ctx, req, out)
}
