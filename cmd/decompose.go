package cmd

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/factory"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

type decomposeCmd struct {
	Spec        string `required:"" type:"path" placeholder:"FILE" help:"The spec, or a folder with a spec.md."`
	ProjectName string `placeholder:"NAME" help:"Names the branch; by default after the file."`
	BaseBranch  string `placeholder:"REV" help:"The branch to build on, if not HEAD."`
	Force       bool   `help:"Replace an earlier manifest and its PRDs."`

	agentFlags `embed:""`
}

func (decomposeCmd) Help() string {
	return `Exits 1 if the architect finds a blocker in the spec. Example:

    git kstrl decompose --spec docs/shop.md --project-name shop`
}

func (c decomposeCmd) Run(ctx context.Context, repo *git.Repo, store *gitstore.Store, out *output) (err error) {
	req := factory.Request{Repo: repo, Project: c.ProjectName, PlanOnly: true, Env: os.Environ()}
	if _, err := os.Lstat(filepath.Join(repo.Root, plan.ManifestPath)); err == nil && !c.Force {
		return fmt.Errorf("%s exists, and may hold your edits\nBuild it with `git kstrl factory`, or replace it with --force", plan.ManifestPath)
	}
	if req.Config, err = policy.Load(repo.Root, req.Env, c.settings()); err != nil {
		return err
	}
	if req.Base, err = baseNamed(repo, c.BaseBranch); err != nil {
		return err
	}
	if req.Spec, err = plan.ReadSpec(repo.Root, c.Spec); err != nil {
		return err
	}
	run, err := work(ctx, req, out)
	if err != nil {
		return err
	} else if run.State != record.Accepted {
		return conclude(ctx, run, out)
	}

	data, _ := store.Plan(run)
	p, err := record.Decode[plan.Plan](data)
	var files []string
	if p.Base = c.BaseBranch; err == nil {
		files, err = p.Save(repo.Root, c.Force)
	}
	if err != nil {
		return fault{err}
	}
	out.result(struct {
		record.Run
		Files []string `json:"files"`
	}{run, files}, func(page *page) {
		page.graph(p.Components)
		page.printf("\n%s; %s\nEdit %s and the PRDs beside it as you see fit.\nNext: git kstrl factory\n", run.Reason, run.Usage, plan.ManifestPath)
	})
	return nil
}
