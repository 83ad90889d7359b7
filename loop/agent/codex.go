package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// codex is OpenAI's Codex.
type codex struct{ cli }

// AGENTS.md is not loaded in either role: the engineer's brief has it already.
// The engineer's sandbox keeps the network, without which tests cannot even
// listen on loopback.
var (
	codexCommon = strings.Fields(`exec --json --ephemeral --ignore-user-config --disable unbounded_connection_retries
		-c approval_policy="never" -c web_search="disabled" -c project_doc_max_bytes=0`)
	codexEngineer = strings.Fields(`-s workspace-write -c sandbox_workspace_write.network_access=true
		-c shell_environment_policy.ignore_default_excludes=false`)
	codexJudge = strings.Fields(`-s read-only --ignore-rules --skip-git-repo-check -c skills.include_instructions=false -c agents.enabled=false
		--disable hooks --disable shell_tool --disable view_image --disable multi_agent --disable goals --disable sleep_tool`)
)

// buildCaches are the folders, below the home directory, that builds write.
var buildCaches = strings.Fields(`.cache/go-build Library/Caches/go-build go/pkg .cache/uv .cache/pip .npm .cargo/registry .cargo/git`)

func (a codex) Profile() Profile {
	return Profile{Agent: record.Agent{Name: "codex", Model: a.model, Billing: a.billing("its own login", "CODEX_API_KEY")}, Unpriced: true}
}

func (a codex) Run(ctx context.Context, req Request) (Result, error) {
	cmd := proc.Command{Args: append([]string{a.program}, codexCommon...), Dir: req.Dir, Env: req.Env, Stdin: req.Prompt}
	if req.Role == Engineer {
		cmd.Args = append(cmd.Args, codexEngineer...)
		for _, cache := range buildCaches {
			cache = filepath.Join(proc.Getenv(req.Env, "HOME"), cache)
			if _, err := os.Stat(cache); err == nil {
				cmd.Args = append(cmd.Args, "--add-dir", cache)
			}
		}
	} else {
		// In a checkout, a $name in the diff would pull in the skill of that name.
		var err error
		if cmd.Dir, err = os.MkdirTemp("", "kstrl-"); err != nil {
			return Result{}, err
		}
		defer os.RemoveAll(cmd.Dir)
		schema, err := writeSchema(cmd.Dir, strict(req.Schema))
		if err != nil {
			return Result{}, err
		}
		cmd.Args = slices.Concat(cmd.Args, codexJudge, []string{"--output-schema", schema})
		cmd.Stdin = req.Instructions + "\n" + req.Prompt
	}
	if a.model != "" {
		cmd.Args = append(cmd.Args, "--model", a.model)
	}
	if a.effort != "" {
		cmd.Args = append(cmd.Args, "-c", fmt.Sprintf("model_reasoning_effort=%q", strings.Replace(a.effort, "max", "xhigh", 1)))
	}
	cmd.Args = append(cmd.Args, "-C", cmd.Dir, "-")

	stream := codexStream{call: newCall(req)}
	err := stream.launch(ctx, cmd, stream.decode, stream.decodeStderr)
	if !stream.ended && !stream.worked && ctx.Err() == nil {
		stream.neverStarted()
	}
	return stream.Result, err
}

type codexStream struct {
	*call
	worked, ended bool
}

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
		Input  int64 `json:"input_tokens"` // includes the cached ones
		Output int64 `json:"output_tokens"`
	}
}

func (s *codexStream) decode(block []byte) {
	for line := range bytes.Lines(block) {
		var e codexEvent
		_ = json.Unmarshal(line, &e) // a field of another shape costs only that field
		switch e.Type {
		case "":
			s.diagnose(bytes.TrimSpace(line))
		case "error":
			s.emit(Diagnostic, e.Message)
		case "item.started":
			s.emit(ToolCall, record.Clip(e.Item.Command, maxToolText))
		case "item.completed":
			s.item(e)
		case "turn.completed":
			s.ended, s.Usage.Tokens = true, e.Usage.Input+e.Usage.Output
		case "turn.failed":
			s.ended, s.Fault = true, Fault{Kind: Permanent, Reason: cmp.Or(record.Line(e.Error.Message, 500), "the turn failed")}
		}
	}
}

func (s *codexStream) item(e codexEvent) {
	item := e.Item
	s.worked = s.worked || item.Type != "error"
	switch item.Type {
	case "agent_message":
		s.say(item.Text)
		s.Reply = []byte(item.Text)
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

// decodeStderr finds refusals, for which Codex has no event. The same log line
// also reports a patch that merely does not apply.
func (s *codexStream) decodeStderr(block []byte) {
	for line := range strings.Lines(string(block)) {
		_, what, routed := strings.Cut(line, "codex_core::tools::router: error=")
		if lower := strings.ToLower(what); routed && (strings.Contains(lower, "reject") || strings.Contains(lower, "blocked")) {
			s.refuse(what)
		} else {
			s.emit(Diagnostic, line)
		}
	}
}
