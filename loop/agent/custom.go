package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// custom is a shell command that follows the protocol in docs/agents.md.
type custom struct{ command, model string }

func (a custom) Profile() Profile {
	return Profile{Agent: record.Agent{Name: "custom", Model: a.model}, Command: a.command}
}

func (a custom) Run(ctx context.Context, req Request) (Result, error) {
	scratch, err := os.MkdirTemp("", "kstrl-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(scratch)
	resultFile := filepath.Join(scratch, "result.json")
	cmd := proc.Command{Args: proc.Shell(a.command), Dir: req.Dir, Stdin: req.Prompt}
	cmd.Env = append(slices.Clip(req.Env), "KSTRL_ROLE="+req.Role, "KSTRL_RUN="+req.Run, "KSTRL_COMPONENT="+req.Component,
		"KSTRL_ATTEMPT="+strconv.Itoa(req.Attempt), "KSTRL_RESULT="+resultFile)

	c := newCall(req)
	stdout := func(block []byte) { c.say(string(block)) }
	if req.Role != Engineer {
		schemaFile, err := writeSchema(scratch, req.Schema)
		if err != nil {
			return Result{}, err
		}
		cmd.Env = append(cmd.Env, "KSTRL_NONCE="+req.Nonce, "KSTRL_SCHEMA="+schemaFile)
		cmd.Stdin = req.Instructions + "\n" + req.Prompt
		stdout = func(block []byte) {
			if c.emit(Said, string(block)); len(c.Reply) <= maxReply {
				c.Reply = append(c.Reply, block...)
			}
		}
	}
	err = c.launch(ctx, cmd, stdout, c.diagnose)
	if c.Exit.NotRunnable() {
		c.neverStarted()
	}
	c.readResult(resultFile)
	return c.Result, err
}

// readResult takes what a custom agent chose to report.
func (c *call) readResult(path string) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > maxReply {
		return
	}
	var result struct {
		Status, Reason string
		Usage          struct {
			Input  uint32   `json:"input_tokens"`
			Output uint32   `json:"output_tokens"`
			Cost   *float64 `json:"cost_usd"`
		}
	}
	data, err := os.ReadFile(path)
	if errors.Join(err, json.Unmarshal(data, &result)) != nil {
		c.emit(Diagnostic, "KSTRL_RESULT is not the JSON that the protocol describes, and is ignored")
		return
	}
	c.Usage.Tokens = int64(result.Usage.Input) + int64(result.Usage.Output)
	if cost := result.Usage.Cost; cost != nil && *cost >= 0 && *cost < 1e9 {
		c.Usage.CostUSD, c.Usage.LowerBound = *cost, false
	}
	switch result.Status {
	case "done":
		c.Done = true
	case "blocked":
		c.block(result.Reason)
	case "limited":
		c.Fault = Fault{Kind: Limited, Reason: "it is limited: " + cmp.Or(record.Line(result.Reason, 500), "it gave no reason")}
	}
}
