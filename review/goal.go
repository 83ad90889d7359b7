package review

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

var (
	//go:embed goal.md
	goalInstructions string
	//go:embed goal.schema.json
	goalSchema []byte
)

type goalReply struct {
	plan.Story
	Status, Reason string
}

// NextStep asks for the story that is to follow those done, given the checks by
// which the goal is not reached. The answer may instead be why there is none.
func NextStep(ctx context.Context, asker Asker, goal plan.Goal, done []plan.Story, short []record.Check) (story plan.Story, blocked string, err error) {
	planner := judge[goalReply]{role: "planner", instructions: goalInstructions, schema: goalSchema, tries: 3}
	id := fmt.Sprintf("STEP-%d", len(done)+1)
	reply, err := planner.ask(ctx, asker, func(nonce string) string {
		return fmt.Sprintf("# The goal\n\n%s\n\nIt is reached when this passes: %s\n\n# Steps that are done\n\n%s\n# How it fails now\n\nBEGIN OUTPUT %s\n%sEND OUTPUT %[4]s\n\nNonce: %[4]s\n",
			goal.Text, goal.Command, listed(done), nonce, failures(short))
	}, func(reply goalReply) error {
		reply.ID = id
		if reply.Status == "blocked" && strings.TrimSpace(reply.Reason) == "" {
			return errors.New("it is blocked for no reason")
		} else if problem := storyProblem([]plan.Story{reply.Story}, map[string]bool{}); reply.Status == "step" && problem != "" {
			return errors.New("it " + problem)
		}
		return nil
	})
	if reply.Status == "blocked" {
		return story, record.Line(reply.Reason, 500), err
	}
	reply.ID, reply.Priority = id, len(done)+1
	return reply.Story, "", err
}
