package sensors

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/sensors/runner"
)

// baseTests has the base's tests, test data and runner configuration judge the
// candidate's code. Where the change touches none of them, they already have.
func (e *exam) baseTests(s *suite, flaky []runner.Test) {
	name, same := s.name("base-tests"), len(s.restored.paths()) == 0
	switch {
	case s.base.NoTests || same && len(s.base.Results) == 0:
		return
	case !same && !e.Claimed:
		e.add(record.Unmeasured(name, record.Skipped, "they run when a story is claimed"))
		return
	}

	old, results := s.got, s.got.Results
	if !same {
		only := s.layout.affected(s.restored.paths(), s.base.Results)
		if only == nil || len(only) > 0 {
			old = e.run(trial{check: s.check, purpose: "base tests", commit: e.Candidate, overlay: s.restored, only: only, keep: e.logAs(name)})
			flaky = append(flaky, e.flakes(&old, s.base)...)
			results = patched(s.got.Results, old.Results, only)
		}
	}
	if old.NotRunnable { // the change has replaced the runner
		e.add(e.contest(name, e.wholesale(s.restored, "the base's way of running its tests no longer works"), nil))
		return
	}
	if old.Status == record.Unknown {
		check := e.meter.present(old, old.Findings, true)
		check.Name, check.Command = name, ""
		e.add(check)
		return
	}

	ledger, changes := e.compare(s, results, byID(flaky))
	// Where only tests differ, a failure with no failed test is about their coverage of new code.
	unexplained := old.Status == record.Fail && !old.flaky && !slices.ContainsFunc(old.Results, runner.Test.Failed) && s.got.Status == record.Pass
	onlyTests := len(old.Results) > 0 && !slices.ContainsFunc(s.restored.paths(), func(file string) bool { return !s.layout.defines(file) })
	if unexplained && !onlyTests && len(changes) == 0 {
		changes = e.wholesale(s.restored, "the check fails with the base's "+strings.Join(s.restored.paths(), ", "))
	}
	for _, id := range slices.Sorted(maps.Keys(byID(flaky))) {
		ledger.Add(record.Flaky, id)
	}
	if i := slices.IndexFunc(changes, func(c testChange) bool { return c.What == unbuildable }); i >= 0 && len(old.Findings) > 0 {
		changes[i].test.Name = old.Findings[0].Rule // the compiler's first complaint
	}
	check := e.contest(name, changes, &old)
	if check.Ledger = ledger; !check.Blocks() && ledger[record.Broken].Count > 0 {
		check.Status = record.Fail // as the check itself has said
	}
	if check.Blocks() && len(old.Findings) == 0 && !old.clean() && !same {
		check.Findings[0].Detail = e.meter.Secrets.Redact(old.Whole.Detail)
	}
	s.believed = !check.Blocks()
	e.add(check)
}

// patched returns all results, with those of a narrow run in their places.
func patched(all, narrow, only []runner.Test) []runner.Test {
	if only == nil {
		return narrow
	}
	unit := func(t runner.Test) string { // what a runner runs whole
		if strings.HasSuffix(t.File, ".go") {
			return path.Dir(t.File)
		}
		return t.File
	}
	rerun := countBy(only, unit)
	return append(filter(all, func(t runner.Test) bool { return rerun[unit(t)] == 0 }), filter(narrow, func(t runner.Test) bool { return rerun[unit(t)] > 0 })...)
}

const unbuildable = "the base's tests no longer build"

