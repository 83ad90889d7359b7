package cmd

import (
	"strconv"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/loop/audit"
)

type reportCmd struct {
	Format string `enum:"text,markdown,html" default:"text" help:"text, markdown or html."`
}

func (reportCmd) Help() string {
	return `Example:

    git kstrl report --format html >report.html`
}

func (c reportCmd) Run(store *gitstore.Store, out *output) error {
	report, err := audit.Summarize(store)
	if err != nil {
		return fault{err}
	}
	if c.Format == "html" && !out.json {
		return report.HTML(out.stdout)
	}
	out.result(report, func(p *page) {
		if c.Format == "markdown" {
			p.WriteString(report.Markdown())
			return
		}
		p.table("", report.Figures())
		list := func(heading string, counts []audit.Count) {
			var rows [][]string
			for _, count := range counts {
				rows = append(rows, []string{strconv.Itoa(count.Count), count.Name})
			}
			if rows != nil {
				p.printf("\n%s\n", heading)
				p.table("  ", rows)
			}
		}
		list("How runs ended", report.States)
		list("Commonest findings", report.Findings)
	})
	return nil
}
