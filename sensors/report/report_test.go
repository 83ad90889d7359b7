package report_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/git-kstrl/git-kstrl/sensors/report"
)

var files = strings.Fields("a/x_test.go a/vet.go b/a/x_test.go broken/x.go crash/at.go crash/at_test.go lib.py tests/test_lib.py main.c lib.js lib.test.js a.ts b.js src/lib.rs")

// The files in testdata are the output of the real tools.
func TestParse(t *testing.T) {
	goTest := []string{
		"broken/x.go:3 [go] undefined: missing",
		"a/x_test.go:10 [TestTable/one_case] got 1 want 2; before that, at line 9: input: 1",
		"b/a/x_test.go:5 [TestOther] other folder",
		"crash/at.go:3 [TestAt] panic: runtime error: index out of range",
	}
	pytest := []string{"tests/test_lib.py:9 [test_value[1]] AssertionError: assert 1 == 'x'", "lib.py:6 [test_crash] json.decoder.JSONDecodeError"}
	ruff := []string{"lib.py:2 [F401] `os` imported but unused", "lib.py:6 [F821] Undefined name"}
	for name, want := range map[string][]string{
		"go-test":       goTest,
		"go-test-v":     goTest,
		"go-vet":        {"broken/x.go:3 [go] undefined: missing", "a/vet.go:5 [go] fmt.Printf format %d"},
		"pytest-auto":   pytest,
		"pytest-short":  pytest,
		"pytest-no":     {"tests/test_lib.py [test_value[1]] AssertionError", "tests/test_lib.py [test_crash] json.decoder"},
		"pytest-syntax": {"lib.py:1 [ERROR collecting tests/test_lib.py] def broken(: ^ SyntaxError"},
		"mypy":          {`lib.py:6 [name-defined] Name "undefined"`, "lib.py:10 [return-value] Incompatible return"},
		"ruff":          ruff,
		"ruff-concise":  ruff,
		"jest":          {"lib.test.js:4 [lib › gives two] expect(received).toBe(expected) // Object.is equality Expected: 2 Received: 1", "lib.js:2 [survives] TypeError: no good"},
		"vitest":        {"lib.test.js:4 [lib.test.js > lib > gives two] AssertionError: expected 1 to be 2", "lib.js:2 [lib.test.js > survives] TypeError: no good"},
		"mocha":         {"lib.test.js:5 [lib > gives two] AssertionError [ERR_ASSERTION]: 1 == 2", "lib.js:2 [survives] TypeError: no good"},
		"node-spec":     {"lib.test.js:4 [gives two] AssertionError [ERR_ASSERTION]: 1 == 2", "lib.js:2 [survives] TypeError [Error]: no good"},
		"node-tap":      {"lib.test.js:4 [gives two] error: '1 == 2'", "lib.js:2 [survives] error: 'no good'"},
		"tsc":           {"a.ts:1 [TS2322] Type 'string' is not assignable"},
		"tsc-pretty":    {"a.ts:1 [TS2322] Type 'string' is not assignable"},
		"eslint":        {"b.js:1 advice [no-unused-vars] 'a' is assigned", "b.js:2 [no-undef] 'missing' is not defined"},
		"cargo-test":    {"src/lib.rs:12 [tests::gives_two] assertion `left == right` failed left: 1 right: 2"},
		"cargo-build":   {"src/lib.rs:3 [E0308] mismatched types: expected `u8`, found `&str`"},
		"clippy":        {"src/lib.rs:5 [needless_return] unneeded `return` statement"},
		"golangci-lint": {"a/vet.go:5 [errcheck] Error return value of `os.Remove` is not checked"},
		"sarif":         {"lib.py:2 [F401] `os` imported but unused"},
	} {
		t.Run(name, func(t *testing.T) {
			output, err := os.ReadFile("testdata/" + name + ".txt")
			require.NoError(t, err)
			got := parse(t, string(output))
			require.Len(t, got.Findings, len(want), "%v", got.Findings)
			for _, f := range got.Findings {
				assert.True(t, slices.ContainsFunc(want, func(w string) bool { return strings.HasPrefix(f.Headline(), w) }), "got %s", f.Headline())
				assert.NotEmpty(t, f.Hint)
			}
			assert.True(t, got.Known)
			assert.Equal(t, got, parse(t, "\x1b[31m"+strings.ReplaceAll(string(output), "\n", "\x1b[0m\r\n")), "colour and CRLF")
		})
	}
}

func parse(t require.TestingT, output string) report.Report {
	got, err := report.Parse(strings.NewReader(output), "/repo", files, "")
	require.NoError(t, err)
	return got
}

func TestOtherToolsGiveHeadAndTail(t *testing.T) {
	var output strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&output, "line %d\n", i)
	}
	got := parse(t, output.String()+"main.c:3:1: error: oops\n"+strings.Repeat("x", 1<<20))
	assert.False(t, got.Known)
	assert.Equal(t, "main.c:3 [error] error: oops", got.Findings[0].Headline())
	assert.Regexp(t, `(?s)^line 0\n.*\[947 lines left out\].*line 999\n`, got.Excerpt)
	assert.Less(t, len(got.Excerpt), 2000)
}

func TestErrorFormatPreset(t *testing.T) {
	require.NoError(t, report.CheckFormat("mypy"))
	require.ErrorContains(t, report.CheckFormat("flake9"), "flake8")
	output, err := os.Open("testdata/ruff-concise.txt")
	require.NoError(t, err)
	defer output.Close()
	got, err := report.Parse(output, "/repo", files, "flake8")
	require.NoError(t, err)
	assert.True(t, got.Known)
	assert.Regexp(t, `^lib.py:2 .flake8. .*imported but unused`, got.Findings[0].Headline())
}

func TestSARIFOnOneLongLine(t *testing.T) {
	result := `{"ruleId": "R", "level": "error", "message": {"text": "` + strings.Repeat("m ", 10_000) + `"}, ` +
		`"locations": [{"physicalLocation": {"artifactLocation": {"uri": "main.c"}, "region": {"startLine": 7}}}]}`
	got := parse(t, "scanning\n"+`{"version": "2.1.0", "runs": [{"results": [`+result+"]}]}\ndone\n")
	require.Len(t, got.Findings, 1)
	assert.Equal(t, 7, got.Findings[0].Line)
}

func TestNoTests(t *testing.T) {
	for output, want := range map[string]bool{
		"?   \tp\t[no test files]\n":                  true,
		"?   \tp\t[no test files]\nok  \tq\t0.1s\n":   false,
		"===== no tests ran in 0.01s =====\n":         true,
		"No tests found, exiting with code 1\n":       true,
		"ERROR: not found: x\nno tests ran in 0.1s\n": false,
	} {
		assert.Equal(t, want, parse(t, output).NoTests, output)
	}
}

func TestAnyOutputGivesPlacesInTheTree(t *testing.T) {
	var lines []string
	entries, _ := os.ReadDir("testdata")
	for _, entry := range entries {
		output, _ := os.ReadFile("testdata/" + entry.Name())
		lines = append(lines, strings.Split(string(output), "\n")...)
	}
	rapid.Check(t, func(t *rapid.T) {
		output := rapid.SliceOf(rapid.OneOf(rapid.SampledFrom(lines), rapid.String())).Draw(t, "lines")
		for _, f := range parse(t, strings.Join(output, "\n")).Findings {
			assert.Contains(t, append(files, ""), f.File)
		}
	})
}
