package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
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
	auto := !choice.Named()
	switch claudeCLI, codexCLI := find("claude"), find("codex"); {
	case choice.Type == "custom":
		return nil, errors.New("the agent's type is custom, but it has no command\nSet one in " + policy.ConfigFile)
	case (auto || strings.HasPrefix(choice.Type, "claude")) && claudeCLI.program != "":
		return claude{claudeCLI}, nil
	case (auto || choice.Type == "codex") && codexCLI.program != "":
		return codex{codexCLI}, nil
	case auto:
		return nil, errors.New("no agent: neither claude nor codex is on PATH\nInstall one and log in, or set [agent] command in " + policy.ConfigFile)
	}
	return nil, fmt.Errorf("the agent %s is not on PATH\nInstall it, or choose another type in %s", choice.Type, policy.ConfigFile)
}

// ForRole returns the agent that fills a role. A role that the config gives to
// nobody goes to the engineer's agent.
func ForRole(config *policy.Config, role string, env []string) (Agent, error) {
	declared, err := config.Role(role)
	if err != nil {
		return nil, err
	}
	return Choose(declared.AgentChoice, env)
}

// Named returns a further engineer, by a name from the config's lists.
func Named(config *policy.Config, name string, env []string) (Agent, error) {
	declared, err := config.Agent(name)
	if err != nil {
		return nil, err
	}
	return Choose(declared.AgentChoice, env)
}

// ChooseReviewer returns the agent that reviews the engineer's work, and why.
// The engineer is nil for a commit that someone else made. With needCost, one that reports no cost is taken only if the config names it.
func ChooseReviewer(ctx context.Context, config *policy.Config, engineer Agent, env []string, needCost bool) (Agent, string, error) {
	choice := config.Reviewer
	if choice.Named() {
		reviewer, err := ForRole(config, "reviewer", env)
		return reviewer, "as configured", err
	}
	if choice.Model == "" { // a model's name belongs to one family
		if other := otherFamily(ctx, engineer, env); other != nil && (!needCost || !other.Profile().Unpriced) {
			return other, "another model family", nil
		}
	}
	reviewer, err := ForRole(config, "reviewer", env)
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
	if found, err := Choose(other, env); err == nil && found.Login(ctx) == LoggedIn {
		return found
	}
	return nil
}

func loginIf(ok bool) Login {
	if ok {
		return LoggedIn
	}
	return LoggedOut
}

func (a claude) Login(ctx context.Context) Login {
	return loginIf(a.billing("", "ANTHROPIC_API_KEY") != "" || a.succeeds(ctx, "auth", "status"))
}

func (a codex) Login(ctx context.Context) Login {
	return loginIf(a.billing("", "CODEX_API_KEY") != "" || a.succeeds(ctx, "login", "status"))
}

func (custom) Login(context.Context) Login { return LoginUnknown }
