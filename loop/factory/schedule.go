package factory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop"
	"github.com/git-kstrl/git-kstrl/policy"
)

// A floor is the lanes of a run at work. Only the goroutine of build touches it,
// or a lane that is not away with a loop or the train.
type floor struct {
	*Job
	train   *train
	outcome chan func() // from a goroutine that has finished, to be run here
	away    int
	working int
	ready   []*lane
	halves  []batch // of one that was red; they go before what is ready
	merging bool
	fault   error // the first; nothing starts after it
}

// build starts each component the moment that its dependencies are merged, and
// ends when nothing more can happen.
func (j *Job) build(ctx context.Context) (record.State, string, error) {
	f := &floor{Job: j, train: &train{Job: j}, outcome: make(chan func())}
	for _, l := range j.lanes {
		if l.Setting = j.setting; j.trained() {
			l.Holdout = nil // it is for the last merge
		}
		if l.state != record.Pending && l.state != j.setting.Journal.Run().Component(l.id()).State {
			f.settle(l, l.state, l.reason)
		}
	}
	for f.dispatch(ctx); f.away > 0; f.dispatch(ctx) {
		(<-f.outcome)()
		f.away--
	}
	if f.fault = cmp.Or(f.fault, context.Cause(ctx)); f.fault != nil && slices.ContainsFunc(j.lanes, (*lane).unsettled) {
		return record.Interrupted, "", f.fault
	}
	state, reason := f.verdict()
	return state, reason, nil
}

func (l *lane) unsettled() bool { return l.state == record.Pending || l.state == record.Running }

// send runs work beside the floor, and then here the function that it returns.
func (f *floor) send(work func() (then func())) {
	f.away++
	go func() { f.outcome <- work() }()
}

func (f *floor) dispatch(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	for _, l := range f.lanes { // in the order of their dependencies
		if l.state == record.Pending {
			f.consider(ctx, l)
		}
	}
	if b, ok := f.nextBatch(); ok {
		f.merging = true
		tip := f.base
		f.send(func() func() {
			trip := f.train.carry(ctx, tip, b)
			return func() { f.arrive(b, trip) }
		})
	}
}

func (f *floor) consider(ctx context.Context, l *lane) {
	if i := slices.IndexFunc(l.needs, func(n *lane) bool { return n.state != record.Accepted && !n.unsettled() }); i >= 0 {
		f.settle(l, record.Blocked, fmt.Sprintf("it depends on %s, which is %s", l.needs[i].id(), l.needs[i].state))
		return
	}
	switch spent := l.Bounds.Spent(f.setting.Journal.Run().Usage); {
	case slices.ContainsFunc(l.needs, (*lane).unsettled):
	case len(l.Component.Open()) == 0 && f.plan.Goal == nil: // in an earlier run
		f.finish(l)
	case f.fault != nil || f.working >= max(f.Config.MaxParallel, 1) || f.setting.NoTurns && f.itemOf(l).State != record.Approved:
	case l.redoing && slices.ContainsFunc(f.lanes, func(o *lane) bool { return o.redoing && o.state == record.Running }): // or it would clash again
	case spent != "" && l.Past == nil:
		f.settle(l, record.Rejected, spent)
	default:
		f.start(ctx, l)
	}
}

func (f *floor) start(ctx context.Context, l *lane) {
	if l.Base.ID == "" {
		l.Base = f.base
		l.Journal.Append(record.Event{Kind: record.ComponentStarted, Component: l.id(), Commit: l.Base.ID})
	}
	if l.Past != nil && l.Past.Start.ID == "" {
		l.Past.Start = l.Base
	}
	if f.workspace != nil && f.workspace.Commit.ID == l.Base.ID {
		l.Workspace = take(&f.workspace)
	}
	l.state, f.working = record.Running, f.working+1
	run := l.Run
	if f.plan.Goal != nil {
		run = func(ctx context.Context) (record.State, string, error) { return f.pursue(ctx, l) }
	}
	var facts []<-chan struct{}
	for _, first := range l.needs {
		if first.noted != nil {
			facts = append(facts, first.noted)
		}
	}
	f.send(func() func() {
		for _, noted := range facts {
			<-noted
		}
		state, reason, err := run(ctx)
		return func() {
			if err == nil && state == record.Accepted {
				f.distil(ctx, l)
			}
			switch f.working--; {
			case err != nil:
				f.fault = cmp.Or(f.fault, err)
			case state == record.Accepted && f.trained():
				f.finish(l)
			case state != record.Pending:
				f.settle(l, state, reason)
			}
		}
	})
}

