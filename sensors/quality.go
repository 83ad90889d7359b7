package sensors

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/sensors/syntax"
)

var suppression = regexp.MustCompile(`#\s*(?:ruff: *)?noqa|#\s*(?:type|pyright): *ignore|#\s*mypy: *(?:ignore|disable)|#\s*pylint: *disable|` +
	`//\s*nolint|//\s*lint:(?:file-)?ignore|eslint-disable|biome-ignore|@ts-(?:ignore|expect-error|nocheck)|#!?\[(?:allow|expect)\(`)

// adequacy reads the tests that the change adds or edits, and counts the
// suppressions of lint and type findings.
func (e *exam) adequacy(suites []*suite) {
	q := e.meter.config.Quality
	if !q.Adequacy {
		return
	}
	var findings []record.Finding
	added := e.addedLines()
	for _, file := range e.Change.Files {
		if !syntax.Reads(file.NewName) {
			continue
		}
		before, after := e.meter.file(e.Base, file.OldName), e.meter.file(e.Candidate, file.NewName)
		if file.OldName == "" {
			before = nil
		}
		extra := len(suppression.FindAll(after, -1)) - len(suppression.FindAll(before, -1))
		for i, line := range strings.Split(string(after), "\n") {
			if extra > 0 && added[file.NewName][i+1] && suppression.MatchString(line) {
				findings = append(findings, record.Finding{File: file.NewName, Line: i + 1, Rule: "new_suppression", Message: "this silences a check", Hint: "Fix what it found."})
			}
		}
		if strings.HasSuffix(file.NewName, ".rs") || slices.ContainsFunc(suites, func(s *suite) bool { return s.layout.defines(file.NewName) }) {
			findings = append(findings, weakTests(q, file.NewName, syntax.Tests(file.NewName, before), syntax.Tests(file.NewName, after))...)
		}
	}
	for i := range findings {
		findings[i].Advisory = q.AdequacyMode == policy.Advise
	}
	e.add(e.meter.present(outcome{Name: "adequacy", trial: trial{commit: e.Candidate}}, findings, false))
}

func weakTests(q policy.Quality, file string, before, after []syntax.Test) []record.Finding {
	const hint = "Assert an expected value or error."
	was := map[string]syntax.Oracle{}
	for _, t := range before {
		was[t.Name] = max(was[t.Name], t.Oracle)
	}
	var findings []record.Finding
	best := syntax.NoOracle
	for _, t := range after {
		best = max(best, t.Oracle)
		switch old, existed := was[t.Name]; {
		case existed && t.Oracle < old:
			findings = append(findings, record.Finding{File: file, Line: t.Line, Rule: "assertion_removed", Message: t.Name + " checks less than it did", Hint: hint})
		case !existed && t.Oracle == syntax.NoOracle && q.NoAssertion:
			findings = append(findings, record.Finding{File: file, Line: t.Line, Rule: "no_oracle", Message: t.Name + " asserts nothing", Hint: hint})
		}
	}
	if before == nil && best == syntax.WeakOracle && q.StrongOracle {
		findings = append(findings, record.Finding{File: file, Line: after[0].Line, Rule: "weak_oracle", Message: "no test in this new file states what it expects", Hint: hint})
	}
	return findings
}

// deadCode finds functions that the change adds and nothing mentions. A command
// in the config takes its place.
func (e *exam) deadCode(suites []*suite) {
	if q := e.meter.config.Quality; !q.DeadCode || q.DeadCodeCommand != "" {
		return
	}
	var findings []record.Finding
	var names []string
	added := e.addedLines()
	for _, file := range e.paths {
		if !syntax.Reads(file) || slices.ContainsFunc(suites, func(s *suite) bool { return s.layout.owns(file) }) {
			continue
		}
		for _, f := range syntax.Internal(file, e.meter.file(e.Candidate, file)) {
			if added[file][f.Line] {
				names = append(names, f.Name)
				findings = append(findings, record.Finding{File: file, Line: f.Line, Rule: f.Name, Message: "nothing uses this function", Hint: "Use it, test it or remove it."})
			}
		}
	}
	if names != nil {
		uses, err := e.meter.repo.Uses(e.Candidate.Tree, names)
		e.fail(err)
		findings = filter(findings, func(f record.Finding) bool { return uses[f.Rule] < 2 })
	}
	e.add(record.Judged("dead-code", findings))
}

var (
	critiqueHeading = regexp.MustCompile(`(?im)^#+\s*self[- ]critique.*$`)
	critiqueBullet  = regexp.MustCompile(`^\s*(?:[-*+]|\d+[.)])\s+(?:\S+\s+){3,}\S`)
)

// SelfCritique requires that the notes end on a Self-Critique section with enough
// bullets of four words or more. It is new only if earlier, the notes as they
// were at the last step, do not have it.
func SelfCritique(notes, earlier string, bullets int) record.Check {
	found, sections := 0, critiqueHeading.Split(notes, -1)
	if last := sections[len(sections)-1]; len(sections) > 1 {
		for line := range strings.Lines(last) {
			if strings.HasPrefix(line, "#") {
				break
			}
			if critiqueBullet.MatchString(line) && !strings.Contains(earlier, strings.TrimSpace(line)) {
				found++
			}
		}
	}
	if found >= bullets {
		return record.Judged("self-critique", nil)
	}
	return record.Judged("self-critique", []record.Finding{{
		Rule: "self-critique", Message: fmt.Sprintf("the notes have %s of self-critique, and need %d", record.Count(found, "new bullet"), bullets),
		Hint: "Add a section `## Self-Critique` to your notes, with a bullet for each way in which this change could be wrong.",
	}})
}
