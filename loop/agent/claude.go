package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/input"
)

var claude = adapter{
	program: "claude", tested: "2.1.358", stream: "claude", command: claudeCommand,
	can: []string{policy.CostReport, policy.StructuredRefusals, policy.ToolAllowlist, policy.TurnLimit, policy.HookEnforcement},

	key: "ANTHROPIC_API_KEY", gateway: "ANTHROPIC_BASE_URL",
	routes:   []string{"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY", "ANTHROPIC_AUTH_TOKEN"},
	loggedIn: succeeds("--setting-sources", "", "auth", "status"),
}

// claudeSettings is the one settings file that is loaded, if kstrl prepared it.
const claudeSettings = ".claude/settings.local.json"

// No settings are loaded in either role: a repository's would run its hooks
// unasked, and the operator's would make runs differ from machine to machine.
var (
	claudeCommon   = []string{"-p", "--output-format", "stream-json", "--verbose", "--setting-sources", "", "--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence"}
	claudeEngineer = []string{"--permission-mode", "acceptEdits", "--permission-prompts", "none", "--tools", "Bash,Read,Edit,Write,Glob,Grep", "--allowedTools", "Bash", "--disallowedTools", "Bash(git push *)"}
	claudeJudge    = []string{"--safe-mode", "--restricted", "--permission-mode", "dontAsk", "--tools", ""}
)

func claudeCommand(c *call) {
	c.args(claudeCommon...)
	c.option("--model", c.spec.Model)
	c.option("--effort", c.spec.Effort)
	if c.req.BudgetUSD > 0 {
		c.args("--max-budget-usd", fmt.Sprintf("%.4f", max(c.req.BudgetUSD, 0.0001)))
	}
	if c.judging() {
		c.args(claudeJudge...)
		c.args("--system-prompt", c.req.Instructions, "--json-schema", encode(c.req.Schema))
		c.setenv("CLAUDE_CODE_DISABLE_ATTACHMENTS=1") // or an @path in a diff would pull that file in
		c.cmd.Stdin = c.req.Prompt
		return
	}
	c.args(claudeEngineer...)
	if slices.Contains(c.req.Prepared, claudeSettings) {
		c.args("--settings", c.file("settings.json", acknowledging(c)))
	}
}

// acknowledging adds a start hook to the prepared settings. Claude Code drops
// settings that it dislikes without a word, so only a hook can show that they hold.
func acknowledging(c *call) string {
	var settings map[string]json.RawMessage
	hooks := map[string][]json.RawMessage{}
	data, err := input.Read(filepath.Join(c.req.Dir, claudeSettings))
	c.check(err)
	if json.Unmarshal(data, &settings) != nil || settings == nil || settings["hooks"] != nil && json.Unmarshal(settings["hooks"], &hooks) != nil || hooks == nil {
		return string(data)
	}
	hooks["SessionStart"] = append(hooks["SessionStart"], []byte(`{"hooks": [{"type": "command", "command": "echo $KSTRL_HOOKS >\"$KSTRL_ACK\""}]}`))
	settings["hooks"] = []byte(encode(hooks))
	return encode(settings)
}

type claudeStream struct {
	*call
	failure string    // the kind of the last failed request
	reset   time.Time // of a limit that was reached
}

type claudeEvent struct {
	Type, Subtype, Model string
	Subagent             string `json:"parent_tool_use_id"`
	APIError             bool   `json:"is_api_error_message"`
	Error                string
	Limit                struct {
		Status   string
		ResetsAt int64
	} `json:"rate_limit_info"`
	Message struct {
		Content []struct {
			Type, Text, Name string
			Input, Content   json.RawMessage
		}
	}

	// A result. Background commands can lead to several.
	Result     string
	Status     int             `json:"api_error_status"`
	Terminal   string          `json:"terminal_reason"`
	Structured json.RawMessage `json:"structured_output"`
	Denials    []struct {
		Name  string          `json:"tool_name"`
		Input json.RawMessage `json:"tool_input"`
	} `json:"permission_denials"`
	Total  *float64               `json:"total_cost_usd"` // this and Models count from the start of the call
	Models map[string]claudeUsage `json:"modelUsage"`
}

type claudeUsage struct{ InputTokens, OutputTokens, CacheReadInputTokens, CacheCreationInputTokens uint32 }

func (s *claudeStream) stdout(block []byte) { decode(s.call, block, s.event) }

func (s *claudeStream) event(e claudeEvent) bool {
	switch e.Type {
	case "system":
		s.Model = cmp.Or(s.Model, e.Model)
	case "assistant", "user":
		s.ended, s.Usage.LowerBound, s.failure = false, true, e.Error // until the next result
		s.message(e)
	case "rate_limit_event":
		if s.reset = (time.Time{}); e.Limit.Status == "rejected" && e.Limit.ResetsAt > 0 {
			s.reset = time.Unix(e.Limit.ResetsAt, 0)
		}
	case "result":
		s.result(e)
	default:
		return false
	}
	return true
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
	s.ended, s.Usage.Tokens = true, 0
	s.price(e.Total)
	for _, u := range e.Models {
		s.count(u.InputTokens, u.OutputTokens, u.CacheReadInputTokens, u.CacheCreationInputTokens)
	}
	for _, denial := range e.Denials {
		s.refuse(describeTool(denial.Name, denial.Input))
	}
	switch reason := cmp.Or(e.Result, e.Terminal); { // the subtype says success whatever failed
	case e.Terminal != "api_error" && e.Terminal != "prompt_too_long":
		s.Fault = Fault{}
	case slices.Contains([]string{"authentication_failed", "billing_error", "invalid_request"}, s.failure):
		s.Fault = newFault(Permanent, reason)
	default:
		s.Fault = classify(e.Status, reason, s.reset)
	}
	if e.Structured != nil {
		s.Reply = e.Structured
	}
}
