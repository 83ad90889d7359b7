package cmd

import (
	"github.com/git-kstrl/git-kstrl/gitstore"
)

type steerCmd struct {
	Text      string `arg:"" help:"What the engineer is to be told."`
	Of        string `name:"run" placeholder:"RUN" help:"In this run; by default the newest that is running."`
	Component string `short:"c" placeholder:"ID" help:"In this component only."`
}

func (steerCmd) Help() string {
	return `The message stays in every later brief of the run, and status shows when it has been read. Example:

    git kstrl steer "Use the existing retry helper" --component api`
}

func (c steerCmd) Run(store *gitstore.Store, out *output) error {
	run, err := runArg{c.Of}.findRunning(store)
	if err == nil {
		err = store.Steer(run, c.Component, c.Text, redact)
	}
	if err == nil {
		out.status(store, run)
	}
	return err
}
