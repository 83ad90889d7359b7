package cmd

import (
	"context"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

type understandCmd struct {
	MaxIterations string `arg:"" optional:"" help:"The most attempts to make; by default ten."`

	workFlags `embed:""`
}

func (understandCmd) Help() string {
	return `The map goes to a new branch, at the path that paths.codebase_map names. Example:

    git kstrl understand`
}

func (c understandCmd) Run(ctx context.Context, repo *git.Repo, out *output) error {
	req, err := c.request(repo, flag{"MAX_ITERATIONS", "run.max_iterations", c.MaxIterations})
	if err != nil {
		return err
	}
	req.Plan, req.Config.Allowed = new(plan.Understand(req.Config.MapPath)), nil
	return c.start(ctx, req, out)
}
