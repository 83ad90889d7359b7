package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
)

var adapters = map[string]adapter{"claude-code": claude, "codex": codex, "gemini": gemini, "opencode": opencode, "dsh": dsh, "prime": prime}

// detected are the agents that are taken unasked, the first that is installed.
var detected = []string{"claude-code", "codex", "gemini", "opencode"}

// ForRole returns the agent that fills a role. A role that the config gives to
// nobody goes to the engineer's agent.
func ForRole(config *policy.Config, role string, env []string) (Agent, error) {
	spec, err := config.Role(role)
	if err != nil {
		return nil, err
	}
	return build(config, spec, role, env)
}

// Named returns a further engineer, by a name from the config's lists.
func Named(config *policy.Config, name string, env []string) (Agent, error) {
	spec, err := config.Agent(name)
	if err != nil {
		return nil, err
	}
	return build(config, spec, Engineer, env)
}

func build(config *policy.Config, spec policy.Declaration, role string, env []string) (Agent, error) {
	dir, _ := os.Getwd()
	if spec.Type == "" {
		i := slices.IndexFunc(detected, func(name string) bool { return proc.Find(adapters[name].program, dir, env) != "" })
		if i < 0 {
			return nil, errors.New("no agent: none of claude, codex, gemini and opencode is on PATH\nInstall one and log in, or set [agent] command in " + policy.ConfigFile)
		}
		found, err := config.Agent(detected[i])
		if err != nil {
			return nil, err
		}
		found.Model, found.Effort = cmp.Or(spec.Model, found.Model), cmp.Or(spec.Effort, found.Effort)
		spec = found
	}
	name := cmp.Or(spec.Name, spec.Type)
	if provider, ok := providers[spec.Type]; ok {
		if role == Engineer {
			return nil, fmt.Errorf("the agent %s lacks %s: it is an API, which can only judge\nName it in [review] or [security], and give [agent] a program", name, policy.WorkspaceWrite)
		}
		return newAPI(provider, spec, env)
	}

	p := &program{spec: spec, env: env}
	if kind, variant, _ := strings.Cut(spec.Type, ":"); kind != policy.Custom {
		if p.adapter = adapters[kind]; variant != "" {
			p.program = primeLauncher
		}
		if p.path = proc.Find(p.program, dir, env); p.path == "" {
			return nil, fmt.Errorf("the agent %s needs %s, which is not on PATH\nInstall it, or choose another type in %s", name, p.program, policy.ConfigFile)
		}
	} else if err := p.declare(); err != nil {
		return nil, err
	}
	_, idleGiven := config.Given["timeout.agent_idle"]
	p.mayBeSilent = !idleGiven && (p.stream == plainText || p.stream == dsh.stream)
	if role == Engineer {
		if err := p.demand(config); err != nil {
			return nil, fmt.Errorf("the agent %s %w", name, err)
		}
	}
	return p, nil
}

// demand refuses an engineer that lacks a required capability, and notes the preferred ones that it lacks.
func (p *program) demand(config *policy.Config) error {
	lacks := func(capability string) bool {
		return capability != policy.WorkspaceWrite && !slices.Contains(p.can, capability)
	}
	if i := slices.IndexFunc(config.Require, lacks); i >= 0 {
		return fmt.Errorf("lacks %s, which agent.require asks for\nChoose another agent, or move it to agent.prefer", config.Require[i])
	}
	p.required, p.budgetUSD = config.Require, config.TurnBudgetUSD
	for _, capability := range config.Prefer {
		if lacks(capability) {
			p.degraded = append(p.degraded, "it lacks "+capability)
		}
	}
	if p.budgetUSD > 0 && lacks(policy.TurnLimit) {
		p.degraded = append(p.degraded, "it cannot keep a turn to "+record.Usage{CostUSD: p.budgetUSD}.Cost()+" (agent.budget_usd)")
	}
	return nil
}

// ChooseReviewer returns the agent that reviews the engineer's work, and why.
// The engineer is nil for a commit that someone else made. With needCost, one
// that reports no cost is taken only if the config names it.
func ChooseReviewer(ctx context.Context, config *policy.Config, engineer Agent, env []string, needCost bool) (Agent, string, error) {
	why := "the same agent as the engineer"
	if p, ok := engineer.(*program); config.Reviewer.Named() {
		why = "as configured"
	} else if !ok {
		why = "the configured agent"
	} else if config.Reviewer.Model == "" { // a model's name belongs to one family
		if other := otherFamily(ctx, config, p.spec.Type, env, needCost); other != nil {
			return other, "another model family", nil
		}
	}
	reviewer, err := ForRole(config, "reviewer", env)
	return reviewer, why, err
}

// otherFamily returns another maker's agent that is installed and logged in, if
// the engineer is itself bound to one maker's models.
func otherFamily(ctx context.Context, config *policy.Config, engineer string, env []string, needCost bool) Agent {
	families := []string{"claude-code", "codex", "gemini"}
	for _, name := range families {
		spec, _ := config.Agent(name)
		if !slices.Contains(families, engineer) || spec.Type == engineer || needCost && !slices.Contains(adapters[spec.Type].can, policy.CostReport) {
			continue
		}
		if other, err := build(config, spec, "reviewer", env); err == nil && other.Login(ctx) == LoggedIn {
			return other
		}
	}
	return nil
}
