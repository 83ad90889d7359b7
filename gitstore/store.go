// Package gitstore keeps runs, events and receipts in a repository's refs and
// notes. Write with a Journal; read with the Store. docs/storage.md is the
// specification.
package gitstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/gofrs/flock"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

const (
	livePrefix     = "refs/kstrl/live/"
	logPrefix      = "refs/kstrl/log/"
	receiptsPrefix = "refs/kstrl/receipts/"
	localPrefix    = "refs/kstrl-local/"
	notesRef       = "refs/notes/kstrl"
	viewRef        = "refs/refs/kstrl" // what git finds for the name refs/kstrl
)

// A Store is the kstrl history of one repository.
type Store struct {
	repo *git.Repo
	dir  string // local state that no history depends on

	folds folds

	mu      sync.Mutex
	skipped []string
}

// skip notes a record that cannot be read. Fetched state is anyone's to write,
// so one bad record must not hide the rest.
func (s *Store) skip(err error) {
	if err == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if text := record.Line(err.Error(), 300); len(s.skipped) < 20 && !slices.Contains(s.skipped, text) {
		s.skipped = append(s.skipped, text)
	}
}

// Skipped names the first records that reading has passed over.
func (s *Store) Skipped() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.skipped)
}

// Open returns the repository's store. It writes nothing.
func Open(repo *git.Repo) *Store {
	return &Store{repo: repo, dir: filepath.Join(repo.Common, "kstrl")}
}

// exclusively runs f while no other kstrl process of this clone is writing the
// refs that its runs share.
func (s *Store) exclusively(f func() error) error {
	if err := os.MkdirAll(s.dir, 0o777); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(s.dir, "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	return errors.Join(f(), lock.Close())
}

func (s *Store) branchLock(branch string) string {
	return filepath.Join(s.dir, "locks", fmt.Sprintf("%016x", xxhash.Sum64String(branch)))
}

// Hold reserves a branch for a run, until release is called or the process
// ends. A run with no branch reserves its own id. It fails with a *HeldError if another run has the branch.
func (s *Store) Hold(branch, run string) (release func(), err error) {
	path := s.branchLock(branch)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	// A reader that asks whether a run is alive has the lock for an instant.
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, &HeldError{Branch: branch, Run: s.holder(branch).run}
	} else if err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, os.WriteFile(path, fmt.Appendln(nil, run, os.Getpid()), 0o666)
}

// A HeldError names the run that has a branch.
type HeldError struct{ Branch, Run string }

func (e *HeldError) Error() string {
	return fmt.Sprintf("run %s is working on the branch %s\nWait for it (see `git kstrl status %[1]s`), or choose another with --branch", e.Run, e.Branch)
}

type holder struct {
	run string
	pid int
}

// holder returns who holds a branch now, if anyone.
func (s *Store) holder(branch string) (h holder) {
	lock := flock.New(s.branchLock(branch), flock.SetFlag(os.O_RDONLY))
	if free, err := lock.TryRLock(); free || err != nil {
		_ = lock.Close()
		return h
	}
	data, _ := os.ReadFile(lock.Path())
	_, _ = fmt.Sscan(string(data), &h.run, &h.pid)
	return h
}

// Stop ends a run as Ctrl-C would, and whatever it left running if it was
// killed. It returns the run as it then stands.
func (s *Store) Stop(ctx context.Context, run record.Run) (record.Run, error) {
	branch := cmp.Or(run.Branch, run.ID)
	if h := s.holder(branch); h.run == run.ID && h.pid > 1 {
		if err := syscall.Kill(h.pid, syscall.SIGTERM); err != nil {
			return run, fmt.Errorf("signal process %d: %w", h.pid, err)
		}
	}
	for s.holder(branch).run == run.ID && ctx.Err() == nil {
		time.Sleep(20 * time.Millisecond)
	}
	proc.EndMarked("KSTRL_RUN=" + run.ID)
	return s.Run(run.ID)
}
