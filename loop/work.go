package loop

import (
	"bytes"
	"context"

	"io"
	"maps"
	"path/filepath"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/agent"
	"github.com/git-kstrl/git-kstrl/loop/brief"
	"github.com/git-kstrl/git-kstrl/policy/input"
)

// The names of the engineer's files among those of an attempt.
const (
	Prompt       = "prompt.md"
	Transcript   = "transcript.txt"
	progressFile = "progress.txt"
)

// maxTranscript is how much of a call's transcript is kept.
const maxTranscript = 8 << 20

// The Desk is what the operator gives the engineer beside the code. Its files
// are laid into the workspace before each turn and never enter a candidate.
type Desk struct {
	PlanPath, ProgressPath, MapPath string
	Template                        string
	Guides                          []brief.Guide
	Progress                        string            // the notes so far
	Uncommitted                     map[string][]byte `json:"-"` // the operator's config and the like, by path
}

func (d Desk) has(path string) bool {
	_, laid := d.Uncommitted[path]
	return laid || path == d.PlanPath || path == d.ProgressPath
}

// A turn is the engineer's result, with the transcript still to be kept.
type turn struct {
	agent.Result
	transcript *proc.Spool
}

func (l *Loop) firstBrief() brief.Brief {
	in := func(path string) string { return filepath.Join(l.Workspace.Dir, path) }
	critique := 0
	if l.Config.Quality.Critique {
		critique = l.Config.Quality.CritiqueBullets
	}
	return brief.Brief{
		Fixtures: l.Config.Fixtures && len(l.Component.Fixtures) > 0, Critique: critique,
		Template: l.Desk.Template, Guides: l.Desk.Guides, Scope: l.Scope, Description: l.Component.Description,
		PlanPath: in(l.Desk.PlanPath), ProgressPath: in(l.Desk.ProgressPath), MapPath: in(l.Desk.MapPath),
	}
}

// work gives the engineer the first open story.
func (l *Loop) work(ctx context.Context) (turn, error) {
	l.brief.Story, l.brief.Notes, l.brief.Checks = l.Component.Open()[0], l.Desk.Progress, l.Meter.Checks()
	l.brief.Answers = nil
	for _, item := range l.Inbox {
		if item.Own && item.Comment != "" && !item.Waiting() && item.State != record.Approved && item.Concerns(l.Branch, l.brief.Story.Ref()) {
			l.brief.Answers = append(l.brief.Answers, item)
		}
	}
	req := l.request(agent.Engineer, l.Config.TurnTimeout.Duration())
	req.Dir, req.Prompt, req.Observe = l.Workspace.Dir, l.brief.String(), l.Watch

	var err error
	if req.Env, err = l.Workspace.Env(l.Team.Env); err != nil {
		return turn{}, err
	}
	files := map[string][]byte{}
	maps.Copy(files, l.Desk.Uncommitted)
	files[l.Desk.PlanPath], files[l.Desk.ProgressPath] = l.Component.PRD(l.Branch), []byte(l.Desk.Progress)
	for path, data := range files {
		if err := l.Workspace.Write(path, data); err != nil {
			return turn{}, err
		}
	}

	l.Journal.Keep(l.file(Prompt), req.Prompt)
	l.record(record.Event{Kind: record.TurnStarted, Stories: []string{l.brief.Story.ID}, Text: record.Line(l.brief.Story.Title, 200)})
	if err := l.Journal.Flush(); err != nil {
		return turn{}, err
	}
	return call(ctx, l.Team.Engineer, req)
}

func (l *Loop) request(role string, timeout time.Duration) agent.Request {
	run := l.Journal.Run()
	req := agent.Request{Role: role, Run: run.ID, Component: l.Component.ID, Attempt: l.tally.Attempts, Env: l.Team.Env, Timeout: timeout}
	if l.Bounds.CostUSD > 0 {
		req.BudgetUSD = l.Bounds.CostUSD - run.Usage.CostUSD
	}
	return req
}

// call runs an agent and spools its transcript, which the caller closes.
func call(ctx context.Context, a agent.Agent, req agent.Request) (turn, error) {
	transcript, err := proc.NewSpool(maxTranscript)
	if err != nil {
		return turn{}, err
	}
	watch := req.Observe
	req.Observe = func(e agent.Event) {
		_, _ = io.WriteString(transcript, e.String()) // a full disk shows in the next write that matters
		if watch != nil {
			watch(e)
		}
	}
	result, err := a.Run(ctx, req)
	if err != nil {
		transcript.Close()
	}
	return turn{result, transcript}, err
}

// keep stores a call's transcript in the run's private ref.
func (l *Loop) keep(t turn, name string) (err error) {
	defer t.transcript.Close()
	_, err = l.Journal.KeepOutput(l.file(name), t.transcript)
	return err
}

// readDesk takes back the engineer's notes, and returns the stories that it flagged.
func (l *Loop) readDesk() []string {
	if notes := l.Workspace.Read(l.Desk.ProgressPath, input.MaxSize); len(bytes.TrimSpace(notes)) > 0 {
		l.Desk.Progress = string(notes)
		l.Journal.Keep(l.file(progressFile), l.Desk.Progress)
	}
	flagged, edited := l.Component.ReadBack(l.Workspace.Read(l.Desk.PlanPath, 2*input.MaxSize))
	if edited {
		l.notice("the agent edited the stories or criteria in %s; that is ignored", l.Desk.PlanPath)
	}
	return flagged
}
