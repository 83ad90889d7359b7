package cmd

import (
	"errors"
	"os"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/loop/brief/atlas"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/sensors"
)

type contextCmd struct {
	Text      []string `arg:"" help:"The task, in your words."`
	MaxTokens string   `placeholder:"N" help:"The budget, at four bytes a token."`
}

func (contextCmd) Help() string {
	return `It is what a brief would say, and calls no model. Example:

    git kstrl context "Round discounts up"`
}

func (c contextCmd) Run(repo *git.Repo, out *output) error {
	task := strings.TrimSpace(strings.Join(c.Text, " "))
	if task == "" {
		return errors.New("the task is empty\nSay what is to be done, as in `git kstrl context \"Round discounts up\"`")
	}
	config, err := policy.Load(repo.Root, os.Environ(), given(flag{"--max-tokens", "feedforward.max_context_tokens", c.MaxTokens}))
	if err != nil {
		return err
	}
	_, commands := sensors.Commands(config, repo.Root, os.Environ())
	slice, err := atlas.OfWorkingTree(repo, config, task, commands.Checks())
	if err != nil {
		return err
	}
	if !config.Context.Enabled {
		out.say("briefs get no context, because [feedforward] enabled is false\n")
	}
	out.result(slice, func(p *page) { p.WriteString(slice.Text) })
	return nil
}
