package cmd

import (
	"context"
	"os"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/setup"
	"github.com/git-kstrl/git-kstrl/policy"
)

type doctorCmd struct {
	Repair bool `help:"First rebuild the notes and the ledger's view, and remove stale locks."`
	Smoke  bool `help:"Also take one harmless change from a new GitHub issue to a pull request, and close both. This calls the agents."`
}

func (doctorCmd) Help() string {
	return `Without --smoke it calls no model. It exits 1 if something would stop a run. Example:

    git kstrl doctor`
}

func (c doctorCmd) Run(ctx context.Context, repo *git.Repo, store *gitstore.Store, out *output) error {
	project, err := openProject(repo, store)
	if err != nil {
		return err
	}
	if c.Repair {
		health, err := store.Health()
		if err == nil && health.Mendable() != "" {
			out.say("repairing: %s\n", health.Mendable())
			err = store.Repair(health)
		}
		if err != nil {
			return fault{err}
		}
	}
	progress := newProgress(out, "trying the agents and the set-up command")
	desk, exams := deskOf(repo, project.Config, out), project.Exams()
	if project.Config.Publish.Enabled || project.Config.Intake.Enabled {
		exams = append(exams, setup.Exam{Name: "github", Look: desk.GitHub.Name})
	}
	found := setup.Diagnose(ctx, exams)
	if progress.stop(); c.Smoke {
		found = append(found, setup.Diagnose(ctx, []setup.Exam{{Name: "smoke", Look: desk.Smoke}})...)
	}
	healthy := !slices.ContainsFunc(found, func(d setup.Diagnosis) bool { return d.Status == setup.Failed })
	out.result(struct {
		OK     bool              `json:"ok"`
		Checks []setup.Diagnosis `json:"checks"`
	}{healthy, found}, func(p *page) {
		for _, d := range found {
			p.printf("%-4s  %-9s %s\n%s", d.Status, d.Name, redact(d.Detail), record.Indent(redact(d.Remedy), "                "))
		}
	})
	return findingUnless(healthy)
}

func openProject(repo *git.Repo, store *gitstore.Store, settings ...policy.Setting) (p setup.Project, err error) {
	p = setup.Project{Repo: repo, Store: store, Env: os.Environ(), Redact: redact}
	p.Config, err = policy.Load(repo.Root, p.Env, settings)
	return p, err
}
