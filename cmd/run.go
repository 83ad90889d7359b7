package cmd

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/loop/factory"
	"github.com/git-kstrl/git-kstrl/policy"
)

type runCmd struct {
	MaxIterations string `arg:"" optional:"" help:"The most attempts to make; by default ten for each open story."`

	Task   *string `xor:"plan" placeholder:"TEXT" help:"Do this one task, on a new branch."`
	PRD    string  `xor:"plan" name:"prd" type:"path" placeholder:"FILE" help:"Do this plan; by default scripts/kstrl/prd.json."`
	Branch string  `placeholder:"NAME" help:"Deliver to this branch."`
	Prompt string  `short:"p" type:"path" placeholder:"FILE" help:"A template for the engineer's instructions."`

	AgentType      string `placeholder:"TYPE" group:"Agents" help:"claude-code or codex."`
	AgentCmd       string `placeholder:"CMD" group:"Agents" help:"A custom agent."`
	Model          string `short:"m" placeholder:"NAME" group:"Agents" help:"The engineer's model."`
	Reasoning      string `placeholder:"EFFORT" group:"Agents" help:"low, medium, high or max."`
	ReviewMode     string `placeholder:"MODE" group:"Agents" help:"hard, advisory or skip."`
	ReviewAgentCmd string `placeholder:"CMD" group:"Agents" help:"A custom reviewer."`
	ReviewModel    string `placeholder:"NAME" group:"Agents" help:"The reviewer's model."`

	MaxRetries       string `placeholder:"N" group:"Bounds" help:"Rejected claims to retry, for each step."`
	MaxCostUSD       string `placeholder:"USD" group:"Bounds" name:"max-cost-usd" help:"The most to spend; 0 is no limit."`
	AgentTimeout     string `placeholder:"SECONDS" group:"Bounds" help:"The limit on one turn."`
	ComponentTimeout string `placeholder:"SECONDS" group:"Bounds" help:"The limit on all the work."`

	checkFlags  `embed:""`
	holdoutFlag `embed:""`
}

func (runCmd) Help() string {
	return `Examples:

    git kstrl run --task "Reject negative prices"
    git kstrl run 25 --prd plans/login.json

Exits 0 if accepted, 1 if rejected, 2 if refused before any spend, 3 if held for you, 4 after a fault and 130 after a signal.`
}

func (c runCmd) Run(ctx context.Context, repo *git.Repo, out *output) error {
	config, err := policy.Load(repo.Root, os.Environ(), append(c.settings(), given(
		flag{"MAX_ITERATIONS", "run.max_iterations", c.MaxIterations},
		flag{"--prd", "paths.prd", c.PRD},
		flag{"--branch", "git.branch", c.Branch},
		flag{"--prompt", "paths.prompt", c.Prompt},
		flag{"--agent-type", "agent.type", c.AgentType},
		flag{"--agent-cmd", "agent.command", c.AgentCmd},
		flag{"--model", "agent.model", c.Model},
		flag{"--reasoning", "agent.reasoning_effort", c.Reasoning},
		flag{"--review-mode", "factory.review_mode", c.ReviewMode},
		flag{"--review-agent-cmd", "review.agent_cmd", c.ReviewAgentCmd},
		flag{"--review-model", "review.model", c.ReviewModel},
		flag{"--max-retries", "factory.max_retries", c.MaxRetries},
		flag{"--max-cost-usd", "factory.max_cost_usd", c.MaxCostUSD},
		flag{"--agent-timeout", "timeout.agent_iteration", c.AgentTimeout},
		flag{"--component-timeout", "timeout.component_total", c.ComponentTimeout},
	)...))
	if err != nil {
		return err
	}
	req := factory.Request{Repo: repo, Config: config, Holdout: c.Holdout, Env: os.Environ()}
	if c.Task != nil {
		if req.Task = strings.TrimSpace(*c.Task); req.Task == "" {
			return errors.New("--task is empty\nSay what is to be done, and how to tell that it is")
		}
	}
	return conduct(ctx, req, out)
}
