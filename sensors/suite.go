package sensors

import (
	"fmt"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/sensors/runner"
)

const mustMend = "It fails at the base too, but the run may not end with it failing."

// Advice tells the operator what to change where another attempt may not help, or returns "".
func Advice(checks []record.Check) string {
	for _, check := range checks {
		for _, f := range check.Findings {
			if strings.HasSuffix(f.Hint, mustMend) {
				return "Some of the tests fail at the base too. To allow that, run again with --ratchet."
			} else if f.Rule == "timeout" && check.Status == record.Unknown {
				return fmt.Sprintf("If the %s check is only slow, raise [timeout] verification_check in %s.", check.Name, policy.ConfigFile)
			}
		}
	}
	return ""
}

// tests judges a test command's own run on the candidate, and then asks whether
// the base's tests would have said the same.
func (e *exam) tests(check policy.Check, got outcome) *suite {
	s := &suite{check: check, got: got, base: e.onBase(check)}
	if old, _ := inherited(got.Results, s.base.Results, e.touches); e.Claimed && (slices.ContainsFunc(old, e.tolerates) || len(s.base.Results) == 0 && len(got.Results) > 0) {
		s.base = e.confirm(s.base)
	}
	s.layout = e.testLayout(s)
	s.restored = e.overlay(s.layout, e.Candidate, e.Base, e.MayChangeTests, len(s.base.Results) > 0)
	for _, path := range s.restored.paths() {
		if e.meter.file(e.Base, path) != nil || !s.layout.defines(path) {
			e.TestFiles = append(e.TestFiles, path)
		}
	}

	flaky := e.flakes(&s.got, s.base)
	result, usable := e.ownRun(s)
	if usable && !result.Blocks() {
		result = e.beyondTests(s, result)
	}
	e.add(result)
	if !usable {
		return s
	}
	e.census(s, result.Blocks())
	e.baseTests(s, flaky)
	return s
}

func (e *exam) touches(path string) bool {
	_, found := slices.BinarySearch(e.paths, path)
	return found
}

// tolerates reports whether an inherited failure may stay.
func (e *exam) tolerates(t runner.Test) bool {
	return !e.Final || e.meter.config.Ratchet || listed(e.meter.config.KnownFailures, t)
}

// ownRun returns the check itself, and whether there is any point in comparing
// its results with the base's.
func (e *exam) ownRun(s *suite) (check record.Check, usable bool) {
	got, base := s.got, s.base
	ran := len(filter(got.Results, runner.Test.Ran))
	old, blocking := inherited(got.Results, base.Results, e.touches)
	excused := filter(old, func(t runner.Test) bool { return ran > 0 && e.tolerates(t) })
	left := filter(old, func(t runner.Test) bool { return ran == 0 || !e.tolerates(t) })
	blocking = append(blocking, left...)
	got.Tests, got.NotRunnable = ran, got.NotRunnable && base.NotRunnable

	switch {
	case got.NoTests && len(base.Results) == 0 && base.Status == record.Pass && !base.NoTests:
		return e.meter.present(got, []record.Finding{{Rule: "no-tests", Message: "no tests were found, though the base has some", Hint: "Restore the tests."}}, false), false
	case got.NoTests:
		check = e.meter.present(got, nil, false)
		check.Status, check.Note = record.Skipped, "no tests found"
		return check, len(base.Results) > 0
	case got.Status == record.Pass && len(got.Results) == 0 && len(base.Results) > 0:
		return e.meter.present(got, []record.Finding{{
			Rule: "no-results", Message: fmt.Sprintf("the command exited 0 without reporting a test; on the base it reports %d", len(base.Results)),
			Hint: "Something ends the tests early or keeps them from running. Undo that.",
		}}, true), false
	case len(blocking) > 0 || got.Status == record.Unknown || got.Status == record.Fail && (len(excused) == 0 && !got.flaky || got.ExitCode != base.ExitCode && !got.flaky):
		findings, unclear := explain(got, blocking, excused)
		inheritedLeaf := countBy(left, func(t runner.Test) string { return leaf(t.Name) })
		for i, f := range findings {
			if inheritedLeaf[leaf(f.Rule)] > 0 {
				findings[i].Hint += " " + mustMend
			}
		}
		check = e.meter.present(got, findings, unclear || len(blocking) == 0)
		return check, got.Status != record.Unknown && (ran > 0 || len(base.Results) == 0) && !slices.ContainsFunc(blocking, isUnbuilt)
	}
	check = e.meter.present(got, nil, false)
	if len(excused) > 0 {
		check.Note = record.Count(len(excused), "inherited failure")
	}
	return check, true
}

