package cmd

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// status gives a run's account, its verdict, and the next command to type.
func (p *page) status(run record.Run, messages ...record.Message) {
	if run.ID == "" {
		p.printf("%s: %s on %s, so nothing was spent\nNext: add a story to the plan, or git kstrl run --task \"...\"\n", run.State, run.Reason, run.Branch)
		return
	}
	until, spent := run.Updated, run.Usage.String()
	if run.State == record.Running {
		until, spent = time.Now(), spent+" so far"
	}
	rows := [][]string{
		{"run", run.ID},
		{"branch", run.Branch},
		{"spent", fmt.Sprintf("%s in %s; %s", record.Count(run.Attempts(), "attempt"), record.Took(until.Sub(run.Started)), spent)},
	}
	reason, advice, _ := strings.Cut(run.Reason, "\n")
	var next []string
	for _, m := range messages {
		state := "not yet read"
		if m.Read {
			state = "read"
		}
		rows = append(rows, []string{state, strings.TrimPrefix(m.Component+": ", ": ") + record.Line(m.Text, 100)})
	}
	if len(run.Components) == 1 {
		c := run.Components[0]
		rows = append(rows, []string{"delivered", record.Line(strings.Join(c.Done, ", "), 200)}, []string{"open", record.Line(strings.Join(c.Open, ", "), 200)})
		if c.Candidate != "" {
			next = append(next, "git show "+record.Short(c.Candidate)+"   # the work that was not delivered")
		}
		if run.State == record.Running {
			reason = fmt.Sprintf("attempt %d, %s", c.Attempts, doing(c))
		}
	}
	if p.table("", rows); len(run.Components) > 1 {
		rows = [][]string{{"COMPONENT", "STATE", "ATTEMPTS", "COST", ""}}
		for _, c := range run.Components {
			cost := c.Usage
			cost.Add(record.Usage{LowerBound: c.Calling()})
			rows = append(rows, []string{c.ID, string(c.State), strconv.Itoa(c.Attempts), cost.Cost(), record.Line(doing(c), 100)})
		}
		p.printf("\n")
		p.table("", rows)
	}
	p.printf("\n%s\n%s", strings.TrimSuffix(string(run.State)+": "+reason, ": "), record.Indent(advice, "  "))

	switch {
	case run.State == record.Held:
		if next = append([]string{"git kstrl inbox ls"}, next...); len(run.Components) > 1 {
			next = append(next, "git kstrl resume "+run.ID+"   # once you have answered")
		}
	case run.State == record.Accepted && slices.ContainsFunc(run.Components, func(c record.Component) bool { return len(c.Open) > 0 }):
		next = []string{"git kstrl run   # for the stories that are still open"}
	case run.State == record.Accepted && run.Branch != "" && len(run.Receipts) > 0:
		next = []string{"git merge " + proc.Quote(run.Branch)}
	case run.State == record.Running:
		next = []string{"git kstrl dash " + run.ID}
	case run.Branch == "", run.State == record.Accepted:
		next = []string{"git kstrl show " + run.ID}
	case run.State == record.Interrupted:
		next = append([]string{"git kstrl resume " + run.ID}, next...)
	default:
		next = append([]string{"git kstrl show " + run.ID, "git kstrl retry --run " + run.ID}, next...)
	}
	p.printf("Next: %s\n", strings.Join(next, "\n      "))
}

// doing says what a component is at, or why it is not.
func doing(c record.Component) string {
	switch {
	case c.Phase != record.PhaseWaiting:
		return cmp.Or(c.Phase, c.Reason)
	case c.Until.IsZero():
		return "waiting for " + c.Reason
	}
	return fmt.Sprintf("waiting until %s after %s", c.Until.Local().Format(time.DateTime), c.Reason)
}
