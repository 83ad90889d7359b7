package cmd

import (
	"cmp"
	"fmt"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop"
)

const notKept = "\nIt was aged out or held a secret, or is in another clone: `git kstrl push --attempts` there shares it"

// attempt shows one attempt of a run; by default the last.
func (c showCmd) attempt(repo *git.Repo, store *gitstore.Store, out *output) error {
	run, err := runArg{c.Name}.find(store)
	if err != nil {
		return err
	}
	events, err := store.Events(run)
	if err != nil {
		return fault{err}
	}
	component := c.Component
	if component == "" && len(run.Components) > 1 {
		return fmt.Errorf("run %s has several components\nName one with --component; `git kstrl status %[1]s` lists them", run.ID)
	} else if component == "" && len(run.Components) == 1 {
		component = run.Components[0].ID
	}
	shown := struct {
		Attempt    int            `json:"attempt"`
		Checks     []record.Check `json:"checks"`
		Diff       string         `json:"diff"`
		Prompt     string         `json:"prompt"`
		Transcript string         `json:"transcript"`
	}{Attempt: cmp.Or(c.Attempt, run.Component(component).Attempts), Checks: []record.Check{}}
	trees, base, from := map[int]string{}, run.Base, ""
	for _, e := range events {
		if e.Component != component {
			continue
		} else if e.Kind == record.ComponentStarted {
			base = e.Commit
		}
		if e.Turn != nil {
			trees[e.Attempt] = e.Turn.Tree
		}
		if e.Attempt == shown.Attempt && shown.Attempt > 0 {
			shown.Checks, from = append(shown.Checks, e.Checks...), cmp.Or(from, base)
		}
		if e.Decision != nil {
			base = cmp.Or(e.Decision.Commit, base)
		}
	}
	if c.Since != 0 {
		from = trees[c.Since]
	}
	if from == "" {
		return fmt.Errorf("run %s has no such attempt\nSee `git kstrl show %[1]s`", run.ID)
	}
	file := func(name string) string {
		data, _ := repo.Blob(gitstore.LocalFile(run.ID, loop.AttemptFile(component, shown.Attempt, name)))
		return string(data)
	}
	shown.Prompt, shown.Transcript = file(loop.Prompt), file(loop.Transcript)
	if shown.Diff, err = repo.Patch(from, trees[shown.Attempt]); err != nil {
		out.say("The attempt's code is not here.%s\n", notKept)
	}
	if shown.Prompt == "" && (c.Prompt || c.Transcript) {
		return fmt.Errorf("that file of attempt %d is not here%s", shown.Attempt, notKept)
	}
	out.result(shown, func(p *page) {
		switch {
		case c.Prompt:
			p.WriteString(shown.Prompt)
		case c.Transcript:
			p.WriteString(shown.Transcript)
		default:
			p.loggedChecks("", shown.Checks)
			p.printf("\n%s\n", shown.Diff)
		}
	})
	return nil
}
