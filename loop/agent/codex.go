package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

var codex = adapter{
	program: "codex", tested: "0.177.4", stream: "codex", command: codexCommand,
	key: "CODEX_API_KEY", loggedIn: succeeds("login", "status"),
}

// AGENTS.md is not loaded in either role: the engineer's brief has it already.
// The engineer's sandbox keeps the network, without which tests cannot even
// listen on loopback.
var (
	codexCommon = strings.Fields(`exec --json --ephemeral --ignore-user-config --disable unbounded_connection_retries
		-c approval_policy="never" -c web_search="disabled" -c project_doc_max_bytes=0`)
	codexEngineer = strings.Fields(`-c sandbox_workspace_write.network_access=true -c shell_environment_policy.ignore_default_excludes=false`)
	codexJudge    = strings.Fields(`-s read-only --ignore-rules --skip-git-repo-check -c skills.include_instructions=false -c agents.enabled=false
		--disable hooks --disable shell_tool --disable view_image --disable multi_agent --disable goals --disable sleep_tool`)
)

// buildCaches are the folders, below the home directory, that builds write.
var buildCaches = strings.Fields(`.cache/go-build Library/Caches/go-build go/pkg .cache/uv .cache/pip .npm .cargo/registry .cargo/git`)

func codexCommand(c *call) {
	c.args(codexCommon...)
	c.option("--model", c.spec.Model)
	if effort := c.spec.Effort; effort != "" {
		c.args("-c", fmt.Sprintf("model_reasoning_effort=%q", strings.Replace(effort, "max", "xhigh", 1)))
	}
	switch {
	case c.judging():
		c.args(codexJudge...)
		c.args("--output-schema", c.file("schema.json", encode(strict(c.req.Schema))))
	case c.req.Cell.Nests():
		c.args(codexEngineer...)
		c.args("-s", "workspace-write", "--add-dir", c.scratch)
		for _, cache := range buildCaches {
			cache = filepath.Join(proc.Getenv(c.req.Env, "HOME"), cache)
			if _, err := os.Stat(cache); err == nil {
				c.args("--add-dir", cache)
			}
		}
	default: // its sandbox cannot start inside kstrl's
		c.args(codexEngineer...)
		c.args("-s", "danger-full-access")
	}
	c.args("-C", c.cmd.Dir, "-")
}

type codexStream struct{ *call }

type codexEvent struct {
	Type, Message string
	Error         struct{ Message string }
	Item          struct {
		Type, Text, Message, Command, Status string
		Output                               string `json:"aggregated_output"`
		ExitCode                             *int   `json:"exit_code"`
		Changes                              []struct{ Path, Kind string }
	}
	Usage struct {
		Input  uint32 `json:"input_tokens"` // includes the cached ones
		Output uint32 `json:"output_tokens"`
	}
}

func (s codexStream) stdout(block []byte) { decode(s.call, block, s.event) }

func (s codexStream) event(e codexEvent) bool {
	switch e.Type {
	case "thread.started", "turn.started":
	case "error": // it may yet recover
		s.emit(Diagnostic, e.Message)
	case "item.started":
		s.emit(ToolCall, record.Clip(e.Item.Command, maxToolText))
	case "item.completed":
		s.item(e)
	case "turn.completed":
		s.ended = true
		s.count(e.Usage.Input, e.Usage.Output)
	case "turn.failed":
		s.ended, s.Fault = true, classify(0, e.Error.Message, time.Time{})
	default:
		return false
	}
	return true
}

func (s codexStream) item(e codexEvent) {
	item := e.Item
	switch item.Type {
	case "agent_message":
		s.answer(item.Text)
	case "command_execution":
		if s.emit(ToolResult, record.Clip(item.Output, maxToolText)); item.ExitCode == nil && item.Status != "completed" {
			s.refuse(item.Command)
		}
	case "file_change":
		for _, change := range item.Changes {
			s.emit(ToolCall, change.Kind+" "+change.Path)
		}
	case "error":
		s.emit(Diagnostic, item.Message)
	}
}

// stderr finds refusals, for which Codex has no event. The same log line
// also reports a patch that merely does not apply.
func (s codexStream) stderr(block []byte) {
	for line := range strings.Lines(string(block)) {
		_, what, routed := strings.Cut(line, "codex_core::tools::router: error=")
		if lower := strings.ToLower(what); routed && (strings.Contains(lower, "reject") || strings.Contains(lower, "blocked")) {
			s.refuse(what)
		} else {
			s.call.stderr([]byte(line))
		}
	}
}
