package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/loop/factory"
	"github.com/git-kstrl/git-kstrl/policy"
)

// agentFlags choose the agent that fills every role which has none of its own.
type agentFlags struct {
	AgentType string `placeholder:"TYPE" group:"Agents" help:"claude-code, codex, gemini, opencode, dsh, prime, or one that you declared."`
	AgentCmd  string `placeholder:"CMD" group:"Agents" help:"A custom agent."`
	Model     string `short:"m" placeholder:"NAME" group:"Agents" help:"Its model."`
	Reasoning string `placeholder:"EFFORT" group:"Agents" help:"low, medium, high or max."`
}

func (f agentFlags) settings() []policy.Setting {
	return given(
		flag{"--agent-type", "agent.type", f.AgentType},
		flag{"--agent-cmd", "agent.command", f.AgentCmd},
		flag{"--model", "agent.model", f.Model},
		flag{"--reasoning", "agent.reasoning_effort", f.Reasoning},
	)
}

// workFlags are those of every command that has an engineer work.
type workFlags struct {
	Branch     string `placeholder:"NAME" help:"Deliver to this branch."`
	BaseBranch string `placeholder:"REV" help:"Start from here instead of HEAD."`
	Prompt     string `short:"p" type:"path" placeholder:"FILE" help:"A template for the engineer's instructions."`
	DryRun     bool   `short:"n" help:"Show the graph, checks, agents and bounds, and spend nothing."`
	Yes        bool   `short:"y" hidden:""` // scripts for other harnesses pass it; nothing here asks
	Checkpoint *bool  `aliases:"pause-before-pr-merge" negatable:"" help:"Hold each finished component for you before it is merged."`
	CreatePRs  bool   `name:"create-prs" xor:"prs" help:"Publish the branch when the run ends."`
	NoPRs      bool   `name:"no-prs" xor:"prs" help:"Do not, whatever the config says."`
	SinglePR   bool   `name:"single-pr" help:"One pull request for all components."`

	agentFlags       `embed:""`
	Race             string `placeholder:"N" group:"Agents" help:"Have N engineers try each step, and let the evidence pick one."`
	ReviewMode       string `placeholder:"MODE" group:"Agents" help:"hard, advisory or skip."`
	ReviewAgentCmd   string `placeholder:"CMD" group:"Agents" help:"A custom reviewer."`
	ReviewModel      string `placeholder:"NAME" group:"Agents" help:"The reviewer's model."`
	SecurityMode     string `placeholder:"MODE" group:"Agents" help:"hard, advisory or skip."`
	SecurityAgentCmd string `placeholder:"CMD" group:"Agents" help:"A custom security reviewer."`
	SecurityModel    string `placeholder:"NAME" group:"Agents" help:"The security reviewer's model."`
	SecurityFailAt   string `name:"security-fail-threshold" placeholder:"LEVEL" group:"Agents" help:"critical, high, medium or low."`

	MaxParallel      string `placeholder:"N" group:"Bounds" help:"Components at work at once."`
	MaxRetries       string `placeholder:"N" group:"Bounds" help:"Rejected claims to retry, for each step."`
	MaxCostUSD       string `name:"max-cost-usd" placeholder:"USD" group:"Bounds" help:"The most to spend; 0 is no limit."`
	MaxTotalTokens   string `placeholder:"N" group:"Bounds" help:"The most tokens to use."`
	MaxJudgeCalls    string `name:"max-adversarial-calls" placeholder:"N" group:"Bounds" help:"The most calls to judges."`
	AgentTimeout     string `placeholder:"SECONDS" group:"Bounds" help:"The limit on one turn."`
	ComponentTimeout string `placeholder:"SECONDS" group:"Bounds" help:"The limit on a component's work."`

	checkFlags        `embed:""`
	ContractCheck     string `placeholder:"MODE" group:"Checks" help:"Which merges are measured: tier, final or skip."`
	ContractTestCmd   string `placeholder:"CMD" group:"Checks" help:"The test check on merged components."`
	MutationTesting   bool   `group:"Checks" help:"Require tests that notice small breaks in the changed code."`
	MutationThreshold string `placeholder:"PERCENT" group:"Checks" help:"How many of those they must notice."`
	DeadCodeCleanup   bool   `group:"Checks" help:"Look for code that the change leaves unused."`
	DeadCodeCommand   string `placeholder:"CMD" group:"Checks" help:"A command that does so."`
	holdoutFlag       `embed:""`
}

