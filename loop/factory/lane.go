package factory

import (
	"cmp"
	"path"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

// A lane is a component on its way to the run's branch. Where there is a merge
// train, its steps wait on a branch of its own.
type lane struct {
	loop.Loop
	state   record.State // Running from its first turn until it is merged
	reason  string
	needs   []*lane
	stories []plan.Story    // done as far as the run's branch has them
	noted   <-chan struct{} // if it is being distilled: closed when that is no longer waited for
	clashes int
	redoing bool // the train has sent it back
}

// trained reports whether work reaches the branch by merges, not step by step.
// A run that has begun one way keeps to it, whatever the config says now.
func (j *Job) trained() bool {
	if j.Resumption != nil && len(j.plan.Components) == 1 && j.Resumption.Run.Attempts() > 0 {
		return slices.ContainsFunc(j.past, func(e record.Event) bool { return e.Kind == record.ComponentStarted })
	}
	return len(j.plan.Components) > 1 || j.Config.Checkpoint && j.plan.Goal == nil
}

func (j *Job) openLanes() error {
	byID, steps := map[string]*lane{}, map[string][]record.Receipt{}
	for _, step := range j.steps {
		steps[step.Component] = append(steps[step.Component], step)
	}
	for _, c := range j.plan.Components {
		l, err := j.openLane(c, steps[c.ID])
		if err != nil {
			return err
		}
		for _, id := range c.DependsOn {
			if first := byID[id]; first != nil {
				l.needs = append(l.needs, first)
			}
		}
		l.Upstream = j.upstream(l)
		byID[c.ID], j.lanes = l, append(j.lanes, l)
	}
	return nil
}

func (j *Job) openLane(c plan.Component, steps []record.Receipt) (l *lane, err error) {
	c.Stories, c.Checkpoint = done(c.Stories, steps), c.Checkpoint || j.Config.Checkpoint
	l = &lane{state: record.Pending, stories: slices.Clone(c.Stories)}
	l.Loop = loop.Loop{Component: c, Steps: steps, Branch: j.branch, BranchTip: j.tip, Base: j.base, Bounds: j.Config.Bounds(len(c.Open()))}
	// Only the run's last tree has to mend what was failing, and only work on code can.
	l.Tolerant = j.trained() || j.plan.Goal != nil || len(c.AllowedPaths) > 0 && !slices.ContainsFunc(c.AllowedPaths, func(p string) bool { return path.Ext(p) != ".md" })
	if goal := j.plan.Goal; goal != nil {
		l.Bounds = j.Config.Bounds(goal.Steps)
	} else if len(c.Open()) == 0 {
		l.state = record.Accepted
		return l, nil
	}
	var scopeErr error
	l.Scope, scopeErr = policy.NewScope(j.Config.Allowed, c.AllowedPaths)
	if l.Desk, err = j.deskOf(c); cmp.Or(err, scopeErr) != nil {
		return nil, cmp.Or(err, scopeErr)
	}
	if j.trained() {
		err = j.branchOff(l)
	} else {
		l.Draft = j.Draft
	}
	if err == nil && j.Resumption != nil {
		j.recall(l)
	}
	return l, err
}

// branchOff gives a lane its own branch, and takes up the steps that are there.
// One with none has no Base until its dependencies are merged.
func (j *Job) branchOff(l *lane) error {
	l.Branch = gitstore.Lane(j.branch, l.Component.ID)
	tip, err := j.Repo.Tip("refs/heads/" + l.Branch)
	from := cmp.Or(j.lastStep(l.Component.ID), j.base.ID)
	if l.Base, l.BranchTip = (git.Commit{}), ""; err != nil || tip.ID == "" && from == j.base.ID {
		return err
	}
	start, err := j.commit(from)
	if err != nil {
		return err
	}
	base, _, steps, err := j.standOn(l.Branch, start)
	if l.BranchTip = tip.ID; base.ID != j.base.ID {
		steps = slices.DeleteFunc(steps, func(r record.Receipt) bool { return r.Component != l.Component.ID })
		l.Base, l.Steps, l.Component.Stories = base, slices.Concat(l.Steps, steps), done(l.Component.Stories, steps)
	}
	return err
}

// done returns stories with those marked that steps accept with the same criteria.
func done(stories []plan.Story, steps []record.Receipt) []plan.Story {
	accepted := map[[2]string]bool{}
	for _, step := range steps {
		for _, story := range step.Stories {
			accepted[[2]string{story.ID, story.Criteria}] = true
		}
	}
	stories = slices.Clone(stories)
	for i, story := range stories {
		stories[i].Done = story.Done || len(accepted) > 0 && accepted[[2]string{story.ID, story.Ref().Criteria}]
	}
	return stories
}

func (l *lane) id() string { return l.Component.ID }

func (j *Job) settle(l *lane, state record.State, reason string) {
	l.state, l.reason = state, reason
	j.setting.Journal.Append(record.Event{Kind: record.ComponentEnded, Component: l.id(), State: state, Text: reason})
}
