package git

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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

// IsAncestor reports whether a commit is, or leads to, another.
func (r *Repo) IsAncestor(older, newer string) (bool, error) {
	return answer(r.Run("merge-base", "--is-ancestor", older, newer))
}

// MergeBase returns the commit at which tip left a revision. With none given
// it takes the default branch, or HEAD where there is no such branch.
func (r *Repo) MergeBase(rev string, tip Commit) (Commit, error) {
	if rev == "" {
		rev = r.defaultBranch()
	}
	id, err := r.Run("merge-base", "--end-of-options", rev, tip.ID)
	if err != nil {
		return Commit{}, fmt.Errorf("find where %.12s left %s: %w\nGive --base a commit that shares its history; a shallow clone may need `git fetch --unshallow`", tip.ID, rev, err)
	}
	return r.Commit(id)
}

// Range returns the commits that tip has and base has not, parents first.
func (r *Repo) Range(base, tip string) ([]Commit, error) {
	out, err := r.Run("rev-list", "--topo-order", "--reverse", tip, "^"+base)
	ids := strings.Fields(out)
	commits := make([]Commit, len(ids))
	for i := 0; i < len(ids) && err == nil; i++ {
		commits[i], err = r.Commit(ids[i])
	}
	return commits, err
}

// Blame returns the commit that last changed a line of a file in the working tree.
func (r *Repo) Blame(file string, line int) (Commit, error) {
	out, err := r.Run("blame", "--porcelain", fmt.Sprintf("-L%d,%[1]d", line), "--", file)
	if err != nil {
		return Commit{}, fmt.Errorf("%w\nName a line of a file that is committed", err)
	}
	commit, err := r.Commit(out[:min(40, len(out))])
	if err != nil {
		err = errors.New("that line is not committed yet\nName another")
	}
	return commit, err
}

// Edited reports whether the working tree has a file that is not as HEAD has it.
// The file is read through the index, so that no filter makes it look edited.
func (r *Repo) Edited(path string) bool {
	status, _ := r.Run("status", "--porcelain", "--ignored", "--untracked-files=all", "--", path)
	_, err := os.Stat(filepath.Join(r.Root, path))
	return status != "" && err == nil
}

// Operator returns the name and address of the person at the keyboard.
func (r *Repo) Operator() string {
	who := r.author()
	return who.String()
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

// TreesSince returns the tree of every commit that tip has and base has not.
func (r *Repo) TreesSince(base, tip string) ([]string, error) {
	out, err := r.Run("rev-list", "--ignore-missing", "--no-commit-header", "--format=%T", "--end-of-options", tip, "^"+base)
	return strings.Fields(out), err
}

// Mentioning returns the commits below a prefix of refs whose message holds any of the texts, oldest first.
func (r *Repo) Mentioning(prefix string, texts ...string) ([]string, error) {
	args := []string{"rev-list", "--reverse", "--fixed-strings", "--glob=" + prefix}
	for _, text := range texts {
		args = append(args, "--grep="+text)
	}
	out, err := r.Run(args...)
	return strings.Fields(out), err
}

// Messages returns the commits below a prefix of refs, newest first, with only their ids and messages.
func (r *Repo) Messages(prefix string) (commits []Commit, err error) {
	out, err := r.Run("rev-list", "--no-commit-header", "--format=%x00%H %B", "--glob="+prefix)
	for _, entry := range splitNul(out) {
		id, message, _ := strings.Cut(entry, " ")
		commits = append(commits, Commit{ID: id, Message: message})
	}
	return commits, err
}

// Included lists the ignored files of the working tree that .worktreeinclude names.
func (r *Repo) Included() ([]string, error) {
	list := filepath.Join(r.Root, ".worktreeinclude")
	if _, err := os.Stat(list); errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	named, err := r.Run("ls-files", "-z", "--others", "--ignored", "--exclude-from="+list)
	if err != nil || named == "" {
		return nil, err
	}
	ignored, err := r.feed(strings.NewReader(named), "check-ignore", "-z", "--stdin")
	_, err = answer(ignored, err)
	return slices.DeleteFunc(splitNul(ignored), isFolder), err
}

// isFolder recognises a nested repository in a list of untracked files.
func isFolder(path string) bool { return strings.HasSuffix(path, "/") }
