package cmd

import (
	"context"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

type featureCmd struct {
	AutoRun bool `aliases:"implementation-auto-run" help:"Go from the study to the work without waiting for you."`

	planFlags `embed:""`
}

func (featureCmd) Help() string {
	return `Example:

    git kstrl feature --prd plans/login.json`
}

func (c featureCmd) Run(ctx context.Context, repo *git.Repo, out *output) error {
	req, err := c.request(repo)
	if err != nil {
		return err
	}
	req.Amend = func(p plan.Plan) (plan.Plan, error) { return plan.Feature(p, !c.AutoRun) }
	return c.start(ctx, req, out)
}
