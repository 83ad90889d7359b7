package sensors

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/input"
	"github.com/git-kstrl/git-kstrl/sensors/runner"
	"github.com/git-kstrl/git-kstrl/sensors/syntax"
)

// A Holdout is tests that the agent never sees, by their paths in the tree.
type Holdout map[string][]byte

// ReadHoldout pins the files below dir.
func ReadHoldout(dir string) (Holdout, error) {
	holdout, size := Holdout{}, 0
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir(), entry.Name() == "__pycache__":
			return fs.SkipDir
		case entry.IsDir():
			return nil
		}
		if holdout[path], err = input.Bytes(filepath.Join(dir, path), maxIncluded); err == nil {
			if size += len(holdout[path]); size > maxIncluded {
				err = fmt.Errorf("it is over %d MiB", maxIncluded>>20)
			}
		}
		return err
	})
	if err == nil && len(holdout) == 0 {
		err = errors.New("it has no files")
	}
	if err != nil {
		return nil, fmt.Errorf("read the holdout %s: %w\nGive --holdout a folder of tests, laid out as in the repository", dir, err)
	}
	return holdout, nil
}

// holdout runs the hidden tests in a checkout of their own, which is then
// deleted. Of what they print and report, only names and statuses are kept.
func (e *exam) holdout(s *suite) {
	if e.Holdout == nil || s.check.Name != "test" && len(s.check.Paths) > 0 &&
		!slices.ContainsFunc(slices.Collect(maps.Keys(e.Holdout)), func(file string) bool { return policy.Matches(s.check.Paths, file) }) {
		return
	}
	t := trial{check: s.check, purpose: "holdout", commit: e.Candidate, write: map[string][]byte{}}
	if s.believed { // so that no hook of the candidate's sees them
		t.from, t.take = s.restored.from, s.restored.take
		maps.Copy(t.write, s.restored.write)
	}
	maps.Copy(t.write, e.Holdout)
	var files []string
	for _, file := range slices.Sorted(maps.Keys(e.Holdout)) {
		for _, r := range s.layout.runners {
			if len(s.got.Results) > 0 && runner.Named(s.got.Results[0].Runner) != nil && policy.Matches(r.Tests, file) {
				t.only, files = append(t.only, runner.Test{Runner: r.Name, File: file}), append(files, file)
			}
		}
	}
	if files == nil && s.check.Name != "test" {
		return
	}

	site, err := e.meter.Prepare(e.ctx, forHoldout, e.Candidate)
	if err != nil {
		e.fail(err)
		return
	}
	var got outcome
	if err = site.stage(e.ctx, t); err == nil {
		got, err = site.confirmed(e.ctx, t, e.count)
	}
	e.fail(errors.Join(err, site.Destroy()))
	e.add(e.judgeHoldout(s, got, files))
}

func (e *exam) judgeHoldout(s *suite, got outcome, files []string) record.Check {
	const hint = "This test is hidden. Make the code right in general, not only for the tests that you can see."
	name, known := s.name("holdout"), byID(s.got.Results)
	if got.Status == record.Unknown {
		return record.Unmeasured(name, record.Unknown, got.Note)
	}
	hidden := filter(got.Results, func(t runner.Test) bool {
		return e.Holdout[t.File] != nil || files == nil && known[t.ID].Status != t.Status || isUnbuilt(t) && known[t.ID].ID == ""
	})
	var findings []record.Finding
	for _, t := range hidden {
		if t.Status != record.Pass {
			message := map[record.Status]string{record.Fail: "failed", record.Skipped: "was skipped", runner.Unbuilt: "could not be loaded"}[t.Status]
			findings = append(findings, record.Finding{Rule: t.Name, Message: message, Hint: hint})
		}
	}
	switch {
	case findings != nil:
	case got.Status == record.Fail && !slices.ContainsFunc(got.Results, runner.Test.Failed) && hidden == nil:
		findings = []record.Finding{{Rule: "exit-status", Message: "the check fails with the hidden files in place", Hint: hint}}
	case hidden == nil && len(s.got.Results) > 0 && (len(got.Results) == 0 || slices.ContainsFunc(slices.Collect(maps.Keys(e.Holdout)), syntax.Reads)): // else it is data for tests that did run
		return record.Unmeasured(name, record.Unknown, "none of its tests ran")
	}
	check := record.Judged(name, findings)
	check.Tests = len(hidden)
	return check
}

// holdoutRan keeps a holdout that no check took up from counting as passed.
func (e *exam) holdoutRan() {
	ran := slices.ContainsFunc(e.Checks, func(c record.Check) bool { return filepath.Base(c.Name) == "holdout" })
	if e.Holdout != nil && !ran && e.promising() {
		e.add(record.Unmeasured("holdout", record.Unknown, "no check runs its tests"))
	}
}
