package policy

import (
	"fmt"
	"slices"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// The levels at which something is granted.
const (
	planLevel  = 2
	mergeLevel = 3
	TopLevel   = 4
)

// Grants says what each level allows.
var Grants = map[int]string{
	1: "a person approves every plan and every merge",
	2: "a spec may be built without a look at its plan",
	3: "green work may be merged, and may bring new dependencies",
	4: "small changes may be pushed to the base",
}

const (
	decisiveRuns = 8  // for any promotion
	coolDown     = 10 // decisive runs after a demotion
	unhealthy    = 5  // rejected runs in a row
)

// A Happening is a piece of evidence, or a person's decision.
type Happening struct {
	Time     time.Time
	Kind     string
	Detail   string
	Decision *record.Transition
}

// The kinds of evidence. The last three are also triggers of a demotion.
const (
	RunAccepted = "accepted"
	RunRejected = "rejected"
	Merged      = "merged"
	Edited      = "merged after edits"
	Violation   = "policy violation"
	Regression  = "calibration regression"
	Reverted    = "reverted merge"
)

// A Ladder is the fold of all happenings. The counts are since the last transition.
type Ladder struct {
	Level    int                 `json:"level"`
	Runs     int                 `json:"decisive_runs"`
	Merges   int                 `json:"merges"`
	Unedited int                 `json:"unedited_in_a_row"`
	CoolDown int                 `json:"cool_down"` // decisive runs still to come
	History  []record.Transition `json:"history"`
	rejected int
}

// Climb folds happenings. With eager, every promotion is made as soon as it is earned, in the place of people's decisions.
func Climb(happenings []Happening, eager bool) Ladder {
	l := Ladder{Level: 1, History: []record.Transition{}}
	for _, h := range slices.SortedStableFunc(slices.Values(happenings), func(a, b Happening) int { return a.Time.Compare(b.Time) }) {
		if h.Decision == nil {
			l.weigh(h)
		} else if !eager {
			l.move(*h.Decision)
		}
		if eager && l.Lacks() == nil {
			l.move(record.Transition{Time: h.Time, To: l.Level + 1, Trigger: "earned"})
		}
	}
	return l
}

func (l *Ladder) weigh(h Happening) {
	trigger := ""
	switch h.Kind {
	case RunAccepted, RunRejected:
		if l.Runs, l.CoolDown, l.rejected = l.Runs+1, max(l.CoolDown-1, 0), l.rejected+1; h.Kind == RunAccepted {
			l.rejected = 0
		} else if l.rejected == unhealthy {
			trigger, h.Detail = "health breach", fmt.Sprintf("%d runs in a row were rejected", unhealthy)
		}
	case Merged:
		l.Merges, l.Unedited = l.Merges+1, l.Unedited+1
	case Edited:
		l.Merges, l.Unedited = l.Merges+1, 0
	case Reverted:
		if l.Unedited = 0; l.Level >= mergeLevel {
			trigger = h.Kind
		}
	case Violation, Regression:
		trigger = h.Kind
	}
	if trigger != "" {
		l.move(record.Transition{Time: h.Time, To: l.Level - 1, Trigger: trigger, Reason: h.Detail})
	}
}

// move makes a transition. A demotion from the lowest level still starts the count anew.
func (l *Ladder) move(t record.Transition) {
	demoted := t.To < l.Level
	t.To = max(min(t.To, l.Level+1, TopLevel), 1)
	if *l = (Ladder{Level: t.To, History: append(l.History, t)}); demoted {
		l.CoolDown = coolDown
	}
}

// Lacks lists what the next level still needs.
func (l Ladder) Lacks() (lacks []string) {
	need := func(have, want int, what string) {
		if have < want {
			lacks = append(lacks, fmt.Sprintf("%d more %s", want-have, what))
		}
	}
	switch l.Level {
	case 1:
		need(l.Merges, 5, "merges")
	case 2:
		need(l.Unedited, 15, "unedited merges in a row")
	case 3:
		need(l.Merges, 30, "merges")
	default:
		return []string{"a higher level"}
	}
	need(0, max(decisiveRuns-l.Runs, l.CoolDown), "decisive runs")
	return lacks
}

// Level returns the one in force, given the one that has been earned.
func (c *Config) Level(earned int) int {
	if !c.Envelope.Enabled {
		earned = min(earned, planLevel)
	}
	return max(min(earned, c.MaxLevel), 1)
}

// KeepTo makes the config at least as strict as a level, and reports whether a
// spec may be built without a person's look at its plan.
func (c *Config) KeepTo(level int) bool {
	source := fmt.Sprint("autonomy level ", level)
	c.Force("factory.review_mode", ReviewHard, source)
	c.Force("factory.setpoint_agreement", Block, source)
	c.Force("adequacy.layer0", Block, source)
	if level < mergeLevel {
		c.Force("policy.deps_allow_new", false, source)
	}
	return level >= planLevel
}
