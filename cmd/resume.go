package cmd

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/factory"
	"github.com/git-kstrl/git-kstrl/policy"
)

type resumeCmd struct {
	runArg      `embed:""`
	holdoutFlag `embed:""`
}

func (c resumeCmd) Run(ctx context.Context, repo *git.Repo, store *gitstore.Store, out *output) error {
	run, err := c.find(store)
	switch {
	case err != nil:
		return err
	case run.State == record.Running:
		return fmt.Errorf("run %s is still running\nWait for it, or end it with `git kstrl stop`", run.ID)
	case run.State != record.Interrupted: // there is nothing left to do
		out.result(run, func(p *page) { p.status(run) })
		return exitFor(ctx, run.State)
	}
	return c.goOn(ctx, repo, out, factory.Resumption{Run: run})
}

type retryCmd struct {
	Component   string `arg:"" optional:"" default:"main" help:"The component; a run has one, named main."`
	Of          string `name:"run" placeholder:"RUN" help:"Of this run; by default the newest."`
	holdoutFlag `embed:""`
}

func (c retryCmd) Run(ctx context.Context, repo *git.Repo, store *gitstore.Store, out *output) error {
	run, err := runArg{c.Of}.find(store)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(run.Components, func(component record.Component) bool { return component.ID == c.Component })
	if i < 0 || run.State == record.Running || run.Components[i].State == record.Accepted {
		return fmt.Errorf("run %s has no component %q that stopped short\nSee `git kstrl status`, or name another with --run", run.ID, c.Component)
	}
	return c.goOn(ctx, repo, out, factory.Resumption{Run: run, Afresh: true})
}

func (f holdoutFlag) goOn(ctx context.Context, repo *git.Repo, out *output, r factory.Resumption) (err error) {
	req := factory.Request{Repo: repo, Resumption: &r, Holdout: f.Holdout, Env: os.Environ()}
	if req.Config, err = policy.Load(repo.Root, req.Env, nil); err != nil {
		return err
	}
	return conduct(ctx, req, out)
}

type stopCmd struct {
	runArg `embed:""`
}

func (c stopCmd) Run(ctx context.Context, store *gitstore.Store, out *output) error {
	if c.Name == "" { // the newest that is running, which need not be the newest
		runs, _ := store.Runs(100)
		if i := slices.IndexFunc(runs, func(r record.Run) bool { return r.State == record.Running }); i >= 0 {
			c.Name = runs[i].ID
		}
	}
	run, err := c.find(store)
	if err != nil {
		return err
	}
	if run, err = store.Stop(ctx, run); err != nil {
		return fault{err}
	}
	out.result(run, func(p *page) { p.status(run) })
	return nil
}
