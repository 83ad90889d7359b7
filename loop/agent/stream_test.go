package agent

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-kstrl/git-kstrl/policy"
)

// FuzzStreams gives any bytes to every decoder, whole and line by line.
func FuzzStreams(f *testing.F) {
	for _, rec := range recordings(f) {
		f.Add([]byte(saying(rec.stream, claim)), uint8(rec.exit), rec.exit == 0)
	}
	f.Add([]byte(`{"content": [{"type": "text", "text": "{}"}], "stop_reason": "end_turn", "status": "limited", "usage": {"cost_usd": -1}}`), uint8(0), true)
	f.Fuzz(func(t *testing.T, data []byte, exit uint8, judging bool) {
		fresh := func() *call {
			c := newCall(Request{Role: map[bool]string{false: Engineer, true: "reviewer"}[judging]}, policy.Declaration{})
			c.Exit.Code = int(exit)
			return c
		}
		sound := func(c *call) {
			require.True(t, c.Usage.Tokens >= 0 && c.Usage.CostUSD >= 0 && c.Usage.CostUSD < 1e9, c.Usage)
			require.LessOrEqual(t, len(c.Refusals), 100)
			require.NotContains(t, c.Fault.Reason+c.Blocked, "\n")
		}
		for name, open := range streams {
			whole, lined := fresh(), fresh()
			a, b := open(whole), open(lined)
			a.stdout(data)
			for line := range bytes.Lines(data) {
				b.stdout(line)
			}
			whole.conclude(a)
			lined.conclude(b)
			sound(whole)
			require.False(t, whole.Done && (whole.Fault.Kind != "" || !bytes.Contains(data, []byte("COMPLETE")) && !bytes.Contains(data, []byte(`\u`)) && name != "gemini"), name)
			require.False(t, whole.Reply != nil && whole.Fault.Kind != "", name)
			require.Equal(t, []any{whole.Done, whole.Usage, whole.Fault.Kind, whole.Refusals}, []any{lined.Done, lined.Usage, lined.Fault.Kind, lined.Refusals}, name)

			noisy := fresh()
			s := open(noisy)
			s.stderr(data)
			noisy.conclude(s)
			require.False(t, noisy.Done, name)
		}
		answered, reported := fresh(), fresh()
		answered.respond(200+int(exit), nil, data)
		reported.readResult(data)
		sound(answered)
		sound(reported)
	})
}

func TestSubagentsDoNotClaim(t *testing.T) {
	stream := `{"type":"assistant","parent_tool_use_id":"t","message":{"content":[{"type":"text","text":` + encode(claim) + "}]}}\n" + `{"type":"result"}`
	assert.False(t, replaying(t, "claude", stream, 0).run().Done)
}

func TestUnknownStreamsAreText(t *testing.T) {
	r := replaying(t, "custom", claim, 0)
	r.config.Declared = []*policy.Declaration{{Name: "mine", AgentChoice: r.config.Engineer, Stream: "novel"}}
	r.config.Engineer = policy.AgentChoice{Type: "mine"}
	assert.True(t, r.run().Done)
	assert.Equal(t, []string{"its stream novel is unknown, and is taken as text"}, r.agent().Profile().Degraded)

	r.config.Declared[0].Stream = "Claude"
	r.write("stream", success(t, "claude", claim))
	assert.InDelta(t, 0.0078, r.run().Usage.CostUSD, 1e-9)

	r = replaying(t, "codex", "a new format\n", 0)
	assert.Len(t, r.run().Degraded, 1)
	assert.Contains(t, r.transcript(), "a new format")
}

func BenchmarkClaudeStream(b *testing.B) {
	stream := []byte(recordings(b)[0].stream)
	b.SetBytes(int64(len(stream)))
	for b.Loop() {
		streams["claude"](newCall(Request{Role: Engineer}, policy.Declaration{})).stdout(stream)
	}
}
