// Package factory takes a plan from the operator's checkout to a sealed run: it
// pins what the run depends on, refuses before any spend what cannot work, and
// gives each component to a loop.
package factory

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop"
	"github.com/git-kstrl/git-kstrl/loop/agent"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/confine"
	"github.com/git-kstrl/git-kstrl/policy/plan"
	"github.com/git-kstrl/git-kstrl/sensors/secret"
)

// A Request is what the operator asks for.
type Request struct {
	Repo       *git.Repo
	Config     *policy.Config
	Task       string      // if empty, the plan is the file that the config names
	Submission *Submission // if set, there is no work to do but to judge it
	Resumption *Resumption // if set, the plan and the branch are an earlier run's
	Holdout    string      // a folder
	Env        []string
	Cache      string // the user's cache directory
	Version    string
	Watcher    Watcher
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
	store   *gitstore.Store
	secrets *secret.Scanner
	pool    *git.Pool
	plan    plan.Plan
	base    git.Commit
	loop    loop.Loop
	release []func()
}

// Prepare pins and checks a request. An error is a refusal: nothing was spent,
// and nothing recorded. The caller closes the job.
func Prepare(ctx context.Context, req Request) (*Job, error) {
	j := &Job{Request: req, id: record.NewRunID(time.Now()), store: gitstore.Open(req.Repo), secrets: secret.New(confine.Secrets(req.Env))}
	j.loop = loop.Loop{Repo: req.Repo, Config: req.Config, Watch: j.watch}
	err := j.prepare(ctx)
	if err != nil {
		j.Close()
		return nil, errors.Join(context.Cause(ctx), err)
	}
	return j, nil
}

func (j *Job) prepare(ctx context.Context) (err error) {
	if j.loop.Inbox, err = j.store.Inbox(); err != nil {
		return err
	}
	if err := j.readHoldout(); err != nil {
		return err
	}
	if j.Submission != nil {
		return j.prepareSubmission(ctx)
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
	for _, release := range j.release {
		release()
	}
}

func (j *Job) finished() bool {
	return j.Submission == nil && j.Resumption == nil && len(j.loop.Component.Open()) == 0
}

// Run does the work and seals the run. With an error, the run is interrupted.
// A plan with no open story is accepted as it stands, and leaves no record.
func (j *Job) Run(ctx context.Context) (record.Run, error) {
	l := &j.loop
	start := record.Start{
		Run: j.id, Title: j.plan.Title, Branch: l.Branch, Base: j.base.ID, Pins: l.Pins, Holdout: l.Holdout != nil,
		Components: []record.Component{{ID: l.Component.ID, State: record.Running, Open: plan.IDs(l.Component.Open())}},
	}
	if j.finished() {
		start.Components[0].State = record.Accepted
		return record.Run{
			Header: j.plan.Header, State: record.Accepted, Reason: "no story is open",
			Title: start.Title, Branch: start.Branch, Base: start.Base, Components: start.Components,
		}, nil
	}
	work := j.accept
	if j.Submission == nil {
		work, start.Engineer, start.Bounds = l.Run, l.Team.Engineer.Profile().Agent, l.Bounds.String()
	}
	if l.Team.Reviewer != nil {
		start.Reviewer = l.Team.Reviewer.Profile().Agent
	}
	if err := j.openJournal(start); err != nil {
		return record.Run{}, err
	}
	if ignored := j.Config.Ignored(); ignored != nil {
		l.Journal.Append(record.Event{Kind: record.Notice, Text: fmt.Sprintf("%s: %s", policy.Unused, strings.Join(ignored, ", "))})
	}

	state, reason, err := work(ctx)
	if err != nil {
		reason = j.secrets.Redact(err.Error())
	}
	err = errors.Join(err, l.Journal.Seal(state, reason))
	j.share(ctx)
	j.pool.Sweep()
	return l.Journal.Run(), err
}

func (j *Job) openJournal(start record.Start) (err error) {
	l := &j.loop
	if j.Resumption != nil {
		l.Journal, err = j.store.Reopen(j.Resumption.Run, l.Past.Events, j.secrets.Redact, j.Watcher.Event)
		return err
	}
	if l.Journal, err = j.store.Begin(start, j.plan, j.secrets.Redact, j.Watcher.Event); err == nil {
		l.Journal.Keep(pinnedConfig, j.Config.Pinned())
		l.Journal.KeepJSON(pinnedDesk, l.Desk)
	}
	return err
}

// share pushes the history, if the config asks for that. The run stands either way.
func (j *Job) share(ctx context.Context) {
	if remote := j.Config.PushHistory; remote != "" && ctx.Err() == nil {
		text := "history pushed to " + remote
		if _, err := j.store.Push(ctx, remote, false); err != nil {
			text = "the history was not pushed: " + err.Error()
		}
		j.Watcher.Event(record.Event{Kind: record.Notice, Text: j.secrets.Redact(text)})
	}
}

func (j *Job) watch(e agent.Event) {
	if e.Kind == agent.ToolCall || e.Kind == agent.Refused || e.Kind == agent.LastWords {
		e.Text = strings.ReplaceAll(j.secrets.Redact(e.Text), j.loop.Workspace.Dir+"/", "")
		j.Watcher.Activity(e)
	}
}
