package sensors

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/sensors/report"
	"github.com/git-kstrl/git-kstrl/sensors/stack"
)

// maxLog is how much of a check's output is kept.
const maxLog = 64 << 20

// Evidence says, for a receipt, what the status of a check rests on.
const Evidence = "exit codes in a clean checkout"

// A LogKeeper stores a check's output, redacted, and returns where.
type LogKeeper func(check string, log *proc.Spool) (string, error)

// Measure runs the site's checks side by side. A failure that another copy of
// the same check may have caused is confirmed alone.
func (s *Site) Measure(ctx context.Context, keep LogKeeper) ([]record.Check, error) {
	return s.each(ctx, func(ctx context.Context, check stack.Check) (record.Check, error) {
		result, crowded, err := s.share(ctx, check, keep)
		if err == nil && crowded && result.Blocks() {
			result, err = s.alone(ctx, check, keep)
		}
		return result, err
	})
}

// Survey is Measure for a tree that an agent is working beside. No verdict
// rests on its failures, so they are marked and not run again.
func (s *Site) Survey(ctx context.Context, keep LogKeeper) ([]record.Check, error) {
	return s.each(ctx, func(ctx context.Context, check stack.Check) (record.Check, error) {
		result, _, err := s.share(ctx, check, keep)
		result.Unconfirmed = result.Blocks() && !result.NoTests
		return result, err
	})
}

func (s *Site) each(ctx context.Context, run func(context.Context, stack.Check) (record.Check, error)) ([]record.Check, error) {
	checks := s.Commands.Checks()
	results := make([]record.Check, len(checks))
	group, ctx := errgroup.WithContext(ctx)
	for i, check := range checks {
		key := s.cacheKey(check)
		if cached, ok := s.meter.recall(key); ok {
			results[i] = cached
			continue
		}
		group.Go(func() (err error) {
			if results[i], err = run(ctx, check); err == nil {
				s.meter.remember(key, results[i])
			}
			return err
		})
	}
	return results, group.Wait()
}

// execute runs one command and reads its output.
func (s *Site) execute(ctx context.Context, check stack.Check, keep LogKeeper) (record.Check, error) {
	log, err := proc.NewSpool(maxLog)
	if err != nil {
		return record.Check{}, err
	}
	defer log.Close()
	limit := s.meter.config.CheckTimeout.Duration()
	exit, err := proc.Run(ctx, proc.Command{Args: proc.Shell(check.Command), Dir: s.Dir, Env: s.env, Stdout: log, Timeout: limit})
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return record.Check{}, err
	}
	output, err := report.Parse(log.Reader(), s.Dir, s.files)
	if err != nil {
		return record.Check{}, err
	}

	result := record.Judged(check.Name, nil)
	if exit.Code != 0 || exit.TimedOut {
		result = s.failure(check, exit, output)
	}
	result.Command, result.ExitCode, result.Took = check.Command, exit.Code, record.Took(exit.Took)
	result.NoTests = output.NoTests && !exit.TimedOut && len(output.Findings) == 0
	if keep != nil && log.Len() > 0 {
		result.Log, err = keep(check.Name, log)
	}
	return result, err
}

func (s *Site) failure(check stack.Check, exit proc.Exit, output report.Report) record.Check {
	whole := record.Finding{Rule: "exit-status", Message: fmt.Sprintf("`%s` exited with status %d", check.Command, exit.Code), Detail: output.Excerpt}
	status, why := record.Fail, ""
	switch {
	case exit.TimedOut:
		status, why = record.Unknown, fmt.Sprintf("stopped after %s (timeout.verification_check)", s.meter.config.CheckTimeout.Duration())
		whole.Rule, whole.Message, whole.Hint = "timeout", fmt.Sprintf("`%s` was %s", check.Command, why), "Look for a hang or an endless loop."
	case exit.NotRunnable():
		status, why = record.Unknown, "a program is missing or cannot be executed"
	}
	findings := output.Findings
	if !output.Known || status == record.Unknown {
		findings = append([]record.Finding{}, findings[:min(len(findings), 10)]...)
		findings = append(findings, whole)
	}
	result := record.Judged(check.Name, findings)
	result.Status, result.Note, result.NotRunnable = status, cmp.Or(why, result.Note), exit.NotRunnable()
	redact := s.meter.Secrets.Redact
	for i := range result.Findings {
		f := &result.Findings[i]
		detail := cmp.Or(strings.ReplaceAll(f.Detail, s.Dir+"/", ""), report.Source(s.Dir, *f))
		if f.Line > 0 && slices.ContainsFunc(result.Findings[:i], func(e record.Finding) bool { return e.File == f.File && e.Line == f.Line }) {
			detail = "" // the cases of one test share their source
		}
		f.Rule, f.Message, f.Detail = redact(f.Rule), redact(f.Message), redact(detail)
	}
	return result
}

// AgainstBase settles the checks that found no tests. They are skipped while
// the base has none, and fail where the base had some.
func AgainstBase(checks, base []record.Check) []record.Check {
	had := map[string]bool{}
	for _, check := range base {
		had[check.Name] = !check.NoTests
	}
	settled := append([]record.Check{}, checks...)
	for i, check := range settled {
		if !check.NoTests {
			continue
		}
		settled[i].Status, settled[i].Note, settled[i].Findings = record.Skipped, "no tests found", []record.Finding{}
		if had[check.Name] {
			settled[i].Status = record.Fail
			settled[i].Findings = []record.Finding{{Rule: "no-tests", Message: "no tests were found, though the base has some", Hint: "Restore the tests."}}
		}
	}
	return settled
}
