package runner

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

var nodeTest = javaScript(&Runner{
	Name:   "node --test",
	Claims: func(args []string) bool { return slices.Contains(args, "--test") },
	Tests:  []string{"{test,test-*,*-test,*_test}" + scripts, "**/test/**/*" + scripts},
	Run:    runNodeTest,
})

func runNodeTest(c *Call) []Test {
	// Reporters and destinations are paired in order, so ours go first, as a pair.
	ours := []string{"--test-reporter=" + filepath.Join(c.Hooks, "node-reporter.mjs"), "--test-reporter-destination=" + c.Scratch}
	if !hasFlag(c.Args, "--test-reporter") {
		ours = append(ours, "--test-reporter=spec")
	}
	if !hasFlag(c.Args, "--test-reporter-destination") {
		ours = append(ours, "--test-reporter-destination=stdout")
	}
	args := c.Args
	if c.Only != nil {
		args = append(nodeOptions(args), c.files()...)
		if filters := c.filters(); filters != nil && !hasFlag(args, "--test-name-pattern") {
			ours = append(ours, "--test-name-pattern=^"+anyOf(filters)+"$")
		}
	}
	c.start(append(ours, args...), false, nil)

	var tests []Test
	var path []string
	events, _ := os.ReadFile(c.Scratch)
	for line := range bytes.Lines(events) {
		var e struct {
			Type, Name, File string
			Nesting          int
			Skipped, Suite   bool
		}
		if json.Unmarshal(line, &e) != nil {
			continue
		}
		path = append(path[:min(max(e.Nesting, 0), len(path))], e.Name)
		file, name := c.relative(e.File), strings.Join(path, " > ")
		t := Test{ID: file + " > " + name, Name: name, Group: file, Filter: path[0], File: file, Status: record.Pass}
		if e.Skipped {
			t.Status = record.Skipped
		} else if e.Type == "test:fail" {
			t.Status = record.Fail
		}
		switch {
		case e.Type == "test:start", e.Suite:
		case e.Nesting > 0 || c.relative(e.Name) != file:
			tests = append(tests, t)
		case t.Status == record.Fail: // the file stands in for tests that it never reported
			tests = append(tests, Test{ID: file, Name: file, Group: file, File: file, Status: Unbuilt})
		}
	}
	return numbered(tests)
}

// nodeOptions returns the arguments before the first that names tests.
func nodeOptions(args []string) []string {
	takesValue := strings.Fields(`-r --require --import --loader --experimental-loader -C --conditions --env-file
		--test-reporter --test-reporter-destination --test-name-pattern --test-skip-pattern --test-concurrency --test-timeout`)
	for i := 0; i < len(args); i++ {
		if slices.Contains(takesValue, args[i]) {
			i++
		} else if !strings.HasPrefix(args[i], "-") {
			return args[:i:i]
		}
	}
	return slices.Clip(args)
}
