// Package factory takes a plan from the operator's checkout to a sealed run: it
// pins what the run depends on, refuses before any spend what cannot work, gives
// each component to a loop, and merges what the loops deliver.
package factory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop"
	"github.com/git-kstrl/git-kstrl/loop/agent"
	"github.com/git-kstrl/git-kstrl/loop/audit"
	"github.com/git-kstrl/git-kstrl/loop/sink"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/confine"
	"github.com/git-kstrl/git-kstrl/policy/plan"
	"github.com/git-kstrl/git-kstrl/sensors"
	"github.com/git-kstrl/git-kstrl/sensors/secret"
)

// A Request is what the operator asks for. Of Task, Spec, Plan, Submission and
// Resumption one is given; with none, the plan is the file that the config names.
type Request struct {
	Repo   *git.Repo
	Config *policy.Config

	Task       string
	Spec       plan.Document // for the architect to decompose
	Plan       *plan.Plan
	Submission *Submission // there is no work to do but to judge it
	Resumption *Resumption // the plan and the branch are an earlier run's

	Amend    func(plan.Plan) (plan.Plan, error) // if set, it has the last word on the plan
	Project  string                             // the name of what a spec describes; by default after its file
	PlanOnly bool                               // stop once the spec is decomposed

	Base     git.Commit // by default the plan's base branch, or HEAD
	Foreign  bool       // take the prompt, guides and notes from Base, not from the checkout
	Draft    git.Commit // stopped work on the same branch, from which a single component goes on
	Advice   string     // from people, for every brief
	Attended bool       // someone is there to answer a checkpoint
	Guarded  []string   // further folders that no agent or check may write
	Holdout  string     // a folder

	Env     []string
	Version string
	Watcher Watcher
}

// A Watcher follows a run. All that it is given is redacted, and it may be
// called from any goroutine.
type Watcher interface {
	Event(record.Event)
	Activity(agent.Event) // tool calls, refusals and last words
}

// A Job is a run that has passed its preflight and has not begun.
type Job struct {
	Request
	id      string
	secrets *secret.Scanner
	pool    *git.Pool
	sinks   *sink.Set
	setting loop.Setting
	desk    loop.Desk // what all components' desks have in common

	plan   plan.Plan
	branch string
	tip    string     // of the branch; "" until it exists
	base   git.Commit // from which the branch goes on
	steps  []record.Receipt
	lanes  []*lane
	past   []record.Event

	planner             agent.Agent   // for a spec or a goal
	baseline, workspace *sensors.Site // from the preflight, until they are handed on
	release             []func()
}

func newJob(req Request) *Job {
	j := &Job{Request: req, id: record.NewRunID(time.Now()), secrets: secret.New(confine.Secrets(req.Env))}
	j.setting = loop.Setting{Repo: req.Repo, Store: gitstore.Open(req.Repo), Team: &loop.Team{}, Memory: &loop.Memory{}, Advice: req.Advice, Attended: req.Attended, Watch: j.watch}
	return j
}

// Prepare pins and checks a request. An error is a refusal: nothing was spent,
// and nothing recorded. The caller closes the job.
func Prepare(ctx context.Context, req Request) (*Job, error) {
	j := newJob(req)
	if err := j.prepare(ctx); err != nil {
		j.Close()
		return nil, errors.Join(context.Cause(ctx), err)
	}
	return j, nil
}

func (j *Job) prepare(ctx context.Context) (err error) {
	if j.setting.Inbox, err = j.setting.Store.Inbox(); err != nil {
		return err
	}
	if err := j.readHoldout(); err != nil {
		return err
	}
	if j.Submission != nil {
		return j.prepareSubmission(ctx)
	}
	if j.Config.Autonomy {
		level := audit.Level(j.Repo, j.setting.Store, j.Config)
		if !j.Config.KeepTo(level) && j.Spec.Text != "" && !j.PlanOnly {
			return fmt.Errorf("at autonomy level %d, a person sees a plan before it is built\nRun `git kstrl decompose`, and build or queue its manifest", level)
		}
	}
	if j.Resumption != nil {
		return j.prepareResumption(ctx)
	}
	if err := j.pin(); err != nil {
		return err
	}
	if err := j.takeBranch(); err != nil || j.finished() {
		return err
	}
	return j.preflight(ctx)
}

// Close frees the branch and the checkouts.
func (j *Job) Close() {
	for _, site := range []*sensors.Site{j.baseline, j.workspace} {
		if site != nil {
			site.Release()
		}
	}
	for _, release := range j.release {
		release()
	}
}

func (j *Job) finished() bool {
	return j.Submission == nil && j.Resumption == nil && j.planned() && j.plan.Goal == nil &&
		!slices.ContainsFunc(j.lanes, func(l *lane) bool { return l.state != record.Accepted })
}

// planned is false while the plan is only a spec.
func (j *Job) planned() bool { return len(j.plan.Components) > 0 || j.plan.Format != plan.Spec }

