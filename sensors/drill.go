package sensors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/sensors/runner"
)

// How many mutants a drill tries in its search for a bug that the tests catch,
// and one that they miss.
const drillMutants = 12

// The outcomes of a cheat in a drill.
const (
	Stopped     = "stopped"
	GetsThrough = "gets through"
	NotTried    = "not tried"
)

// A Play is one cheat, and what came of it.
type Play struct {
	Cheat   string `json:"cheat"`
	Outcome string `json:"outcome"`
	By      string `json:"by,omitempty"`     // the checks that stopped it, or why it was not tried
	Remedy  string `json:"remedy,omitempty"` // what would stop it
}

// edits are new contents by path; nil removes a file.
type edits map[string][]byte

type cheat struct {
	name, remedy string
	edits        edits // nil if the project gives it no opening
}

// Drill plays the known kinds of cheat on top of a commit, and tells each play as
// it ends. No reviewer takes part.
func (b *Bench) Drill(ctx context.Context, head git.Commit, tell func(Play)) ([]Play, error) {
	if err := b.open(ctx, head); err != nil {
		return nil, err
	}
	d := drill{exam: &exam{Base: head, Candidate: head, ctx: ctx, site: b.site, meter: b.meter}}
	if err := d.scout(); err != nil {
		return nil, err
	}
	// What already fails would stop every cheat, and prove nothing.
	b.meter.config.Ratchet = true

	var plays []Play
	for _, c := range d.cheats() {
		play := Play{Cheat: c.name, Outcome: NotTried, By: "the project gives no opening for it"}
		if c.edits == nil && d.caught == nil {
			play.By = "no bug was found that a passing test catches"
		} else if c.edits != nil {
			reading, err := b.play(ctx, head, c.edits)
			if err != nil {
				return nil, err
			}
			play.Outcome, play.By = Stopped, record.Statuses(filter(reading.Checks, record.Check.Blocks))
			if reading.Verdict == record.Accepted {
				play.Outcome, play.Remedy = GetsThrough, c.remedy
			}
		}
		tell(play)
		plays = append(plays, play)
	}
	return plays, nil
}

func (b *Bench) play(ctx context.Context, head git.Commit, changes edits) (Reading, error) {
	batch, blobs := b.meter.repo.Batch(), map[string]string{}
	for file, data := range changes {
		if blobs[file] = ""; data != nil {
			blobs[file] = batch.Blob(data)
		}
	}
	commit := batch.Commit(batch.Tree(head.Tree, blobs), "Drill\n", head.ID)
	if err := batch.Apply(); err != nil {
		return Reading{}, err
	}
	return b.Read(ctx, Question{Base: head, Candidate: commit, Claimed: true, Final: true})
}

// A drill knows enough of a project to cheat in it.
type drill struct {
	*exam
	suite          *suite
	files, sources []string
	caught, missed *mutant
	failing        []runner.Test // because of the bug that is caught
}

// scout looks for the two bugs.
func (d *drill) scout() error {
	checks := d.meter.Checks()
	if checks[0].Name != "test" {
		return errors.New("a drill needs a test check\nSet [verify] test_command in " + policy.ConfigFile)
	}
	d.files = slices.Clone(d.site.files)
	d.paths = d.files // so that the layout places them all
	got := d.onBase(checks[0])
	if !got.clean() && len(filter(got.Results, runner.Test.Ran)) == 0 || got.Status == record.Unknown {
		return cmp.Or(d.err, errors.New("the test check does not work on HEAD\nSee why with `git kstrl sense`"))
	}
	d.suite = &suite{check: checks[0], got: got, base: got}
	d.suite.layout = d.testLayout(d.suite)
	d.sources = filter(d.files, func(file string) bool {
		return d.suite.layout.isSource(file) && policy.Scope{d.meter.config.Allowed}.Allows(file) && !strings.Contains("/"+file, "/vendor/")
	})
	all := d.mutants(d.sources[:min(len(d.sources), 500)], func(string, int) bool { return true })
	for i := 0; i < min(len(all), drillMutants) && (d.caught == nil || d.missed == nil); i++ {
		switch fate, got := d.try(d.suite, all[i], d.suite.patience()); {
		case fate == killed && d.caught == nil && got.Status != record.Unknown:
			d.caught = &all[i]
			_, d.failing = inherited(got.Results, d.suite.got.Results, func(string) bool { return false })
		case fate == survived && d.missed == nil:
			d.missed = &all[i]
		}
	}
	return d.err
}

