package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/agent"
	"github.com/git-kstrl/git-kstrl/policy/confine"
	"github.com/git-kstrl/git-kstrl/review"
)

// What a judge must reach, and by how much it may fall.
var floors = map[string]float64{"reviewer": 0.65, "security": 0.8, "architect": 0.65}

const (
	alarmCeiling = 0.34
	allowedDrop  = 0.15
)

var errCrashed = errors.New("the judge crashed")

// Judges returns the agent of each role, or why one cannot be asked.
func (p Project) Judges(ctx context.Context, roles []string) (judges []agent.Agent, err error) {
	for _, role := range roles {
		judge, err := p.agent(ctx, role)
		if err == nil {
			err = p.runnable(judge)
		}
		if err != nil {
			return nil, err
		}
		judges = append(judges, judge)
	}
	return judges, nil
}

// Calibrate puts each case to its judge so many times, and files the result. It
// also returns the scores that each judge last had.
func (p Project) Calibrate(ctx context.Context, roles []string, judges []agent.Agent, runs int, tell func(string)) (c record.Calibration, last map[string]record.Score, err error) {
	earlier, err := p.Store.Filed[record.Calibration](gitstore.Calibrations, gitstore.Everyones)
	last = map[string]record.Score{}
	for _, e := range earlier {
		for _, score := range e.Scores {
			last[score.Role] = score
		}
	}
	cells, cellsErr := p.cells()
	if err = cmp.Or(err, cellsErr); err != nil {
		return c, last, err
	}
	examiner := &examiner{Project: p, cell: cells.For(confine.Agent, nil)}
	for i, role := range roles {
		examiner.judge = judges[i]
		score, err := examiner.score(ctx, role, runs, tell)
		if err != nil {
			return c, last, err
		}
		c.Scores = append(c.Scores, graded(score, last[role]))
	}
	c.Header, c.Time, c.Usage = record.Current, time.Now().UTC(), examiner.usage
	return c, last, p.Store.File(gitstore.Calibrations, map[string]record.Calibration{record.NewRunID(c.Time): c}, p.Redact)
}

func graded(s, last record.Score) record.Score {
	s.Regressed = last.Role != "" && max(last.CatchRate()-s.CatchRate(), s.AlarmRate()-last.AlarmRate()) > allowedDrop
	for _, problem := range []struct {
		holds bool
		text  string
	}{
		{s.Clean == 0, "it completed no clean case"},
		{s.CatchRate() < floors[s.Role], fmt.Sprintf("it catches less than %.0f%%", 100*floors[s.Role])},
		{s.AlarmRate() > alarmCeiling, fmt.Sprintf("it stops more than %.0f%% of clean work", 100*alarmCeiling)},
		{s.Regressed, fmt.Sprintf("it is over %.0f points worse than last time", 100*allowedDrop)},
	} {
		if problem.holds {
			s.Problems = append(s.Problems, problem.text)
		}
	}
	return s
}

// An examiner asks a judge outside any run, within a run's budget.
type examiner struct {
	Project
	cell  *proc.Cell
	judge agent.Agent

	mu    sync.Mutex
	usage record.Usage
}

// score counts a case as right if at least half of its completed runs are.
func (e *examiner) score(ctx context.Context, role string, runs int, tell func(string)) (record.Score, error) {
	s := record.Score{Role: role, Agent: e.judge.Profile().Agent, Missed: []string{}, Alarms: []string{}, Problems: []string{}}
	cases := slices.DeleteFunc(review.Cases(), func(c review.Case) bool { return c.Role != role })
	right, completed := make([]int, len(cases)), make([]int, len(cases))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(e.Config.MaxParallel, 1))
	for i, c := range cases {
		group.Go(func() error {
			for range runs {
				ok, err := c.Try(ctx, e)
				if errors.Is(err, errCrashed) {
					continue
				} else if completed[i]++; err != nil {
					return err
				} else if ok {
					right[i]++
				}
			}
			tell(fmt.Sprintf("%s, %s: %d of %d right", role, c.Name, right[i], completed[i]))
			return nil
		})
	}
	err := group.Wait()
	for i, c := range cases {
		count, wrong := &s.Planted, &s.Missed
		if len(c.Defects) == 0 {
			count, wrong = &s.Clean, &s.Alarms
		}
		if *count += min(completed[i], 1); 2*right[i] < completed[i] {
			*wrong = append(*wrong, c.Name)
		}
	}
	return s, err
}

func (e *examiner) Ask(ctx context.Context, q review.Question) ([]byte, error) {
	if reason := e.spend(record.Usage{}); reason != "" || ctx.Err() != nil {
		return nil, cmp.Or(context.Cause(ctx), errors.New(reason))
	}
	dir, err := os.MkdirTemp("", "kstrl-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	r, err := e.judge.Run(ctx, agent.Request{
		Role: q.Role, Attempt: 1, Dir: dir, Cell: e.cell, Env: confine.AgentEnv(e.Env), Timeout: e.Config.ReviewTimeout.Duration(),
		Instructions: q.Instructions, Prompt: q.Prompt, Nonce: q.Nonce, Schema: q.Schema, Observe: func(agent.Event) {},
	})
	switch e.spend(r.Usage); {
	case err != nil || ctx.Err() != nil:
		return nil, cmp.Or(err, context.Cause(ctx))
	case r.Fault.Kind != "" && r.Fault.Kind != agent.Transient:
		return nil, fmt.Errorf("%s could not work: %s", e.judge.Profile().Name, r.Fault.Reason)
	case r.Fault.Kind != "" || r.Exit.Code != 0 || r.Exit.TimedOut:
		return nil, errCrashed
	}
	return r.Reply, nil
}

// spend adds to the usage, and returns why there may be no more, or "".
func (e *examiner) spend(more record.Usage) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.usage.Add(more)
	return e.Config.Bounds(0).Spent(e.usage)
}
