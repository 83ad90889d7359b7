package sensors

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/sensors/runner"
	"github.com/git-kstrl/git-kstrl/sensors/secret"
)

func test(file, function, parameter string, status record.Status) runner.Test {
	name := function + parameter
	return runner.Test{Runner: "pytest", ID: file + "::" + name, Name: name, Group: file + "::" + function, Filter: function, File: file, Status: status, Case: parameter != ""}
}

// judged returns the checks on a candidate that touches no test, where one run is all there is.
func judged(base, got []runner.Test, ratchet bool) []record.Check {
	config := policy.Defaults()
	config.Ratchet = ratchet
	e := &exam{Final: true, meter: &Meter{config: config, Secrets: secret.New(nil)}}
	run := func(tests []runner.Test) outcome {
		o := outcome{Name: "test", Status: record.Pass, Results: tests}
		if slices.ContainsFunc(tests, runner.Test.Failed) {
			o.Status, o.ExitCode = record.Fail, 1
		}
		return o
	}
	s := &suite{check: policy.Check{Name: "test"}, got: run(got), base: run(base)}
	own, usable := e.ownRun(s)
	if e.add(own); usable {
		e.census(s, own.Blocks())
		e.baseTests(s, nil)
	}
	return e.Checks
}

func TestWhatPassedMustPass(t *testing.T) {
	status := rapid.SampledFrom([]record.Status{record.Pass, record.Pass, record.Pass, record.Fail, record.Skipped, ""})
	rapid.Check(t, func(t *rapid.T) {
		always := test("t.py", "always", "", record.Pass)
		base, got := []runner.Test{always}, []runner.Test{always}
		ratchet, worse := rapid.Bool().Draw(t, "ratchet"), false
		for i := range rapid.IntRange(1, 4).Draw(t, "tests") {
			was, now := status.Draw(t, "was"), status.Draw(t, "now")
			if was != "" {
				base = append(base, test("t.py", fmt.Sprint("f", i), "", was))
			}
			if now != "" {
				got = append(got, test("t.py", fmt.Sprint("f", i), "", now))
			}
			ran, runs := was == record.Pass || was == record.Fail, now == record.Pass || now == record.Fail
			worse = worse || ran && !runs || now == record.Fail && (was != record.Fail || !ratchet)
		}
		assert.Equal(t, worse, slices.ContainsFunc(judged(base, got, ratchet), record.Check.Blocks))
	})
}

func TestUnstableIDsAreOnlyCounted(t *testing.T) {
	cases := func(parameters ...string) (tests []runner.Test) {
		for _, p := range parameters {
			tests = append(tests, test("t.py", "f", "["+p+"]", record.Pass))
		}
		return tests
	}
	assert.False(t, slices.ContainsFunc(judged(cases("0x1", "0x2"), cases("0x3", "0x4"), false), record.Check.Blocks))
	assert.True(t, slices.ContainsFunc(judged(cases("0x1", "0x2"), cases("0x3"), false), record.Check.Blocks))
}

func TestMayChangeTestsCoversOnlyItsFiles(t *testing.T) {
	free, kept := test("free.py", "a", "", record.Pass), test("kept.py", "b", "", record.Pass)
	e := &exam{MayChangeTests: []string{"free.py"}, meter: &Meter{config: policy.Defaults(), Secrets: secret.New(nil)}}
	for _, got := range []runner.Test{kept, free} {
		e.census(&suite{base: outcome{Results: []runner.Test{free, kept}}, got: outcome{Results: []runner.Test{got}}}, false)
	}
	assert.Equal(t, []bool{false, true}, []bool{e.Checks[0].Blocks(), e.Checks[1].Blocks()})
}

func TestListed(t *testing.T) {
	x := test("tests/t.py", "test_x", "[1]", record.Fail)
	for pattern, want := range map[string]bool{"test_x": true, "test_x[1]": true, "tests/t.py::test_*": true, "tests/t.py": true, "x": false, "test_x[2]": false} {
		assert.Equal(t, want, listed([]string{pattern}, x), pattern)
	}
}

// BenchmarkCompare reads two reports, and compares them.
func BenchmarkCompare(b *testing.B) {
	for _, n := range []int{20_000, 200_000} {
		b.Run(fmt.Sprint(n, " tests"), func(b *testing.B) {
			var tests []runner.Test
			for i := range n {
				tests = append(tests, test(fmt.Sprintf("tests/test_%d.py", i/100), fmt.Sprint("test_function_", i/5), fmt.Sprintf("[%d]", i), record.Pass))
			}
			session, err := runner.NewSession(b.TempDir(), "", nil)
			require.NoError(b, err)
			defer session.Close()
			report, _ := json.Marshal(tests)
			_, dir, _ := strings.Cut(session.Env(), "=")
			require.NoError(b, os.WriteFile(filepath.Join(dir, "1.json"), report, 0o600))
			for b.Loop() {
				require.Len(b, judged(session.Tests(), session.Tests(), false), 3)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(b.Elapsed().Microseconds())/1e3/float64(b.N), "ms")
		})
	}
}
