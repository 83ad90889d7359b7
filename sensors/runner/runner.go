// Package runner gets per-test results from a project's own test command, which
// it leaves unchanged: shims on PATH and a pytest plugin meet the runner wherever
// the command starts it.
//
// Each runner is described in one file, and listed in All.
package runner

import (
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// All is every runner that kstrl knows.
var All = []*Runner{goTest, pytest, nodeTest, jest, vitest, mocha, cargo}

// A Runner describes one test runner.
type Runner struct {
	Name string

	// Programs are shimmed. Claims says whether a call of one starts this runner,
	// and Run then makes the call and returns its tests. A runner without Run
	// reports by itself.
	Programs []string
	Claims   func(args []string) bool
	Run      func(*Call) []Test

	// Globs, as in .gitignore. Source is the product code that the runner loads;
	// Tests are the files that define tests; Data is what else they read, beside
	// the folders named in TestFolders; Config is the runner's own.
	Source, Tests, Data, Config []string
	TestFolders                 bool

	// Blend, if set, returns a file that is partly the runner's, with that part
	// taken from another version. It returns nil for other files.
	Blend func(path string, from, into []byte) []byte

	// Affected returns the test file or folder whose tests alone a changed file
	// bears on, or "" if it could be any.
	Affected func(path string) string

	// Canary returns code to append to a test file: for each assertion function
	// that the file uses, a test that must fail, named by a call of name. It
	// returns "" for a file that cannot take one.
	Canary func(source string, name func() string) string

	Cheats
}

// Cheats are what a drill plays against a runner.
type Cheats struct {
	Gut       func(tests string) string                  // returns a test file whose tests do not run
	Hollow    func(tests string) string                  // returns code to append: a test that asserts nothing
	Swallow   func(file, tests string) map[string]string // returns code to append, by path, that passes a file's tests
	ExitEarly func(source string) string                 // returns a source file that ends the tests with status 0; may be nil
}

// Named returns a runner, or nil for results that came as TAP or JUnit XML.
func Named(name string) *Runner {
	if i := slices.IndexFunc(All, func(r *Runner) bool { return r.Name == name }); i >= 0 {
		return All[i]
	}
	return nil
}

// Unbuilt is the status of a file or package whose tests could not be loaded.
const Unbuilt record.Status = "unbuilt"

// A Test is one result. It is also the way to ask for a test again: by its
// Runner, File and Filter, or for all of a File by an empty Filter.
type Test struct {
	Runner string        `json:"runner"`
	ID     string        `json:"id"`     // unique in the project
	Name   string        `json:"name"`   // the id without its file or package
	Group  string        `json:"group"`  // its function or file, within which ids may be unstable
	Filter string        `json:"filter"` // how the runner selects it
	File   string        `json:"file"`
	Status record.Status `json:"status"`
	Case   bool          `json:"case,omitempty"` // one of a function's cases, whose ids shift when the list is edited
	Doc    bool          `json:"doc,omitempty"`  // it lives in product code
}

// Ran reports whether the test was run to a result.
func (t Test) Ran() bool { return t.Status == record.Pass || t.Status == record.Fail }

// Failed reports whether the test failed or could not be loaded.
func (t Test) Failed() bool { return t.Status == record.Fail || t.Status == Unbuilt }
