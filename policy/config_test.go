package policy_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/git-kstrl/git-kstrl/policy"
)

func load(t *testing.T, text string, env []string, flags ...policy.Setting) (*policy.Config, error) {
	t.Helper()
	root := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(root, policy.ConfigFile), []byte(text), 0o600))
	return policy.Load(root, env, flags)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "[factory]\nreview_mode = \"skip\"\nmax_cost_usd = 5.0\n[paths]\nallowed = [\"a\", \"b\"]\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	want, err := load(t, clean, nil)
	require.NoError(t, err)
	for _, text := range []string{
		"\ufeff" + clean, utf16, strings.ReplaceAll(clean, "\n", "\r\n\r\n"), "# My settings\n" + clean, want.Pinned(),
		strings.NewReplacer("factory", "Factory", "review_mode", "REVIEW_MODE", "skip", "Skip", "5.0", `"5"`).Replace(clean),
		"factory = {review_mode = 'skip', max_cost_usd = 5}\npaths.allowed = 'a, b'",
	} {
		got, err := load(t, text, nil)
		require.NoError(t, err, text)
		assert.Equal(t, want.Pinned(), got.Pinned(), text)
	}
}

func TestFlagsThenEnvironmentThenFile(t *testing.T) {
	got, err := load(t, "[agent]\nmodel = 'file'\ntype = 'codex'\ncommand = 'file'",
		[]string{"KSTRL_AGENT_MODEL=env", "KSTRL_AGENT_COMMAND=env"}, policy.Setting{Key: "agent.model", Value: "flag", Source: "--model"})
	require.NoError(t, err)
	assert.Equal(t, policy.AgentChoice{Type: "codex", Command: "env", Model: "flag"}, got.Engineer)
	assert.Equal(t, []string{"agent.command", "agent.model"}, got.Overrides())
}

func TestConfigErrors(t *testing.T) {
	for text, want := range map[string]string{
		"My settings\n[agent]":                     "kstrl.toml:1:4: ",
		"[agent]\nmodel = sonnet":                  "kstrl.toml:2:9: ",
		"[verfy]\n\ntest_command = 'x'":            "kstrl.toml:3: unknown key verfy.test_command\nThe nearest known key is verify.test_command",
		"[run]\nmax_retries = 1":                   "The nearest known key is factory.max_retries",
		"[[agent]]\nmodel = 'x'":                   "kstrl.toml:1: no section is a list",
		"[agent]\nmodel = 'a'\nMODEL = 'b'":        "kstrl.toml:3: agent.model is already set at kstrl.toml:2",
		"[agent]\nmodel = 5":                       "kstrl.toml:2: agent.model cannot be 5\nMake it text in quotes",
		"[factory]\nreview_mode = 'soft'":          "one of hard, advisory, skip",
		"[factory]\nmax_cost_usd = nan":            "a number, zero or more",
		"[factory]\nmax_retries = -1":              "a whole number",
		"[checks.web]\npaths = ['a']":              "kstrl.toml:2: [checks.web] has no command",
		"[checks.canary]\ncommand = 'x'":           "a check of its own named canary",
		"[checks.web]\ncmd = 'x'":                  "takes command, paths and format",
		"[policy]\nsecret_patterns = ['(']":        "kstrl.toml:2: policy.secret_patterns",
		"[policy]\npaths_deny = ['[']":             "kstrl.toml:2: policy.paths_deny",
		"[paths]\nallowed = [1]":                   "a list of texts",
		"a.b = " + strings.Repeat("[", 1<<20):      "kstrl.toml:1:",
		strings.Repeat("#", 16<<20+1):              "over the limit of 16 MiB",
		strings.Repeat("[agent]\n", 2000):          "over 1000 sections and keys",
		"[" + strings.Repeat("a.", 1<<20) + "a]\n": "kstrl.toml:1: ",
	} {
		_, err := load(t, text, nil)
		assert.ErrorContains(t, err, want, "%.40s", text)
	}
}

func TestWeaker(t *testing.T) {
	const base = "verify.known_failures = ['a']\npolicy.max_files_changed = 10\npolicy.paths_deny = ['x']\nfactory.review_mode = 'advisory'\n" +
		"verify.mutation_threshold = 60\nchecks.web.command = 'w'\n"
	want, err := load(t, base, nil)
	require.NoError(t, err)
	for change, weaker := range map[[2]string]string{
		{"['a']", "[]"}: "", {"10", "5"}: "", {"['x']", "['y', 'x']"}: "", {"advisory", "hard"}: "", {"60", "70\nadequacy.enabled = true"}: "",
		{"['a']", "['a', 'b']"}: "verify.known_failures", {"10", "-1"}: "policy.max_files_changed", {"['x']", "['y']"}: "policy.paths_deny",
		{"advisory", "skip"}: "factory.review_mode", {"60", "50"}: "verify.mutation_threshold", {"60", "60\nverify.ratchet = true"}: "verify.ratchet",
		{"checks.web.command = 'w'", ""}: "checks.web.command",
	} {
		other, err := load(t, strings.Replace(base, change[0], change[1], 1), nil)
		require.NoError(t, err)
		recorded, err := policy.Parse([]byte(other.Gates()), nil, nil)
		require.NoError(t, err)
		assert.Equal(t, weaker, strings.Join(want.Weaker(recorded), " "), change)
	}
}
