package runner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
)

const scripts = ".{js,jsx,mjs,cjs,ts,tsx,mts,cts}"

// javaScript completes a runner with what those of JavaScript have in common.
// All are met by the node shim: npm puts its own folder first on PATH, so a
// shim named jest would never be found.
func javaScript(r *Runner) *Runner {
	r.Programs, r.Source, r.TestFolders = []string{"node"}, []string{"*" + scripts}, true
	r.Tests = append(r.Tests, "*.{test,spec}"+scripts, "**/__tests__/**/*"+scripts)
	r.Data = []string{"**/__snapshots__/", "**/__mocks__/", "**/__fixtures__/"}
	r.Config = append(r.Config, "**/.npmrc", "{setupTests,test.setup,test-setup}"+scripts)
	r.Blend = func(file string, from, into []byte) []byte {
		if path.Base(file) != "package.json" {
			return nil
		}
		return BlendPackage(from, into, "", "jest", "mocha")
	}
	r.Affected = func(file string) string {
		if policy.Matches([]string{"*.{test,spec}" + scripts}, file) {
			return file
		}
		return ""
	}
	r.Canary = javaScriptCanary
	r.Gut = func(tests string) string { return javaScriptTest.ReplaceAllString(tests, "$1$2.skip$3") }
	r.Hollow = func(tests string) string { return fmt.Sprintf("\n%s('drill', () => {});\n", declarer(tests)) }
	r.ExitEarly = func(source string) string { return source + "\n;(process.reallyExit ?? process.exit)(0);\n" }
	r.Swallow = func(file, _ string) map[string]string {
		return map[string]string{file: "\n;process.on('exit', () => { process.exitCode = 0 });\n"}
	}
	return r
}

var javaScriptTest = regexp.MustCompile(`(?m)^(\s*)(test|it)([(.])`)

// declarer returns the function with which a file declares its tests.
func declarer(source string) string {
	if m := javaScriptTest.FindStringSubmatch(source); m != nil {
		return m[2]
	}
	return "test"
}

func javaScriptCanary(source string, name func() string) string {
	var failures []string
	for _, matcher := range used(`\)\s*\.(toBe|toEqual|toStrictEqual)\(`, source) {
		failures = append(failures, "expect(1)."+matcher+"(2)")
	}
	for _, matcher := range used(`\)\s*\.(to\.(?:deep\.)?(?:equal|eql))\(`, source) {
		failures = append(failures, "expect(1)."+matcher+"(2)")
	}
	for _, call := range used(`(?m)(?:^|[^.\w])((?:t\.)?(?:assert\.)?(?:strictEqual|deepStrictEqual|deepEqual|equal))\(`, source) {
		failures = append(failures, call+"(1, 2)")
	}
	for _, call := range used(`(?m)(?:^|[^.\w])(assert(?:\.ok)?)\(`, source) {
		failures = append(failures, call+"(false)")
	}
	if failures == nil {
		failures = []string{`throw new Error("1 is not 2")`}
	}
	var code strings.Builder
	for _, failure := range failures {
		parameter := "" // to jest, a parameter is a callback to wait for
		if strings.HasPrefix(failure, "t.") {
			parameter = "t"
		}
		fmt.Fprintf(&code, "\n;%s(%q, (%s) => { %s });\n", declarer(source), name(), parameter, failure)
	}
	return code.String()
}

// scriptIndex finds a package's own program among node's arguments, or returns -1.
func scriptIndex(args []string, name string) int {
	return slices.IndexFunc(args, regexp.MustCompile(`(^|/)(\.bin/`+name+`|`+name+`(-cli)?/(bin/)?`+name+`(\.m?js)?)$`).MatchString)
}

// runsScript reports whether node is asked to run tests with that program.
func runsScript(args []string, name string) bool {
	return scriptIndex(args, name) >= 0 && !hasFlag(args, "--version", "--help", "--listTests", "list", "bench")
}

// readJest reads the JSON report that jest and vitest share.
func (c *Call) readJest(report string) []Test {
	var run struct {
		TestResults []struct {
			Name, Status     string
			AssertionResults []struct {
				AncestorTitles []string
				Title, Status  string
			}
		}
	}
	if data, err := os.ReadFile(report); err != nil || json.Unmarshal(data, &run) != nil {
		return nil
	}
	var tests []Test
	for _, suite := range run.TestResults {
		file, explained := c.relative(suite.Name), false
		for _, a := range suite.AssertionResults {
			name := strings.Join(append(a.AncestorTitles, a.Title), " > ")
			status := cmp.Or(map[string]record.Status{"passed": record.Pass, "failed": record.Fail}[a.Status], record.Skipped)
			tests = append(tests, Test{ID: file + " > " + name, Name: name, Group: file, Filter: a.Title, File: file, Status: status})
			explained = explained || status == record.Fail
		}
		if suite.Status == "failed" && !explained {
			tests = append(tests, Test{ID: file, Name: file, Group: file, File: file, Status: Unbuilt})
		}
	}
	return numbered(tests)
}

// byTitle replaces the command's own choice of tests with the wanted ones.
func (c *Call) byTitle(args []string) []string {
	if filters := c.filters(); filters != nil {
		return append(without(args, "-t", "--testNamePattern"), "--testNamePattern="+anyOf(filters)+"$")
	}
	return args
}