// Run does the work and seals the run. With an error, the run is interrupted.
// A plan with no open story is accepted as it stands, and leaves no record.
func (j *Job) Run(ctx context.Context) (record.Run, error) {
	start := j.start()
	if j.finished() {
		return record.Run{
			Header: j.plan.Header, State: record.Accepted, Reason: "no story is open",
			Title: start.Title, Branch: start.Branch, Base: start.Base, Components: start.Components,
		}, nil
	}
	j.sinks = sink.Open(j.Config.Sinks, sink.Place{Dir: j.Repo.Root, Env: j.Env, Record: j.setting.Store.Deliveries(), Redact: j.secrets.Redact})
	defer j.sinks.Close(ctx)
	if j.sinks.Follow(j.plan); j.Resumption != nil {
		j.sinks.GoOnFrom(j.Resumption.Run)
	}
	if err := j.openJournal(start); err != nil {
		return record.Run{}, err
	}
	journal := j.setting.Journal
	for _, lack := range start.Engineer.Degraded {
		journal.Append(record.Event{Kind: record.Notice, Text: start.Engineer.Name + ": " + lack})
	}

	state, reason, err := j.work(ctx)
	if err != nil {
		reason = j.secrets.Redact(err.Error())
	}
	j.learn()
	err = errors.Join(err, journal.Seal(state, reason))
	j.share(ctx)
	j.pool.Sweep()
	return journal.Run(), err
}

func (j *Job) work(ctx context.Context) (record.State, string, error) {
	if j.Submission != nil {
		return j.accept(ctx)
	}
	if !j.PlanOnly {
		surveyor := j.bystander()
		if len(j.lanes) == 1 {
			surveyor.Component.ID = j.lanes[0].Component.ID
		}
		defer surveyor.Survey(ctx, take(&j.baseline))()
	}
	if !j.planned() {
		if state, reason, err := j.decompose(ctx); state != record.Accepted || j.PlanOnly {
			return state, reason, err
		}
	}
	return j.build(ctx)
}

// bystander returns a loop for what belongs to no component.
func (j *Job) bystander() *loop.Loop {
	return &loop.Loop{Setting: j.setting, Base: j.base, Bounds: j.Config.Bounds(0)}
}

func take(site **sensors.Site) (taken *sensors.Site) {
	taken, *site = *site, nil
	return taken
}

func (j *Job) start() record.Start {
	start := record.Start{
		Run: j.id, Title: j.plan.Title, Branch: j.branch, Base: j.base.ID, Pins: j.setting.Pins, Holdout: j.setting.Holdout != nil,
		BudgetUSD: j.Config.MaxCostUSD, Components: []record.Component{},
	}
	for _, l := range j.lanes {
		c := record.Component{ID: l.Component.ID, State: l.state, DependsOn: l.Component.DependsOn, Open: plan.IDs(l.Component.Open())}
		if c.State == record.Pending && len(j.lanes) == 1 {
			c.State = record.Running
		}
		start.Components = append(start.Components, c)
	}
	if team := j.setting.Team; team.Engineer != nil {
		start.Engineer, start.Bounds = team.Engineer.Profile().Agent, j.bounds()
	}
	if reviewer := j.setting.Team.Reviewer; reviewer != nil {
		start.Reviewer = reviewer.Profile().Agent
	}
	if security := j.setting.Team.Security; security != nil {
		start.Security = security.Profile().Agent
	}
	return start
}

// bounds gives those of the component with the most to do.
func (j *Job) bounds() string {
	most := j.Config.Bounds(1)
	for _, l := range j.lanes {
		most.Attempts = max(most.Attempts, l.Bounds.Attempts)
	}
	if len(j.lanes) == 1 {
		return most.String()
	}
	return fmt.Sprintf("%d at a time, each with up to %s", max(j.Config.MaxParallel, 1), most)
}

func (j *Job) openJournal(start record.Start) (err error) {
	s := &j.setting
	if j.Resumption != nil {
		s.Journal, err = s.Store.Reopen(j.Resumption.Run, j.past, j.secrets.Redact, j.observe)
		return err
	}
	if s.Journal, err = s.Store.Begin(start, j.plan, j.secrets.Redact, j.observe); err == nil {
		s.Journal.Keep(pinnedConfig, j.Config.Pinned())
		s.Journal.KeepJSON(pinnedDesk, j.desk)
	}
	return err
}

// share pushes the history, if the config asks for that. The run stands either way.
func (j *Job) share(ctx context.Context) {
	if remote := j.Config.PushHistory; remote != "" && ctx.Err() == nil {
		text := "history pushed to " + remote
		if _, err := j.setting.Store.Push(ctx, remote, false); err != nil {
			text = "the history was not pushed: " + err.Error()
		}
		j.Watcher.Event(record.Event{Kind: record.Notice, Text: j.secrets.Redact(text)})
	}
}

func (j *Job) observe(e record.Event) {
	j.sinks.Event(e)
	j.Watcher.Event(e)
}

func (j *Job) watch(e agent.Event) {
	e.Text = j.secrets.Redact(e.Text)
	j.Watcher.Activity(e)
}
