package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
)

const resultFile = "result.json"

// declare makes the adapter of a shell command, which follows the protocol in docs/agents.md.
func (p *program) declare() error {
	if p.spec.Command == "" {
		return errors.New("the agent's type is custom, but it has no command\nSet one in " + policy.ConfigFile)
	}
	p.adapter = adapter{command: customCommand, stream: strings.ToLower(cmp.Or(p.spec.Stream, plainText)), can: p.spec.Capabilities}
	if streams[p.stream] == nil {
		p.degraded, p.stream = []string{fmt.Sprintf("its stream %s is unknown, and is taken as text", record.Line(p.spec.Stream, 40))}, plainText
	}
	if slices.Contains(p.can, policy.StructuredRefusals) && !slices.Contains([]string{claude.stream, gemini.stream, opencode.stream}, p.stream) {
		return fmt.Errorf("the agent %s claims %s, but a %s stream has no event for them\nDeclare the stream that it prints, or drop the claim", p.spec.Name, policy.StructuredRefusals, p.stream)
	}
	return nil
}

func customCommand(c *call) {
	req := c.req
	c.cmd.Args = proc.Shell(c.spec.Command)
	c.setenv("KSTRL_ROLE="+req.Role, "KSTRL_RUN="+req.Run, "KSTRL_COMPONENT="+req.Component, "KSTRL_ATTEMPT="+strconv.Itoa(req.Attempt),
		"KSTRL_RESULT="+filepath.Join(c.scratch, resultFile), "KSTRL_MODEL="+c.spec.Model, "KSTRL_EFFORT="+c.spec.Effort)
	if req.BudgetUSD > 0 {
		c.setenv(fmt.Sprintf("KSTRL_BUDGET_USD=%.4f", req.BudgetUSD))
	}
	if c.judging() {
		c.setenv("KSTRL_NONCE="+req.Nonce, "KSTRL_SCHEMA="+c.file("schema.json", encode(req.Schema)))
		c.cmd.Stdin = req.Instructions + "\n" + req.Prompt
	}
}

// customStream adds to a command's output what it chose to report in its result file.
type customStream struct {
	stream
	c *call
}

func (s customStream) finish() {
	s.stream.finish()
	c := s.c
	failed := c.Exit.Code != 0 && !c.Exit.Stopped && !c.Exit.TimedOut
	// Later on, an exit status says nothing: the work may be done already.
	diedAtOnce := failed && !c.judging() && c.req.Attempt == 1 && !c.printed && c.complaint != ""
	switch report, limit := c.left(resultFile), c.bareLimit(); {
	case len(report) > 0:
		c.readResult(report)
	case c.Fault.Kind != "":
	case limit.Kind != "" && (failed || c.judging()):
		c.Fault = limit
	case c.Exit.NotRunnable() || diedAtOnce:
		c.Fault = newFault(Permanent, c.exited())
	}
}

// bareLimit reads a command that passed on its provider's message and printed
// nothing else. Prose is weak evidence, so only a time of reset is waited for.
func (c *call) bareLimit() Fault {
	words := strings.TrimSpace(cmp.Or(c.Said, string(c.Reply), c.complaint))
	if len(words) > 300 || strings.ContainsAny(words, "{\n") || !regexp.MustCompile(`(?i)\b(usage|rate|session|weekly|hour|your)[ _]limit`).MatchString(words) {
		return Fault{}
	}
	fault := classify(0, words, time.Time{})
	if fault.Kind == Limited && fault.Until.IsZero() {
		fault.Kind = Transient
	}
	return fault
}

func (c *call) readResult(report []byte) {
	var result struct {
		Status, Reason string
		RetryAfter     float64 `json:"retry_after_seconds"`
		Usage          struct {
			Input  uint32   `json:"input_tokens"`
			Output uint32   `json:"output_tokens"`
			Cost   *float64 `json:"cost_usd"`
		}
	}
	if json.Unmarshal(report, &result) != nil {
		c.emit(Diagnostic, "KSTRL_RESULT is not the JSON that the protocol describes, and is ignored")
		return
	}
	c.Usage.Tokens = max(c.Usage.Tokens, int64(result.Usage.Input)+int64(result.Usage.Output))
	c.price(result.Usage.Cost)
	switch result.Status {
	case "done":
		c.Done = true
	case "blocked":
		c.block(result.Reason)
	case "limited":
		c.Fault = classify(0, "it is limited: "+cmp.Or(result.Reason, "it gave no reason"), after(result.RetryAfter))
		if c.Fault.Kind == Transient {
			c.Fault.Kind = Limited
		}
	case "unavailable":
		c.Fault = newFault(Transient, result.Reason)
	case "unusable":
		c.Fault = newFault(Permanent, result.Reason)
	}
}
