package sensors

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/sensors/runner"
	"github.com/git-kstrl/git-kstrl/sensors/syntax"
)

// A mutant is one mutation of one file.
type mutant struct {
	syntax.Mutation
	file   string
	source []byte
}

// mutants returns the mutations of some files' wanted lines, in an order that is
// the same each time and spreads a short budget over all of them.
func (e *exam) mutants(files []string, wanted func(file string, line int) bool) []mutant {
	var all []mutant
	for _, file := range files {
		source := e.meter.file(e.Candidate, file)
		for _, m := range syntax.Mutations(file, source) {
			if wanted(file, m.Line) {
				all = append(all, mutant{m, file, source})
			}
		}
	}
	order := func(m mutant) uint64 { return xxhash.Sum64String(fmt.Sprint(m.file, m.Mutation)) }
	slices.SortFunc(all, func(a, b mutant) int { return cmp.Compare(order(a), order(b)) })
	return all
}

// The fates of a mutant.
const (
	killed = iota
	survived
	invalid // it does not build
)

// try runs a suite on a mutant. One that makes the tests hang is killed.
func (e *exam) try(s *suite, m mutant, limit time.Duration) (fate int, got outcome) {
	got = e.run(trial{check: s.check, purpose: "mutant", commit: e.Candidate, write: map[string][]byte{m.file: m.Apply(m.source)}, timeout: limit})
	_, fresh := inherited(got.Results, s.got.Results, func(string) bool { return false })
	switch {
	case len(fresh) > 0 && !slices.ContainsFunc(fresh, runner.Test.Ran):
		return invalid, got
	case len(fresh) > 0 || got.Status != record.Pass && (s.got.Status == record.Pass || got.Status == record.Unknown):
		return killed, got
	}
	return survived, got
}

// patience is how long a mutant's tests may take before they count as hung.
func (s *suite) patience() time.Duration {
	return 10*time.Second + 5*time.Duration(s.got.Took)*time.Millisecond
}

// mutation breaks the changed lines, one at a time, to see whether tests notice.
func (e *exam) mutation(s *suite) {
	q := e.meter.config.Quality
	if !q.Mutation || s.check.Name != "test" {
		return
	}
	added := e.addedLines()
	all := e.mutants(filter(e.paths, s.layout.isSource), func(file string, line int) bool { return added[file][line] })
	var counts [3]int
	var findings []record.Finding
	deadline, tried := time.Now().Add(cmp.Or(q.MutationBudget.Duration(), 24*time.Hour)), 0
	for _, m := range all {
		left := time.Until(deadline)
		if left <= 0 || e.err != nil {
			break
		}
		fate, got := e.try(s, m, min(left, s.patience()))
		if got.Status == record.Unknown && left < s.patience() { // it was the budget that ran out
			break
		}
		tried++
		if counts[fate]++; fate == survived {
			findings = append(findings, record.Finding{
				File: m.file, Line: m.Line, Rule: "survived", Message: fmt.Sprintf("no test fails when %s becomes %s", m.From, m.To), Hint: "Add a test that would.",
			})
		}
	}

	valid := counts[killed] + counts[survived]
	switch {
	case valid == 0 && tried < len(all):
		e.add(record.Unmeasured("mutation", record.Unknown, "no mutant was finished in time (verify.mutation_timeout)"))
	case valid == 0:
		e.add(record.Unmeasured("mutation", record.Skipped, "the changed lines have nothing to mutate"))
	default:
		for i := range findings {
			findings[i].Advisory = 100*float64(counts[killed]) >= q.MutationThreshold*float64(valid)
		}
		note := fmt.Sprintf("%d of %s killed", counts[killed], record.Count(valid, "mutant"))
		if tried < len(all) {
			note += fmt.Sprintf("; no time for %d more", len(all)-tried)
		}
		e.add(e.meter.present(outcome{Name: "mutation", Note: note, trial: trial{commit: e.Candidate}}, findings, false))
	}
}
