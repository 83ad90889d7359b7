package cmd

import (
	"cmp"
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

func (resumeCmd) Help() string {
	return `Example:

    git kstrl resume`
}

func (c resumeCmd) Run(ctx context.Context, repo *git.Repo, store *gitstore.Store, out *output) error {
	run, err := c.find(store)
	switch {
	case err != nil:
		return err
	case run.State == record.Running:
		return fmt.Errorf("run %s is still running\nWait for it, or end it with `git kstrl stop`", run.ID)
	case run.State != record.Interrupted && !answered(store, run, out.console.Attended): // there is nothing left to do
		return conclude(ctx, run, out)
	}
	return c.goOn(ctx, repo, out, factory.Resumption{Run: run})
}

// answered reports whether a person has decided on work that a run holds, or is there to.
func answered(store *gitstore.Store, run record.Run, attended bool) bool {
	items, _ := store.Inbox()
	return run.Branch != "" && slices.ContainsFunc(items, func(item record.Item) bool {
		return (!item.Waiting() || attended && item.Kind == record.Checkpoint) &&
			slices.ContainsFunc(run.Components, func(c record.Component) bool { return c.State == record.Held && c.Receipt == item.Receipt })
	})
}

type retryCmd struct {
	Component   string `arg:"" optional:"" help:"The component, and then those that depend on it; by default all that stopped short."`
	Of          string `name:"run" placeholder:"RUN" help:"Of this run; by default the newest."`
	holdoutFlag `embed:""`
}

func (retryCmd) Help() string {
	return `Example:

    git kstrl retry api`
}

func (c retryCmd) Run(ctx context.Context, repo *git.Repo, store *gitstore.Store, out *output) error {
	run, err := runArg{c.Of}.find(store)
	if err != nil {
		return err
	}
	short := func(component record.Component) bool {
		return component.State != record.Accepted && cmp.Or(c.Component, component.ID) == component.ID
	}
	if run.State == record.Running || run.State == record.Accepted || c.Component != "" && !slices.ContainsFunc(run.Components, short) {
		return fmt.Errorf("run %s has no component %s that stopped short\nSee `git kstrl status`, or name another with --run", run.ID, cmp.Or(c.Component, "at all"))
	}
	return c.goOn(ctx, repo, out, factory.Resumption{Run: run, Afresh: true, Component: c.Component})
}

func (f holdoutFlag) goOn(ctx context.Context, repo *git.Repo, out *output, r factory.Resumption) error {
	req, err := f.resumption(repo, r)
	if err != nil {
		return err
	}
	return conduct(ctx, req, "", out)
}

func (f holdoutFlag) resumption(repo *git.Repo, r factory.Resumption) (req factory.Request, err error) {
	req = factory.Request{Repo: repo, Resumption: &r, Holdout: f.Holdout, Env: os.Environ()}
	req.Config, err = policy.Load(repo.Root, req.Env, nil)
	return req, err
}

type stopCmd struct {
	runArg `embed:""`
}

func (stopCmd) Help() string {
	return `Example:

    git kstrl stop`
}

func (c stopCmd) Run(ctx context.Context, store *gitstore.Store, out *output) error {
	run, err := c.findRunning(store)
	if err != nil {
		return err
	}
	if run, err = store.Stop(ctx, run); err != nil {
		return fault{err}
	}
	out.result(run, func(p *page) { p.status(run) })
	return nil
}
