package sensors

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/confine"
	"github.com/git-kstrl/git-kstrl/sensors/report"
	"github.com/git-kstrl/git-kstrl/sensors/runner"
	"github.com/git-kstrl/git-kstrl/sensors/stack"
)

// maxLog is how much of a check's output is kept.
const maxLog = 64 << 20

// A LogKeeper stores a command's output under a name, redacted, and returns where.
type LogKeeper func(name string, log *proc.Spool) (string, error)

// A trial is one run of a check's command on some files. Every sensor that runs
// anything does so by a trial.
type trial struct {
	check   policy.Check
	purpose string
	commit  git.Commit
	overlay
	only    []runner.Test // nil for all
	timeout time.Duration // if shorter than the config's
	keep    LogKeeper
	tenant  confine.Tenant
}

// An overlay is how a trial's files differ from its commit.
type overlay struct {
	from  git.Commit
	take  []string // as from has them, or absent
	write map[string][]byte
}

func (o overlay) paths() []string {
	return slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(o.take), maps.Keys(o.write))))
}

// An outcome is what a trial gave. Its status is that of the exit code, and its
// findings are all that the output has, without their source.
type outcome struct {
	record.Check
	Results []runner.Test
	Rewrote []string       // tracked files, if it ran tests on a commit as it is
	Known   bool           // the findings say all that matters in the output
	NoTests bool           // the runner says that it found none
	Whole   record.Finding `json:"-"` // the exit code, with the output's head and tail

	trial  trial
	beside *outcome // of an earlier run that another copy may have failed
	flaky  bool     // some failures were flakes, and now stand as passes
}

// stage makes the site hold exactly a trial's files.
func (s *Site) stage(ctx context.Context, t trial) error {
	s.altered = true // an earlier command has left its traces
	if err := s.Load(ctx, t.commit); err != nil {
		return err
	}
	s.altered = len(t.take)+len(t.write) > 0
	var err error
	if len(t.take) > 0 {
		err = s.Take(ctx, t.from.ID, t.take)
	}
	for path, data := range t.write {
		err = errors.Join(err, s.Write(path, data))
	}
	s.files = append(s.files, t.paths()...)
	slices.Sort(s.files)
	s.files = slices.Compact(s.files)
	return err
}

// confirmed runs a staged trial. A failure that another copy of the same check
// may have caused is confirmed alone.
func (s *Site) confirmed(ctx context.Context, t trial, ran func(trial, outcome)) (outcome, error) {
	got, crowded, err := s.share(ctx, t)
	if ran(t, got); err == nil && crowded && got.Blocks() {
		beside := got
		t.purpose += ", alone"
		got, err = s.alone(ctx, t)
		got.beside = &beside
		ran(t, got)
	}
	return got, err
}

