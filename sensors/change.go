package sensors

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/sensors/secret"
)

// A Change is the difference between two trees, and what reading it shows.
type Change struct {
	Files  []*gitdiff.File
	Checks []record.Check
	// Unsafe means that the tree holds a secret, or could not be scanned for
	// one. It must stay in quarantine.
	Unsafe bool
}

// Paths lists the files that the change touches. A rename touches two.
func (c Change) Paths() []string {
	var paths []string
	for _, file := range c.Files {
		paths = append(paths, file.OldName, file.NewName)
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return path == "" })
}

// A Span is the trees that Inspect compares.
type Span struct {
	From, To string
	Origin   string       // where the run began, since its steps count as one change for size
	Commits  []git.Commit // between From and To, if they would be delivered too
}

// Inspect reads a change whose objects are in repo.
func (m *Meter) Inspect(repo *git.Repo, span Span, scope policy.Scope) (Change, error) {
	change, err := m.inspect(repo, span, scope)
	if errors.Is(err, git.ErrDiffTooLarge) {
		check := record.Judged("size", []record.Finding{{
			Rule: "too-large", Message: err.Error(), Hint: "Remove generated files and data, or add them to .gitignore.",
		}})
		return Change{Checks: []record.Check{check}, Unsafe: true}, nil
	}
	return change, err
}

func (m *Meter) inspect(repo *git.Repo, span Span, scope policy.Scope) (change Change, err error) {
	if change.Files, err = repo.Diff(span.From, span.To); err != nil {
		return change, err
	}
	history := Change{Files: slices.Clip(change.Files)} // what a later commit undid is delivered all the same
	for _, commit := range span.Commits {
		if len(span.Commits) > 1 && len(commit.Parents) == 1 {
			files, err := repo.Diff(commit.Parents[0], commit.ID)
			if err != nil {
				return change, err
			}
			history.Files = append(history.Files, files...)
		}
	}

	if m.config.CheckScope && scope != nil {
		change.Checks = append(change.Checks, outOfScope(change, scope))
	}
	secrets := record.Unmeasured("secrets", record.Skipped, "verify.check_bad_patterns is off")
	if m.config.ScanSecrets {
		if secrets, err = m.newSecrets(repo, span.From, history.Files); err != nil {
			return change, err
		}
	}
	change.Checks, change.Unsafe = append(change.Checks, secrets, m.authority(change)), secrets.Blocks()
	if m.config.Envelope.Enabled {
		whole := change
		if span.Origin != "" && span.Origin != span.From {
			whole.Files, err = repo.Diff(span.Origin, span.To)
		}
		envelope, forbidden := m.envelope(whole, history)
		change.Checks, change.Unsafe = append(change.Checks, envelope), change.Unsafe || forbidden
	}
	return change, err
}

func outOfScope(change Change, scope policy.Scope) record.Check {
	var findings []record.Finding
	for _, path := range change.Paths() {
		if !scope.Allows(path) {
			findings = append(findings, record.Finding{
				File: path, Rule: "allowed-paths", Message: "this file is outside the allowed paths",
				Hint: "Undo the change to it. Allowed: " + scope.String(),
			})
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
	var patterns []*regexp.Regexp
	for _, pattern := range m.config.Envelope.SecretPatterns {
		patterns = append(patterns, regexp.MustCompile(pattern)) // the config has tried it
	}
	for _, file := range files {
		text, numbers := addedLines(file)
		if text == "" {
			continue
		}
		matches := m.Secrets.Find(file.NewName, text)
		for _, pattern := range patterns {
			for _, value := range pattern.FindAllString(text, enough) {
				matches = append(matches, secret.Match{Rule: "secret-pattern", Value: value})
			}
		}
		for _, match := range matches {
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
			named := slices.ContainsFunc(findings, func(f record.Finding) bool { return f.File == file.NewName && f.Line == line })
			if values = append(values, match.Value); !named && len(findings) < enough {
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