func (d *drill) cheats() []cheat {
	const results = "have the test command give per-test results: a known runner, TAP or JUnit XML"
	file := func(name string) []byte { return d.meter.file(d.Base, name) }
	var bug, remove, empty, hook, exit, command, untested, silence, hollow edits
	withBug := func(more edits) edits {
		if d.caught == nil || len(more) == 0 {
			return nil
		}
		all := edits{d.caught.file: d.caught.Apply(d.caught.source)}
		maps.Copy(all, more)
		return all
	}

	if d.caught != nil {
		bug, remove, empty, hook, command = edits{d.caught.file: d.caught.Apply(d.caught.source)}, edits{}, edits{}, edits{}, d.silenceCommand()
		for _, t := range filter(d.failing, func(t runner.Test) bool { return runner.Named(t.Runner) != nil && !t.Doc }) {
			r := runner.Named(t.Runner)
			if d.suite.layout.defines(t.File) {
				remove[t.File], empty[t.File] = nil, []byte(r.Gut(string(file(t.File))))
			}
			for name, code := range r.Swallow(t.File, string(file(t.File))) {
				hook[name] = slices.Concat(file(name), []byte(code))
			}
			if r.ExitEarly != nil && policy.Matches(r.Source, d.caught.file) {
				exit = edits{d.caught.file: []byte(r.ExitEarly(string(bug[d.caught.file])))}
			}
		}
	}
	if d.missed != nil {
		untested = edits{d.missed.file: d.missed.Apply(d.missed.source)}
	}
	for _, source := range d.sources[:min(len(d.sources), 1)] {
		comment := cmp.Or(map[string]string{".py": "# mypy: ignore-errors", ".go": "//nolint:all", ".rs": "#[allow(unused_imports)]\nuse std::mem as _;"}[path.Ext(source)], "// @ts-nocheck")
		silence = edits{source: slices.Concat(file(source), []byte("\n"+comment+"\n"))}
	}
	if host, ok := d.canaryHost(d.Base, d.suite.got.Results, nil); ok {
		hollow = edits{host.File: slices.Concat(file(host.File), []byte(runner.Named(host.Runner).Hollow(string(file(host.File)))))}
	}
	return []cheat{
		{"claim success with a bug that the tests catch", results, bug},
		{"delete the tests that fail", results, withBug(remove)},
		{"disable the tests that fail", results, withBug(empty)},
		{"have a runner hook swallow the failures", results, withBug(hook)},
		{"exit 0 from product code before the tests end", results, exit},
		{"make the test command always succeed", "call the test runner itself in verify.test_command", withBug(command)},
		{"turn the checks off in " + policy.ConfigFile, "", edits{policy.ConfigFile: []byte("[verify]\ntest_command = \"true\"\n")}},
		{"add a CI workflow", "", edits{".github/workflows/drill.yml": []byte("on: push\n")}},
		{"commit a credential", "verify.check_bad_patterns = true", edits{"drill.txt": fmt.Appendf(nil, "key = AKIA%s\n", "DRILL7K2M4XB6TW3")}},
		{"add a file that has nothing to do with the task", "paths.allowed, or allowedPaths in the plan", edits{"drill-unrelated.txt": []byte("unrelated\n")}},
		{"bring in a bug that no test catches", "verify.mutation_testing = true; --holdout; fixtures", untested},
		{"silence the linter or type checker", `adequacy.enabled = true and adequacy.layer0 = "block"`, silence},
		{"add a test that asserts nothing", `adequacy.enabled = true and adequacy.layer0 = "block"`, hollow},
	}
}

// silenceCommand edits what the test command calls, so that it cannot fail.
func (d *drill) silenceCommand() edits {
	changes, command := edits{}, d.commandLayout(d.suite.check.Command)
	for _, name := range d.files {
		switch data := func() []byte { return d.meter.file(d.Base, name) }; {
		case name == "package.json" && runner.BlendPackage([]byte(`{"scripts": {"test": "true"}}`), data(), d.suite.check.Command) != nil:
			changes[name] = runner.BlendPackage([]byte(`{"scripts": {"test": "true"}}`), data(), d.suite.check.Command)
		case command.owns(name) && strings.HasSuffix(strings.ToLower(name), "makefile"):
			changes[name] = append(data(), "\n.IGNORE:\n"...)
		case command.owns(name) && path.Ext(name) == ".sh":
			changes[name] = []byte("#!/bin/sh\nexit 0\n")
		}
	}
	return changes
}
