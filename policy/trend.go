package policy

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// A Rejection is one rejected claim, as far as a trend can show in it.
type Rejection struct {
	Lines   int // added and removed, outside lockfiles
	Checks  []record.Check
	Rulings []record.Ruling // nil if it was not reviewed
}

var lineNumber = regexp.MustCompile(`(line |:)\d+`)

// faults names the findings that block, whatever their line, case and spacing.
func (r Rejection) faults() map[string]bool {
	faults := map[string]bool{}
	for _, check := range r.Checks {
		for _, f := range check.Findings {
			if f.Advisory || !check.Blocks() {
				continue
			}
			words := strings.Fields(strings.ToLower(lineNumber.ReplaceAllString(f.Message, "")))
			if slices.ContainsFunc(r.Rulings, func(ruling record.Ruling) bool { return ruling.Story == f.Rule }) {
				continue // a criterion is known by its ruling, however it is explained
			}
			faults[fmt.Sprint(check.Name, f.File, f.Rule, words)] = true
		}
	}
	for _, ruling := range r.Rulings {
		if ruling.Verdict == "fail" {
			faults[ruling.Story+ruling.Criterion] = true
		}
	}
	return faults
}

// A Trend is the rejections of one step, oldest first.
type Trend []Rejection

// Repeats reports whether the last two are for the same faults.
func (t Trend) Repeats() bool {
	if len(t) < 2 {
		return false
	}
	last := t[len(t)-1].faults()
	return len(last) > 0 && maps.Equal(last, t[len(t)-2].faults())
}

// Diverges reports whether the change grew with each of the last so many
// reviews, and mended nothing that they found.
func (t Trend) Diverges(steps int) bool {
	if steps < 1 || len(t) <= steps {
		return false
	}
	for i := len(t) - steps; i < len(t); i++ {
		before, after := t[i-1], t[i]
		if before.Rulings == nil || after.Rulings == nil || after.Lines <= before.Lines {
			return false
		}
		left := after.faults()
		for fault := range before.faults() {
			if !left[fault] {
				return false
			}
		}
	}
	return true
}

// Flips returns a criterion that has twice been met and then lost, or "".
func (t Trend) Flips() string {
	met, lost := map[record.Ruling]bool{}, map[record.Ruling]int{}
	for _, r := range t {
		for _, ruling := range r.Rulings {
			passes := ruling.Verdict != "fail"
			ruling.Verdict = ""
			if met[ruling] && !passes {
				lost[ruling]++
			}
			if met[ruling] = passes; lost[ruling] == 2 {
				return ruling.Criterion
			}
		}
	}
	return ""
}
