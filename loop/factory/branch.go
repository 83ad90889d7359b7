package factory

import (
	"errors"
	"fmt"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

const otherBranch = "Choose another with --branch"

// takeBranch reserves the branch, and settles where the run starts and which
// stories are already done there.
func (j *Job) takeBranch() (err error) {
	switch {
	case j.PlanOnly:
		j.branch = ""
		return j.reserve(j.id) // it has no branch, but must be seen to be alive
	case j.Resumption == nil && j.Config.Branch == "" && (j.Task != "" || j.plan.Format == plan.Errand):
		err = j.takeFreshBranch()
	default:
		if err = j.hold(j.branch); err == nil {
			j.base, j.tip, j.steps, err = j.standOn(j.branch, j.base)
		}
	}
	if err == nil {
		err = j.openLanes()
	}
	if err != nil || j.tip == "" || j.finished() {
		return err
	}
	worktree, err := j.Repo.CheckedOut(j.branch)
	if worktree != "" {
		err = fmt.Errorf("the branch %s is checked out in %s, and kstrl never changes your files\n%s, or switch away from it", j.branch, worktree, otherBranch)
	}
	return err
}

// standOn returns where work on a branch goes on, which is at its tip unless
// from already holds that, and the steps that lead there.
func (j *Job) standOn(branch string, from git.Commit) (base git.Commit, tip string, steps []record.Receipt, err error) {
	last, err := j.Repo.Tip("refs/heads/" + branch)
	merged := true
	if last.ID != "" {
		merged, err = j.Repo.IsAncestor(last.ID, from.ID)
	}
	if base = from; !merged {
		base = last
	}
	if err == nil {
		steps, err = j.setting.Store.Steps(branch, base)
	}
	if err == nil && !merged && !slices.ContainsFunc(steps, func(r record.Receipt) bool { return r.Tree == last.Tree }) {
		err = fmt.Errorf("the branch %s ends in %s, which has no receipt\n%s, or merge it into HEAD first", branch, record.Short(last.ID), otherBranch)
	}
	return base, last.ID, steps, err
}

// takeFreshBranch numbers the name until it is one that no branch or run has.
func (j *Job) takeFreshBranch() error {
	for n := 1; ; n++ {
		name := j.branch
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
			j.branch = name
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
	release, err := j.setting.Store.Hold(name, j.id)
	if release != nil {
		j.release = append(j.release, release)
	}
	return err
}
