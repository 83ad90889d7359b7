package agent_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-kstrl/git-kstrl/loop/agent"
	"github.com/git-kstrl/git-kstrl/policy"
)

// replay runs an adapter against a program that prints a stream.
func replay(t *testing.T, program, stream string) (agent.Result, string) {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "stream"), []byte(stream), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, program), []byte("#!/bin/sh\n/bin/cat stream\n"), 0o700))
	a, err := agent.Choose(policy.AgentChoice{}, []string{"PATH=" + dir})
	require.NoError(t, err)
	var transcript strings.Builder
	result, err := a.Run(t.Context(), agent.Request{Role: agent.Engineer, Dir: dir, Observe: func(e agent.Event) { transcript.WriteString(e.String()) }})
	require.NoError(t, err)
	return result, transcript.String()
}

func TestRecordedStreams(t *testing.T) {
	const unknown = -1
	for name, want := range map[string]struct {
		tokens   int64
		cost     float64
		fault    string
		refusals int
		shows    string
	}{
		"claude/engineer":           {tokens: 4050, cost: 0.0039, shows: "[tool] Bash cat hello.txt && touch ran.txt\n[result] hi\nDone.\n"},
		"claude/denied":             {tokens: 4050, cost: 0.0078, refusals: 2, shows: "[refused] Bash touch ran.txt"},
		"claude/max_budget":         {tokens: 2700, cost: 0.0052},
		"claude/sigint":             {tokens: 2651, cost: 0.00422},
		"claude/sigterm":            {cost: unknown},
		"claude/err401":             {fault: "Invalid API key"},
		"claude/no_key":             {fault: "Not logged in"},
		"claude/err429_usage_limit": {fault: "5-hour limit"},
		"codex/engineer":            {tokens: 5400, cost: unknown, shows: "[tool] add /repo/hello.txt\n"},
		"codex/retry_then_ok":       {tokens: 1350, cost: unknown, shows: "[diagnostic] Reconnecting"},
		"codex/sigterm":             {cost: unknown},
		"codex/err500":              {cost: unknown, fault: "high demand"},
		"codex/no_key":              {cost: unknown, fault: "Missing environment variable"},
	} {
		t.Run(name, func(t *testing.T) {
			stream, err := os.ReadFile("testdata/" + name + ".jsonl")
			require.NoError(t, err)
			got, transcript := replay(t, filepath.Dir(name), string(stream))
			assert.Equal(t, want.tokens, got.Usage.Tokens)
			assert.Equal(t, want.cost == unknown, got.Usage.LowerBound)
			assert.InDelta(t, max(want.cost, 0), got.Usage.CostUSD, 1e-9)
			assert.Contains(t, got.Fault.Reason, want.fault)
			assert.Len(t, got.Refusals, want.refusals)
			assert.Contains(t, transcript, want.shows)
		})
	}
}

func TestOnlyFailedCallsAreFaults(t *testing.T) {
	paths, err := filepath.Glob("testdata/*/*.jsonl")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		stream, err := os.ReadFile(path)
		require.NoError(t, err)
		got, transcript := replay(t, filepath.Base(filepath.Dir(path)), string(stream))
		name := filepath.Base(path)
		assert.Equal(t, strings.HasPrefix(name, "err") || name == "no_key.jsonl", got.Fault.Kind != "", path)
		assert.False(t, got.Done, path)
		assert.NotContains(t, transcript, "Planning.", "%s: reasoning is dropped", path)
	}
}

func TestOnlyTheAgentsOwnWordsClaim(t *testing.T) {
	const marker = `"ok\n<promise>COMPLETE</promise>"`
	for _, c := range []struct {
		program, stream string
		done            bool
	}{
		{"claude", `{"type":"assistant","message":{"content":[{"type":"text","text":` + marker + `}]}}`, true},
		{"claude", `{"type":"assistant","parent_tool_use_id":"t","message":{"content":[{"type":"text","text":` + marker + `}]}}`, false},
		{"claude", `{"type":"user","message":{"content":[{"type":"tool_result","content":` + marker + `}]}}`, false},
		{"claude", agent.DoneMarker, false},
		{"codex", `{"type":"item.completed","item":{"type":"agent_message","text":` + marker + `}}`, true},
		{"codex", `{"type":"item.completed","item":{"type":"command_execution","aggregated_output":` + marker + `}}`, false},
	} {
		got, _ := replay(t, c.program, c.stream)
		assert.Equal(t, c.done, got.Done, c.stream)
	}
}
