//go:build agents

package cmd_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"
)

// TestAgents runs testdata/agents with the real agent programs in
// $AGENTS_BIN, against a scripted model. Use `make test-agents`.
func TestAgents(t *testing.T) {
	bin := os.Getenv("AGENTS_BIN")
	require.DirExists(t, bin)
	addresses, err := net.InterfaceAddrs()
	require.NoError(t, err)
	for _, address := range addresses {
		require.True(t, address.(*net.IPNet).IP.IsLoopback(), "real agents run only where there is no network but loopback")
	}

	p := params(t, "testdata/agents")
	common := p.Setup
	p.Setup = func(env *testscript.Env) error {
		if err := common(env); err != nil {
			return err
		}
		server := httptest.NewServer(&model{dir: env.WorkDir, calls: map[string]int{}})
		env.Defer(server.Close)
		env.Vars = append(env.Vars, "KSTRL_AGENT_COMMAND=", "PATH="+env.WorkDir+"/bin:"+env.Getenv("PATH"),
			"ANTHROPIC_BASE_URL="+server.URL, "CLAUDE_CODE_MAX_RETRIES=0", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			"DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1", "DISABLE_ERROR_REPORTING=1", "MODEL_URL="+server.URL,
			"GOOGLE_GEMINI_BASE_URL="+server.URL, "OPENCODE_DISABLE_MODELS_FETCH=1")
		// Codex takes another server only from its command line.
		codex := fmt.Sprintf(`#!/bin/sh
[ "$1" = exec ] || exec %[1]s/codex "$@"
shift
exec %[1]s/codex exec -c model_provider='"scripted"' -c analytics.enabled=false -c feedback.enabled=false -c check_for_update_on_startup=false \
	-c features.plugins=false -c 'model_providers.scripted={name="scripted",base_url="%[2]s/v1",env_key="CODEX_API_KEY",wire_api="responses",request_max_retries=0,stream_max_retries=0}' "$@"
`, bin, server.URL)
		require.NoError(t, os.MkdirAll(filepath.Join(env.WorkDir, "bin"), 0o777))
		for _, name := range []string{"claude", "gemini", "opencode"} {
			require.NoError(t, os.Symlink(filepath.Join(bin, name), filepath.Join(env.WorkDir, "bin", name)))
		}
		return os.WriteFile(filepath.Join(env.WorkDir, "bin", "codex"), []byte(codex), 0o777)
	}
	testscript.Run(t, p)
}

