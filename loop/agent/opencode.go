package agent

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
)

var opencode = adapter{
	program: "opencode", tested: "1.19.6", stream: "opencode", command: opencodeCommand,
	can: []string{policy.CostReport, policy.StructuredRefusals, policy.ToolAllowlist},
}

// No permission is left to ask for, which would end the turn. There are no
// subagents, whose cost is not in the stream.
const (
	opencodeEngineer = `{"*": "deny", "read": "allow", "edit": "allow", "glob": "allow", "grep": "allow", "external_directory": "allow",
		"bash": {"*": "allow", "git push *": "deny"}}`
	opencodeJudge = `{"*": "deny"}`
)

// opencodeCommand keeps the operator's config, where the providers are, and adds an agent to it.
func opencodeCommand(c *call) {
	const variable = "OPENCODE_CONFIG_CONTENT"
	var config map[string]json.RawMessage
	if json.Unmarshal([]byte(cmp.Or(proc.Getenv(c.req.Env, variable), "{}")), &config) != nil || config == nil {
		c.check(fmt.Errorf("$%s is not a JSON object\nMend it, or unset it", variable))
		return
	}
	permission := opencodeEngineer
	if c.judging() {
		permission = opencodeJudge
	}
	config["agent"] = fmt.Appendf(nil, `{"kstrl": {"mode": "primary", "permission": %s}}`, permission)
	config["share"], config["snapshot"] = []byte(`"disabled"`), []byte("false")
	c.setenv(variable+"="+encode(config), "OPENCODE_DISABLE_PROJECT_CONFIG=1", "OPENCODE_DISABLE_CLAUDE_CODE=1", "OPENCODE_DISABLE_EXTERNAL_SKILLS=1",
		"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DB=:memory:")
	c.args("run", "--format", "json", "--pure", "--agent", "kstrl", "--title", "kstrl")
	c.option("--model", c.spec.Model)
	c.option("--variant", c.spec.Effort)
}

type opencodeStream struct{ *call }

type opencodeEvent struct {
	Type string
	Part struct {
		Text, Tool string
		State      struct {
			Output, Error string
			Input         json.RawMessage
		}
		Cost   float64 // this and Tokens are of one step
		Tokens struct {
			Input, Output, Reasoning uint32
			Cache                    struct{ Read, Write uint32 }
		}
	}
	Error struct {
		Name string
		Data struct {
			Message         string
			StatusCode      int
			ResponseHeaders map[string]string
		}
	}
}

func (s opencodeStream) stdout(block []byte) { decode(s.call, block, s.event) }

// event takes the end of any step for the end of the stream, which has no last event.
func (s opencodeStream) event(e opencodeEvent) bool {
	switch part := e.Part; e.Type {
	case "step_start":
		s.ended, s.Usage.LowerBound = false, true
	case "text":
		s.answer(part.Text)
	case "tool_use":
		tool := describeTool(part.Tool, part.State.Input)
		s.emit(ToolCall, tool)
		if startsWithAny(part.State.Error, "The user rejected permission", "The user has specified a rule") {
			s.refuse(tool)
		} else {
			s.emit(ToolResult, record.Clip(part.State.Output+part.State.Error, maxToolText))
		}
	case "step_finish":
		s.ended, s.Fault = true, Fault{}
		s.count(part.Tokens.Input, part.Tokens.Output, part.Tokens.Reasoning, part.Tokens.Cache.Read, part.Tokens.Cache.Write)
		s.charge(part.Cost)
	case "error":
		data := e.Error.Data
		if s.ended, s.Fault = true, newFault(Permanent, cmp.Or(data.Message, e.Error.Name)); e.Error.Name == "APIError" {
			s.Fault = classify(data.StatusCode, data.Message, retryAfter(data.ResponseHeaders["retry-after"]))
		}
	default:
		return false
	}
	return true
}
