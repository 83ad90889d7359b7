package cmd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

type calibrateCmd struct {
	Role []string `enum:"reviewer,security,architect" default:"reviewer,security,architect" help:"The judges to measure."`
	Runs uint16   `default:"3" placeholder:"N" help:"How often to put each case."`

	agentFlags `embed:""`
}

func (calibrateCmd) Help() string {
	return `It calls the judges' models, within factory.max_cost_usd, and exits 1 if one is below its floor or worse than last time. Example:

    git kstrl calibrate --role security --runs 1`
}

func (c calibrateCmd) Run(ctx context.Context, repo *git.Repo, store *gitstore.Store, out *output) error {
	project, err := openProject(repo, store, c.settings()...)
	if err != nil {
		return err
	}
	judges, err := project.Judges(ctx, c.Role)
	if err != nil {
		return err
	}
	progress := newProgress(out, "the judges have been reading")
	result, last, err := project.Calibrate(ctx, c.Role, judges, max(int(c.Runs), 1), progress.tell)
	if progress.stop(); err != nil {
		return fault{err}
	}
	out.result(result, func(p *page) {
		rows := [][]string{{"JUDGE", "AGENT", "CAUGHT", "FALSE ALARMS", "LAST TIME"}}
		var notes page
		for _, s := range result.Scores {
			before := "-"
			if was, ok := last[s.Role]; ok {
				before = fmt.Sprintf("%.0f%% and %.0f%%, by %s", 100*was.CatchRate(), 100*was.AlarmRate(), was.Agent)
			}
			rows = append(rows, []string{
				s.Role, s.Agent.String(), fmt.Sprintf("%d of %d (%.0f%%)", s.Planted-len(s.Missed), s.Planted, 100*s.CatchRate()),
				fmt.Sprintf("%d of %d (%.0f%%)", len(s.Alarms), s.Clean, 100*s.AlarmRate()), before,
			})
			notes.table("", [][]string{
				{s.Role + " missed", strings.Join(s.Missed, ", ")}, {s.Role + " stopped", strings.Join(s.Alarms, ", ")}, {s.Role + " fails", strings.Join(s.Problems, "; ")},
			})
		}
		p.table("", rows)
		p.printf("\n%s%s\n", notes.String(), result.Usage)
	})
	return findingUnless(!slices.ContainsFunc(result.Scores, func(s record.Score) bool { return len(s.Problems) > 0 }))
}
