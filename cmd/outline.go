package cmd

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/factory"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

func (p *page) outline(o factory.Outline) {
	rows := [][]string{
		{"plan", o.Title}, {"source", strings.TrimSpace(o.Source + " " + o.Format)}, {"documents", strings.Join(o.Documents, ", ")},
		{"branch", o.Branch}, {"base", record.Short(o.Base)},
		{"engineer", billed(o.Engineer)}, {"reviewer", cmp.Or(billed(o.Reviewer), "none")}, {"security", billed(o.Security)},
		{"bounds", o.Bounds}, {"set-up", o.Setup},
	}
	for _, check := range o.Checks {
		rows = append(rows, []string{check.Name, check.Command})
	}
	p.table("", rows)
	p.printf("\n")
	if p.graph(o.Components); len(o.Components) == 0 {
		p.printf("The architect would divide the spec into components.\n")
	}
	if o.Obstacle != "" {
		p.printf("\nIt could not start yet: %s\n", o.Obstacle)
	}
	p.printf("\nNothing was run, and nothing spent.\n")
}

// graph lists components, each after those that it depends on, with their stories.
func (p *page) graph(components []plan.Component) {
	for _, c := range components {
		if p.printf("%s", c.ID); len(c.DependsOn) > 0 {
			p.printf(", after %s", strings.Join(c.DependsOn, ", "))
		}
		p.printf("\n")
		for _, s := range c.Stories {
			state := fmt.Sprint("criteria: ", len(s.Unticked()))
			if s.Done {
				state = "done"
			}
			p.printf("  %s\n", record.Line(fmt.Sprintf("%s: %s (%s)", s.ID, record.Line(s.Title, 80), state), 200))
			for _, command := range s.Commands {
				p.printf("    check: %s\n", record.Line(command, 200))
			}
		}
	}
}
