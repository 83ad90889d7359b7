package cmd

import (
	"context"
	"os"
	"path/filepath"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/factory"
	"github.com/git-kstrl/git-kstrl/loop/setup"
	"github.com/git-kstrl/git-kstrl/policy"
)

type demoCmd struct{}

func (demoCmd) Help() string {
	return `Example:

    git kstrl demo`
}

func (demoCmd) Run(ctx context.Context, out *output) error {
	for _, name := range git.Bindings { // they would lead back to the caller's repository
		_ = os.Unsetenv(name)
	}
	dir, err := setup.DemoRepo()
	if err != nil {
		return fault{err}
	}
	repo, err := git.Open(dir)
	if err != nil {
		return fault{err}
	}
	defer repo.Close()
	repo.Cache = filepath.Join(filepath.Dir(dir), "cache")
	config, err := policy.Load(dir, nil, nil)
	if err != nil {
		return fault{err}
	}

	out.say("This is the real loop with a scripted agent: no model, no key, no network.\n" +
		"The agent first claims success with broken code.\n\n")
	run, err := work(ctx, factory.Request{Repo: repo, Config: config, Env: os.Environ()}, out)
	if err != nil {
		return err
	}
	ledger, _ := repo.Run("log", "--no-color", "--no-decorate", "--format=medium", "refs/kstrl") // none if no verdict was reached
	out.result(struct {
		record.Run
		Repository string `json:"repository"`
	}{run, dir}, func(p *page) {
		p.printf("$ git log refs/kstrl\n%s\n\n", ledger)
		p.printf("%s: %s\n\nThe repository is yours to explore:\n", run.State, run.Reason)
		p.printf("  cd %s\n  git log --notes=kstrl -p %s\n  git kstrl show %s\n", proc.Quote(dir), run.Branch, run.ID)
	})
	return exitFor(ctx, run.State)
}
