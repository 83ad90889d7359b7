package git

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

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

// Ancestors lists a commit and those before it, newest first, without merges and roots.
func (r *Repo) Ancestors(commit string, most int) ([]string, error) {
	out, err := r.Run("rev-list", "--min-parents=1", "--max-parents=1", "--max-count="+strconv.Itoa(most), commit)
	return strings.Fields(out), err
}

// A Touch is what a commit says, and the paths that it changes.
type Touch struct {
	Commit, Message string
	Paths           []string
}

// Touches describes commits that have one parent.
func (r *Repo) Touches(commits []string) ([]Touch, error) {
	if len(commits) == 0 {
		return nil, nil
	}
	out, err := r.feed(strings.NewReader(strings.Join(commits, "\n")+"\n"),
		"diff-tree", "--stdin", "--always", "-r", "-z", "--name-only", "--no-renames", "--format=%x00/%H%B")
	var touches []Touch
	for _, field := range splitNul(out) {
		if field[0] == '/' && len(field) > 40 { // no path starts so
			touches = append(touches, Touch{Commit: field[1:41], Message: field[41:]})
		} else if last := len(touches) - 1; last >= 0 && field != "\n" {
			touches[last].Paths = append(touches[last].Paths, strings.TrimPrefix(field, "\n"))
		}
	}
	return touches, err
}
