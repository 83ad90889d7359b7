package cmd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// stamped puts the minutes and seconds since the start before some lines.
func stamped(elapsed time.Duration, text string) string {
	first, rest, _ := strings.Cut(text, "\n")
	seconds := int(elapsed.Seconds())
	return fmt.Sprintf("%3d:%02d  %s\n%s", seconds/60, seconds%60, first, record.Indent(rest, "        "))
}

// narrate tells an event, given the run that it has just been applied to.
func narrate(e record.Event, run record.Run) string {
	var p page
	stories := record.Line(strings.Join(e.Stories, ", "), 200)
	switch {
	case e.Kind == record.RunStarted && e.Start != nil:
		p.printf("run %s: %s\n", run.ID, run.Title)
		p.table("  ", [][]string{
			{"base", record.Short(run.Base)},
			{"branch", run.Branch},
			{"engineer", billed(e.Start.Engineer)},
			{"reviewer", cmp.Or(billed(e.Start.Reviewer), "none")},
			{"security", billed(e.Start.Security)},
			{"bounds", e.Start.Bounds},
		})
	case e.Kind == record.RunResumed:
		p.printf("run %s goes on", e.Text)
	case e.Kind == record.TurnStarted:
		if p.printf("attempt %d at %s: %s", e.Attempt, stories, e.Text); e.Agent != "" {
			p.printf(" (by %s)", e.Agent)
		}
	case e.Kind == record.Planned && e.Start != nil:
		var parts []string
		for _, c := range e.Start.Components {
			parts = append(parts, c.ID+" ("+strings.Join(c.Open, ", ")+")")
		}
		p.printf("planned %s", record.Line(strings.Join(parts, ", "), 400))
	case e.Kind == record.Steered:
		p.printf("the brief has %s", record.Count(len(e.Messages), "new message"))
	case e.Kind == record.Waiting:
		p.printf("%s", doing(record.Component{Phase: record.PhaseWaiting, Until: e.Until, Reason: e.Text}))
	case e.Kind == record.MergeStarted:
		p.printf("merging %s", record.Line(strings.Join(e.Merged, ", "), 200))
	case e.Kind == record.SentBack:
		p.printf("sent back: %s", e.Text)
	case e.Kind == record.ComponentEnded && len(run.Components) > 1:
		p.printf("%s: %s", e.State, e.Text)
	case e.Kind == record.Decided && e.Merged != nil:
		p.printf("merge %s: %s", e.State, e.Text)
	case e.Kind == record.BaseMeasured && slices.ContainsFunc(e.Checks, record.Check.Blocks):
		p.printf("the base is not green: %s\n", record.Statuses(e.Checks))
		for _, check := range e.Checks {
			p.WriteString(record.Indent(strings.Join(check.Ledger.Lines(), "\n"), "  "))
		}
		p.WriteString(record.Indent(e.Text, "  "))
	case e.Kind == record.BaseMeasured && len(e.Checks) > 0:
		p.printf("the base: %s", record.Statuses(e.Checks))
	case e.Kind == record.TurnEnded && e.Turn != nil:
		p.turn(*e.Turn, stories)
		p.printf("; %s", e.Usage)
	case e.Kind == record.Measured:
		p.printf("measured\n")
		p.checks("  ", e.Checks, 3)
	case e.Kind == record.ReviewStarted:
		p.printf("reviewing %s", stories)
	case e.Kind == record.Reviewed:
		p.printf("reviewed\n")
		p.checks("  ", e.Checks, 5)
	case e.Kind == record.Decided:
		p.printf("%s: %s%s", strings.TrimSpace(string(e.State)+" "+stories), e.Text, soFar(run.Usage))
	case e.Kind == record.Notice:
		p.printf("note: %s", e.Text)
	case e.Kind == record.RunEnded:
		p.printf("run %s: %s", e.State, e.Text)
	}
	if p.Len() > 0 {
		return about(e.Component, run) + p.String()
	}
	return ""
}

// about starts a line with its component, if the run has several.
func about(component string, run record.Run) string {
	if component == "" || len(run.Components) < 2 {
		return ""
	}
	return "[" + component + "] "
}

func (p *page) turn(t record.Turn, claims string) {
	switch {
	case t.Fault != "":
		p.printf("turn cut short after %s (%s), which costs no attempt", t.Took, t.Fault)
	case t.Idle:
		p.printf("turn ended after %s, having printed nothing for too long", t.Took)
	case t.TimedOut:
		p.printf("turn timed out after %s", t.Took)
	case t.ExitCode != 0:
		p.printf("turn ended after %s with status %d", t.Took, t.ExitCode)
	default:
		p.printf("turn ended after %s", t.Took)
	}
	p.printf(": %s changed", record.Count(t.Files, "file"))
	if claims != "" {
		p.printf(", claims %s", claims)
	}
	if t.Refusals > 0 {
		p.printf(", %s", record.Count(t.Refusals, "refusal"))
	}
	if t.Bundle != "" {
		p.printf(", kept only in .git/%s", t.Bundle)
	}
}

func billed(a record.Agent) string {
	if a.Billing == "" {
		return a.String()
	}
	return a.String() + ", billed through " + a.Billing
}

func soFar(usage record.Usage) string {
	if usage.CostUSD == 0 {
		return ""
	}
	return "; " + usage.Cost() + " so far"
}
