package cmd

import (
	"errors"
	"fmt"
	"slices"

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

// findRunning is find, with the newest run that is running as the default.
func (a runArg) findRunning(store *gitstore.Store) (record.Run, error) {
	if a.Name == "" {
		runs, _ := store.Runs(100)
		if i := slices.IndexFunc(runs, func(r record.Run) bool { return r.State == record.Running }); i >= 0 {
			return runs[i], nil
		}
	}
	return a.find(store)
}

var errNoRuns = errors.New("this repository has no runs yet\nStart one with `git kstrl run --task \"...\"`, or get a remote's with `git kstrl fetch`")

type statusCmd struct {
	runArg `embed:""`
	Watch  bool `short:"w" help:"Say it again at each change, until the run ends. With --json, only then."`
}

func (statusCmd) Help() string {
	return `Example:

    git kstrl status --watch`
}

func (c statusCmd) Run(store *gitstore.Store, out *output) error {
	run, err := c.find(store)
	if err != nil {
		return err
	}
	if c.Watch {
		shown := ""
		err = follow(store, run.ID, func(now record.Run) error {
			if run = now; !out.json && run.State == record.Running && phases(run) != shown {
				shown = phases(run)
				out.result(run, func(p *page) { p.status(run); p.printf("\n") })
			}
			return nil
		})
	}
	if _, failed := errors.AsType[fault](err); !failed {
		out.status(store, run)
	}
	return err
}

// phases gives what must differ for a status to be worth saying again.
func phases(run record.Run) string {
	var p page
	for _, c := range run.Components {
		p.printf("%s %d %s %d\n", c.State, c.Attempts, c.Phase, len(c.Done))
	}
	return p.String()
}

// status prints a run with the messages that were left for it.
func (o *output) status(store *gitstore.Store, run record.Run) {
	messages, _ := store.Messages(run) // the run stands without them
	o.result(struct {
		record.Run
		Messages []record.Message `json:"messages,omitempty"`
	}{run, messages}, func(p *page) { p.status(run, messages...) })
}
