package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/agent"
	"github.com/git-kstrl/git-kstrl/loop/sink"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/confine"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// A Diagnosis is the state of one thing that runs depend on.
type Diagnosis struct {
	Name   string `json:"name"`
	Status string `json:"status"` // ok; warn, if runs work but are the worse for it; or fail
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// Failed is the status of what would stop a run.
const Failed = "fail"

// A warning is a problem that stops no run.
type warning struct{ error }

func warn(format string, args ...any) error { return warning{fmt.Errorf(format, args...)} }

// An Exam looks at one thing. Its error has the problem in the first line, and then the remedy.
type Exam struct {
	Name string
	Look func(context.Context) (string, error)
}

// Exams lists what the doctor looks at. None calls a model or changes the repository.
func (p Project) Exams() []Exam {
	roles := []string{agent.Engineer}
	if p.Config.ReviewMode != policy.ReviewSkip {
		roles = append(roles, "reviewer")
	}
	if p.Config.SecurityMode != policy.ReviewSkip {
		roles = append(roles, "security")
	}
	var exams []Exam
	for _, role := range roles {
		exams = append(exams, Exam{role, func(ctx context.Context) (string, error) {
			a, err := p.agent(ctx, role)
			return p.readiness(ctx, a, err)
		}})
	}
	for _, name := range p.Config.Understudies() {
		exams = append(exams, Exam{"agent " + name, func(ctx context.Context) (string, error) {
			a, err := agent.Named(p.Config, name, confine.AgentEnv(p.Env))
			return p.readiness(ctx, a, err)
		}})
	}
	return append(exams, Exam{"checks", p.checks}, Exam{"sandbox", p.sandbox}, Exam{"signing", p.signing}, Exam{"disk", p.disk}, Exam{"store", p.health}, Exam{"sinks", p.sinks}, Exam{"files", p.files})
}

// Diagnose makes exams side by side.
func Diagnose(ctx context.Context, exams []Exam) []Diagnosis {
	all := make([]Diagnosis, len(exams))
	var group sync.WaitGroup
	for i, exam := range exams {
		group.Go(func() {
			detail, err := exam.Look(ctx)
			all[i] = Diagnosis{Name: exam.Name, Status: "ok", Detail: detail}
			if err != nil {
				all[i].Status = Failed
				all[i].Detail, all[i].Remedy, _ = strings.Cut(err.Error(), "\n")
			}
			if _, mild := errors.AsType[warning](err); mild {
				all[i].Status = "warn"
			}
		})
	}
	group.Wait()
	return all
}

func (p Project) readiness(ctx context.Context, a agent.Agent, err error) (string, error) {
	if err != nil {
		return "", err
	}
	profile := a.Profile()
	if err := p.runnable(a); err != nil {
		return "", err
	} else if a.Login(ctx) == agent.LoggedOut {
		return "", fmt.Errorf("%s is not logged in\nStart it once by hand and log in, or set its key", profile.Name)
	}
	detail := profile.String()
	if profile.Billing != "" {
		detail += ", billed through " + profile.Billing
	}
	if detail = strings.TrimSuffix(detail+"; "+profile.Summary(), "; "); profile.Unpriced && p.Config.Bounds(0).CostRequired {
		return "", fmt.Errorf("%s reports no cost\nRemove factory.max_cost_usd, or use another agent", profile.Name)
	}
	return detail, nil
}

func (p Project) checks(ctx context.Context) (string, error) {
	head, err := p.Repo.Head()
	if err != nil {
		return "", err
	}
	bench, err := sensors.NewBench(p.Repo, p.Config, p.Env)
	if err != nil {
		return "", err
	}
	defer bench.Close()
	if err := bench.Pin(ctx, head); err != nil {
		return "", err
	}
	var commands []string
	for _, check := range bench.Checks() {
		commands = append(commands, check.Command)
	}
	if commands == nil {
		return "", warning{sensors.ErrNoChecks}
	}
	return strings.Join(commands, "; "), nil
}

func (p Project) sandbox(context.Context) (string, error) {
	m, passedOver, err := confine.Choose(p.Config.Sandbox)
	if err == nil && m == proc.Unconfined {
		return "", warn("agents are not confined (%s)\n%s", cmp.Or(strings.Join(passedOver, "; "), "sandbox.mechanism is none"), confine.Remedy)
	}
	return string(m), err
}

func (p Project) signing(context.Context) (string, error) {
	if !p.Repo.HasKey() {
		return "no key is set, so receipts are unsigned", nil
	} else if err := p.Repo.TrySigning(); err != nil {
		return "", warn("receipts would be unsigned: %s\nUnlock the key, or correct user.signingKey", record.Line(err.Error(), 200))
	}
	return "receipts are signed", nil
}

func (p Project) disk(context.Context) (string, error) {
	pool, err := p.Repo.Pool()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%d MiB free for %s", pool.Free>>20, pool.Dir), nil
}

func (p Project) health(context.Context) (string, error) {
	h, err := p.Store.Health()
	switch {
	case err != nil:
		return "", err
	case h.Mendable() != "":
		return "", warn("%s\nRun `git kstrl doctor --repair`", h.Mendable())
	case h.Unreadable != nil:
		return "", warn("%s\nFetch from a clone that has it whole, or upgrade git-kstrl", h.Unreadable[0])
	}
	return record.Count(h.Runs, "run") + ", " + record.Count(h.Receipts, "receipt"), nil
}

func (p Project) sinks(context.Context) (string, error) {
	if failing := sink.Failing(p.Store.Deliveries()); len(failing) > 0 {
		return "", warn("the last delivery to %s failed: %s\nEvery one is in %s", failing[0].Sink, failing[0].Reason, p.Store.Deliveries())
	}
	return "none is failing", nil
}

func (p Project) files(context.Context) (string, error) {
	_, config := Detect(p.Repo.Root, p.Env)
	if config.State() == Outdated {
		return "", warn("the project has changed since init wrote %s\nRun `git kstrl init --upgrade`", policy.ConfigFile)
	}
	var drifted []string
	for _, name := range []string{policy.ConfigFile, workflowPath, deployPath + "/Dockerfile", deployPath + "/worker.yaml"} {
		if (Managed{Path: filepath.Join(p.Repo.Root, name)}).State() == Drifted {
			drifted = append(drifted, name)
		}
	}
	if drifted == nil {
		return "none that kstrl wrote has drifted", nil
	}
	return "drifted, and so yours to keep up: " + strings.Join(drifted, ", "), nil
}
