package sensors

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
)

// A Change is the difference between two trees, and what reading it shows.
type Change struct {
	Files  []*gitdiff.File
	Checks []record.Check
	// Unsafe means that the tree holds a secret, or could not be scanned for
	// one. It must stay in quarantine.
	Unsafe bool
}

// Inspect reads the change from one tree to another, both in repo.
func (m *Meter) Inspect(repo *git.Repo, from, to string, scope policy.Scope) (Change, error) {
	files, err := repo.Diff(from, to)
	if errors.Is(err, git.ErrDiffTooLarge) {
		check := record.Judged("size", []record.Finding{{
			Rule: "too-large", Message: err.Error(), Hint: "Remove generated files and data, or add them to .gitignore.",
		}})
		return Change{Checks: []record.Check{check}, Unsafe: true}, nil
	} else if err != nil {
		return Change{}, err
	}
	change := Change{Files: files}
	if m.config.CheckScope && scope != nil {
		change.Checks = append(change.Checks, outOfScope(files, scope))
	}
	secrets := record.Unmeasured("secrets", record.Skipped, "verify.check_bad_patterns is off")
	if m.config.ScanSecrets {
		secrets, err = m.newSecrets(repo, from, files)
	}
	change.Checks, change.Unsafe = append(change.Checks, secrets), secrets.Blocks()
	return change, err
}

func outOfScope(files []*gitdiff.File, scope policy.Scope) record.Check {
	var findings []record.Finding
	for _, file := range files {
		for _, path := range slices.Compact([]string{file.OldName, file.NewName}) { // a rename touches both
			if path != "" && !scope.Allows(path) {
				findings = append(findings, record.Finding{
					File: path, Rule: "allowed-paths", Message: "this file is outside the allowed paths",
					Hint: "Undo the change to it. Allowed: " + scope.String(),
				})
			}
		}
	}
	return record.Judged("scope", findings)
}

// newSecrets scans the added lines. A secret that the base already holds was
// only moved.
func (m *Meter) newSecrets(repo *git.Repo, base string, files []*gitdiff.File) (record.Check, error) {
	const enough = 100
	var findings []record.Finding
	var values []string
	old := map[string]bool{}
	for _, file := range files {
		text, numbers := addedLines(file)
		if text == "" {
			continue
		}
		var lines []int
		for _, match := range m.Secrets.Find(file.NewName, text) {
			line := numbers[strings.Count(text[:max(strings.Index(text, match.Value), 0)], "\n")]
			// A key of several lines is known by its longest; the first is the same in all.
			value := slices.MaxFunc(strings.Split(match.Value, "\n"), func(a, b string) int { return cmp.Compare(len(a), len(b)) })
			if _, asked := old[value]; !asked && value != "" && len(findings) < enough {
				var err error
				if old[value], err = repo.Holds(base, value); err != nil {
					return record.Check{}, err
				}
			}
			if old[value] {
				continue
			}
			if values = append(values, match.Value); !slices.Contains(lines, line) && len(findings) < enough {
				lines = append(lines, line)
				findings = append(findings, record.Finding{
					File: file.NewName, Line: line, Rule: match.Rule, Message: "this looks like a secret",
					Hint: "Remove it. Read credentials from the environment, and in tests build a plainly fake one at run time.",
				})
			}
		}
	}
	m.Secrets.Learn(slices.DeleteFunc(values, func(value string) bool { return len(value) < 8 })...)
	return record.Judged("secrets", findings), nil
}

// addedLines returns a file's new lines, and the number of each.
func addedLines(file *gitdiff.File) (string, []int) {
	var text strings.Builder
	var numbers []int
	for _, hunk := range file.TextFragments {
		n := int(hunk.NewPosition)
		for _, line := range hunk.Lines {
			if line.Op == gitdiff.OpAdd {
				text.WriteString(line.Line)
				numbers = append(numbers, n)
			}
			if line.New() {
				n++
			}
		}
	}
	return text.String(), numbers
}
