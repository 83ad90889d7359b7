package sensors

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy/confine"
	"github.com/git-kstrl/git-kstrl/policy/input"
	"github.com/git-kstrl/git-kstrl/policy/plan"
	"github.com/git-kstrl/git-kstrl/sensors/runner"
)

const maxFixtureOutput = 16 << 20

//go:embed fixture.py
var callFunction string

// An observation is what a fixture's input gave.
type observation struct{ output, problem string }

// fixtures compares inputs and results from the pinned plan, outside the test
// runner and outside the process under test.
func (e *exam) fixtures() {
	config := e.meter.config
	if !config.Fixtures || len(e.Fixtures) == 0 {
		return
	}
	now := e.observe(e.Candidate)
	var before []observation
	onBase := func(i int) observation {
		if before == nil {
			before = e.observe(e.Base)
		}
		return before[i]
	}

	var findings []record.Finding
	var changes testChanges
	snapshots := map[string]string{}
	for i, f := range e.Fixtures {
		key, output := record.Digest(f), record.Digest(now[i].output)
		switch saved := e.Question.Snapshots[key]; {
		case now[i].problem != "":
			findings = append(findings, record.Finding{
				File: f.Input.Path, Rule: record.Line(f.Description, 100), Message: e.meter.Secrets.Redact(now[i].problem),
				Detail: e.meter.Secrets.Redact(record.Clip(now[i].output, 1000)), Hint: "This fixture is part of the plan. Change the code to meet it.",
				Advisory: !e.Final && onBase(i).problem != "", // it may be a later story's
			})
		case f.Type == "file": // any edit would be a change
		case config.Snapshots && saved != "" && saved != output && record.Digest(onBase(i).output) == saved: // else it is never the same twice
			changes.add(runner.Test{ID: f.Description, Filter: f.Description}, fmt.Sprintf("its output was %q and is now %q", record.Line(onBase(i).output, 100), record.Line(now[i].output, 100)))
			fallthrough
		default:
			snapshots[key] = output
		}
	}
	e.add(record.Judged("fixtures", findings))
	if changes != nil {
		e.add(e.contest("snapshots", changes, nil))
	}
	if findings == nil && e.Final && config.Snapshots {
		e.Measurement.Snapshots = snapshots
	}
}

func (e *exam) observe(commit git.Commit) []observation {
	seen := make([]observation, len(e.Fixtures))
	err := cmp.Or(e.err, e.site.stage(e.ctx, trial{commit: commit}))
	for i, f := range e.Fixtures {
		if err != nil {
			seen[i].problem = "it could not be run: " + record.Line(err.Error(), 200)
		} else {
			seen[i] = e.site.observe(e.ctx, f)
		}
	}
	e.fail(context.Cause(e.ctx))
	return seen
}

func (s *Site) observe(ctx context.Context, f plan.Fixture) observation {
	want := f.Expected
	switch f.Type {
	case "file":
		data := s.Read(f.Input.Path, maxFixtureOutput)
		_, absent := os.Stat(filepath.Join(s.Dir, f.Input.Path))
		switch wanted := want.Exists == nil || *want.Exists; {
		case wanted && absent != nil:
			return observation{problem: "the file does not exist"}
		case !wanted && absent == nil:
			return observation{problem: "the file should not exist"}
		}
		return observation{problem: substrings(string(data), want.Has, want.Lacks)}
	case "cli":
		words, _ := f.Words() // the plan's reader has tried it
		output, code, problem := s.call(ctx, words)
		if problem == "" && want.ExitCode != nil && code != *want.ExitCode {
			problem = fmt.Sprintf("it exited with status %d, not %d", code, *want.ExitCode)
		}
		return observation{output, cmp.Or(problem, substrings(output, want.StdoutHas, want.StdoutLacks))}
	}

	scratch, err := os.MkdirTemp("", "kstrl-")
	if err != nil {
		return observation{problem: err.Error()}
	}
	defer os.RemoveAll(scratch)
	answer := filepath.Join(scratch, "answer.json")
	request, _ := json.Marshal(f.Input)
	python := cmp.Or(proc.Find(".venv/bin/python", s.Dir, nil), "python3")
	_, _, problem := s.call(ctx, []string{python, "-c", callFunction, string(request), answer}, scratch)
	data, _ := input.Bytes(answer, maxFixtureOutput)
	var got, expected any
	wanted, _ := json.Marshal(want)
	if json.Unmarshal(data, &got) != nil || json.Unmarshal(wanted, &expected) != nil {
		return observation{problem: cmp.Or(problem, "the function could not be imported, or did not return plain data")}
	}
	if !reflect.DeepEqual(got, expected) {
		problem = fmt.Sprintf("got %s, want %s", record.Clip(string(data), 200), record.Clip(string(wanted), 200))
	}
	return observation{string(data), problem}
}

// call runs a program with no shell, and returns its standard output.
func (s *Site) call(ctx context.Context, args []string, writable ...string) (output string, code int, problem string) {
	program := proc.Find(args[0], s.Dir, s.path)
	if program == "" {
		return "", 0, "there is no program " + args[0]
	}
	spool, err := proc.NewSpool(maxFixtureOutput)
	if err != nil {
		return "", 0, err.Error()
	}
	defer spool.Close()
	limit := s.meter.config.FixtureTimeout.Duration()
	exit, err := proc.Run(ctx, proc.Command{
		Args: append([]string{program}, args[1:]...), Dir: s.Dir, Env: s.path,
		Stdout: spool, Stderr: io.Discard, Timeout: limit, Cell: s.Cell(confine.Check).With(writable...),
	})
	data, _ := io.ReadAll(spool.Reader())
	switch {
	case err != nil:
		problem = err.Error()
	case exit.TimedOut:
		problem = fmt.Sprintf("it was stopped after %s (fixtures.timeout)", limit)
	case spool.Len() > maxFixtureOutput:
		problem = fmt.Sprintf("it printed over %d MiB", maxFixtureOutput>>20)
	}
	return strings.ReplaceAll(string(data), s.Dir, "."), exit.Code, problem
}

func substrings(text string, has, lacks []string) string {
	for _, part := range has {
		if !strings.Contains(text, part) {
			return fmt.Sprintf("it lacks %q", part)
		}
	}
	for _, part := range lacks {
		if strings.Contains(text, part) {
			return fmt.Sprintf("it should not have %q", part)
		}
	}
	return ""
}
