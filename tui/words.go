package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// mark gives a state, a status or a ruling its sign and colour.
func mark[T ~string](word T) (string, tone) {
	switch string(word) {
	case "accepted", "pass", "fixed", "proves":
		return "✓", good
	case "rejected", "fail", "broken", "vanished":
		return "✗", bad
	case "held":
		return "◆", warn
	case "running":
		return "●", busy
	case "interrupted":
		return "■", warn
	case "unknown", "flaky":
		return "?", warn
	case "pending":
		return "○", faint
	}
	return "–", faint
}

// signed gives a text with the sign and colour of a word.
func signed[T ~string](word T, text string) line {
	sign, t := mark(word)
	return t.of(strings.TrimSpace(sign + " " + text))
}

func badge[T ~string](word T) line { return signed(word, string(word)) }

// standing says what a component is doing, or what became of it. Nothing has a
// phase in a run that is over.
func standing(run record.Run, c record.Component, now time.Time) line {
	switch {
	case c.State != record.Running:
		return badge(c.State)
	case run.State != record.Running:
		return badge(record.Interrupted)
	case !c.Until.IsZero() && c.Phase == "waiting":
		return warn.of("◔ until " + clock(c.Until, now))
	case c.Phase == "waiting":
		return warn.of("◆ waiting")
	}
	return signed(c.State, cmp.Or(c.Phase, "starting"))
}

// clock gives a time of day, with the date unless that is today.
func clock(t, now time.Time) string {
	if t, now = t.Local(), now.Local(); t.Format(time.DateOnly) != now.Format(time.DateOnly) {
		return t.Format("Jan 2 15:04")
	}
	return t.Format("15:04")
}

// age gives the time since something in its largest unit.
func age(since, now time.Time) line {
	switch d := max(now.Sub(since), 0); {
	case since.IsZero():
		return nil
	case d < time.Minute:
		return plain.f("%ds", d/time.Second)
	case d < time.Hour:
		return plain.f("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return plain.f("%dh", d/time.Hour)
	case d < 1000*24*time.Hour:
		return plain.f("%dd", d/(24*time.Hour))
	default:
		return plain.f("%dy", d/(365*24*time.Hour))
	}
}

func elapsed(run record.Run, now time.Time) line {
	if run.State != record.Running {
		now = run.Updated
	}
	return plain.of(max(now.Sub(run.Started), 0).Round(time.Second).String())
}

// cost gives an amount for a table, with + if it is a lower bound.
func cost(u record.Usage) line {
	switch exact := (record.Usage{CostUSD: u.CostUSD}).Cost(); {
	case !u.LowerBound:
		return plain.of(exact)
	case u.CostUSD > 0:
		return cat(plain.of(exact), warn.of("+"))
	}
	return faint.of("unknown")
}

// unpaid marks a run's cost as a lower bound while a call is under way, unless it is one already.
func unpaid(run record.Run) line {
	return when(!run.Usage.LowerBound && slices.ContainsFunc(run.Components, record.Component.Calling), warn.of("+"))
}

// spent gives a component's cost, once a call has ended.
func spent(c record.Component) line { return when(c.Usage != record.Usage{}, cost(c.Usage)) }

func tokens(u record.Usage) line {
	switch n := float64(u.Tokens); {
	case n >= 1e6:
		return plain.f("%.1fM tokens", n/1e6)
	case n >= 1e3:
		return plain.f("%.0fk tokens", n/1e3)
	}
	return when(u.Tokens > 0, plain.f("%d tokens", u.Tokens))
}

// short gives the end of a run's id, which commands take for the whole.
func short(run string) string { return run[max(len(run)-8, 0):] }

func count(run record.Run, state record.State) (n int) {
	for _, c := range run.Components {
		if c.State == state {
			n++
		}
	}
	return n
}

// statuses names the checks that did not pass, and counts the rest if there are many.
func statuses(checks []record.Check) line {
	var blocking, passed []line
	for _, c := range checks {
		if c.Blocks() {
			blocking = append(blocking, signed(c.Status, c.Name))
		} else if c.Status == record.Pass {
			passed = append(passed, signed(c.Status, c.Name))
		}
	}
	if len(passed) > 3 {
		passed = []line{signed(record.Pass, fmt.Sprintf("%d passed", len(passed)))}
	}
	return join("  ", slices.Concat(blocking, passed)...)
}

// tell gives an event as a word and the rest. The word is empty for one that is not worth a line.
func tell(e record.Event) (word, rest line) {
	stories, text := strings.Join(e.Stories, ", "), plain.of(firstLine(e.Text))
	paid := when(e.Usage.CostUSD > 0, cost(e.Usage))
	switch {
	case e.Kind == record.RunStarted && e.Start != nil:
		return strong.of("started"), join(" · ", plain.of(e.Start.Engineer.String()), faint.of(e.Start.Bounds))
	case e.Kind == record.RunResumed:
		return strong.of("resumed"), nil
	case e.Kind == record.TurnStarted:
		return busy.f("attempt %d", e.Attempt), join(" ", faint.of(stories), text)
	case e.Kind == record.TurnEnded && e.Turn != nil:
		t := e.Turn
		return plain.of("worked"), join(" · ", plain.of(t.Took.String()), plain.of(record.Count(t.Files, "file")), when(stories != "", plain.of("claims "+stories)), paid,
			when(t.TimedOut, bad.of("timed out")), when(t.ExitCode != 0, bad.f("status %d", t.ExitCode)), when(t.Blocked != "", warn.of("blocked: "+t.Blocked)))
	case e.Kind == record.BaseMeasured:
		return when(len(e.Checks) > 0, plain.of("base")), statuses(e.Checks)
	case e.Kind == record.Measured, e.Kind == record.Reviewed:
		return plain.of(string(e.Kind)), statuses(e.Checks)
	case e.Kind == record.ReviewStarted:
		return plain.of("reviewing"), faint.of(stories)
	case e.Kind == record.JudgeAnswered:
		return when(paid != nil, plain.of("answered")), paid
	case e.Kind == record.Decided:
		return badge(e.State).with(strong), text
	case e.Kind == record.Waiting:
		return warn.of("waiting"), join(" · ", text, when(!e.Until.IsZero(), warn.of("until "+clock(e.Until, e.Time))))
	case e.Kind == record.Steered:
		return accent.of("steered"), faint.of("the next brief has your message")
	case e.Kind == record.MergeStarted:
		return busy.of("merging"), plain.of(strings.Join(e.Merged, ", "))
	case e.Kind == record.ComponentEnded, e.Kind == record.RunEnded:
		return strong.of("ended"), join(" · ", badge(e.State), text)
	}
	return faint.of(strings.ReplaceAll(string(e.Kind), "_", " ")), text
}

// event adds an event's time, who it is about, and what happened.
func (d *doc) event(e record.Event, who line) {
	if word, rest := tell(e); word != nil {
		d.hang(cat(faint.of(e.Time.Local().Format(time.TimeOnly)+" "), who, word.fit(12)), rest)
	}
}
