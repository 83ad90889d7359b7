package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// claude is Claude Code.
type claude struct{ cli }

// No settings are loaded in either role: a repository's would run its hooks
// unasked, and the operator's would make runs differ from machine to machine.
var (
	claudeCommon   = []string{"-p", "--output-format", "stream-json", "--verbose", "--setting-sources", "", "--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence"}
	claudeEngineer = []string{"--permission-mode", "acceptEdits", "--permission-prompts", "none", "--tools", "Bash,Read,Edit,Write,Glob,Grep", "--allowedTools", "Bash", "--disallowedTools", "Bash(git push *)"}
	claudeJudge    = []string{"--safe-mode", "--restricted", "--permission-mode", "dontAsk", "--tools", ""}
)

func (a claude) Profile() Profile {
	billing := a.billing("its own login", "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN")
	return Profile{Agent: record.Agent{Name: "claude-code", Model: a.model, Billing: billing}}
}

func (a claude) Run(ctx context.Context, req Request) (Result, error) {
	cmd := proc.Command{Args: append([]string{a.program}, claudeCommon...), Dir: req.Dir, Env: req.Env, Stdin: req.Prompt}
	if req.Role == Engineer {
		cmd.Args = append(cmd.Args, claudeEngineer...)
	} else {
		schema, err := json.Marshal(req.Schema)
		if err != nil {
			return Result{}, err
		}
		if cmd.Dir, err = os.MkdirTemp("", "kstrl-"); err != nil {
			return Result{}, err
		}
		defer os.RemoveAll(cmd.Dir)
		cmd.Args = slices.Concat(cmd.Args, claudeJudge, []string{"--system-prompt", req.Instructions, "--json-schema", string(schema)})
		cmd.Env = append(slices.Clip(cmd.Env), "CLAUDE_CODE_DISABLE_ATTACHMENTS=1") // or an @path in a diff would pull that file in
	}
	if a.model != "" {
		cmd.Args = append(cmd.Args, "--model", a.model)
	}
	if a.effort != "" {
		cmd.Args = append(cmd.Args, "--effort", a.effort)
	}
	if req.BudgetUSD > 0 {
		cmd.Args = append(cmd.Args, "--max-budget-usd", fmt.Sprintf("%.4f", max(req.BudgetUSD, 0.0001)))
	}

	stream := claudeStream{call: newCall(req)}
	err := stream.launch(ctx, cmd, stream.decode, stream.diagnose)
	if !stream.started && ctx.Err() == nil {
		stream.neverStarted()
	}
	return stream.Result, err
}

type claudeStream struct {
	*call
	started bool
}

type claudeEvent struct {
	Type, Subtype, Model string
	Subagent             string `json:"parent_tool_use_id"`
	APIError             bool   `json:"is_api_error_message"`
	Message              struct {
		Content []struct {
			Type, Text, Name string
			Input, Content   json.RawMessage
		}
	}

	// A result. Background commands can lead to several.
	Result     string
	Terminal   string          `json:"terminal_reason"`
	Structured json.RawMessage `json:"structured_output"`
	Denials    []struct {
		Name  string          `json:"tool_name"`
		Input json.RawMessage `json:"tool_input"`
	} `json:"permission_denials"`
	Total  float64                `json:"total_cost_usd"` // this and Models count from the start of the call
	Models map[string]claudeUsage `json:"modelUsage"`
}

type claudeUsage struct{ InputTokens, OutputTokens, CacheReadInputTokens, CacheCreationInputTokens int64 }

func (s *claudeStream) decode(block []byte) {
	for line := range bytes.Lines(block) {
		var e claudeEvent
		if _ = json.Unmarshal(line, &e); e.Type == "" { // a field of another shape costs only that field
			s.diagnose(bytes.TrimSpace(line))
			continue
		}
		s.started = true
		switch e.Type {
		case "system":
			s.Model = cmp.Or(s.Model, e.Model)
		case "assistant", "user":
			s.Usage.LowerBound = true // until the next result
			s.message(e)
		case "result":
			s.result(e)
		}
	}
}

func (s *claudeStream) message(e claudeEvent) {
	for _, part := range e.Message.Content {
		switch {
		case part.Type == "text" && e.Type == "assistant" && !e.APIError && e.Subagent == "":
			s.say(part.Text)
		case part.Type == "text":
			s.emit(Diagnostic, record.Clip(part.Text, maxToolText))
		case part.Type == "tool_use":
			s.emit(ToolCall, describeTool(part.Name, part.Input))
		case part.Type == "tool_result":
			text := string(part.Content)
			_ = json.Unmarshal(part.Content, &text) // it is text or a list of blocks
			s.emit(ToolResult, record.Clip(text, maxToolText))
		}
	}
}

func (s *claudeStream) result(e claudeEvent) {
	s.Usage = record.Usage{CostUSD: max(e.Total, 0)}
	for _, u := range e.Models {
		s.Usage.Tokens += u.InputTokens + u.OutputTokens + u.CacheReadInputTokens + u.CacheCreationInputTokens
	}
	for _, denial := range e.Denials {
		s.refuse(describeTool(denial.Name, denial.Input))
	}
	if s.Fault = (Fault{}); e.Terminal == "api_error" || e.Terminal == "prompt_too_long" { // whatever the subtype says
		s.Fault = Fault{Kind: Permanent, Reason: cmp.Or(record.Line(e.Result, 500), e.Terminal)}
	}
	if e.Structured != nil {
		s.Reply = e.Structured
	}
}

func describeTool(name string, input json.RawMessage) string {
	var known struct {
		Command, Pattern string
		Path             string `json:"file_path"`
	}
	_ = json.Unmarshal(input, &known) // other tools are shown by name
	return record.Clip(strings.TrimSpace(name+" "+cmp.Or(known.Command, known.Path, known.Pattern)), maxToolText)
}
