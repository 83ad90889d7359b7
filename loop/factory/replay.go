package factory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

// Replayable reports whether a run is a finished task of this clone. Another's plan could run anything.
func Replayable(run record.Run) bool {
	return run.Own && run.Attempts() > 0 && slices.Contains([]record.State{record.Accepted, record.Rejected, record.Held}, run.State)
}

// Replay does a run's plan again from its base, in a clone that is then thrown
// away. Of the request it uses the config and the surroundings.
func Replay(ctx context.Context, req Request, run record.Run, work func(Request) (record.Run, error)) (record.Run, error) {
	store, origin := gitstore.Open(req.Repo), req.Repo
	data, _ := store.Plan(run)
	p, err := record.Decode[plan.Plan](data)
	events, eventsErr := store.Events(run)
	dir, dirErr := os.MkdirTemp("", "kstrl-replay-")
	if err = cmp.Or(err, eventsErr, dirErr); err != nil {
		return record.Run{}, err
	}
	defer os.RemoveAll(dir)
	for _, c := range p.Components { // what earlier runs had done is in the base
		began := record.Fold(events[:1]).Component(c.ID)
		for i, story := range c.Stories {
			c.Stories[i].Done = story.Done || p.Goal == nil && began.ID != "" && !slices.Contains(began.Open, story.ID)
		}
	}
	if p.Goal != nil {
		p.Components[0].Stories = nil
	}

	clone := filepath.Join(dir, filepath.Base(origin.Root))
	if req.Repo, err = origin.Borrow(clone, run.Base); err != nil {
		return record.Run{}, fmt.Errorf("check out the base of run %s: %w", run.ID, err)
	}
	defer req.Repo.Close()
	config := *req.Config
	config.Sinks, config.PushHistory, config.Checkpoint, config.Autonomy, config.Branch = policy.Sinks{}, "", false, false, "replay"
	for _, name := range []*string{&config.PromptPath, &config.FeedbackPath} { // they are the operator's, committed or not
		if _, err := os.Stat(filepath.Join(origin.Root, *name)); err == nil && filepath.IsLocal(*name) {
			*name = filepath.Join(origin.Root, *name)
		}
	}
	p.Base = ""
	req.Config, req.Plan, req.Repo.Cache, req.Guarded = &config, &p, filepath.Join(dir, "cache"), []string{origin.Root, origin.Common}
	again, err := work(req)
	if again.State == record.Interrupted {
		err = errors.Join(context.Cause(ctx), errors.New(again.Reason))
	}
	return again, err
}
