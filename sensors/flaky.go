package sensors

import (
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/sensors/runner"
)

// The bounds on reruns.
const (
	maxSuspects  = 10 // more failures than this are no accident
	rerunsToDoom = 2  // it is broken if it fails this many more times in a row
	reruns       = 3
	baseReruns   = 4
)

// flakes finds the failures of an outcome that are not the change's doing, and
// turns them into passes. Only a test that the base has can be one, and only if
//   - it passed there, and now passes every rerun, alone and with all the rest; or
//   - it both passes and fails now, and does so on the base too.
func (e *exam) flakes(got *outcome, base outcome) []runner.Test {
	e.recheck(got)
	was := byID(base.Results)
	suspects := filter(failures(got.Results), func(t runner.Test) bool {
		before := was[t.ID]
		return t.Status == record.Fail && (before.Status == record.Pass || before.Status == record.Fail && !e.tolerates(t) && runner.Named(t.Runner) != nil)
	})
	if !e.Claimed || got.Status == record.Unknown || len(suspects) == 0 || len(suspects) > maxSuspects {
		return nil
	}
	again := got.trial
	again.purpose, again.keep = "rerun", nil
	passes, fails := e.repeat(again, suspects, func(round, passes, fails int) bool {
		return round < rerunsToDoom || round < reruns && passes > 0 && fails == 0
	})

	once := filter(suspects, func(t runner.Test) bool {
		return passes[t.ID] > 0 && fails[t.ID] == 0 && was[t.ID].Status == record.Pass
	})
	var flaky []runner.Test
	if len(once) > 0 { // passing alone is not enough: the change may have made it depend on another test
		full := e.run(again)
		results := byID(full.Results)
		flaky = filter(once, func(t runner.Test) bool { return results[t.ID].Status == record.Pass })
		if len(flaky) == len(suspects) && full.Status == record.Fail && len(failures(full.Results)) == 0 {
			full.Log = got.Log
			*got = full // the flake had hidden a failure of the rest of the command
			return flaky
		}
	}
	if mixed := filter(suspects, func(t runner.Test) bool { return passes[t.ID] > 0 && !slices.Contains(flaky, t) }); len(mixed) > 0 {
		passes, fails := e.repeat(trial{check: again.check, purpose: "rerun on the base", commit: e.Base}, mixed, func(round, passes, fails int) bool {
			return round < baseReruns && (passes == 0 || fails == 0)
		})
		flaky = append(flaky, filter(mixed, func(t runner.Test) bool { return passes[t.ID] > 0 && fails[t.ID] > 0 })...)
	}
	if len(flaky) > 0 {
		e.excuse(got, flaky)
	}
	return flaky
}

// recheck tells a clash from a flake, for tests that failed beside another copy
// of the check and passed alone: those that fail again alone count as failed.
func (e *exam) recheck(got *outcome) {
	if got.beside == nil || !e.Claimed {
		return
	}
	now, again := byID(got.Results), got.trial
	cleared := filter(failures(got.beside.Results), func(t runner.Test) bool { return t.Status == record.Fail && now[t.ID].Status == record.Pass })
	again.purpose, again.keep = "rerun", nil
	_, fails := e.repeat(again, cleared, func(round, _, fails int) bool { return round < rerunsToDoom && fails == 0 })
	if len(fails) > 0 {
		got.Results, got.Findings = slices.Clone(got.Results), got.beside.Findings
		for i, t := range got.Results {
			if fails[t.ID] > 0 {
				got.Results[i].Status = record.Fail
			}
		}
	}
}

// repeat runs tests for as long as more says so of any, and counts their results.
func (e *exam) repeat(t trial, tests []runner.Test, more func(round, passes, fails int) bool) (passes, fails map[string]int) {
	passes, fails = map[string]int{}, map[string]int{}
	for round := 0; e.err == nil; round++ {
		if t.only = filter(tests, func(test runner.Test) bool { return more(round, passes[test.ID], fails[test.ID]) }); t.only == nil {
			break
		}
		results := byID(e.run(t).Results)
		for _, test := range t.only {
			if results[test.ID].Status == record.Pass {
				passes[test.ID]++
			} else {
				fails[test.ID]++
			}
		}
	}
	return passes, fails
}

// excuse marks flaky tests as passed, and with them the tests that failed only through them.
func (e *exam) excuse(got *outcome, flaky []runner.Test) {
	leaves := failures(got.Results)
	left := countBy(filter(leaves, func(t runner.Test) bool { return !slices.Contains(flaky, t) }), groupOf)
	got.Results, got.flaky = slices.Clone(got.Results), true
	for i, t := range got.Results {
		if slices.Contains(flaky, t) || t.Failed() && left[t.Group] == 0 && !slices.Contains(leaves, t) {
			got.Results[i].Status = record.Pass
		}
	}
	names := countBy(flaky, func(t runner.Test) string { return leaf(t.Name) })
	got.Findings = filter(got.Findings, func(f record.Finding) bool { return names[leaf(f.Rule)] == 0 })
	if len(got.trial.paths()) == 0 { // the next step must not inherit them
		remember(e.meter, e.site.keyOf(got.trial), *got, false)
	}
}
