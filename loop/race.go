package loop

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/agent"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// A rival is a copy of a loop that makes one attempt in a workspace of its own.
type rival struct {
	Loop
	candidate
	measured sensors.Measurement
}

// race is an attempt by each of several engineers. Their candidates are judged
// from the most promising on, and the loop goes on as the last one judged.
func (l *Loop) race(ctx context.Context) error {
	engineers := slices.DeleteFunc(slices.Clone(l.Team.Racers), func(a agent.Agent) bool { return l.Team.fault(a).Kind != "" })
	if engineers = engineers[:min(len(engineers), l.Bounds.Attempts-l.tally.Attempts)]; len(engineers) < 2 {
		return l.attempt(ctx)
	}
	attempts, paid := l.tally.Attempts+len(engineers), l.paid
	l.closeWorkspace()
	rivals := make([]*rival, len(engineers))
	group, raceCtx := errgroup.WithContext(ctx)
	for i, engineer := range engineers {
		r := &rival{Loop: *l}
		r.Component.Stories, r.step.seen = slices.Clone(l.Component.Stories), slices.Clone(l.step.seen)
		r.tally.Attempts, r.paid, rivals[i] = l.tally.Attempts+1+i, record.Usage{}, r
		defer r.closeWorkspace()
		defer r.releaseSite()
		group.Go(func() error { return r.run(raceCtx, engineer) })
	}
	err := group.Wait()
	slices.SortStableFunc(rivals, func(a, b *rival) int { return slices.Compare(a.rank(), b.rank()) })
	for _, r := range rivals {
		paid.Add(r.paid)
	}

	winner := rivals[0]
	for i, r := range rivals {
		if err != nil || r.cut || i > 0 && (!r.promising() || winner.Base.ID != l.Base.ID) {
			break
		}
		winner, r.paid, r.step.trend = r, paid, winner.step.trend
		err = r.judge(ctx, r.candidate, r.measured)
		paid = r.paid
	}
	winner.releaseSite()
	if winner.cut {
		attempts = l.tally.Attempts
	}
	*l = winner.Loop
	l.tally.Attempts, l.paid, winner.Workspace, winner.quarantine = attempts, paid, nil, nil
	return err
}

func (r *rival) run(ctx context.Context, engineer agent.Agent) (err error) {
	r.cut = true
	if err = r.openWorkspace(ctx); err == nil {
		_, err = r.restore(ctx, r.step.last.commit.ID)
	}
	if err == nil && r.tally.Attempts <= len(r.Team.Racers) {
		err = r.scaffold(ctx)
	}
	if err == nil {
		r.candidate, err = r.turn(ctx, engineer)
	}
	if err == nil && !r.cut {
		r.measured, err = r.measure(ctx, r.candidate)
	}
	return err
}

func (r *rival) promising() bool {
	return r.claimed() && r.blocked == "" && r.commit.Tree != r.Base.Tree && len(policy.Blocking(r.measured.Checks, "")) == 0
}

// rank orders rivals by their evidence; less is better. Among equals, the one
// whose new tests prove more wins, and then the smaller change.
func (r *rival) rank() []int {
	faults, proofs := 0, 0
	for _, check := range r.measured.Checks {
		if proofs += check.Ledger[record.Proves].Count; check.Blocks() {
			faults += cmp.Or(len(check.Findings), 1)
		}
	}
	standing := 0
	switch {
	case r.cut:
		standing = 3
	case r.commit.Tree == r.Base.Tree:
		standing = 2
	case !r.promising():
		standing = 1
	}
	return []int{standing, faults, -proofs, r.lines()}
}
