package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Quarantine returns a view of the repository that writes its objects to dir.
// A tree can be examined there before any of it reaches the repository.
func (r *Repo) Quarantine(dir string) (*Repo, error) {
	view := *r
	view.objects = append([]string{dir}, r.objects...)
	view.env = append(slices.Clip(r.env), "GIT_OBJECT_DIRECTORY="+dir)
	view.reader = &reader{repo: &view}
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	return &view, writeFile(filepath.Join(dir, "info", "alternates"), strings.Join(r.objects, "\n")+"\n")
}

// Discard ends a quarantine and removes its objects.
func (r *Repo) Discard() {
	if r.Close(); len(r.objects) > 1 {
		_ = os.RemoveAll(r.objects[0]) // the next quarantine there starts by doing the same
	}
}

// Import copies what a tree adds to a base tree out of a quarantine.
func (r *Repo) Import(quarantine *Repo, base, tree string) error {
	from, to := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		packed <- quarantine.pack(to, base, tree, "--local", "--window=0", "--compression=0")
		_ = to.Close()
	}()
	err := r.unpack(from)
	_ = from.Close()
	return errors.Join(err, <-packed)
}

// Bundle writes a commit to a file that only its owner can read, as the branch
// "candidate". `git bundle` would need a ref, which is what this avoids.
func (r *Repo) Bundle(path string, commit Commit) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "# v2 git bundle\n-%s\n%s refs/heads/candidate\n\n", commit.Parents[0], commit.ID)
	return errors.Join(err, r.pack(file, commit.Parents[0], commit.ID), file.Close())
}

func (r *Repo) pack(to io.Writer, without, with string, flags ...string) error {
	cmd := r.command(context.Background(), append([]string{"pack-objects", "-q", "--revs", "--stdout", "--no-use-bitmap-index"}, flags...)...)
	cmd.Stdin, cmd.Stdout = strings.NewReader(with+"\n^"+without+"\n"), to
	_, err := output(cmd)
	return err
}

func writeFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o600)
}

// Borrow makes a clone at dir with a commit checked out. It has the repository's
// objects and the files that .worktreeinclude names, and none of its history of runs.
func (r *Repo) Borrow(dir, commit string) (*Repo, error) {
	for _, args := range [][]string{{"clone", "--quiet", "--shared", "--no-checkout", r.Common, dir}, {"-C", dir, "checkout", "--quiet", "--detach", commit}} {
		cmd := r.command(context.Background(), args...)
		cmd.Env = Unbound(cmd.Env)
		if _, err := output(cmd); err != nil {
			return nil, err
		}
	}
	included, err := r.Included()
	for _, name := range included {
		data, readErr := os.ReadFile(filepath.Join(r.Root, name))
		err = errors.Join(err, readErr, writeFile(filepath.Join(dir, name), string(data)))
	}
	if err != nil {
		return nil, err
	}
	return Open(dir)
}
