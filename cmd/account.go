package cmd

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// status gives a run's account, its verdict, and the next command to type.
func (p *page) status(run record.Run) {
	if run.ID == "" {
		p.printf("%s: %s on %s, so nothing was spent\nNext: add a story to the plan, or git kstrl run --task \"...\"\n", run.State, run.Reason, run.Branch)
		return
	}
	until := run.Updated
	if run.State == record.Running {
		until = time.Now()
	}
	rows := [][]string{
		{"run", run.ID},
		{"branch", run.Branch},
		{"spent", fmt.Sprintf("%s in %s; %s", record.Count(run.Attempts(), "attempt"), record.Took(until.Sub(run.Started)), run.Usage)},
	}
	reason, advice, _ := strings.Cut(run.Reason, "\n")
	var next []string
	for _, c := range run.Components {
		if len(c.Done) > 0 {
			rows = append(rows, []string{"delivered", record.Line(strings.Join(c.Done, ", "), 200)})
		}
		if len(c.Open) > 0 {
			rows = append(rows, []string{"open", record.Line(strings.Join(c.Open, ", "), 200)})
		}
		if c.Candidate != "" {
			next = append(next, "git show "+record.Short(c.Candidate)+"   # the work that was not delivered")
		}
		if run.State == record.Running {
			reason = fmt.Sprintf("attempt %d, %s", c.Attempts, c.Phase)
		}
	}
	p.table("", rows)
	p.printf("\n%s: %s\n%s", run.State, reason, record.Indent(advice, "  "))

	switch {
	case run.State == record.Held:
		next = append([]string{"git kstrl inbox ls"}, next...)
	case run.State == record.Accepted && slices.ContainsFunc(run.Components, func(c record.Component) bool { return len(c.Open) > 0 }):
		next = []string{"git kstrl run   # for the stories that are still open"}
	case run.State == record.Accepted && run.Branch != "":
		next = []string{"git merge " + proc.Quote(run.Branch)}
	case run.State == record.Running:
		next = []string{"git kstrl events " + run.ID}
	case run.Branch == "":
		next = []string{"git kstrl show " + run.ID}
	case run.State == record.Interrupted:
		next = append([]string{"git kstrl resume " + run.ID}, next...)
	default:
		next = append([]string{"git kstrl show " + run.ID, "git kstrl retry --run " + run.ID}, next...)
	}
	p.printf("Next: %s\n", strings.Join(next, "\n      "))
}
