package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
)

var gemini = adapter{
	program: "gemini", tested: "0.72.0", stream: "gemini", command: geminiCommand, can: []string{policy.StructuredRefusals},

	key: "GEMINI_API_KEY", gateway: "GOOGLE_GEMINI_BASE_URL", routes: []string{"GOOGLE_GENAI_USE_VERTEXAI"},
	loggedIn: func(_ context.Context, _ string, env []string) bool {
		return !slices.Contains([]string{"", geminiByKey}, geminiAuth(env))
	},
}

const geminiByKey = "gemini-api-key"

const (
	geminiSettings = `{"security": {"auth": {"selectedType": %q}}, "hooksConfig": {"enabled": false}, "skills": {"enabled": false},
		"experimental": {"enableAgents": false}, "general": {"enableAutoUpdate": false}, "advanced": {"ignoreLocalEnv": true}}`
	geminiEngineer = "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'git push'\ndecision = 'deny'\npriority = 999\n"
	geminiJudge    = "[[rule]]\ntoolName = '*'\ndecision = 'deny'\npriority = 999\n"
)

func geminiHome(env []string) string {
	return filepath.Join(cmp.Or(proc.Getenv(env, "GEMINI_CLI_HOME"), proc.Getenv(env, "HOME")), ".gemini")
}

// geminiAuth returns the kind of login that the operator chose. The file may hold comments.
func geminiAuth(env []string) string {
	settings, _ := os.ReadFile(filepath.Join(geminiHome(env), "settings.json"))
	if m := regexp.MustCompile(`(?m)^[^/\n]*"selectedType"\s*:\s*"([\w-]+)"`).FindSubmatch(settings); m != nil {
		return string(m[1])
	}
	return ""
}

// geminiCommand gives Gemini CLI a home with nothing of the operator's but the
// login, since it has no flag that leaves settings out.
func geminiCommand(c *call) {
	auth := geminiAuth(c.req.Env)
	if proc.Getenv(c.req.Env, "GOOGLE_GENAI_USE_VERTEXAI") != "" {
		auth = "vertex-ai"
	} else if proc.Getenv(c.req.Env, "GEMINI_API_KEY") != "" {
		auth = geminiByKey
	}
	c.borrow("home/.gemini", geminiHome(c.req.Env), func(entry string) bool {
		return slices.Contains([]string{"oauth_creds.json", "gemini-credentials.json", "google_accounts.json", ".env"}, entry)
	})
	c.file("home/.gemini/settings.json", fmt.Sprintf(geminiSettings, auth))
	c.setenv("GEMINI_CLI_HOME="+c.folder("home"), "GEMINI_CLI_NO_RELAUNCH=true")
	c.args("--output-format", "stream-json", "--skip-trust", "--allowed-mcp-server-names", "none")
	c.option("--model", c.spec.Model)
	if c.judging() {
		c.args("--policy", c.file("policy.toml", geminiJudge))
	} else {
		c.args("--policy", c.file("policy.toml", geminiEngineer), "--approval-mode", "yolo")
	}
}

type geminiStream struct {
	*call
	words   strings.Builder // of a message that comes in pieces
	tool    string          // the last that was called
	failure *geminiError
}

type geminiError struct{ Type, Message string }

type geminiEvent struct {
	Type, Model, Role, Content, Message, Status, Output string
	Tool                                                string `json:"tool_name"`
	Parameters                                          json.RawMessage
	Error                                               geminiError
	Stats                                               struct {
		Tokens uint32 `json:"total_tokens"`
	}
}

func (s *geminiStream) stdout(block []byte) { decode(s.call, block, s.event) }

func (s *geminiStream) event(e geminiEvent) bool {
	switch e.Type {
	case "init":
		s.Model = e.Model
	case "message":
		if e.Role == "assistant" && s.words.Len() <= maxReply {
			s.words.WriteString(e.Content)
		}
	case "tool_use":
		s.flush()
		s.tool = describeTool(e.Tool, e.Parameters)
		s.emit(ToolCall, s.tool)
	case "tool_result":
		if s.emit(ToolResult, record.Clip(e.Output, maxToolText)); e.Error.Type == "policy_violation" || e.Error.Type == "tool_not_registered" {
			s.refuse(s.tool)
		}
	case "error":
		s.emit(Diagnostic, e.Message)
	case "result":
		s.ended = true
		if s.count(e.Stats.Tokens); e.Status != "success" {
			s.failure = &e.Error
		}
	default:
		return false
	}
	return true
}

func (s *geminiStream) flush() {
	s.answer(s.words.String())
	s.words.Reset()
}

func (s *geminiStream) finish() {
	s.flush()
	status := 0
	if s.Exit.Code >= 400%256 { // it exits with the HTTP status, of which the low byte is left
		status = s.Exit.Code + 256
	}
	switch f := s.failure; {
	case f == nil || s.Exit.Stopped || s.Exit.TimedOut || f.Type == "FatalTurnLimitedError":
	case f.Type == "TerminalQuotaError":
		s.Fault = newFault(Limited, f.Message)
		s.Fault.Until = resetTime(s.Fault.Reason, time.Now())
	case f.Type == "RetryableQuotaError" || f.Type == "FatalCancellationError":
		s.Fault = newFault(Transient, f.Message)
	case strings.HasPrefix(f.Type, "Fatal"):
		s.Fault = newFault(Permanent, f.Message)
	default:
		s.Fault = classify(status, f.Message, time.Time{})
	}
}
