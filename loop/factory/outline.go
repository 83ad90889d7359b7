package factory

import (
	"context"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/plan"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// An Outline is what a run would do.
type Outline struct {
	Title      string           `json:"title"`
	Source     string           `json:"source,omitempty"`
	Format     string           `json:"format,omitempty"`
	Branch     string           `json:"branch"`
	Base       string           `json:"base"`
	Documents  []string         `json:"documents,omitempty"`
	Components []plan.Component `json:"components"` // with the stories that are done marked so
	Setup      string           `json:"setup,omitempty"`
	Checks     []OutlinedCheck  `json:"checks"`
	Engineer   record.Agent     `json:"engineer,omitzero"`
	Reviewer   record.Agent     `json:"reviewer,omitzero"`
	Security   record.Agent     `json:"security,omitzero"`
	Bounds     string           `json:"bounds"`
	Obstacle   string           `json:"obstacle,omitempty"` // why its agents could not be had
}

// An OutlinedCheck is a command that every story must pass.
type OutlinedCheck struct {
	Name    string `json:"name"`
	Command string `json:"command"`
}

// Sketch pins a request as Prepare does, but runs no command and writes nothing.
// It detects the checks in the operator's checkout.
func Sketch(ctx context.Context, req Request) (Outline, error) {
	j := newJob(req)
	defer j.Close()
	err := j.pin()
	if err == nil {
		err = j.takeBranch()
	}
	if err != nil {
		return Outline{}, err
	}
	o := Outline{Title: j.plan.Title, Source: j.plan.Source, Format: j.plan.Format, Branch: j.branch, Base: j.base.ID, Bounds: j.bounds(), Components: []plan.Component{}, Checks: []OutlinedCheck{}}
	if err := j.chooseTeam(ctx); err != nil {
		o.Obstacle = err.Error()
	}
	start := j.start()
	o.Engineer, o.Reviewer, o.Security = start.Engineer, start.Reviewer, start.Security
	for _, document := range j.plan.Documents {
		o.Documents = append(o.Documents, document.Path)
	}
	for _, l := range j.lanes {
		o.Components = append(o.Components, l.Component)
	}
	_, commands := sensors.Commands(j.Config, j.Repo.Root, j.Env)
	checks := commands.Checks()
	for _, check := range j.Config.Checks {
		checks = append(checks, *check)
	}
	if o.Setup = commands.Setup; j.trained() && j.Config.ContractTest != "" {
		checks = append(checks, policy.Check{Name: "contract", Command: j.Config.ContractTest})
	}
	for _, check := range checks {
		o.Checks = append(o.Checks, OutlinedCheck{check.Name, check.Command})
	}
	return o, nil
}
