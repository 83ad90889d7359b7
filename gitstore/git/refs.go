package git

import (
	"errors"
	"fmt"
	"strings"
)

// A Ref is a name and the object at it.
type Ref struct{ Name, ID string }

// Refs lists the refs at or below the prefixes, by name.
func (r *Repo) Refs(prefixes ...string) ([]Ref, error) {
	out, err := r.Run(append([]string{"for-each-ref", "--format=%(objectname) %(refname)"}, prefixes...)...)
	var refs []Ref
	for line := range strings.Lines(out) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		refs = append(refs, Ref{Name: name, ID: id})
	}
	return refs, err
}

// Head returns the commit that the operator has checked out.
func (r *Repo) Head() (Commit, error) {
	head, err := r.Commit("HEAD")
	if errors.Is(err, ErrMissing) {
		return head, errors.New("this repository has no commit yet\nMake one to start from: git add -A && git commit --allow-empty -m start")
	}
	return head, err
}

func (r *Repo) defaultBranch() string {
	names := []string{"main", "master", "trunk"}
	if remote, err := r.Run("symbolic-ref", "--short", "refs/remotes/origin/HEAD"); err == nil {
		names = []string{strings.TrimPrefix(remote, "origin/")}
	}
	for _, prefix := range []string{"refs/heads/", "refs/remotes/origin/"} {
		for _, name := range names {
			if _, err := r.Commit(prefix + name); err == nil {
				return prefix + name
			}
		}
	}
	return "HEAD"
}

// CheckBranchName returns an error unless a branch of this name exists or can be made.
func (r *Repo) CheckBranchName(name string) error {
	ref := "refs/heads/" + name
	if _, err := r.Run("check-ref-format", ref); err != nil || len(name) > 200 || name == "HEAD" || strings.HasPrefix(name, "-") {
		return fmt.Errorf("%q is not a valid branch name", name)
	}
	top, _, _ := strings.Cut(name, "/")
	others, err := r.Refs("refs/heads/" + top)
	for _, other := range others {
		if strings.HasPrefix(ref, other.Name+"/") || strings.HasPrefix(other.Name, ref+"/") {
			return fmt.Errorf("git cannot have a branch %s beside the branch %s", name, strings.TrimPrefix(other.Name, "refs/heads/"))
		}
	}
	return err
}

// CheckedOut returns the worktree that has a branch checked out, or "".
func (r *Repo) CheckedOut(branch string) (string, error) {
	worktrees, err := r.Worktrees()
	return worktrees[branch], err
}

// Worktrees returns the worktree of each branch that is checked out.
func (r *Repo) Worktrees() (map[string]string, error) {
	out, err := r.Run("worktree", "list", "--porcelain", "-z")
	worktrees, worktree := map[string]string{}, ""
	for _, field := range splitNul(out) {
		if path, ok := strings.CutPrefix(field, "worktree "); ok {
			worktree = path
		} else if branch, ok := strings.CutPrefix(field, "branch refs/heads/"); ok {
			worktrees[branch] = worktree
		}
	}
	return worktrees, err
}
