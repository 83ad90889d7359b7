package factory

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

const otherBranch = "Choose another with --branch"

// takeBranch reserves the branch, and settles where the run starts and which
// stories are already done there.
func (j *Job) takeBranch() error {
	l := &j.loop
	if j.Task != "" && j.Config.Branch == "" {
		return j.takeFreshBranch()
	}
	if err := j.hold(l.Branch); err != nil {
		return err
	}
	tip, err := j.Repo.Tip("refs/heads/" + l.Branch)
	if err != nil {
		return err
	}
	merged := true
	if l.BranchTip = tip.ID; tip.ID != "" {
		if merged, err = j.Repo.IsAncestor(tip.ID, j.base.ID); err != nil {
			return err
		}
	}
	if !merged {
		j.base = tip
	}
	steps, err := j.store.Steps(l.Branch, j.base)
	if err != nil {
		return err
	}
	if !merged && !slices.ContainsFunc(steps, func(r record.Receipt) bool { return r.Tree == tip.Tree }) {
		return fmt.Errorf("the branch %s ends in %s, which has no receipt\n%s, or merge it into HEAD first", l.Branch, record.Short(tip.ID), otherBranch)
	}
	j.markDone(steps)
	if worktree, err := j.Repo.CheckedOut(l.Branch); err != nil {
		return err
	} else if worktree != "" && !j.finished() {
		return fmt.Errorf("the branch %s is checked out in %s, and kstrl never changes your files\n%s, or switch away from it", l.Branch, worktree, otherBranch)
	}
	return nil
}

func (j *Job) markDone(steps []record.Receipt) {
	accepted := map[record.Story]bool{}
	j.loop.Snapshots = map[string]string{}
	for _, step := range steps {
		maps.Copy(j.loop.Snapshots, step.Snapshots)
		for _, story := range step.Stories {
			accepted[record.Story{ID: story.ID, Criteria: story.Criteria}] = true
		}
	}
	for i := range j.loop.Component.Stories {
		story := &j.loop.Component.Stories[i]
		story.Done = story.Done || accepted[record.Story{ID: story.ID, Criteria: story.Ref().Criteria}]
	}
}

// takeFreshBranch numbers the name until it is one that no branch or run has.
func (j *Job) takeFreshBranch() error {
	for n := 1; ; n++ {
		name := j.loop.Branch
		if n > 1 {
			name = fmt.Sprintf("%s-%d", name, n)
		}
		tip, err := j.Repo.Tip("refs/heads/" + name)
		if tip.ID != "" {
			continue
		}
		if err == nil {
			err = j.hold(name)
		}
		if _, held := errors.AsType[*gitstore.HeldError](err); !held {
			j.loop.Branch = name
			return err
		}
	}
}

func (j *Job) hold(branch string) error {
	if err := j.Repo.CheckBranchName(branch); err != nil {
		return fmt.Errorf("%w\n%s", err, otherBranch)
	}
	return j.reserve(branch)
}

func (j *Job) reserve(name string) error {
	release, err := j.store.Hold(name, j.id)
	if release != nil {
		j.release = append(j.release, release)
	}
	return err
}
