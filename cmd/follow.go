package cmd

import (
	"context"
	"os/signal"
	"syscall"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// follow shows a run now and whenever it changes, until it is no longer running.
// Unlike a run, it ends with the pipe that it prints to.
func follow(store *gitstore.Store, id string, show func(record.Run) error) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	var last record.Run
	for changes := store.Watch(ctx); ctx.Err() == nil; <-changes {
		run, err := store.Run(id)
		if err == nil && (run.Length != last.Length || run.State != last.State) {
			last, err = run, show(run)
		}
		if err != nil {
			return fault{err}
		}
		if run.State != record.Running {
			return nil
		}
	}
	return exit(exitSignalled)
}
