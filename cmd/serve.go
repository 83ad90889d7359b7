package cmd

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/factory"
	"github.com/git-kstrl/git-kstrl/loop/forge"
	"github.com/git-kstrl/git-kstrl/loop/serve"
	"github.com/git-kstrl/git-kstrl/policy"
)

type serveCmd struct {
	Remote string `placeholder:"NAME" help:"Share the queue with other workers through this remote, and push branches and history to it."`
	Drain  bool   `xor:"until" help:"Exit when nothing is left to claim."`
	Finish bool   `xor:"until" help:"Exit when nothing is left even to wait for, such as another worker's lease."`
	Once   bool   `xor:"until" help:"Exit after one item."`
}

func (serveCmd) Help() string {
	return `It needs git kstrl arm first. Examples:

    git kstrl serve --drain
    git kstrl serve --remote origin`
}

func (c serveCmd) Run(ctx context.Context, repo *git.Repo, store *gitstore.Store, out *output) error {
	desk, err := openDesk(repo, store, out, c.Remote)
	if err != nil {
		return err
	}
	out.console = consoleFlags{NoTUI: true} // nobody is there
	shift, err := desk.Serve(ctx, c.until())
	if err != nil && len(shift.Items) > 0 {
		return fault{err}
	} else if err != nil {
		return err
	}
	out.result(shift, func(p *page) {
		if p.printf("Worked on %s.\n", record.Count(len(shift.Items), "item")); shift.Halt != "" {
			p.printf("No more were taken: %s\n", shift.Halt)
		}
	})
	if ctx.Err() != nil {
		return exit(exitSignalled)
	}
	return nil
}

func (c serveCmd) until() serve.Until {
	switch {
	case c.Drain:
		return serve.Drained
	case c.Finish:
		return serve.Finished
	case c.Once:
		return serve.OneItem
	}
	return serve.Stopped
}

func openDesk(repo *git.Repo, store *gitstore.Store, out *output, remote string, settings ...policy.Setting) (*serve.Desk, error) {
	config, err := policy.Load(repo.Root, os.Environ(), settings)
	if err != nil {
		return nil, err
	}
	if remote != "" && repo.Config("--", "remote."+remote+".url") == "" {
		return nil, fmt.Errorf("there is no remote named %q\nSee `git remote -v`", remote)
	}
	desk := deskOf(repo, config, out)
	desk.Store, desk.Remote = store, remote
	return desk, nil
}

func deskOf(repo *git.Repo, config *policy.Config, out *output) *serve.Desk {
	return &serve.Desk{
		Repo: repo, Store: gitstore.Open(repo), Config: config, Env: os.Environ(), Redact: redact, GitHub: forge.New(repo.Root, os.Environ(), config.Intake),
		Run: func(ctx context.Context, req factory.Request) (record.Run, error) { return work(ctx, req, out) },
		Tell: func(format string, args ...any) {
			out.say("%s %s\n", time.Now().Format(time.TimeOnly), strings.ReplaceAll(redact(fmt.Sprintf(format, args...)), "\n", "; "))
		},
	}
}