// compare matches the base's results with those of its tests on the candidate,
// id by id. A failure that the candidate's own run shows is no change of a test.
func (e *exam) compare(s *suite, results []runner.Test, flaky map[string]runner.Test) (record.Ledger, testChanges) {
	ledger, was, now, own := record.Ledger{}, byID(s.base.Results), byID(results), byID(s.got.Results)
	var changes testChanges
	exempt := func(t runner.Test) bool { return t.Doc || policy.Matches(e.MayChangeTests, t.File) }
	old, fresh := inherited(results, s.base.Results, func(string) bool { return false })
	ownOld, _ := inherited(s.got.Results, s.base.Results, e.touches)
	stillFailing, stillFailingIn := countBy(ownOld, nameOf), countBy(ownOld, groupOf)

	var unbuilt []runner.Test
	for _, t := range fresh {
		if was[t.ID].ID == "" && own[t.ID].Failed() { // a new test
			continue
		}
		if ledger.Add(record.Broken, t.ID); isUnbuilt(t) {
			unbuilt = append(unbuilt, t)
		} else if !own[t.ID].Failed() && !exempt(t) {
			changes.add(t, "the base's version of this test fails")
		}
	}
	for _, t := range old {
		if ledger.Add(record.Inherited, t.ID); stillFailing[t.Name] == 0 && (!t.Case || stillFailingIn[t.Group] == 0) && !exempt(t) {
			changes.add(t, "the base's version of this test still fails")
		}
	}

	ranBefore, ranNow := countBy(filter(s.base.Results, runner.Test.Ran), groupOf), countBy(filter(results, runner.Test.Ran), groupOf)
	cutShort := slices.ContainsFunc(fresh, func(t runner.Test) bool { return was[t.ID].ID != "" || isUnbuilt(t) })
	var lost []string
	for _, t := range s.base.Results {
		switch after, present := now[t.ID]; {
		case exempt(t) || t.Status == record.Skipped || flaky[t.ID].ID != "":
		case t.Failed() && after.Status == record.Pass, isUnbuilt(t) && !present:
			ledger.Add(record.Fixed, t.ID)
		case after.Status == record.Skipped:
			if ledger.Add(record.NowSkipped, t.ID); own[t.ID].Status != record.Skipped { // else the census has it
				changes.add(t, "the base's version of this test is now skipped")
			}
		case !present && ranNow[t.Group] < ranBefore[t.Group]: // else its id is unstable
			ledger.Add(record.Vanished, t.ID)
			if lost = append(lost, t.ID, t.Name, t.File); !cutShort {
				changes.add(t, "the base's version of this test no longer runs")
			}
		}
	}
	if len(unbuilt) > 0 {
		changes = append(changes, testChange{
			Test: unbuilt[0].ID, What: unbuildable, Aliases: slices.Concat(lost, []string{unbuilt[0].ID, unbuilt[0].File}),
			test: runner.Test{File: unbuilt[0].File},
		})
	}
	return ledger, changes
}

// wholesale is the one change of a check that has no per-test results to name.
func (e *exam) wholesale(o overlay, what string) testChanges {
	paths := o.paths()
	return testChanges{{Test: paths[0], What: record.Line(what, 300), Aliases: paths, test: runner.Test{File: paths[0]}}}
}

// redGreen tries the candidate's new tests on the base's code. It never blocks:
// it tells the receipt which of them prove the change.
func (e *exam) redGreen(s *suite) {
	known := countBy(s.base.Results, nameOf)
	added := filter(s.got.Results, func(t runner.Test) bool {
		return t.Status == record.Pass && known[t.Name] == 0 && !t.Doc && runner.Named(t.Runner) != nil
	})
	tests := e.overlay(s.layout, e.Base, e.Candidate, nil, true)
	if len(added) == 0 || len(tests.paths()) == 0 {
		return
	}
	got := e.run(trial{check: s.check, purpose: "new tests on the base", commit: e.Base, overlay: tests, only: added})
	check, results := record.Judged(s.name("red-green"), nil), byID(got.Results)
	check.Ledger = record.Ledger{}
	for _, t := range added {
		fate := map[record.Status]record.Fate{record.Fail: record.Proves, record.Pass: record.PassesAnyway}[results[t.ID].Status]
		check.Ledger.Add(cmp.Or(fate, record.NeedsChange), t.ID)
	}
	check.Note = fmt.Sprintf("%s, %d failing on the base", record.Count(len(added), "new test"), check.Ledger[record.Proves].Count)
	if got.Status == record.Unknown {
		check = record.Unmeasured(check.Name, record.Skipped, "on the base: "+got.Note)
	}
	e.add(check)
}
