package gitstore

import (
	"context"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	settleDelay = 10 * time.Millisecond // for the other refs of a transaction
	pollEvery   = 4 * time.Second       // for what no file announces, such as a run's death
)

// Watch returns a channel that is ready whenever the history may have changed,
// and is closed when ctx ends. That is only a hint: read after calling Watch,
// and again after each receive. Hints do not queue up.
func (s *Store) Watch(ctx context.Context) <-chan struct{} { return s.watch(ctx, pollEvery) }

func (s *Store) watch(ctx context.Context, poll time.Duration) <-chan struct{} {
	hints := make(chan struct{}, 1)
	var changes <-chan fsnotify.Event
	var overflows <-chan error
	renew := func() {}
	if watcher, err := fsnotify.NewWatcher(); err == nil { // if the system has none to spare, the poll remains
		context.AfterFunc(ctx, func() { _ = watcher.Close() })
		changes, overflows, renew = watcher.Events, watcher.Errors, func() { s.watchRefs(watcher) }
	}
	renew()
	go func() {
		defer close(hints)
		next, settling := time.NewTimer(poll), false
		defer next.Stop()
		for ctx.Err() == nil {
			changed := false
			select {
			case <-ctx.Done():
			case change := <-changes:
				changed = s.mayMoveRef(change.Name)
			case _, changed = <-overflows:
			case <-next.C:
				renew()
				select {
				case hints <- struct{}{}:
				default:
				}
				settling = false
				next.Reset(poll)
			}
			if changed && !settling {
				settling = true
				next.Reset(settleDelay)
			}
		}
	}()
	return hints
}

// watchRefs adds every folder in which a shared ref can change. A watch covers
// no subfolder, and packing refs removes folders with their watches.
func (s *Store) watchRefs(watcher *fsnotify.Watcher) {
	for _, dir := range []string{".", "refs", "reftable"} {
		_ = watcher.Add(filepath.Join(s.repo.Common, dir)) // only some repositories have the last
	}
	_ = filepath.WalkDir(filepath.Join(s.repo.Common, "refs", "kstrl"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = watcher.Add(path) // it may be gone already
		}
		return nil
	})
}

func (s *Store) mayMoveRef(path string) bool {
	if filepath.Dir(path) == s.repo.Common {
		return filepath.Base(path) == "packed-refs"
	}
	return !strings.HasSuffix(path, ".lock")
}
