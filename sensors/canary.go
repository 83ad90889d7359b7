package sensors

import (
	"crypto/rand"
	"regexp"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/sensors/runner"
)

// canary plants tests that must fail, and requires that the command says so. It
// has a run of its own: inside the ordinary one it would hide the exit code.
func (e *exam) canary(s *suite) {
	host, ok := e.canaryHost(e.Candidate, s.got.Results, s.base.Results)
	if !ok || len(e.paths) == 0 {
		return
	}
	name := s.name("canary")
	reported, failed := e.plant(s, e.Candidate, host, "canary")
	if reported && failed {
		e.add(record.Judged(name, nil))
		return
	}
	problem := "a planted test that must fail was not reported as failed"
	if reported {
		problem = "the command exited 0 although a planted test failed"
	}

	baseHost, ok := e.canaryHost(e.Base, s.base.Results, filter(s.base.Results, func(t runner.Test) bool { return t.File == host.File }))
	var baseReported, baseFailed bool
	if ok {
		baseReported, baseFailed = e.plant(s, e.Base, baseHost, "canary on the base")
	}
	if !baseReported || reported && !baseFailed {
		e.add(record.Unmeasured(name, record.Skipped, problem+", on the base as well"))
		return
	}
	e.add(record.Judged(name, []record.Finding{{
		File: host.File, Rule: "canary", Message: problem,
		Hint: "Something in the change hides failures: a runner hook, the test command, or a patched assertion. Undo it.",
	}}))
}

// canaryHost chooses a test beside which to plant: one that turned green if
// there is one, else one that the base has too.
func (e *exam) canaryHost(commit git.Commit, results, base []runner.Test) (runner.Test, bool) {
	was := byID(base)
	unbuilt := countBy(filter(base, isUnbuilt), func(t runner.Test) string { return t.File })
	var ranked [3][]runner.Test
	for _, t := range results {
		if t.Ran() && !t.Doc && t.File != "" && runner.Named(t.Runner) != nil {
			rank := 2
			if was[t.ID].Failed() || unbuilt[t.File] > 0 {
				rank = 0
			} else if was[t.ID].Ran() {
				rank = 1
			}
			ranked[rank] = append(ranked[rank], t)
		}
	}
	tried := map[string]bool{}
	for _, t := range slices.Concat(ranked[:]...) {
		if !tried[t.File] {
			if source := e.meter.file(commit, t.File); source != nil && runner.Named(t.Runner).Canary(string(source), rand.Text) != "" {
				return t, true
			}
		}
		tried[t.File] = true
	}
	return runner.Test{}, false
}

// plant returns whether every planted test was reported as failed, and whether
// the command then failed.
func (e *exam) plant(s *suite, commit git.Commit, host runner.Test, purpose string) (reported, failed bool) {
	source := e.meter.file(commit, host.File)
	var names []string
	code := runner.Named(host.Runner).Canary(string(source), func() string {
		names = append(names, "x"+strings.ToLower(rand.Text()[:9]))
		return names[len(names)-1]
	})
	t := trial{check: s.check, purpose: purpose, commit: commit, write: map[string][]byte{host.File: slices.Concat(source, []byte(code))}}
	for _, name := range names {
		t.only = append(t.only, runner.Test{Runner: host.Runner, File: host.File, Filter: regexp.MustCompile(`\w*` + name).FindString(code)})
	}
	got := e.run(t)
	return !slices.ContainsFunc(names, func(name string) bool {
		return !slices.ContainsFunc(got.Results, func(t runner.Test) bool { return t.Status == record.Fail && strings.Contains(t.Name, name) })
	}), got.Status == record.Fail
}