// request reads the config under these flags and some more.
func (f workFlags) request(repo *git.Repo, more ...flag) (req factory.Request, err error) {
	if f.Checkpoint != nil {
		more = append(more, flag{"--checkpoint", "factory.pause_before_pr_merge", fmt.Sprint(*f.Checkpoint)})
	}
	if f.NoPRs {
		more = append(more, flag{"--no-prs", "factory.create_prs", "false"})
	}
	req = factory.Request{Repo: repo, Holdout: f.Holdout, Env: os.Environ()}
	if req.Base, err = baseNamed(repo, f.BaseBranch); err != nil {
		return req, err
	}
	req.Config, err = policy.Load(repo.Root, req.Env, slices.Concat(f.checkFlags.settings(), f.agentFlags.settings(), given(more...), given(
		flag{"--branch", "git.branch", f.Branch},
		flag{"--prompt", "paths.prompt", f.Prompt},
		flag{"--create-prs", "factory.create_prs", on(f.CreatePRs)},
		flag{"--single-pr", "factory.single_pr", on(f.SinglePR)},
		flag{"--race", "run.race", f.Race},
		flag{"--review-mode", "factory.review_mode", f.ReviewMode},
		flag{"--review-agent-cmd", "review.agent_cmd", f.ReviewAgentCmd},
		flag{"--review-model", "review.model", f.ReviewModel},
		flag{"--security-mode", "security.mode", f.SecurityMode},
		flag{"--security-agent-cmd", "security.agent_cmd", f.SecurityAgentCmd},
		flag{"--security-model", "security.model", f.SecurityModel},
		flag{"--security-fail-threshold", "security.fail_threshold", f.SecurityFailAt},
		flag{"--max-parallel", "factory.max_parallel", f.MaxParallel},
		flag{"--max-retries", "factory.max_retries", f.MaxRetries},
		flag{"--max-cost-usd", "factory.max_cost_usd", f.MaxCostUSD},
		flag{"--max-total-tokens", "factory.max_total_tokens", f.MaxTotalTokens},
		flag{"--max-adversarial-calls", "factory.max_adversarial_calls", f.MaxJudgeCalls},
		flag{"--agent-timeout", "timeout.agent_iteration", f.AgentTimeout},
		flag{"--component-timeout", "timeout.component_total", f.ComponentTimeout},
		flag{"--contract-check", "contract.mode", f.ContractCheck},
		flag{"--contract-test-cmd", "contract.test_command", f.ContractTestCmd},
		flag{"--mutation-testing", "verify.mutation_testing", on(f.MutationTesting)},
		flag{"--mutation-threshold", "verify.mutation_threshold", f.MutationThreshold},
		flag{"--dead-code-cleanup", "verify.dead_code_cleanup", on(f.DeadCodeCleanup)},
		flag{"--dead-code-command", "verify.dead_code_command", f.DeadCodeCommand},
	)))
	return req, err
}

// commitNamed reads a revision that the operator gave.
func commitNamed(repo *git.Repo, rev string) (git.Commit, error) {
	commit, err := repo.Commit(rev)
	if err != nil {
		err = fmt.Errorf("%q is not a commit here\nFetch it, or check its spelling", rev)
	}
	return commit, err
}

// baseNamed reads --base-branch. Without one it returns the zero Commit.
func baseNamed(repo *git.Repo, rev string) (git.Commit, error) {
	if rev == "" {
		return git.Commit{}, nil
	}
	return commitNamed(repo, rev)
}

// start makes the run, or only shows it.
func (f workFlags) start(ctx context.Context, req factory.Request, out *output) error {
	if !f.DryRun {
		return conduct(ctx, req, f.BaseBranch, out)
	}
	outline, err := factory.Sketch(ctx, req)
	if err == nil {
		out.result(outline, func(p *page) { p.outline(outline) })
	}
	return err
}

// planFlags say what is to be done, where that is one plan or one task.
type planFlags struct {
	MaxIterations string `arg:"" optional:"" help:"The most attempts for a component; by default ten for each open story."`

	Task *string `xor:"plan" placeholder:"TEXT" help:"Do this one task, on a new branch."`
	PRD  string  `xor:"plan" name:"prd" type:"path" placeholder:"FILE" help:"Do this plan, in any format; by default the one that is found."`

	workFlags `embed:""`
}

func (f planFlags) request(repo *git.Repo) (factory.Request, error) {
	req, err := f.workFlags.request(repo, flag{"MAX_ITERATIONS", "run.max_iterations", f.MaxIterations}, flag{"--prd", "paths.prd", f.PRD})
	if f.Task != nil && err == nil {
		if req.Task = strings.TrimSpace(*f.Task); req.Task == "" {
			err = errors.New("--task is empty\nSay what is to be done, and how to tell that it is")
		}
	}
	return req, err
}
