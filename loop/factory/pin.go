package factory

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/brief"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/input"
	"github.com/git-kstrl/git-kstrl/policy/plan"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// pin reads what the run takes from the operator's checkout, committed or not.
func (j *Job) pin() (err error) {
	if j.base, err = j.Repo.Head(); err != nil {
		return err
	}
	if j.plan, err = j.readPlan(); err != nil {
		return err
	}
	if j.loop.Branch = cmp.Or(j.Config.Branch, j.plan.Branch); j.loop.Branch == "" {
		return fmt.Errorf("%s: the plan has no branchName\nAdd one, or give --branch", j.Config.PlanPath)
	}
	return cmp.Or(j.pinPlan(), j.layDesk())
}

func (j *Job) pinPlan() (err error) {
	l := &j.loop
	l.Component = j.plan.Components[0]
	l.Component.Stories = slices.Clone(l.Component.Stories)
	l.Pins = record.Pins{Plan: record.Digest(j.plan), Config: record.Digest(j.Config.Pinned()), Tool: j.Version}
	l.Scope, err = policy.NewScope(j.Config.Allowed, l.Component.AllowedPaths)
	return err
}

func (j *Job) readHoldout() (err error) {
	if j.Holdout == "" {
		return nil
	}
	if inside := j.inWorkspace(j.Holdout, ""); inside != "" {
		if _, err := j.Repo.Entries("HEAD:" + inside); err == nil {
			return fmt.Errorf("the holdout %s is committed, so the agent could read it\nKeep it outside the repository", inside)
		}
	}
	j.loop.Holdout, err = sensors.ReadHoldout(j.Holdout)
	return err
}

func (j *Job) readPlan() (plan.Plan, error) {
	if j.Task != "" {
		return plan.FromTask(j.Task, j.secrets.Redact(j.Task)), nil
	}
	data, err := input.Read(j.path(j.Config.PlanPath))
	if errors.Is(err, fs.ErrNotExist) {
		return plan.Plan{}, fmt.Errorf("there is no plan at %s\nGive one with --prd FILE, or describe the work with --task \"...\"", j.Config.PlanPath)
	} else if err != nil {
		return plan.Plan{}, err
	}
	return plan.ParsePRD(j.Config.PlanPath, data)
}

// path returns where the operator has a file that the config names.
func (j *Job) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(j.Repo.Root, name)
}

// inWorkspace returns where the engineer finds a file that the config names.
// One from outside the working tree goes to the usual place.
func (j *Job) inWorkspace(name, usual string) string {
	full := j.path(name)
	if folder, err := filepath.EvalSymlinks(filepath.Dir(full)); err == nil {
		full = filepath.Join(folder, filepath.Base(full))
	}
	inside, err := filepath.Rel(j.Repo.Root, full)
	if err != nil || !filepath.IsLocal(inside) || inside == "." || strings.HasPrefix(inside, ".git/") {
		return usual
	}
	return inside
}

func (j *Job) layDesk() (err error) {
	config, usual, desk := j.Config, policy.Defaults(), &j.loop.Desk
	optional := func(name string) string {
		data, readErr := input.Read(j.path(name))
		if !errors.Is(readErr, fs.ErrNotExist) {
			err = errors.Join(err, readErr)
		}
		return string(data)
	}
	desk.PlanPath = j.inWorkspace(config.PlanPath, usual.PlanPath)
	desk.ProgressPath = j.inWorkspace(config.Progress(desk.PlanPath), usual.Progress(desk.PlanPath))
	desk.MapPath = j.inWorkspace(config.MapPath, usual.MapPath)
	if j.Task == "" { // notes on some other plan would only mislead
		desk.Progress = optional(config.Progress(config.PlanPath))
	}
	if config.PromptPath != "" {
		if desk.Template = optional(config.PromptPath); desk.Template == "" && config.PromptPath != usual.PromptPath && err == nil {
			return fmt.Errorf("the prompt template %s is missing or empty\nCorrect [paths] prompt or --prompt", config.PromptPath)
		}
	}
	for _, name := range []string{"CLAUDE.md", "AGENTS.md"} {
		text := optional(name) // one is often a link to the other
		if text != "" && !slices.ContainsFunc(desk.Guides, func(g brief.Guide) bool { return g.Text == text }) {
			desk.Guides = append(desk.Guides, brief.Guide{Name: name, Text: text})
		}
	}
	return err
}

// uncommitted returns the operator's own files where they differ from the
// workspace's. A candidate that held them would not merge into the checkout.
func (j *Job) uncommitted() map[string][]byte {
	files := map[string][]byte{}
	for _, name := range []string{policy.ConfigFile, j.Config.PromptPath, j.Config.MapPath} {
		path := j.inWorkspace(name, "")
		data, err := os.ReadFile(j.path(name))
		if err == nil && path != "" && !slices.Equal(data, j.loop.Workspace.Read(path, input.MaxSize)) {
			files[path] = data
		}
	}
	return files
}
