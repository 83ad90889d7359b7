// Package setup gets a person started, and tells them whether all is well: a
// first config, a demo, a doctor, and a measure of the judges.
package setup

import (
	"context"
	"fmt"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/loop/agent"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/confine"
)

// A Project is a repository, as a run would find it.
type Project struct {
	Repo   *git.Repo
	Store  *gitstore.Store
	Config *policy.Config
	Env    []string
	Redact gitstore.Redactor
}

// agent returns the one that a run would choose for a role.
func (p Project) agent(ctx context.Context, role string) (agent.Agent, error) {
	env := confine.AgentEnv(p.Env)
	if role != "reviewer" {
		return agent.ForRole(p.Config, role, env)
	}
	engineer, _ := agent.ForRole(p.Config, agent.Engineer, env) // a reviewer can do without
	reviewer, _, err := agent.ChooseReviewer(ctx, p.Config, engineer, env, p.Config.Bounds(0).CostRequired)
	return reviewer, err
}

func (p Project) runnable(a agent.Agent) error {
	if err := proc.Runnable(a.Profile().Command, p.Repo.Root, p.Env); err != nil {
		return fmt.Errorf("the agent's command cannot run: %w\nCorrect it in %s", err, policy.ConfigFile)
	}
	return nil
}

func (p Project) cells() (*confine.Cells, error) {
	pool, err := p.Repo.Pool()
	if err != nil {
		return nil, err
	}
	return confine.NewCells(p.Repo, pool, p.Config.Sandbox, p.Env)
}
