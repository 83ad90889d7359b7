package agent

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/policy"
)

func TestOnlyTestedVersionsAreQualified(t *testing.T) {
	makefile, err := os.ReadFile("../../Makefile")
	require.NoError(t, err)
	for _, a := range adapters {
		for version, want := range map[string]bool{a.tested: a.tested != "", "99.0.0": false} {
			r := newRig(t, a.program, "")
			r.env = append(r.env, "VERSION="+version)
			assert.Equal(t, want, r.agent().Profile().Qualified, a.program)
		}
		assert.Contains(t, string(makefile), "@"+a.tested, "make test-agents installs it")
	}
}

func TestALoginWinsOverAKeyFromTheShell(t *testing.T) {
	for _, c := range []struct{ login, billing, route, key string }{
		{"0", policy.BillLogin, "its own login, not $ANTHROPIC_API_KEY", ""},
		{"0", policy.BillKey, "$ANTHROPIC_API_KEY", "dummy"},
		{"1", policy.BillLogin, "$ANTHROPIC_API_KEY", "dummy"},
	} {
		r := newRig(t, "claude", `[ "$3" != auth ] || exit `+c.login+`; printf %s "$ANTHROPIC_API_KEY" >key`)
		r.env, r.config.Billing = append(r.env, "ANTHROPIC_API_KEY=dummy"), c.billing
		r.run()
		assert.Equal(t, c.route, r.agent().Profile().Billing)
		assert.Equal(t, c.key, r.read("key"))
	}
}

func TestCommandLines(t *testing.T) {
	for _, c := range []struct{ program, role, want string }{
		{"prime", Engineer, `^sol -p --mode json --no-session --cwd \S+ --model a/b\nDo the task`},
		{"prime-agent", "reviewer", `--cwd \S+/empty .*--no-tools --no-skills --no-context-files\n`},
		{"dsh", Engineer, `^--profile headless Do the task.\nworkspace-write\n(?s:.*)theme: dark`},
		{"dsh", "reviewer", `(?s)^--profile headless --patch \S+ -- .*Do the task.\nread-only\n.*provider: a\n\s+model: b`},
	} {
		r := newRig(t, c.program, `{ echo "$@"; cat; echo "$DSH_PERMISSION_MODE"; cat "$DSH_HOME/settings.yaml"; } >"$HOME/seen"`)
		r.write(".dsh/settings.yaml", "theme: dark\n")
		r.req.Role, r.config.Engineer.Model = c.role, "a/b"
		r.run()
		assert.Regexp(t, c.want, r.read("seen"))
		assert.Equal(t, "theme: dark\n", r.read(".dsh/settings.yaml"))
	}
}

func TestClaudeSDKHasABudgetForEachTurn(t *testing.T) {
	r := newRig(t, "claude", `echo "$@" >args`)
	r.config.Engineer.Type, r.config.TurnBudgetUSD = "claude-sdk", 2
	for left, want := range map[float64]string{0: "2.0000", 5: "2.0000", 0.5: "0.5000"} {
		r.req.BudgetUSD = left
		r.run()
		assert.Contains(t, r.read("args"), "--max-budget-usd "+want)
	}
}

func TestAPromptSurvivesAsArguments(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.SampledFrom([]string{"-x", "y", strings.Repeat("z", maxArgument/2)}), 1, 8).Draw(t, "words")
		args := asArguments(strings.Join(words, " "))
		for _, arg := range args {
			require.True(t, len(arg) <= maxArgument && arg[0] != '-')
		}
		require.Equal(t, words, strings.Fields(strings.Join(args, " ")))
	})
}

func TestSilenceEndsOnlyAnAgentThatStreams(t *testing.T) {
	for program, want := range map[string]bool{"claude": true, "custom": false} {
		r := newRig(t, program, map[bool]string{true: "exec sleep 300", false: "sleep 0.1"}[want])
		r.req.Idle = 10 * time.Millisecond
		got := r.run()
		assert.Equal(t, []bool{want, want, false}, []bool{got.Idle, got.Exit.TimedOut, got.Exit.Stopped}, program)
	}
}

func TestEveryLaunchIsInTheCell(t *testing.T) {
	eachAdapter(t, func(t *testing.T, program string) {
		for _, role := range []string{Engineer, "reviewer"} {
			r, held := replaying(t, program, "", 0), 0
			r.req.Role, r.req.Cell = role, &proc.Cell{Mechanism: proc.Unconfined, Hold: func() func() { return func() { held++ } }}
			r.req.Env = r.env
			_, _ = r.agent().Run(t.Context(), r.req) // no process can start under that mechanism
			assert.Equal(t, 1, held)
			assert.NoFileExists(t, r.dir+"/launched")
		}
	})
}
