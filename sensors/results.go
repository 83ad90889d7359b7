package sensors

import (
	"regexp"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/sensors/runner"
)

func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// keptFirst returns all the items, with those that filter would keep in front.
func keptFirst[T any](items []T, keep func(T) bool) []T {
	return append(filter(items, keep), filter(items, func(item T) bool { return !keep(item) })...)
}

func byID(tests []runner.Test) map[string]runner.Test {
	index := make(map[string]runner.Test, len(tests))
	for _, t := range tests {
		index[t.ID] = t
	}
	return index
}

func countBy(tests []runner.Test, key func(runner.Test) string) map[string]int {
	counts := make(map[string]int, len(tests))
	for _, t := range tests {
		counts[key(t)]++
	}
	return counts
}

func nameOf(t runner.Test) string  { return t.Name }
func groupOf(t runner.Test) string { return t.Group }
func isUnbuilt(t runner.Test) bool { return t.Status == runner.Unbuilt }

// failures returns the failed tests, but for those that failed through a subtest.
func failures(tests []runner.Test) []runner.Test {
	failed := filter(tests, runner.Test.Failed)
	parents := map[string]bool{}
	for _, t := range failed {
		for i := len(t.Group); t.Case && i < len(t.ID); i++ {
			if t.ID[i] == '/' {
				parents[t.ID[:i]] = true
			}
		}
	}
	return filter(failed, func(t runner.Test) bool { return !parents[t.ID] })
}

// inherited divides failures into those that the base had too, and the rest. A
// test is known by its id or, if it moved, by its name. Cases whose ids may have
// shifted are known by their number.
func inherited(got, base []runner.Test, shifted func(file string) bool) (old, fresh []runner.Test) {
	was, now := byID(base), byID(got)
	before, after := failures(base), failures(got)
	moved := countBy(filter(before, func(t runner.Test) bool { return now[t.ID].ID == "" }), nameOf)
	cases, casesNow := countBy(before, groupOf), countBy(after, groupOf)
	for _, t := range after {
		earlier, existed := was[t.ID]
		if earlier.Status == t.Status || !existed && moved[t.Name] > 0 || t.Case && (!existed || shifted(t.File)) && casesNow[t.Group] <= cases[t.Group] {
			old = append(old, t)
		} else {
			fresh = append(fresh, t)
		}
	}
	return old, fresh
}

// listed reports whether a list of known failures names a test: by its id or
// any whole end of that, or by its function or file. A * stands for anything.
func listed(patterns []string, t runner.Test) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		name := regexp.MustCompile(`(^|[./:> ])` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, `.*`) + `$`)
		return name.MatchString(t.ID) || name.MatchString(t.Group) || pattern == t.File
	})
}

var pathJoint = regexp.MustCompile(`.*(?:::| > | › |ERROR (?:at \w+ of|collecting) )|^\w+\.(\w+)$`)

// leaf returns the part of a test's name on which its runner's report and its
// printed output agree.
func leaf(name string) string {
	function, parameters, _ := strings.Cut(name, "[")
	return pathJoint.ReplaceAllString(function, "$1") + "[" + parameters
}

// explain returns the findings for some failed tests: those that the output has,
// less the ones about excused tests, and a bare one for each test that has none.
// It reports whether the output itself is needed to understand them.
func explain(o outcome, failed, excused []runner.Test) (findings []record.Finding, unclear bool) {
	wanted := countBy(failed, func(t runner.Test) string { return leaf(t.Name) })
	unwanted := countBy(excused, func(t runner.Test) string { return leaf(t.Name) })
	told := map[string]bool{}
	for _, f := range o.Findings {
		if key := leaf(f.Rule); wanted[key] > 0 || unwanted[key] == 0 {
			findings, told[key] = append(findings, f), true
		}
	}
	for _, t := range failed {
		if !told[leaf(t.Name)] && (t.Status != runner.Unbuilt || len(findings) == 0) {
			message := "the test failed"
			if isUnbuilt(t) {
				message = "these tests could not be loaded"
			}
			findings, unclear = append(findings, record.Finding{File: t.File, Rule: t.Name, Message: message}), true
		}
	}
	return findings, unclear || !o.Known || !slices.ContainsFunc(findings, func(f record.Finding) bool { return !f.Advisory })
}
