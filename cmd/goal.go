package cmd

import (
	"context"
	"errors"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

type goalCmd struct {
	Text     string `arg:"" help:"What is to be true in the end."`
	Success  string `required:"" placeholder:"CMD" help:"A command that passes when the goal is reached."`
	MaxSteps uint16 `default:"5" placeholder:"N" help:"The most steps to plan."`

	workFlags `embed:""`
}

func (goalCmd) Help() string {
	return `Example:

    git kstrl goal "Make the importer strictly typed" --success "mypy --strict importer"`
}

func (c goalCmd) Run(ctx context.Context, repo *git.Repo, out *output) error {
	goal := plan.Goal{Text: strings.TrimSpace(c.Text), Command: strings.TrimSpace(c.Success), Steps: int(c.MaxSteps)}
	if goal.Text == "" || goal.Command == "" || goal.Steps == 0 {
		return errors.New("a goal needs a text, a success command and at least one step\nSee `git kstrl help goal`")
	}
	req, err := c.request(repo)
	if err != nil {
		return err
	}
	req.Plan = new(plan.Pursue(goal, redact(goal.Text)))
	return c.start(ctx, req, out)
}
