package cmd

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/tui"
)

type dashCmd struct {
	runArg   `embed:""`
	Embedded bool `hidden:"" help:"Be the board of the command at the other end of stdin."`
}

func (dashCmd) Help() string {
	return `Press ? for the keys. Without a terminal it prints the status. Example:

    git kstrl dash 1f4c09e2`
}

func (c dashCmd) Run(ctx context.Context, repo *git.Repo, store *gitstore.Store, out *output) error {
	if c.Embedded {
		return c.embedded(ctx, repo, store, out)
	}
	if !out.takesOver() {
		return statusCmd{runArg: c.runArg}.Run(store, out)
	}
	run, err := c.find(store)
	if err != nil {
		return err
	}
	return out.show(ctx, tui.Options{Repo: repo, Store: store, Run: run.ID})
}

// embedded shows the board until stdin ends. Anything that comes there is the
// report of a crash, which is passed on once it can be read.
func (c dashCmd) embedded(ctx context.Context, repo *git.Repo, store *gitstore.Store, out *output) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lifeline, crashed := bufio.NewReader(os.Stdin), make(chan bool, 1)
	go func() {
		_, err := lifeline.Peek(1)
		crashed <- err == nil
		cancel()
	}()

	changes := store.Watch(ctx)
	for _, err := store.Run(c.Name); errors.Is(err, gitstore.ErrNotFound) && ctx.Err() == nil; _, err = store.Run(c.Name) {
		<-changes // its first events may not be written yet
	}
	var err error
	if ctx.Err() == nil {
		err = out.show(ctx, tui.Options{Repo: repo, Store: store, Run: c.Name, Embedded: true})
	}
	if len(crashed) > 0 && <-crashed {
		_, _ = io.Copy(out.stderr, lifeline)
	}
	return err
}
