package sensors

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

// A Question asks how a candidate compares with its base.
type Question struct {
	Base, Candidate git.Commit `json:"-"`
	Change          Change     `json:"-"`
	Keep            LogKeeper  `json:"-"`

	Claimed        bool // a verdict is wanted, so every sensor runs
	Final          bool // no later step could mend an inherited failure
	MayChangeTests []string
	Fixtures       []plan.Fixture
	Snapshots      map[string]string
	Holdout        Holdout
}

// A Measurement answers a question.
type Measurement struct {
	Checks      []record.Check
	Runs        []record.SuiteRun   `json:"-"`
	TestChanges []record.TestChange // what the checks with a reviewer's waiver object to
	TestFiles   []string            // the base's tests and their configuration, where the change touches them
	Snapshots   map[string]string
}

// An exam is a question on its way to an answer. Its first error stops every
// later trial, so sensors need not check each.
type exam struct {
	Question
	Measurement
	ctx   context.Context
	site  *Site
	meter *Meter
	paths []string // that the change touches

	mu  sync.Mutex
	err error
}

// A suite is a check that runs tests, with its outcomes.
type suite struct {
	check     policy.Check
	got, base outcome
	layout    layout
	restored  overlay // the base's tests on the candidate
	believed  bool    // they pass there
}

// name returns the name of one of the suite's sensors.
func (s suite) name(sensor string) string {
	if s.check.Name == "test" {
		return sensor
	}
	return s.check.Name + "/" + sensor
}

// Examine measures a candidate, which the site must hold.
func (s *Site) Examine(ctx context.Context, q Question) (Measurement, error) {
	m := s.meter
	key := s.cacheKey(m.Checks(), q.Base.Tree, q.Candidate.Tree, q, m.config.Pinned())
	if earlier, ok := recall[Measurement](m, key); ok {
		earlier.Runs, earlier.Checks = nil, slices.Clone(earlier.Checks)
		for i := range earlier.Checks {
			earlier.Checks[i].Cached, earlier.Checks[i].Log = earlier.Checks[i].Command != "", ""
		}
		return earlier, nil
	}

	e := &exam{Question: q, ctx: ctx, site: s, meter: m, paths: q.Change.Paths()}
	suites := e.runChecks()
	e.dependencies()
	e.fixtures()
	e.adequacy(suites)
	e.deadCode(suites)
	for _, sensor := range []func(*suite){e.canary, e.holdout, e.redGreen, e.mutation} { // the cheapest first
		for _, suite := range suites {
			if e.promising() {
				sensor(suite)
			}
		}
	}
	e.holdoutRan()
	if q.Claimed {
		m.mu.Lock()
		e.Runs, m.unlisted = append(m.unlisted, e.Runs...), nil
		m.mu.Unlock()
	}
	if e.err == nil && !slices.ContainsFunc(e.Checks, func(c record.Check) bool { return c.Status == record.Unknown || c.Unconfirmed }) {
		remember(m, key, e.Measurement, !slices.ContainsFunc(e.Checks, record.Check.Blocks))
	}
	return e.Measurement, e.err
}

// promising reports whether the candidate could yet be accepted, and so is worth
// the sensors that cost another run.
func (e *exam) promising() bool {
	return e.Claimed && len(policy.Blocking(slices.Concat(e.Change.Checks, e.Checks), "")) == 0
}

// runChecks runs the project's checks side by side on the untouched candidate,
// and then compares each with the base.
func (e *exam) runChecks() (suites []*suite) {
	// A new test gets no second chance, so it must not have the base's copy to blame.
	if len(e.paths) == 0 || slices.ContainsFunc(e.paths, looksLikeTests) {
		e.meter.awaitSurvey()
	}
	checks := e.meter.Checks()
	outcomes := make([]outcome, len(checks))
	var running sync.WaitGroup
	for i, check := range checks {
		if e.affects(check) {
			running.Go(func() {
				outcomes[i] = e.cached(trial{check: check, purpose: "candidate", commit: e.Candidate, keep: e.Keep}, e.runStaged)
			})
		}
	}
	running.Wait()
	for i, check := range checks {
		switch got := outcomes[i]; {
		case e.err != nil:
		case !e.affects(check):
			e.add(record.Unmeasured(check.Name, record.Skipped, "the change touches none of its paths"))
		case check.Name == "test" || len(got.Results) > 0 || mayHaveTests(check) && len(e.onBase(check).Results) > 0:
			suites = append(suites, e.tests(check, got))
		default:
			e.lint(check, got)
		}
	}
	return suites
}

func (e *exam) affects(check policy.Check) bool {
	return len(check.Paths) == 0 || slices.ContainsFunc(e.paths, func(path string) bool { return policy.Matches(check.Paths, path) })
}

func (e *exam) add(check record.Check) { e.Checks = append(e.Checks, check) }

func (e *exam) fail(err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.err == nil {
		e.err = err
	}
}

func (e *exam) count(t trial, got outcome) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.Runs = append(e.Runs, record.SuiteRun{Check: t.check.Name, Purpose: t.purpose, Took: got.Took})
}

func (e *exam) runStaged(t trial) outcome {
	got, err := e.site.confirmed(e.ctx, t, e.count)
	e.fail(err)
	return got
}

// run stages and runs a trial. One whose dependencies cannot be set up is unknown.
func (e *exam) run(t trial) outcome {
	err := e.err
	if err == nil {
		if err = e.site.stage(e.ctx, t); err == nil {
			return e.runStaged(t)
		}
	}
	if _, setup := errors.AsType[*SetupError](err); !setup {
		e.fail(err)
	}
	return outcome{Check: record.Unmeasured(t.check.Name, record.Unknown, "set-up failed"), trial: t}
}

// cached returns the outcome of a check on a whole, untouched commit.
func (e *exam) cached(t trial, run func(trial) outcome) outcome {
	got, ok := recall[outcome](e.meter, e.site.keyOf(t))
	if ok {
		got.Cached, got.trial = true, t
		return got
	}
	if got = run(t); e.ctx.Err() == nil && got.Name != "" {
		e.site.keep(got)
	}
	return got
}

func (s *Site) keyOf(t trial) string { return s.cacheKey([]policy.Check{t.check}, t.commit.Tree) }

func (s *Site) keep(got outcome) {
	if got.clean() {
		got.Log = "" // it belongs to one run
	}
	remember(s.meter, s.keyOf(got.trial), got, got.clean())
}

// onBase returns a check's outcome on the base.
func (e *exam) onBase(check policy.Check) outcome {
	e.meter.awaitSurvey()
	return e.cached(trial{check: check, purpose: "base", commit: e.Base}, e.run)
}

// confirm runs again a failure of the base that was seen beside the agent. Only
// a failure that is about to excuse something needs it.
func (e *exam) confirm(base outcome) outcome {
	if base.Unconfirmed {
		base.trial.purpose, base.trial.keep = "base, alone", nil
		if base = e.run(base.trial); e.err == nil {
			e.site.keep(base)
		}
	}
	return base
}

// logAs keeps a trial's output under a sensor's name.
func (e *exam) logAs(name string) LogKeeper {
	if e.Keep == nil {
		return nil
	}
	return func(_ string, log *proc.Spool) (string, error) {
		return e.Keep(strings.ReplaceAll(name, "/", "-"), log)
	}
}
