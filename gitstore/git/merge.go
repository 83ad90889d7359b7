package git

import (
	"context"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// Merge returns a scratch commit of two commits merged, and the paths in
// conflict. It has those as ours has them, so it never holds conflict markers.
func (r *Repo) Merge(ours, theirs Commit) (merged Commit, conflicts []string, err error) {
	out, err := r.Run("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours.ID, theirs.ID)
	if out == "" { // with a conflict it fails too, but gives a tree
		return merged, nil, err
	}
	fields := splitNul(out)
	tree, conflicts := fields[0], slices.Compact(fields[1:])
	if len(conflicts) > 0 {
		files := map[string]string{}
		for _, path := range conflicts {
			if file, _ := r.reader.read(ours.Tree + ":" + path); file.kind != plumbing.TreeObject {
				files[path] = file.id // "" removes it
			}
		}
		batch := r.Batch()
		tree = batch.Tree(tree, files)
		if err := batch.Apply(); err != nil {
			return merged, nil, err
		}
	}
	merged, err = r.Scratch(tree, ours.ID, theirs.ID)
	return merged, conflicts, err
}

// Scratch makes a commit that nothing refers to, and that need not outlive the process.
func (r *Repo) Scratch(tree string, parents ...string) (Commit, error) {
	args := []string{"commit-tree", "--no-gpg-sign", "-m", "Merge in progress", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	cmd := r.command(context.Background(), args...)
	cmd.Env = append(cmd.Env, r.identity()...)
	id, err := output(cmd)
	return Commit{ID: strings.TrimSpace(id), Tree: tree, Parents: parents}, err
}

// identity is the environment in which git commits as the operator.
func (r *Repo) identity() []string {
	who := r.author()
	return []string{"GIT_AUTHOR_NAME=" + who.Name, "GIT_AUTHOR_EMAIL=" + who.Email, "GIT_COMMITTER_NAME=" + who.Name, "GIT_COMMITTER_EMAIL=" + who.Email}
}
