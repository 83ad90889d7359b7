package cmd

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/audit"
)

type whyCmd struct {
	Place string `arg:"" name:"file:line" help:"A line of a file in your working tree."`
}

func (whyCmd) Help() string {
	return `Example:

    git kstrl why cart.go:42`
}

func (c whyCmd) Run(repo *git.Repo, store *gitstore.Store, out *output) error {
	colon := strings.LastIndex(c.Place, ":")
	line, err := strconv.Atoi(c.Place[colon+1:])
	if colon < 1 || err != nil || line < 1 {
		return fmt.Errorf("%q is not a place\nWrite it as FILE:LINE", c.Place)
	}
	file := c.Place[:colon]
	if !filepath.IsAbs(file) {
		file, _ = filepath.Abs(filepath.Join(out.root, file))
	}
	origin, err := audit.Why(repo, store, file, line)
	if errors.Is(err, audit.ErrNoReceipt) {
		return exit(out.fail(err, exitFinding))
	} else if err != nil {
		return err
	}
	out.result(origin, func(p *page) {
		p.printf("%s is from %s", c.Place, record.Short(origin.Commit))
		if origin.Stale {
			p.printf(", whose tree has changed since it was judged")
		}
		for _, story := range origin.Stories {
			p.printf("\n\n%s: %s", story.ID, story.Title)
			for _, criterion := range story.Criteria {
				p.printf("\n  - %s", record.Line(criterion, 300))
			}
		}
		p.printf("\n\nIt took %s; %s\n", record.Count(origin.Attempts, "attempt"), origin.Usage)
		for _, r := range origin.Earlier {
			p.printf("  attempt %d was %s: %s\n", r.Attempt, r.Verdict, r.Reason)
		}
		p.printf("\n")
		p.receipt(origin.Receipt)
	})
	return nil
}
