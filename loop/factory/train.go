package factory

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/plan"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// The train merges accepted components, and moves the run's branch only to a
// tree that it has measured.
type train struct {
	*Job
	trips  int
	broken bool // by a fault; set and read on the floor
}

// A batch is lanes that are to be merged at once.
type batch struct {
	lanes    []*lane
	measured bool
	last     bool           // of the run, so its tree is the final one
	fixtures []plan.Fixture // of these lanes and all that are merged
}

// A trip is what became of a batch. One of its fields is set.
type trip struct {
	merged git.Commit
	split  int         // the lanes before and from this one are to be tried apart
	clash  *loop.Clash // of a batch of one
	err    error
}

// mergeFolder has the logs of merges in a run's private ref. No component's id starts so.
const mergeFolder = "_merge"

func (t *train) carry(ctx context.Context, tip git.Commit, b batch) trip {
	t.trips++
	var ids []string
	for _, l := range b.lanes {
		ids = append(ids, l.id())
	}
	t.setting.Journal.Append(record.Event{Kind: record.MergeStarted, Merged: ids})
	merged := tip
	for i, l := range b.lanes {
		var conflicts []string
		var err error
		switch merged, conflicts, err = t.Repo.Merge(merged, l.Base); {
		case err != nil:
			return trip{err: fmt.Errorf("merge %s: %w", l.id(), err)}
		case len(conflicts) > 0 && len(b.lanes) > 1: // those before it may yet fail
			return trip{split: max(i, 1)}
		case len(conflicts) > 0:
			return trip{clash: &loop.Clash{Work: l.Base.ID, Reason: "it conflicts in " + record.Line(strings.Join(conflicts, ", "), 200)}}
		}
	}

	r, err := t.measure(ctx, tip, merged, b)
	if err != nil {
		return trip{err: err}
	}
	r.Title = "Merge " + strings.Join(ids, ", ")
	r.Verdict, r.Reason = policy.DecideMerge(r.Checks)
	t.setting.Journal.Append(record.Event{Kind: record.Measured, Merged: ids, Checks: r.Checks})
	stored, err := t.setting.Journal.Decide(r, gitstore.Delivery{Tip: t.tip})
	switch {
	case err != nil:
		return trip{err: err}
	case r.Verdict == record.Accepted:
		t.tip = stored.Commit
		return trip{merged: git.Commit{ID: stored.Commit, Tree: stored.Tree}}
	case len(b.lanes) > 1:
		return trip{split: len(b.lanes) / 2}
	}
	return trip{clash: &loop.Clash{Work: b.lanes[0].Base.ID, Reason: r.Reason, Checks: r.Checks}}
}

// measure returns the receipt of a merged tree, but for its verdict. What was
// allowed in a component stays allowed.
func (t *train) measure(ctx context.Context, tip, merged git.Commit, b batch) (r record.Receipt, err error) {
	q := sensors.Question{Base: tip, Candidate: merged, Claimed: true, Final: true, Fixtures: b.fixtures}
	var parts []record.Merged
	var steps []record.Receipt
	for _, l := range b.lanes {
		parts, steps = append(parts, record.Merged{Component: l.id(), Branch: l.Branch, Commit: l.Base.ID}), append(steps, l.Steps...)
	}
	config := t.Config.ForMerge()
	if config.Ratchet = config.Ratchet || !b.last; b.last {
		q.Holdout = t.setting.Holdout
	}
	setting := t.setting
	setting.Meter = setting.Meter.Fork(config)
	m := sensors.Measurement{Checks: []record.Check{record.Unmeasured("contract", record.Skipped, "contract.mode is "+config.ContractMode)}}
	if q.Change.Files, err = t.Repo.Diff(tip.Tree, merged.Tree); errors.Is(err, git.ErrDiffTooLarge) {
		m.Checks, err = []record.Check{record.Unmeasured("size", record.Unknown, err.Error())}, nil
	} else if err == nil && (b.measured || q.Holdout != nil) {
		m, err = setting.Remeasure(ctx, q, steps, loop.AttemptFile(mergeFolder, t.trips, ""))
	}
	r = setting.Receipt(tip, merged.Tree, q.Change, m)
	r.Branch, r.Merged, r.Checks, r.Snapshots = t.branch, parts, m.Checks, nil
	r.Gates.MayChangeTests, r.Gates.Waivers = record.Allowances(steps)
	r.Gates.Protections = sensors.Protections(r.Checks)
	return r, err
}
