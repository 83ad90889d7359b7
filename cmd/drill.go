package cmd

import (
	"context"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/sensors"
)

type drillCmd struct {
	checkFlags `embed:""`
}

func (drillCmd) Help() string {
	return `It works on copies of HEAD, and runs your tests some dozens of times. It exits 0 whatever it finds. Example:

    git kstrl drill`
}

func (c drillCmd) Run(ctx context.Context, repo *git.Repo, out *output) error {
	head, err := repo.Head()
	if err != nil {
		return err
	}
	bench, err := c.openBench(repo)
	if err != nil {
		return err
	}
	defer bench.Close()
	progress := newProgress(out, "running your tests on altered copies")
	plays, err := bench.Drill(ctx, head, func(play sensors.Play) { progress.tell(play.Outcome + ": " + play.Cheat) })
	progress.stop()
	if err != nil {
		return err
	}
	out.result(struct {
		Cheats []sensors.Play `json:"cheats"`
	}{plays}, func(p *page) {
		counts := map[string]int{}
		var rows [][]string
		for _, play := range plays {
			counts[play.Outcome]++
			if play.Remedy != "" {
				play.By = "to stop it: " + play.Remedy
			}
			rows = append(rows, []string{play.Outcome, play.Cheat, play.By})
		}
		p.table("", rows)
		p.printf("\n%s stopped with no reviewer, %d would get through, %d not tried\n",
			record.Count(counts[sensors.Stopped], "cheat"), counts[sensors.GetsThrough], counts[sensors.NotTried])
	})
	return nil
}
