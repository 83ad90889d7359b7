package sensors

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/sensors/runner"
)

// Survey starts on the checks of the base, which the site holds, while an agent
// is working. Examine waits for the results when it needs them; done is given
// them first.
func (s *Site) Survey(ctx context.Context, keep LogKeeper, done func([]record.Check, error)) (wait func()) {
	surveyed := make(chan struct{})
	s.meter.mu.Lock()
	s.meter.surveyed = surveyed
	s.meter.mu.Unlock()
	checks := slices.DeleteFunc(s.meter.Checks(), func(check policy.Check) bool { return len(check.Paths) > 0 })
	results := make([]record.Check, len(checks))
	group, ctx := errgroup.WithContext(ctx)
	for i, check := range checks {
		group.Go(func() (err error) {
			t := trial{check: check, commit: s.Commit, keep: keep}
			got, ok := recall[outcome](s.meter, s.keyOf(t))
			if !ok {
				if got, _, err = s.share(ctx, t); err != nil {
					return err
				}
				got.Unconfirmed = !got.clean() && !got.NoTests
				s.keep(got)
				s.meter.mu.Lock()
				s.meter.unlisted = append(s.meter.unlisted, record.SuiteRun{Check: check.Name, Purpose: "base", Took: got.Took})
				s.meter.mu.Unlock()
			}
			results[i] = surveyedAs(got)
			return nil
		})
	}
	go func() {
		defer close(surveyed)
		done(results, group.Wait())
	}()
	return func() { <-surveyed }
}

func surveyedAs(got outcome) record.Check {
	check := got.Check
	check.Findings, check.Tests, check.Ledger = []record.Finding{}, len(filter(got.Results, runner.Test.Ran)), record.Ledger{}
	for _, t := range failures(got.Results) {
		check.Status = record.Fail
		check.Ledger.Add(record.Inherited, t.ID)
	}
	if got.NoTests {
		check.Status = record.Skipped
	}
	return check
}

func (m *Meter) awaitSurvey() {
	m.mu.Lock()
	surveyed := m.surveyed
	m.mu.Unlock()
	<-surveyed
}
