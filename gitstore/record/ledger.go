package record

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Ledger lists tests by what became of them.
type Ledger map[Fate]Names

// A Fate is what became of a test.
type Fate string

// The fates of the base's tests, and those of new tests when tried on the base.
const (
	Fixed      Fate = "fixed"
	Broken     Fate = "broken"
	Inherited  Fate = "inherited"
	Vanished   Fate = "vanished"
	NowSkipped Fate = "skipped"
	Flaky      Fate = "flaky"

	Proves       Fate = "proves"       // it fails on the base
	NeedsChange  Fate = "needs-change" // it does not load on the base, which is weak proof
	PassesAnyway Fate = "passes-anyway"
)

// Names counts tests, and names the first of them.
type Names struct {
	Count int      `json:"count"`
	IDs   []string `json:"ids"`
}

// Add enters a test.
func (l Ledger) Add(fate Fate, id string) {
	names := l[fate]
	if names.Count++; len(names.IDs) < maxFindings {
		names.IDs = append(names.IDs, Line(id, 200))
	}
	l[fate] = names
}

// Lines gives each fate with a few of its tests.
func (l Ledger) Lines() []string {
	var lines []string
	for _, fate := range slices.Sorted(maps.Keys(l)) {
		names := l[fate]
		line := fmt.Sprintf("%s: %s", fate, strings.Join(names.IDs[:min(len(names.IDs), 3)], ", "))
		if names.Count > 3 {
			line += fmt.Sprintf(" and %d more", names.Count-3)
		}
		lines = append(lines, Line(line, 700))
	}
	return lines
}

// A TestChange is a change to what the base expects, which needs a reason.
type TestChange struct {
	Test    string   `json:"test"`
	What    string   `json:"what"`
	Aliases []string `json:"aliases,omitempty"` // other names by which a reviewer may mean it
}

// A SuiteRun is one run of a check's command.
type SuiteRun struct {
	Check   string `json:"check"`
	Purpose string `json:"purpose"`
	Took    Millis `json:"took_ms"`
}
