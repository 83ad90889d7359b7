package factory

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop"
	"github.com/git-kstrl/git-kstrl/loop/brief"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/input"
	"github.com/git-kstrl/git-kstrl/policy/plan"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// pin reads what the run takes from the operator's checkout, committed or not.
func (j *Job) pin() (err error) {
	if j.base = j.Base; j.base.ID == "" {
		if j.base, err = j.Repo.Head(); err != nil {
			return err
		}
	}
	if j.plan, err = j.readPlan(); err == nil && j.Amend != nil {
		j.plan, err = j.Amend(j.plan)
	}
	if err != nil {
		return err
	}
	if j.plan.Base != "" && j.Base.ID == "" {
		if j.base, err = j.Repo.Commit(j.plan.Base); err != nil {
			return fmt.Errorf("%s: the baseBranch %q is not here\nCorrect it, or give --base-branch", j.plan.Source, j.plan.Base)
		}
	}
	if j.branch = cmp.Or(j.Config.Branch, j.plan.Branch); j.branch == "" {
		return fmt.Errorf("%s: the plan has no branchName\nAdd one, or give --branch", j.plan.Source)
	}
	j.pinPlan()
	return j.readDesk()
}

func (j *Job) pinPlan() {
	j.setting.Config, j.setting.Documents = j.Config, j.plan.Documents
	j.setting.Pins = record.Pins{Plan: record.Digest(j.plan), Config: record.Digest(j.Config.Pinned()), Tool: j.Version}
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
	j.setting.Holdout, err = sensors.ReadHoldout(j.Holdout)
	return err
}

func (j *Job) readPlan() (plan.Plan, error) {
	switch {
	case j.Plan != nil:
		return *j.Plan, nil
	case j.Task != "":
		return plan.FromTask(j.Task, j.secrets.Redact(j.Task)), nil
	case j.Spec.Text != "":
		return plan.FromSpec(j.Spec, j.Project), nil
	}
	name := j.Config.PlanPath
	p, err := plan.Load(j.Repo.Root, name)
	if errors.Is(err, fs.ErrNotExist) && name == policy.Defaults().PlanPath {
		var found string
		if found, err = plan.Find(j.Repo.Root); err == nil {
			return plan.Load(j.Repo.Root, found)
		}
	}
	if _, statErr := os.Stat(j.path(name)); errors.Is(err, fs.ErrNotExist) && statErr != nil {
		return p, fmt.Errorf("there is no plan at %s\nGive one with --prd FILE, or describe the work with --task \"...\"", name)
	}
	return p, err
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

// read returns one of the operator's files or, for a foreign run, the base's.
// One that is not there is empty.
func (j *Job) read(name string) (string, error) {
	if j.Foreign && !filepath.IsAbs(name) {
		data, _ := j.Repo.Blob(j.base.Tree + ":" + name)
		data, err := input.Text(name, data)
		return string(data), err
	}
	data, err := input.Read(j.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return string(data), err
}

// prdOf returns the file that has a component's stories as a PRD, or "".
func (j *Job) prdOf(c plan.Component) string {
	if j.plan.Format == "prd" {
		return j.plan.Source
	}
	return c.PRDPath
}

// readDesk reads what all components are given.
func (j *Job) readDesk() (err error) {
	config, usual, desk := j.Config, policy.Defaults(), &j.desk
	desk.MapPath = j.inWorkspace(config.MapPath, usual.MapPath)
	if config.PromptPath != "" {
		if desk.Template, err = j.read(config.PromptPath); desk.Template == "" && config.PromptPath != usual.PromptPath && err == nil {
			return fmt.Errorf("the prompt template %s is missing or empty\nCorrect [paths] prompt or --prompt", config.PromptPath)
		}
	}
	for _, name := range []string{"CLAUDE.md", "AGENTS.md"} {
		text, readErr := j.read(name) // one is often a link to the other
		if err = errors.Join(err, readErr); text != "" && !slices.ContainsFunc(desk.Guides, func(g brief.Guide) bool { return g.Text == text }) {
			desk.Guides = append(desk.Guides, brief.Guide{Name: name, Text: text})
		}
	}
	if config.FeedbackPath != "" && err == nil {
		desk.Standing, err = j.read(config.FeedbackPath)
	}
	desk.Own = map[string][]byte{}
	for _, name := range []string{policy.ConfigFile, config.PromptPath, config.MapPath, config.FeedbackPath} {
		if data, err := input.Bytes(j.path(name), input.MaxSize); err == nil && !j.Foreign && j.inWorkspace(name, "") != "" {
			desk.Own[j.inWorkspace(name, "")] = data
		}
	}
	if j.plan.Source != "" {
		desk.Plans = []string{j.inWorkspace(j.plan.Source, "")}
	}
	for _, c := range j.plan.Components {
		if c.PRDPath != "" {
			desk.Plans = append(desk.Plans, j.inWorkspace(c.PRDPath, ""))
		}
	}
	return err
}

// deskOf completes the desk for one component.
func (j *Job) deskOf(c plan.Component) (desk loop.Desk, err error) {
	desk, usual, prd := j.desk, policy.Defaults(), j.prdOf(c)
	desk.PlanPath = j.inWorkspace(cmp.Or(prd, usual.PlanPath), usual.PlanPath)
	desk.ProgressPath = j.inWorkspace(j.Config.Progress(desk.PlanPath), usual.Progress(desk.PlanPath))
	if prd != "" { // notes on some other plan would only mislead
		desk.Progress, err = j.read(j.Config.Progress(prd))
	}
	if slices.Contains(c.AllowedPaths, desk.MapPath) { // the map is its work
		desk.Own = maps.Clone(desk.Own)
		delete(desk.Own, desk.MapPath)
	}
	return desk, err
}
