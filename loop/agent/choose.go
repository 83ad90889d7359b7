package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/policy"
)

// cli is what the built-in agents have in common.
type cli struct {
	program, model, effort string
	env                    []string
}

// billing names the first variable that is set, or else the fallback.
func (c cli) billing(fallback string, variables ...string) string {
	for _, name := range variables {
		if proc.Getenv(c.env, name) != "" {
			return "$" + name
		}
	}
	return fallback
}

func (c cli) succeeds(ctx context.Context, args ...string) bool {
	exit, err := proc.Run(ctx, proc.Command{Args: append([]string{c.program}, args...), Dir: os.TempDir(), Env: c.env, Stdout: io.Discard, Timeout: 15 * time.Second})
	return err == nil && exit.Code == 0 && !exit.TimedOut
}

// Choose returns the agent that a config asks for or, where it asks for none,
// the first that is installed.
func Choose(choice policy.AgentChoice, env []string) (Agent, error) {
	if choice.Command != "" {
		return custom{choice.Command, choice.Model}, nil
	}
	dir, _ := os.Getwd()
	find := func(program string) cli { return cli{proc.Find(program, dir, env), choice.Model, choice.Effort, env} }
	auto := choice.Type == "" || choice.Type == "auto"
	switch claudeCLI, codexCLI := find("claude"), find("codex"); {
	case choice.Type == "custom":
		return nil, errors.New("the agent's type is custom, but it has no command\nSet one in " + policy.ConfigFile)
	case choice.Type != "codex" && claudeCLI.program != "":
		return claude{claudeCLI}, nil
	case (auto || choice.Type == "codex") && codexCLI.program != "":
		return codex{codexCLI}, nil
	case auto:
		return nil, errors.New("no agent: neither claude nor codex is on PATH\nInstall one and log in, or set [agent] command in " + policy.ConfigFile)
	}
	return nil, fmt.Errorf("the agent %s is not on PATH\nInstall it, or choose another type in %s", choice.Type, policy.ConfigFile)
}

// ChooseReviewer returns the agent that reviews the engineer's work, and why.
// The engineer is nil for a commit that someone else made. With needCost, one that reports no cost is taken only if the config names it.
func ChooseReviewer(ctx context.Context, config *policy.Config, engineer Agent, env []string, needCost bool) (Agent, string, error) {
	choice := config.Reviewer
	if choice.Command != "" || choice.Type != "" && choice.Type != "auto" {
		reviewer, err := Choose(choice, env)
		return reviewer, "as configured", err
	}
	if choice.Model == "" { // a model's name belongs to one family
		if other := otherFamily(ctx, engineer, env); other != nil && (!needCost || !other.Profile().Unpriced) {
			return other, "another model family", nil
		}
	}
	same := config.Engineer
	same.Model = cmp.Or(choice.Model, same.Model)
	reviewer, err := Choose(same, env)
	if engineer == nil {
		return reviewer, "the configured agent", err
	}
	return reviewer, "the same agent as the engineer", err
}

// otherFamily returns the other built-in agent if it is installed and logged in.
func otherFamily(ctx context.Context, engineer Agent, env []string) Agent {
	other := policy.AgentChoice{Type: "codex"}
	switch engineer.(type) {
	case custom, nil:
		return nil
	case codex:
		other.Type = "claude-code"
	}
	found, _ := Choose(other, env)
	switch a := found.(type) {
	case claude:
		if a.billing("", "ANTHROPIC_API_KEY") != "" || a.succeeds(ctx, "auth", "status") {
			return a
		}
	case codex:
		if a.billing("", "CODEX_API_KEY") != "" || a.succeeds(ctx, "login", "status") {
			return a
		}
	}
	return nil
}
