package loop

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/agent"
	"github.com/git-kstrl/git-kstrl/policy/confine"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

// The names of the engineer's files among those of an attempt.
const (
	Prompt       = "prompt.md"
	Transcript   = "transcript.txt"
	progressFile = "progress.txt"
)

// maxTranscript is how much of a call's transcript is kept.
const maxTranscript = 8 << 20

// A turn is an agent's result, with the transcript still to be kept.
type turn struct {
	agent.Result
	agent      agent.Agent
	transcript *proc.Spool
}

// work gives an engineer the first open story.
func (l *Loop) work(ctx context.Context, engineer agent.Agent) (turn, error) {
	if err := cmp.Or(l.layDesk(), l.writeBrief()); err != nil {
		return turn{}, err
	}
	req := l.request(agent.Engineer, l.Config.TurnTimeout.Duration())
	req.Dir, req.Prompt, req.Cell = l.Workspace.Dir, l.brief.String(), l.Workspace.Cell(confine.Agent)
	var err error
	if req.Env, err = l.Workspace.Env(l.Team.Env); err == nil {
		err = l.kit.Equip(&req)
	}
	if err != nil {
		return turn{}, err
	}

	l.Journal.Keep(l.file(Prompt), req.Prompt)
	started := record.Event{Kind: record.TurnStarted, Stories: plan.IDs(l.brief.Stories), Text: record.Line(l.brief.Stories[0].Title, 200)}
	if nameOf(engineer) != nameOf(l.Team.Engineer) {
		started.Agent = engineer.Profile().String()
	}
	l.record(started)
	if err := l.Journal.Flush(); err != nil {
		return turn{}, err
	}
	live := l.Journal.Transcribe(req.Component, req.Attempt)
	defer live.Close()
	req.Observe = func(e agent.Event) {
		live.Add(e.String())
		l.watch(e)
	}
	t, err := call(ctx, engineer, req)
	if err != nil {
		return t, err
	}
	return t, l.kit.Settle(ctx, &t.Result, l.Team.Env, func(text string) error {
		l.notice("%s", text)
		return l.Journal.Flush()
	})
}

func (l *Loop) watch(e agent.Event) {
	if e.Kind == agent.ToolCall || e.Kind == agent.Refused || e.Kind == agent.LastWords {
		e.Component, e.Text = l.Component.ID, strings.ReplaceAll(e.Text, l.Workspace.Dir+"/", "")
		l.Watch(e)
	}
}

// briefed returns the stories of the next turn: one, or all that clashed.
func (l *Loop) briefed() []plan.Story {
	open := l.Component.Open()
	if l.clash != nil {
		return open
	}
	return open[:min(len(open), 1)]
}

// writeBrief brings up to date all but the feedback, which a verdict leaves there.
func (l *Loop) writeBrief() error {
	b := &l.brief
	b.Template, b.Guides, b.Notes, b.Scope = l.Desk.Template, l.Desk.Guides, l.Desk.Progress, l.Scope
	b.Description, b.Documents, b.Stories, b.Refused = l.Component.Description, l.Documents, l.briefed(), l.tally.Refused
	l.require(nil)
	l.remember()
	if b.Checks, b.Fixtures = l.Meter.Checks(), l.Config.Fixtures && len(l.Component.Fixtures) > 0; l.Config.Quality.Critique {
		b.Critique = l.Config.Quality.CritiqueBullets
	}

	b.Words = []string{l.Advice}
	for _, item := range l.Inbox {
		if item.Own && item.Comment != "" && !item.Waiting() && item.State != record.Approved && item.Concerns(l.Branch, b.Stories[len(b.Stories)-1].Ref()) {
			b.Words = append(b.Words, fmt.Sprintf("Earlier work on this story was held: %s\nThey answered: %s", item.Reason, item.Comment))
		}
	}
	messages, err := l.Store.Messages(l.Journal.Run())
	var heard []string
	for _, m := range messages {
		if m.Component == "" || m.Component == l.Component.ID {
			if b.Words = append(b.Words, m.Text); !m.Read {
				heard = append(heard, m.ID)
			}
		}
	}
	if heard != nil {
		l.record(record.Event{Kind: record.Steered, Messages: heard})
	}
	return err
}

func (l *Loop) request(role string, timeout time.Duration) agent.Request {
	run := l.Journal.Run()
	req := agent.Request{Role: role, Run: run.ID, Component: l.Component.ID, Attempt: l.tally.Attempts, Env: l.Team.Env, Timeout: timeout, Idle: l.Config.IdleTimeout.Duration()}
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
	return turn{result, a, transcript}, err
}

// keep stores a call's transcript in the run's private ref.
func (l *Loop) keep(t turn, name string) (err error) {
	defer t.transcript.Close()
	_, err = l.Journal.KeepOutput(l.file(name), t.transcript)
	return err
}
