package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/audit"
	"github.com/git-kstrl/git-kstrl/loop/factory"
	"github.com/git-kstrl/git-kstrl/policy"
)

type evolveReplayCmd struct {
	Runs   []string          `arg:"" optional:"" help:"The runs to do again; by default the latest of this clone."`
	Number uint16            `short:"n" default:"10" placeholder:"N" help:"How many of those."`
	Prompt string            `short:"p" type:"path" placeholder:"FILE" help:"Another template for the engineer's instructions."`
	Set    map[string]string `placeholder:"KEY=VALUE" mapsep:"none" help:"Another value for any setting."`

	agentFlags `embed:""`
}

func (c evolveReplayCmd) Run(ctx context.Context, repo *git.Repo, store *gitstore.Store, out *output) error {
	settings := append(c.settings(), given(flag{"--prompt", "paths.prompt", c.Prompt})...)
	for key, value := range c.Set {
		settings = append(settings, policy.Setting{Key: key, Value: value, Source: "--set"})
	}
	config, err := policy.Load(repo.Root, os.Environ(), settings)
	if err != nil {
		return err
	}
	before, err := c.chosen(store)
	if err != nil {
		return err
	}
	var after []record.Run
	out.console = consoleFlags{NoTUI: true}
	for _, run := range before {
		again, err := factory.Replay(ctx, factory.Request{Repo: repo, Config: config, Env: os.Environ()}, run, func(req factory.Request) (record.Run, error) { return work(ctx, req, out) })
		if err != nil && after == nil {
			return fault{err}
		} else if err != nil { // what has been paid for is still worth showing
			out.say("the replay ends early: %s\n", err)
			break
		}
		after = append(after, again)
	}
	measures := audit.Compare(before[:len(after)], after)
	out.result(struct {
		Tasks    int             `json:"tasks"`
		Measures []audit.Measure `json:"measures"`
	}{len(after), measures}, func(p *page) {
		rows := [][]string{{record.Count(len(after), "task"), "RECORDED", "REPLAYED", "DIFFERENCE"}}
		for _, m := range measures {
			rows = append(rows, []string{m.Name, interval(m.Before), interval(m.After), interval(m.Difference)})
		}
		p.table("", rows)
		p.printf("\nIn brackets are 95%% intervals. A difference whose interval holds 0 may be chance, and under five tasks are too few to tell.\n")
	})
	return nil
}

func interval(e *audit.Estimate) string {
	if e == nil {
		return "unknown"
	}
	return fmt.Sprintf("%.2f (%.2f to %.2f)", e.Value, e.Least, e.Most)
}

func (c evolveReplayCmd) chosen(store *gitstore.Store) (runs []record.Run, err error) {
	for _, name := range c.Runs {
		run, err := runArg{name}.find(store)
		if err != nil || !factory.Replayable(run) {
			return nil, cmp.Or(err, fmt.Errorf("run %s is no finished task of this clone\nSee `git kstrl runs`", run.ID))
		}
		runs = append(runs, run)
	}
	if runs == nil {
		runs, err = store.Runs(-1)
		runs = slices.DeleteFunc(runs, func(run record.Run) bool { return !factory.Replayable(run) })
		runs = runs[:min(len(runs), int(c.Number))]
	}
	if len(runs) == 0 && err == nil {
		err = errors.New("this clone has no finished task to do again\nMake some with `git kstrl run`")
	}
	return runs, err
}
