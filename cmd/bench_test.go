package cmd_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// A bench is a repository, and the real program to time in it.
type bench struct {
	*testing.B
	program, dir string
	env          []string
	cached       bool
}

// The agent never writes the same tree twice, so that no result is cached.
const (
	instantAgent    = `if [ $KSTRL_ROLE = reviewer ]; then echo "$REPLY" | sed s/NONCE/$KSTRL_NONCE/; else echo $KSTRL_RUN >$KSTRL_COMPONENT.txt; echo '<promise>COMPLETE</promise>'; fi`
	instantApproval = `{"nonce": "NONCE", "concerns": [], "stories": [{"storyId": "US-001", "criteria": [{"criterion": "t", "verdict": "pass", "explanation": ""}]}]}`
)

func newBench(b *testing.B, program string, files int) bench {
	b.Helper()
	s := bench{b, program, b.TempDir(), []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + b.TempDir(), "GIT_CONFIG_NOSYSTEM=1",
		"KSTRL_AGENT_COMMAND=" + instantAgent, "REPLY=" + instantApproval,
	}, false}
	for i := range files {
		path := filepath.Join(s.dir, fmt.Sprintf("d%d/f%d.txt", i/100, i))
		require.NoError(b, os.MkdirAll(filepath.Dir(path), 0o777))
		require.NoError(b, os.WriteFile(path, fmt.Appendf(nil, "file %d\n", i), 0o666))
	}
	s.run(s.env, "sh", "-c", "git init -q && git add -A && git -c gc.auto=0 -c maintenance.auto=false -c user.name=b -c user.email=b@example.com commit -qm base && git gc -q")
	return s
}

// run returns the peak memory, in MB, of the largest process involved.
func (s bench) run(env []string, args ...string) float64 {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = s.dir, env
	out, err := cmd.CombinedOutput()
	require.NoError(s, err, "%s", out)
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1e3
	if runtime.GOOS == "darwin" {
		peak /= 1e3
	}
	return peak
}

// time runs the program. Unless results may be cached, it changes the environment
// each time.
func (s bench) time(args ...string) {
	peak := 0.0
	for i := 0; s.Loop(); i++ {
		if !s.cached {
			s.env = append(s.env, fmt.Sprintf("LC_ROUND=%d", i))
		}
		peak = max(peak, s.run(s.env, append([]string{s.program}, args...)...))
	}
	s.reportTime()
	s.ReportMetric(peak, "MB")
}

func (s bench) reportTime() {
	s.ReportMetric(0, "ns/op")
	s.ReportMetric(float64(s.Elapsed().Microseconds())/1e3/float64(s.N), "ms")
}

func story(check string, more ...string) []string {
	return append([]string{"run", "--task", "t", "--test-command", check, "--typecheck-command", check, "--lint-command", check}, more...)
}

func build(b testing.TB) string {
	b.Helper()
	program := filepath.Join(b.TempDir(), "git-kstrl")
	out, err := exec.Command("go", "build", "-o", program, "./git-kstrl").CombinedOutput()
	require.NoError(b, err, "%s", out)
	return program
}

func BenchmarkKstrl(b *testing.B) {
	program := build(b)
	const gigabyte = "yes 'ok  the quick brown fox jumps over the lazy dog' | head -c 1000000000"

	b.Run("bare git process", func(b *testing.B) { newBench(b, "git", 1).time("version") })
	b.Run("sense, unchanged, 2000 files", func(b *testing.B) {
		s, sense := newBench(b, program, 2000), []string{"sense", "--test-command", "sleep 1"}
		require.NoError(b, os.WriteFile(filepath.Join(s.dir, "new.txt"), nil, 0o666))
		s.run(s.env, append([]string{program}, sense...)...)
		s.cached = true
		s.time(sense...)
	})
	for _, c := range []struct {
		name string
		args []string
	}{
		{"start and exit", []string{"version"}},
		{"one story, trivial checks", story("true")},
		{"one story, three checks of 2s", story("sleep 2")},
		{"agent prints 1GB", story("true", "--review-mode=skip", "--agent-cmd", gigabyte+"; echo; "+instantAgent)},
		{"check prints 1GB", story("true", "--test-command", gigabyte)},
	} {
		b.Run(c.name, func(b *testing.B) { newBench(b, program, 20).time(c.args...) })
	}
}
