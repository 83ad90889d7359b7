package git

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// An index pairs a folder with an index file of kstrl's own. Git reads both
// under the operator's config, so filters such as LFS apply, and nothing that
// is done to a repository inside the folder has any say.
type index struct {
	repo *Repo
	dir  string
	file string
}

func (x index) run(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	cmd := x.repo.command(ctx, args...)
	cmd.Dir, cmd.Stdin = x.dir, stdin
	cmd.Env = append(cmd.Env, "GIT_WORK_TREE="+x.dir, "GIT_INDEX_FILE="+x.file)
	return output(cmd)
}

// changed lists the paths that differ from the index. It leaves out what git
// ignores, and two folders that nobody means to commit.
func (x index) changed() ([]string, error) {
	out, err := x.run(context.Background(), nil, "ls-files", "-z", "--deduplicate", "--modified", "--deleted", "--others",
		"--exclude-standard", "--exclude=__pycache__/", "--exclude=node_modules/")
	return splitNul(out), err
}

// snapshot brings the index up to date with the folder, but for the paths that
// skip names, and returns its tree.
func (x index) snapshot(skip func(path string) bool) (string, error) {
	ctx := context.Background() // work is saved even while a run is being stopped
	for {
		paths, err := x.changed()
		if err != nil {
			return "", err
		}
		paths = slices.DeleteFunc(paths, skip)
		// Git lists a nested repository as a folder, and looks inside only once
		// the index has an entry there. The next round finds that entry deleted.
		nested := slices.IndexFunc(paths, isFolder)
		if nested >= 0 {
			const emptyBlob = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
			if _, err := x.run(ctx, nil, "update-index", "--add", "--replace", "--cacheinfo", "100644", emptyBlob, paths[nested]+".kstrl-nested"); err != nil {
				return "", err
			}
			continue
		}
		if err := x.update(ctx, paths); err != nil {
			return "", err
		}
		tree, err := x.run(ctx, nil, "write-tree")
		return strings.TrimSpace(tree), err
	}
}

// update records paths in the index. Those that are no longer files go first
// and by force: git will not look at a path behind what is now a symbolic link.
func (x index) update(ctx context.Context, paths []string) error {
	root, err := filepath.EvalSymlinks(x.dir)
	if err != nil {
		return err
	}
	var gone, present []string
	for _, path := range paths {
		full := filepath.Join(root, path)
		folder, _ := filepath.EvalSymlinks(filepath.Dir(full))
		info, err := os.Lstat(full)
		if err == nil && info.IsDir() {
			_, err = os.Lstat(filepath.Join(full, ".git")) // a submodule
		}
		if err != nil || folder != filepath.Dir(full) {
			gone = append(gone, path)
		} else {
			present = append(present, path)
		}
	}
	if len(gone) > 0 {
		_, err = x.run(ctx, joinNul(gone), "update-index", "--force-remove", "-z", "--stdin")
	}
	if len(present) > 0 && err == nil {
		_, err = x.run(ctx, joinNul(present), "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	}
	return err
}

// Snapshot returns the tree of the operator's files as they are now, without
// touching the operator's index. Paths that skip names stay as that index has
// them. Call it on a quarantine.
func (r *Repo) Snapshot(skip func(path string) bool) (string, error) {
	x := index{repo: r, dir: r.Root, file: filepath.Join(r.objects[0], "index")}
	if err := copyIndex(filepath.Join(r.dir, "index"), x.file); err != nil && !errors.Is(err, os.ErrNotExist) {
		return "", err
	}
	return x.snapshot(func(path string) bool { return isFolder(path) || skip(path) })
}

// copyIndex keeps the file's time, which tells git which entries it may trust.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to, data, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// Edited reports whether the working tree has a file that is not as HEAD has it.
// The file is read through the index, so that no filter makes it look edited.
func (r *Repo) Edited(path string) bool {
	status, _ := r.Run("status", "--porcelain", "--ignored", "--untracked-files=all", "--", path)
	_, err := os.Stat(filepath.Join(r.Root, path))
	return status != "" && err == nil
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
