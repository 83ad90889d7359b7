package cmd

import (
	"context"
	"os"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/sensors"
)

type senseCmd struct {
	Base       string `placeholder:"REV" help:"Compare with where HEAD left this revision, instead of the default branch."`
	checkFlags `embed:""`
}

func (senseCmd) Help() string {
	return `Example:

    git kstrl sense --base origin/main`
}

func (c senseCmd) Run(ctx context.Context, repo *git.Repo, out *output) error {
	head, err := repo.Head()
	if err != nil {
		return err
	}
	base, err := repo.MergeBase(c.Base, head)
	if err != nil {
		return err
	}
	bench, err := c.openBench(repo)
	if err != nil {
		return err
	}
	defer bench.Close()
	progress := newProgress(out, "measuring a clean copy of your files")
	reading, err := bench.Sense(ctx, head, base)
	progress.stop()
	if err != nil {
		return err
	}
	out.result(reading, func(p *page) {
		p.printf("Your files (tree %s) against %s\n\n", record.Short(reading.Tree), record.Short(reading.Base))
		for _, check := range reading.Checks {
			p.checks("  ", []record.Check{check}, len(check.Findings))
			if check.Blocks() && check.Log != "" {
				p.printf("    full log: %s\n", check.Log)
			}
		}
		p.printf("\n%s: %s\n", reading.Verdict, reading.Reason)
	})
	return exitFor(ctx, reading.Verdict)
}

func (f checkFlags) openBench(repo *git.Repo) (*sensors.Bench, error) {
	config, err := policy.Load(repo.Root, os.Environ(), f.settings())
	if err != nil {
		return nil, err
	}
	return sensors.NewBench(repo, config, os.Environ())
}
