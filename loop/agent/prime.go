package agent

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
)

var prime = adapter{program: "prime-agent", stream: "prime", command: primeCommand, can: []string{policy.CostReport}}

// primeLauncher runs a variant of Prime Agent, which is its first argument.
const primeLauncher = "prime"

func primeCommand(c *call) {
	if _, variant, ok := strings.Cut(c.spec.Type, ":"); ok {
		c.args(variant)
	}
	c.args("-p", "--mode", "json", "--no-session", "--cwd", c.cmd.Dir)
	c.option("--model", c.spec.Model)
	c.option("--thinking", c.spec.Effort)
	if c.judging() {
		c.args("--no-tools", "--no-skills", "--no-context-files")
	}
}

type primeStream struct{ *call }

type primeEvent struct {
	Type, ToolName string
	Args           json.RawMessage
	Message        primeMessage
}

type primeMessage struct {
	Role, Model, StopReason, ErrorMessage string
	Content                               []struct{ Type, Text string }
	Usage                                 struct {
		Input, Output, CacheRead, CacheWrite uint32
		Cost                                 struct{ Total float64 }
	}
}

func (s primeStream) stdout(block []byte) { decode(s.call, block, s.event) }

func (s primeStream) event(e primeEvent) bool {
	switch e.Type {
	case "session":
	case "agent_start", "turn_start":
		s.ended, s.Usage.LowerBound = false, true
	case "tool_execution_start":
		s.emit(ToolCall, describeTool(e.ToolName, e.Args))
	case "message_end":
		s.message(e.Message)
	case "agent_end":
		s.ended = true
	default:
		return false
	}
	return true
}

func (s primeStream) message(m primeMessage) {
	var text strings.Builder
	for _, part := range m.Content {
		if part.Type == "text" {
			text.WriteString(part.Text)
		}
	}
	switch m.Role {
	case "toolResult":
		s.emit(ToolResult, record.Clip(text.String(), maxToolText))
	case "assistant":
		s.answer(text.String())
		s.Model, s.Fault = cmp.Or(m.Model, s.Model), Fault{}
		s.count(m.Usage.Input, m.Usage.Output, m.Usage.CacheRead, m.Usage.CacheWrite)
		if s.charge(m.Usage.Cost.Total); m.StopReason == "error" { // it exits with 0 all the same
			s.Fault = classify(0, m.ErrorMessage, time.Time{})
		}
	}
}
