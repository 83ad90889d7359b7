package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/gofrs/flock"
)

// A Checkout is a folder with the files of one commit, outside the operator's
// working tree. The repository inside it borrows the operator's objects and
// shares nothing else: no refs, hooks, config or remote.
type Checkout struct {
	Dir  string
	Home string // for state that lives as long as the files do

	index      index
	lock       *flock.Flock
	submodules map[string]*Checkout
}

func newCheckout(repo *Repo, home, dir string) *Checkout {
	file := filepath.Join(home, fmt.Sprintf("index-%x", xxhash.Sum64String(dir)))
	return &Checkout{Dir: dir, Home: home, index: index{repo: repo, dir: dir, file: file}}
}

// Release returns the checkout to its pool.
func (c *Checkout) Release() { _ = c.lock.Close() }

// A File is an entry of a tree.
type File struct {
	Path, ID        string
	Submodule, Link bool
}

// Files lists a tree in full.
func (r *Repo) Files(tree string) ([]File, error) {
	out, err := r.Run("ls-tree", "-r", "-z", tree)
	entries := splitNul(out)
	files := make([]File, 0, len(entries))
	for _, entry := range entries {
		meta, name, _ := strings.Cut(entry, "\t")
		files = append(files, File{Path: name, ID: meta[len(meta)-40:], Submodule: strings.HasPrefix(meta, "160000"), Link: strings.HasPrefix(meta, "120000")})
	}
	return files, err
}

// Reset makes the folder hold a commit, whose files are given, and removes
// everything else but the paths in keep.
func (c *Checkout) Reset(ctx context.Context, commit string, files []File, keep []string) error {
	_, err := os.Stat(c.index.file)
	used := err == nil
	if used {
		used = c.Restore(ctx, commit) == nil && c.clean(ctx, keep) == nil
	}
	if !used { // new, or left in a state that git cannot undo
		err := errors.Join(ctx.Err(), removeAll(c.Dir), os.RemoveAll(c.index.file), os.RemoveAll(c.index.file+".lock"), os.MkdirAll(c.Dir, 0o777))
		if err == nil {
			err = c.Restore(ctx, commit)
		}
		if err != nil {
			return fmt.Errorf("check out %.12s: %w\nIn a partial clone or with LFS, make sure that the remote can be reached", commit, err)
		}
	}
	return errors.Join(c.checkLFS(ctx, files), c.resetSubmodules(ctx, files), c.SetHead(commit))
}

// Restore puts every tracked file back as the commit has it.
func (c *Checkout) Restore(ctx context.Context, commit string) error {
	_, err := c.index.run(ctx, nil, "read-tree", "--reset", "-u", commit)
	return err
}

// Take makes some paths as another commit has them, or absent if it has not.
func (c *Checkout) Take(ctx context.Context, commit string, paths []string) error {
	_, err := c.index.run(ctx, joinNul(paths), "--literal-pathspecs", "restore", "--source="+commit, "--staged", "--worktree",
		"--pathspec-from-file=-", "--pathspec-file-nul")
	return err
}

// Untracked lists the files that match a glob and are not in the commit or below the folders in skip.
func (c *Checkout) Untracked(ctx context.Context, glob string, skip []string) ([]string, error) {
	out, err := c.index.run(ctx, nil, slices.Concat([]string{"ls-files", "-z", "--others"}, excluding(skip), []string{glob})...)
	return splitNul(out), err
}

// Modified lists the tracked files that are no longer as they were checked out.
func (c *Checkout) Modified(ctx context.Context) ([]string, error) {
	out, err := c.index.run(ctx, nil, "ls-files", "-z", "--modified")
	return splitNul(out), err
}

// Destroy removes the checkout from the disk, and releases its place.
func (c *Checkout) Destroy() error {
	defer c.Release()
	return removeAll(c.Home)
}

var globCharacter = regexp.MustCompile(`[\\*?\[ ]`)

func excluding(paths []string) []string {
	var flags []string
	for _, path := range paths {
		flags = append(flags, "--exclude=/"+globCharacter.ReplaceAllString(path, `\$0`))
	}
	return flags
}

func (c *Checkout) clean(ctx context.Context, keep []string) error {
	_, err := c.index.run(ctx, nil, append([]string{"clean", "-ffdxq"}, excluding(keep)...)...)
	return err
}

