package sensors

import (
	"regexp"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
)

// lint judges a check that runs no tests, under the candidate's configuration
// and under the base's.
func (e *exam) lint(check policy.Check, got outcome) {
	result := e.onlyNew(got)
	e.add(result)
	config := e.overlay(e.lintLayout(check.Command), e.Candidate, e.Base, e.MayChangeTests, true)
	if !e.Claimed || result.Blocks() || len(config.paths()) == 0 {
		return
	}
	name := check.Name + "/base-config"
	old := e.onlyNew(e.run(trial{check: check, purpose: "base configuration", commit: e.Candidate, overlay: config, keep: e.logAs(name)}))
	old.Name, old.Command, old.NotRunnable = name, "", false
	if old.Blocks() {
		if base := e.onBase(check); base.Blocks() && !base.Known { // there was nothing to weaken
			return
		}
		change := e.wholesale(config, check.Name+" fails with the base's "+strings.Join(config.paths(), ", "))
		change[0].Aliases = append(change[0].Aliases, check.Name, name)
		contested := e.contest(name, change, nil)
		contested.Findings, contested.Log = append(contested.Findings, old.Findings...), old.Log
		old, e.TestFiles = contested, append(e.TestFiles, config.paths()...)
	}
	e.add(old)
}

var lineNumbers = regexp.MustCompile(`(line |:)\d+`)

// onlyNew passes a failed check if all its findings were read, and the base has
// them all. Code moves, so findings are compared by rule and message, and the
// files that the change touches count as one.
func (e *exam) onlyNew(got outcome) record.Check {
	if got.NoTests { // nor any code
		check := e.meter.present(got, nil, false)
		check.Status, check.Note = record.Skipped, "nothing to check"
		return check
	}
	if got.Status == record.Pass {
		return e.meter.present(got, nil, false)
	}
	base := e.onBase(got.trial.check)
	got.NotRunnable = got.NotRunnable && base.NotRunnable
	if !got.Known || !base.Known || base.ExitCode != got.ExitCode {
		return e.meter.present(got, got.Findings, !got.Known)
	}

	key := func(f record.Finding) string {
		if e.touches(f.File) {
			f.File = ""
		}
		return f.File + "\x00" + f.Rule + "\x00" + lineNumbers.ReplaceAllString(f.Message, "")
	}
	had := map[string]int{}
	for _, f := range base.Findings {
		had[key(f)]++
	}
	// Of several alike, the new one is most likely on a line that the change added.
	added := e.addedLines()
	findings := keptFirst(got.Findings, func(f record.Finding) bool { return !added[f.File][f.Line] })
	fresh := filter(findings, func(f record.Finding) bool {
		had[key(f)]--
		return had[key(f)] < 0
	})
	old := len(findings) - len(fresh)
	if len(e.paths) == 0 { // with no change to speak of, they are all that there is to show
		for _, f := range findings {
			f.Advisory = true
			fresh = append(fresh, f)
		}
	}
	check := e.meter.present(got, fresh, false)
	if old > 0 && check.Note == "" {
		check.Note = record.Count(old, "inherited finding")
	}
	return check
}

// addedLines returns the numbers of the lines that the change adds, by file.
func (e *exam) addedLines() map[string]map[int]bool {
	added := map[string]map[int]bool{}
	for _, file := range e.Change.Files {
		_, numbers := addedLines(file)
		added[file.NewName] = map[int]bool{}
		for _, n := range numbers {
			added[file.NewName][n] = true
		}
	}
	return added
}