// finish queues a lane whose stories are all accepted.
func (f *floor) finish(l *lane) {
	l.state, f.ready = record.Running, append(f.ready, l)
	f.setting.Journal.Append(record.Event{Kind: record.Ready, Component: l.id()})
}

// nextBatch returns what the train is to take now, if anything.
func (f *floor) nextBatch() (b batch, ok bool) {
	switch mode := f.Config.ContractMode; {
	case f.merging || f.train.broken:
		return b, false
	case len(f.halves) > 0:
		b, f.halves = f.halves[0], f.halves[1:]
	case len(f.ready) == 0 || mode == policy.ContractFinal && f.working > 0 && !f.awaited():
		return b, false
	default:
		b.measured = mode == policy.ContractTier || mode == policy.ContractFinal && !f.awaited()
		b.lanes, f.ready = f.ready, nil
	}
	b.last = true
	for _, l := range f.lanes {
		if in := slices.Contains(b.lanes, l); in || l.state == record.Accepted {
			b.fixtures = append(b.fixtures, l.Component.Fixtures...)
		} else {
			b.last = false
		}
	}
	return b, true
}

// awaited reports whether some component could start if those that are ready were merged.
func (f *floor) awaited() bool {
	isReady := func(l *lane) bool { return slices.Contains(f.ready, l) }
	return slices.ContainsFunc(f.lanes, func(l *lane) bool {
		return l.state == record.Pending && slices.ContainsFunc(l.needs, isReady) &&
			!slices.ContainsFunc(l.needs, func(n *lane) bool { return n.unsettled() && !isReady(n) })
	})
}

// arrive acts on what became of a batch.
func (f *floor) arrive(b batch, t trip) {
	switch f.merging = false; {
	case t.err != nil:
		f.fault, f.train.broken = cmp.Or(f.fault, t.err), true
	case t.split > 0:
		first, second := b, b
		first.lanes, second.lanes, first.fixtures, second.fixtures = b.lanes[:t.split], b.lanes[t.split:], nil, nil
		f.halves = slices.Insert(f.halves, 0, first, second)
	case t.clash != nil:
		f.sendBack(b.lanes[0], *t.clash)
	default:
		f.base = t.merged
		for _, l := range b.lanes {
			f.settle(l, record.Accepted, "merged as "+record.Short(t.merged.ID))
		}
	}
}

func (f *floor) sendBack(l *lane, clash loop.Clash) {
	if l.clashes++; l.clashes > l.Bounds.Retries {
		f.settle(l, record.Rejected, clash.Reason+"; no retries are left (factory.max_retries)")
		return
	}
	if err := l.SendBack(clash, l.stories); err != nil {
		f.fault = cmp.Or(f.fault, err)
		return
	}
	l.state, l.redoing, l.Base = record.Pending, true, git.Commit{}
}

// verdict sums up the lanes. A run is no better than its worst.
func (f *floor) verdict() (record.State, string) {
	if len(f.lanes) == 1 && !f.lanes[0].unsettled() && (!f.trained() || f.lanes[0].state != record.Accepted) {
		return f.lanes[0].state, cmp.Or(f.lanes[0].reason, "every story is accepted")
	}
	count, first := map[record.State]int{}, map[record.State]*lane{}
	for _, l := range slices.Backward(f.lanes) {
		count[l.state], first[l.state] = count[l.state]+1, l
	}
	var counts []string
	for _, state := range []record.State{record.Accepted, record.Rejected, record.Held, record.Blocked} {
		if count[state] > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count[state], state))
		}
	}
	if count[record.Pending]+count[record.Running] > 0 {
		return record.Interrupted, "what was approved is delivered, and the rest has yet to be done"
	}
	for _, state := range []record.State{record.Rejected, record.Held} {
		if l := first[state]; l != nil {
			return state, fmt.Sprintf("%s: %s (%s)", l.id(), l.reason, strings.Join(counts, ", "))
		}
	}
	return record.Accepted, "every component is accepted and merged"
}