// execute runs a command in the site as it is, and reads what it gave.
func (s *Site) execute(ctx context.Context, t trial) (outcome, error) {
	log, err := proc.NewSpool(maxLog)
	if err != nil {
		return outcome{}, err
	}
	defer log.Close()
	session, err := runner.NewSession(s.Home, s.Dir, t.only)
	if err != nil {
		return outcome{}, err
	}
	defer session.Close()

	limit := s.meter.config.CheckTimeout.Duration()
	if t.timeout > 0 && (limit == 0 || t.timeout < limit) {
		limit = t.timeout
	}
	exit, err := proc.Run(ctx, proc.Command{
		Args: proc.Shell(t.check.Command), Dir: s.Dir, Env: append(slices.Clip(s.env), session.Env()),
		Stdout: log, Timeout: limit, Cell: s.Cell(t.tenant).With(session.Dir),
	})
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return outcome{}, err
	}
	output, err := report.Parse(log.Reader(), s.Dir, s.files, t.check.Format)
	if err != nil {
		return outcome{}, err
	}

	got := outcome{
		trial: t, Results: session.Tests(), Known: output.Known,
		Name: t.check.Name, Status: record.Pass, Command: s.meter.Secrets.Redact(t.check.Command), ExitCode: exit.Code, Took: record.Took(exit.Took),
	}
	got.Whole = record.Finding{Rule: "exit-status", Message: fmt.Sprintf("`%s` exited with status %d", got.Command, exit.Code), Detail: strings.ReplaceAll(output.Excerpt, s.Dir+"/", "")}
	if len(got.Results) == 0 && mayHaveTests(t.check) {
		got.Results = s.foreignResults(ctx, log, t.check.Name)
	}
	if len(got.Results) > 0 && t.only == nil && len(t.paths()) == 0 {
		if got.Rewrote, err = s.Modified(ctx); err != nil {
			return got, err
		}
	}
	got.NoTests = output.NoTests && len(got.Results) == 0 && len(output.Findings) == 0 && !exit.TimedOut
	switch {
	case exit.TimedOut:
		got.Status, got.Note, got.Known = record.Unknown, fmt.Sprintf("stopped after %s (timeout.verification_check)", limit), false
		got.Whole.Rule, got.Whole.Message, got.Whole.Hint = "timeout", fmt.Sprintf("`%s` was %s", got.Command, got.Note), "Look for a hang or an endless loop."
	case exit.NotRunnable():
		got.Status, got.Note, got.Known, got.NotRunnable = record.Unknown, "a program is missing or cannot be executed", false, true
	case exit.Code != 0:
		got.Status = record.Fail
	}
	if !got.clean() {
		got.Findings = output.Findings
	}
	if t.keep != nil && log.Len() > 0 {
		got.Log, err = t.keep(t.check.Name, log)
	}
	return got, err
}

// clean reports whether the command passed, and so did every test that it ran.
func (o outcome) clean() bool {
	return o.Status == record.Pass && !slices.ContainsFunc(o.Results, runner.Test.Failed)
}

func mayHaveTests(check policy.Check) bool {
	return !slices.Contains([]string{"setup", "lint", "typecheck", "dead-code"}, check.Name)
}

// foreignResults reads the tests of a runner that has no shim: TAP in the output
// or, for the test check, any JUnit XML that the command left.
func (s *Site) foreignResults(ctx context.Context, log *proc.Spool, name string) []runner.Test {
	if tests := runner.ReadTAP(log.Reader()); len(tests) > 0 || name != "test" {
		return tests
	}
	paths, _ := s.Untracked(ctx, "*.xml", slices.Concat(s.installed.Keep, stack.BuildCaches(s.Dir))) // without them, the exit code judges
	var reports []io.Reader
	for _, path := range paths {
		reports = append(reports, bytes.NewReader(s.Read(path, maxLog)))
	}
	return runner.ReadJUnit(reports...)
}

// present makes a check of an outcome and some findings, with their source. With
// whole set, the head and tail of the output follow them.
func (m *Meter) present(o outcome, findings []record.Finding, whole bool) record.Check {
	if whole {
		findings = append(slices.Clip(findings[:min(len(findings), 15)]), o.Whole)
	}
	judged := record.Judged(o.Name, findings)
	check := o.Check
	check.Findings, check.Note = judged.Findings, cmp.Or(check.Note, judged.Note)
	if check.Status != record.Unknown {
		check.Status = judged.Status
	}
	for i := range check.Findings {
		f := &check.Findings[i]
		again := slices.ContainsFunc(check.Findings[:i], func(e record.Finding) bool { return e.File == f.File && e.Line == f.Line })
		if f.Line > 0 && !again { // the cases of one test share their source
			f.Detail = report.Source(m.fileOf(o.trial, f.File), f.Line)
		}
		f.Rule, f.Message, f.Detail = m.Secrets.Redact(f.Rule), m.Secrets.Redact(f.Message), m.Secrets.Redact(f.Detail)
	}
	return check
}

// fileOf returns a file as a trial has it, or nil.
func (m *Meter) fileOf(t trial, path string) []byte {
	if data, ok := t.write[path]; ok {
		return data
	}
	if slices.Contains(t.take, path) {
		return m.file(t.from, path)
	}
	return m.file(t.commit, path)
}

// file returns a file of a commit, or nil.
func (m *Meter) file(commit git.Commit, path string) []byte {
	data, _ := m.repo.Blob(commit.Tree + ":" + path)
	return data
}
