package cmd

import (
	"context"

	"github.com/alecthomas/kong"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/tui"
)

// homeCmd is `git kstrl` with no command.
type homeCmd struct{}

func (homeCmd) Run(ctx context.Context, parsed *kong.Context, out *output) error {
	if out.json {
		return errNoTerminal
	}
	if out.takesOver() {
		if repo, err := git.Open(out.root); err == nil { // elsewhere there is nothing to show but how to begin
			defer repo.Close()
			return out.show(ctx, tui.Options{Repo: repo, Store: gitstore.Open(repo)})
		}
	}
	_ = overview(parsed.Kong)
	return exit(exitRefused)
}