// beyondTests looks for what a run's per-test results cannot show: that it tested
// other code than the tree has, or that an excused failure hides another.
func (e *exam) beyondTests(s *suite, passed record.Check) record.Check {
	var findings []record.Finding
	for _, file := range s.got.Rewrote {
		if s.layout.isSource(file) && !slices.Contains(s.base.Rewrote, file) {
			findings = append(findings, record.Finding{
				File: file, Rule: "rewritten", Message: "the checks rewrote this file, so they did not test the tree as it is",
				Hint: "Keep the file as the checks leave it, or stop them from changing it.",
			})
		}
	}
	if findings != nil {
		return e.meter.present(s.got, findings, false)
	}

	was, failing := byID(s.base.Results), countBy(filter(s.got.Results, runner.Test.Failed), groupOf)
	i := slices.IndexFunc(s.got.Results, func(t runner.Test) bool {
		return t.Status == record.Pass && was[t.ID].Status == record.Pass && (!t.Case || failing[t.Group] == 0) && !t.Doc && runner.Named(t.Runner) != nil
	})
	if s.got.Status != record.Fail || !e.Claimed || i < 0 {
		return passed
	}
	// With the runner narrowed to one good test, the rest of the command has its say.
	rest := trial{check: s.check, purpose: "the rest of the command", commit: e.Candidate, only: s.got.Results[i : i+1], keep: e.logAs(s.name("rest"))}
	got := e.run(rest)
	if got.Status == record.Pass || slices.ContainsFunc(got.Results, func(t runner.Test) bool { return t.Status == record.Fail }) {
		return passed
	}
	if rest.commit, rest.keep = e.Base, nil; e.run(rest).Status != record.Pass {
		return passed
	}
	return e.meter.present(got, got.Findings, true)
}

// census objects if fewer tests ran than on the base, or one that ran is now
// skipped. Tests are counted by name, so they may move between files.
func (e *exam) census(s *suite, failing bool) {
	if len(s.base.Results) == 0 {
		why := "judged by exit code: the base gives no per-test results"
		if len(s.got.Results) > 0 {
			why = "the base gives no per-test results to compare"
		}
		e.add(record.Unmeasured(s.name("census"), record.Skipped, why))
		return
	}
	before := filter(s.base.Results, func(t runner.Test) bool { return t.Ran() && !policy.Matches(e.MayChangeTests, t.File) })
	after := filter(s.got.Results, runner.Test.Ran)
	was, now := countBy(before, nameOf), countBy(after, nameOf)
	counted := len(countBy(filter(after, func(t runner.Test) bool { return was[t.Name] > 0 || !policy.Matches(e.MayChangeTests, t.File) }), nameOf))
	current := byID(s.got.Results)
	groupWas, groupNow := countBy(before, groupOf), countBy(after, groupOf)

	var changes testChanges
	for _, t := range before {
		shifts := (t.Case || t.Doc) && groupNow[t.Group] >= groupWas[t.Group]
		switch {
		case shifts:
		case current[t.ID].Status == record.Skipped:
			changes.add(t, "is now skipped")
		case counted < len(was) && now[t.Name] == 0 && (!failing || e.touches(t.File)): // a crash also cuts tests off
			changes.add(t, "no longer runs")
		}
	}
	check := e.contest(s.name("census"), changes, nil)
	if counted < len(was) && check.Blocks() {
		check.Note = fmt.Sprintf("%d distinct tests ran, and %d on the base", counted, len(was))
	}
	e.add(check)
}

// testChanges collects what a change does to the base's tests. The cases of one
// function are one entry.
type testChanges []testChange

type testChange struct {
	record.TestChange
	test  runner.Test
	cases int
}

func (c *testChanges) add(t runner.Test, what string) {
	if last := len(*c) - 1; t.Case && last >= 0 && (*c)[last].test.Group == t.Group && (*c)[last].What == what {
		(*c)[last].cases++
		(*c)[last].Test, (*c)[last].Aliases = t.Group, append((*c)[last].Aliases, t.ID, t.Name)
		return
	}
	aliases := []string{t.ID, t.Name, t.Filter}
	if t.Case {
		aliases = append(aliases, t.Group)
	}
	*c = append(*c, testChange{record.TestChange{Test: t.ID, What: what, Aliases: aliases}, t, 1})
}

const contestHint = "Keep what the base's tests expect. If a criterion calls for this very change, keep it and claim again: the reviewer or a person will decide."

// contest returns a check that fails for changes to tests, which a reviewer or a
// person may allow. Findings from the output, by leaf, say where and why.
func (e *exam) contest(name string, changes testChanges, from *outcome) record.Check {
	details := map[string]record.Finding{}
	o := outcome{Name: name}
	if from != nil {
		o.trial, o.Log = from.trial, from.Log
		for _, f := range slices.Backward(from.Findings) {
			details[leaf(f.Rule)] = f
		}
	}
	var findings []record.Finding
	for _, c := range changes {
		f := record.Finding{File: c.test.File, Rule: c.Test, Message: c.What, Hint: contestHint}
		if c.cases > 1 {
			f.Message += fmt.Sprintf(" (%d cases)", c.cases)
		}
		if detail, ok := details[leaf(c.test.Name)]; ok && c.test.Name != "" {
			f.File, f.Line, f.Message = detail.File, detail.Line, f.Message+": "+detail.Message
		}
		findings, e.TestChanges = append(findings, f), append(e.TestChanges, c.TestChange)
	}
	check := e.meter.present(o, findings, false)
	if check.Blocks() {
		check.Waiver = record.ByReviewer
	}
	return check
}