// A model speaks enough of Anthropic's, OpenAI's and Google's APIs for one tool
// call and one answer. As engineer it has the agent run $WORK/edit.sh; as
// reviewer it passes every criterion. Each request is kept as $WORK/API-ROLE.N,
// and the key "expired" gets a 401.
type model struct {
	dir   string
	mu    sync.Mutex
	calls map[string]int
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	api := map[string]string{"/v1/messages": "anthropic", "/messages": "anthropic", "/v1/responses": "openai", "/v1/chat/completions": "chat"}[r.URL.Path]
	if strings.HasSuffix(r.URL.Path, ":streamGenerateContent") {
		api = "google"
	} else if api == "" {
		http.NotFound(w, r)
		return
	}
	if strings.Contains(r.Header.Get("X-Api-Key")+r.Header.Get("X-Goog-Api-Key")+r.Header.Get("Authorization"), "expired") {
		http.Error(w, `{"type": "error", "error": {"type": "authentication_error", "message": "invalid key"}}`, http.StatusUnauthorized)
		return
	}
	var request any
	_ = json.Unmarshal(body, &request)
	text, role := texts(request), "engineer"
	if strings.Contains(text, "BEGIN DIFF") {
		role = "reviewer"
	}
	m.mu.Lock()
	m.calls[api+role]++
	_ = os.WriteFile(filepath.Join(m.dir, fmt.Sprintf("%s-%s.%d", api, role, m.calls[api+role])), body, 0o666)
	m.mu.Unlock()

	w.Header().Set("Content-Type", "text/event-stream")
	send := func(kind, fields string, args ...any) {
		_, _ = fmt.Fprintf(w, "event: %s\ndata: {\"type\": %[1]q%s}\n\n", kind, fmt.Sprintf(fields, args...))
	}
	used := strings.Contains(string(body), `"tool_result"`) || strings.Contains(string(body), `call_output"`) || strings.Contains(string(body), `"functionResponse"`)
	answer, command := "ENGINEER-PROSE\n<promise>COMPLETE</promise>", "sh "+m.dir+"/edit.sh"
	if role == "reviewer" {
		answer = ruling(text, "pass")
	}

	switch {
	case api == "chat":
		_, _ = fmt.Fprintf(w, `{"model": "local", "choices": [{"message": {"content": %q}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 1000, "completion_tokens": 50}}`, answer)
		return
	case api == "anthropic" && request.(map[string]any)["stream"] != true:
		_, _ = fmt.Fprintf(w, `{"model": "hosted", "content": [{"type": "text", "text": %q}], "stop_reason": "end_turn", "usage": {"input_tokens": 1000, "output_tokens": 50}}`, answer)
		return
	case api == "google":
		part := fmt.Sprintf(`{"text": %q}`, answer)
		if role == "engineer" && !used {
			part = fmt.Sprintf(`{"functionCall": {"name": "run_shell_command", "args": {"command": %q}}}`, command)
		}
		_, _ = fmt.Fprintf(w, `data: {"candidates": [{"content": {"role": "model", "parts": [%s]}, "finishReason": "STOP"}], `+
			`"usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 50, "totalTokenCount": 1050}}`+"\n\n", part)
		return
	case api == "openai":
		item := fmt.Sprintf(`{"type": "message", "role": "assistant", "id": "m", "content": [{"type": "output_text", "text": %q}]}`, answer)
		if role == "engineer" && !used {
			item = fmt.Sprintf(`{"type": "custom_tool_call", "call_id": "c", "name": "exec", "input": %q}`, fmt.Sprintf("text(await tools.exec_command({cmd: %q}))", command))
		}
		send("response.created", `, "response": {"id": "r"}`)
		send("response.output_item.done", `, "item": %s`, item)
		send("response.completed", `, "response": {"id": "r", "usage": {"input_tokens": 1000, "output_tokens": 50, "total_tokens": 1050}}`)
		return
	}
	block, delta, stop := `{"type": "text", "text": ""}`, fmt.Sprintf(`{"type": "text_delta", "text": %q}`, answer), "end_turn"
	tool, input := "Bash", fmt.Sprintf(`{"command": %q, "description": "edit"}`, command)
	if role == "reviewer" {
		tool, input = "StructuredOutput", answer
	}
	if offered := regexp.MustCompile(`(?i)"name":"(` + tool + `)"`).FindSubmatch(body); offered != nil && !used {
		tool = string(offered[1])
		block = fmt.Sprintf(`{"type": "tool_use", "id": "toolu_1", "name": %q, "input": {}}`, tool)
		delta, stop = fmt.Sprintf(`{"type": "input_json_delta", "partial_json": %q}`, input), "tool_use"
	}
	send("message_start", `, "message": {"id": "m_%s", "type": "message", "role": "assistant", "model": %q, "content": [], "usage": {"input_tokens": 1000, "output_tokens": 1}}`,
		stop, request.(map[string]any)["model"])
	send("content_block_start", `, "index": 0, "content_block": %s`, block)
	send("content_block_delta", `, "index": 0, "delta": %s`, delta)
	send("content_block_stop", `, "index": 0`)
	send("message_delta", `, "delta": {"stop_reason": %q}, "usage": {"output_tokens": 50}`, stop)
	send("message_stop", "")
}

// texts joins every string in a JSON value.
func texts(value any) (all string) {
	switch value := value.(type) {
	case string:
		return value + "\n"
	case []any:
		for _, item := range value {
			all += texts(item)
		}
	case map[string]any:
		for _, item := range value {
			all += texts(item)
		}
	}
	return all
}