// checkLFS refuses pointers in the place of files, which is what git checks
// out, without a word, when git-lfs is not set up.
func (c *Checkout) checkLFS(ctx context.Context, files []File) error {
	uses := false
	for _, f := range files {
		if path.Base(f.Path) == ".gitattributes" {
			rules, _ := os.ReadFile(filepath.Join(c.Dir, f.Path))
			uses = uses || bytes.Contains(rules, []byte("filter=lfs"))
		}
	}
	if !uses {
		return nil
	}
	out, err := c.index.run(ctx, nil, "ls-files", "-z", ":(attr:filter=lfs)")
	for _, name := range splitNul(out) {
		full := filepath.Join(c.Dir, name)
		if info, err := os.Stat(full); err == nil && info.Size() < 1024 {
			if data, _ := os.ReadFile(full); bytes.HasPrefix(data, []byte("version https://git-lfs")) {
				return fmt.Errorf("%s is in Git LFS and its content cannot be had\nRun `git lfs install && git lfs pull`", name)
			}
		}
	}
	return err
}

func (c *Checkout) resetSubmodules(ctx context.Context, files []File) error {
	c.submodules = map[string]*Checkout{}
	for _, f := range files {
		if !f.Submodule {
			continue
		}
		repo, inner, err := c.index.repo.submodule(f)
		if err != nil {
			return fmt.Errorf("submodule %s does not have commit %.12s here\nRun `git submodule update --init --recursive`", f.Path, f.ID)
		}
		c.submodules[f.Path] = newCheckout(repo, c.Home, filepath.Join(c.Dir, f.Path))
		if err := c.submodules[f.Path].Reset(ctx, f.ID, inner, nil); err != nil {
			return err
		}
	}
	return nil
}

// submodule opens the operator's copy of a submodule: the one in this worktree
// or, as a new linked worktree has none, the one in the main worktree.
func (r *Repo) submodule(f File) (sub *Repo, files []File, err error) {
	for _, root := range []string{r.Root, filepath.Dir(r.Common)} {
		root = filepath.Join(root, f.Path)
		var dir string
		if dir, err = r.Run("rev-parse", "--resolve-git-dir", filepath.Join(root, ".git")); err == nil {
			sub = open(root, dir, dir)
			if files, err = sub.Files(f.ID); err == nil {
				break
			}
		}
	}
	return sub, files, err
}

// SetHead gives the folder a new private repository at a commit, which must
// have the tree of the last Reset or Snapshot. Tags are copied for builds that
// take their version from them.
func (c *Checkout) SetHead(commit string) error {
	repo, dir := c.index.repo, filepath.Join(c.Dir, ".git")
	tags, err := repo.tags()
	if err = errors.Join(err, removeAll(dir)); err != nil {
		return err
	}
	who := repo.author()
	layout := map[string]string{
		"HEAD":                    "ref: refs/heads/work\n",
		"refs/heads/work":         commit + "\n",
		"config":                  fmt.Sprintf("[gc]\nauto = 0\n[maintenance]\nauto = false\n[user]\nname = %s\nemail = %s\n", quote(who.Name), quote(who.Email)),
		"objects/info/alternates": strings.Join(repo.objects, "\n") + "\n",
	}
	if tags != "" {
		layout["packed-refs"] = tags + "\n"
	}
	if shallow, err := os.ReadFile(filepath.Join(repo.Common, "shallow")); err == nil {
		layout["shallow"] = string(shallow)
	}
	for name, content := range layout {
		err = errors.Join(err, writeFile(filepath.Join(dir, name), content))
	}
	return errors.Join(err, copyIndex(c.index.file, filepath.Join(dir, "index")))
}

func quote(value string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
}

// Extras lists what the folder holds beyond its commit: everything, by whole
// folders where possible, and the single files that a snapshot would take.
func (c *Checkout) Extras(ctx context.Context) (all, visible []string, err error) {
	out, err := c.index.run(ctx, nil, "ls-files", "-z", "--others", "--directory")
	visible, listErr := c.index.changed()
	return splitNul(out), visible, errors.Join(err, listErr)
}

// Snapshot writes the folder's files as a tree into a quarantine. Submodules,
// and the paths that skip names, stay as they were.
func (c *Checkout) Snapshot(quarantine *Repo, skip func(path string) bool) (string, error) {
	x := c.index
	x.repo = quarantine
	if info, err := os.Lstat(c.Dir); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return "", fmt.Errorf("the workspace %s was removed", c.Dir)
	}
	return x.snapshot(func(path string) bool { return c.submodules[path] != nil || skip(path) })
}

// EditedSubmodules lists the submodules in which files were changed.
func (c *Checkout) EditedSubmodules() []string {
	var edited []string
	for path, sub := range c.submodules {
		if paths, _ := sub.index.changed(); len(paths) > 0 {
			edited = append(edited, path)
		}
	}
	return edited
}
