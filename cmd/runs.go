package cmd

import (
	"strconv"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

type runsCmd struct {
	Number int  `short:"n" default:"20" placeholder:"N" help:"How many to list."`
	All    bool `help:"List them all."`
}

func (runsCmd) Help() string {
	return `Example:

    git kstrl runs -n 5`
}

func (c runsCmd) Run(store *gitstore.Store, out *output) error {
	limit := c.Number
	if c.All {
		limit = -1
	}
	runs, err := store.Runs(limit)
	if err != nil {
		return fault{err}
	}
	out.result(runs, func(p *page) {
		if len(runs) == 0 {
			p.printf("No runs. A remote may have some: git kstrl fetch\n")
			return
		}
		rows := [][]string{{"RUN", "STATE", "ATTEMPTS", "COST", "BRANCH", "TITLE"}}
		for _, run := range runs {
			rows = append(rows, []string{run.ID, string(run.State), strconv.Itoa(run.Attempts()), run.Usage.Cost(), run.Branch, record.Line(run.Title, 50)})
		}
		p.table("", rows)
	})
	return nil
}
