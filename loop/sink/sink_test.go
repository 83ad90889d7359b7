package sink

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

// tell passes a run of two components through some sinks, and returns those that failed.
func tell(t *testing.T, config policy.Sinks) []Delivery {
	place := Place{Env: []string{"KSTRL_LINEAR_TOKEN=lin_api_x", "OTEL_EXPORTER_OTLP_HEADERS=x-team=a%20b"}, Record: filepath.Join(t.TempDir(), "record")}
	place.Redact = func(text string) string { return strings.ReplaceAll(text, "hunter2", "[REDACTED]") }
	set := Open(config, place)
	set.Follow(plan.Plan{Branch: "b", Components: []plan.Component{{ID: "cart", Stories: []plan.Story{{ID: "A", Title: "@everyone hunter2"}}}, {ID: "tax"}}})
	for _, e := range []record.Event{
		{Kind: record.RunStarted, Start: &record.Start{Run: "r", Title: "Shop", Components: []record.Component{{ID: "cart", Open: []string{"A"}}, {ID: "tax"}}}},
		{Kind: record.TurnStarted, Component: "cart", Attempt: 1},
		{Kind: record.Measured, Checks: []record.Check{{Name: "test", Findings: []record.Finding{{Message: "no", Detail: "SOURCE"}}}}},
		{Kind: record.ComponentEnded, Component: "cart", State: record.Accepted},
		{Kind: record.ComponentEnded, Component: "tax", State: record.Rejected, Text: "out of attempts"},
		{Kind: record.RunEnded, State: record.Rejected},
	} {
		set.Event(e)
	}
	set.Close(t.Context())
	return Failing(place.Record)
}

func serve(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, body []byte)) string {
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		handle(w, r, body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestLinearMakesNothingTwice(t *testing.T) {
	made, limited := map[string]linearInput{}, false
	config := policy.Defaults().Sinks
	config.Linear.Enabled, config.Linear.Team, config.Linear.Interval = true, "team", 0
	config.Linear.URL = serve(t, func(w http.ResponseWriter, r *http.Request, body []byte) {
		var req struct {
			Query     string
			Variables linearVariables
		}
		assert.NoError(t, json.Unmarshal(body, &req))
		assert.Equal(t, "lin_api_x", r.Header.Get("Authorization"))
		input, reply := req.Variables.Input, `{"data": {}}`
		switch was := made[input.ID+req.Variables.ID]; {
		case !limited:
			limited, reply = true, `{"errors": [{"message": "slow down", "extensions": {"code": "RATELIMITED"}}]}`
			w.WriteHeader(http.StatusBadRequest)
		case strings.Contains(req.Query, "team("):
			reply = `{"data": {"team": {"states": {"nodes": [{"id": "doing", "type": "started"}, {"id": "done", "type": "completed"}]}}}}`
		case input.ID != "" && was.ID == "":
			assert.Regexp(t, `^.{8}-.{4}-4.{3}-[89ab].{3}-.{12}$`, input.ID)
			made[input.ID] = input
		case input.ID != "" || was.ID == "":
			reply = `{"errors": [{"message": "it exists, or it does not"}]}`
		case input.State != "":
			was.State = input.State
			made[was.ID] = was
		}
		_, _ = io.WriteString(w, reply)
	})
	require.Empty(t, tell(t, config))
	require.Empty(t, tell(t, config))
	assert.Len(t, made, 4, "a project, two issues and a comment")
	assert.Regexp(t, "Shop: cart - \\[ \\] `A: @everyone \\[REDACTED\\]`[^}]*done", fmt.Sprint(made))
}

func TestTelemetry(t *testing.T) {
	got := map[string]string{}
	url := serve(t, func(_ http.ResponseWriter, r *http.Request, body []byte) {
		got[r.URL.Path] += r.Header.Get("X-Team") + string(body)
	})
	require.Empty(t, tell(t, policy.Sinks{OTLP: url, Loki: url + "/"}))
	assert.Equal(t, 6, strings.Count(got["/v1/logs"], `"kstrl.event"`))
	assert.Regexp(t, `^a b.*kstrl.run.attempts","gauge":{"dataPoints":\[{[^}]*"asDouble":1,`, got["/v1/metrics"])
	assert.Equal(t, 6, strings.Count(got["/loki/api/v1/push"], `\"run\":\"r\",\"version`))
	assert.NotContains(t, fmt.Sprint(got), "SOURCE")
}

func TestAFailureIsOnRecord(t *testing.T) {
	failed := tell(t, policy.Sinks{Loki: serve(t, func(w http.ResponseWriter, _ *http.Request, _ []byte) { http.Error(w, "hunter2", http.StatusForbidden) })})
	require.Len(t, failed, 1)
	assert.Equal(t, "HTTP 403: [REDACTED]", failed[0].Reason)
}
