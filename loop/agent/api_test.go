package agent

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-kstrl/git-kstrl/policy"
)

func askAPI(t *testing.T, spec policy.Declaration, timeout time.Duration, handler http.HandlerFunc) Result {
	t.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	spec.URL, spec.Model = server.URL, "m"
	a, err := build(policy.Defaults(), spec, "reviewer", []string{"OPENAI_API_KEY=makers", "ANTHROPIC_API_KEY=makers", "MINE=mine"})
	require.NoError(t, err)
	result, err := a.Run(t.Context(), Request{Role: "reviewer", Prompt: "question", Timeout: timeout})
	require.NoError(t, err)
	return result
}

func TestAPIResponses(t *testing.T) {
	for _, c := range []struct {
		kind        string
		status      int
		body, reply string
		fault       FaultKind
	}{
		{"anthropic", 200, `{"content": [{"type": "thinking", "text": "no"}, {"type": "text", "text": "{}"}], "stop_reason": "end_turn"}`, "{}", ""},
		{"anthropic", 200, `{"content": [{"type": "text", "text": "{}"}], "stop_reason": "max_tokens"}`, "", ""},
		{"anthropic", 401, `{"error": {"type": "authentication_error", "message": "bad key"}}`, "", Permanent},
		{"anthropic", 529, `overloaded`, "", Transient},
		{"openai", 200, `{"choices": [{"message": {"content": "{}"}, "finish_reason": "stop"}]}`, "{}", ""},
		{"openai", 200, `{"choices": [{"message": {"content": "{}"}, "finish_reason": "length"}]}`, "", ""},
		{"openai", 200, `<html>`, "", ""},
		{"openai", 429, `{"error": {"message": "slow down"}}`, "", Limited},
		{"openai", 307, ``, "", Permanent},
	} {
		got := askAPI(t, policy.Declaration{Type: c.kind}, 0, func(w http.ResponseWriter, r *http.Request) {
			assert.NotContains(t, r.Header.Get("Authorization")+r.Header.Get("X-Api-Key"), "makers")
			if w.Header().Set("Location", "/again"); c.status == http.StatusTooManyRequests {
				w.Header().Set("Retry-After", "30")
			}
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		})
		assert.Equal(t, c.reply, string(got.Reply), c.body)
		assert.Equal(t, c.fault, got.Fault.Kind, c.body)
		assert.True(t, got.Usage.LowerBound)
	}
}

func TestAPIDeadline(t *testing.T) {
	got := askAPI(t, policy.Declaration{Type: "openai", KeyEnv: "MINE"}, 50*time.Millisecond, func(_ http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer mine", r.Header.Get("Authorization"))
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	assert.True(t, got.Exit.TimedOut)
}

func TestUnusableAPIs(t *testing.T) {
	for want, spec := range map[string]policy.Declaration{
		"has no model":  {Type: "openai"},
		"has no key":    {Type: "anthropic", Model: "m"},
		"no usable url": {Type: "openai", Model: "m", URL: "localhost"},
	} {
		_, err := build(policy.Defaults(), spec, "reviewer", nil)
		require.ErrorContains(t, err, want)
		_, err = build(policy.Defaults(), spec, Engineer, nil)
		require.ErrorContains(t, err, "can only judge")
	}
}
