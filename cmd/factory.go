package cmd

import (
	"context"
	"errors"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

type factoryCmd struct {
	Spec        string `xor:"plan" type:"path" placeholder:"FILE" help:"Have the architect divide this spec into components."`
	Manifest    string `xor:"plan" type:"path" placeholder:"FILE" help:"Build this manifest, or a plan in any format; by default the one that is found."`
	ProjectName string `placeholder:"NAME" help:"With --spec: names the branch; by default after the file."`

	workFlags `embed:""`
}

func (factoryCmd) Help() string {
	return `Examples:

    git kstrl factory --spec docs/shop.md --project-name shop
    git kstrl factory --manifest scripts/kstrl/manifest.json --max-parallel 8`
}

func (c factoryCmd) Run(ctx context.Context, repo *git.Repo, out *output) error {
	req, err := c.request(repo, flag{"--manifest", "paths.prd", c.Manifest})
	switch {
	case err != nil:
	case c.Spec != "":
		req.Project = c.ProjectName
		req.Spec, err = plan.ReadSpec(repo.Root, c.Spec)
	case c.ProjectName != "":
		err = errors.New("--project-name is for a spec: a plan names itself\nGive --branch to deliver it elsewhere")
	case c.Manifest == "":
		req.Config.PlanPath = plan.PreferManifest(repo.Root, req.Config.PlanPath)
	}
	if err != nil {
		return err
	}
	return c.start(ctx, req, out)
}
