package cmd

import (
	"errors"
	"fmt"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// runArg names a run.
type runArg struct {
	Name string `arg:"" optional:"" name:"run" help:"A run's id, or its start or end; by default the newest."`
}

func (a runArg) find(store *gitstore.Store) (record.Run, error) {
	run, err := store.Run(a.Name)
	switch {
	case errors.Is(err, gitstore.ErrNotFound) && a.Name == "":
		err = errNoRuns
	case errors.Is(err, gitstore.ErrNotFound):
		err = fmt.Errorf("there is no run %q\nList them with `git kstrl runs`", a.Name)
	}
	return run, err
}

var errNoRuns = errors.New("this repository has no runs yet\nStart one with `git kstrl run --task \"...\"`, or get a remote's with `git kstrl fetch`")

type statusCmd struct {
	runArg `embed:""`
}

func (c statusCmd) Run(store *gitstore.Store, out *output) error {
	run, err := c.find(store)
	if err == nil {
		out.result(run, func(p *page) { p.status(run) })
	}
	return err
}
