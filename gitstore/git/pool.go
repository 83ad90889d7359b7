package git

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/cespare/xxhash/v2"
	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// minFree is the disk space below which nothing is started.
const minFree = 100 << 20

// A Pool is a folder of reusable checkouts of one repository. It has as many
// as were ever in use at once, and can be deleted whenever no run is active.
type Pool struct {
	Dir  string
	Free uint64 // bytes, on the fuller of its disk and the repository's
}

// CacheDir returns kstrl's folder for what can be made again, or "" if there is
// no home. It avoids ~/.cache unless told to use it: file servers and globs pass
// over any path with a hidden part, and sound tests would fail there.
func CacheDir() string {
	cache, err := os.UserCacheDir()
	switch {
	case err != nil:
		return ""
	case os.Getenv("XDG_CACHE_HOME") == "" && filepath.Base(cache) == ".cache":
		return filepath.Join(filepath.Dir(cache), "kstrl-cache")
	}
	return filepath.Join(cache, "kstrl")
}

// Pool opens the repository's pool.
func (r *Repo) Pool() (*Pool, error) {
	const remedy = "Set XDG_CACHE_HOME to the full path of a folder that you can write"
	if r.Cache == "" {
		return nil, errors.New("there is no folder for checkouts\n" + remedy)
	}
	dir := r.poolDir()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, remedy)
	}
	_ = os.WriteFile(filepath.Join(dir, "CACHEDIR.TAG"), []byte("Signature: 8a477f597d28d172789f06886806bc55\n"), 0o600) // backups pass it over
	if err := os.Symlink(r.Common, filepath.Join(dir, "repository")); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	free := uint64(math.MaxUint64)
	for _, path := range []string{dir, r.Common} {
		var disk unix.Statfs_t
		if unix.Statfs(path, &disk) == nil && disk.Blocks > 0 {
			free = min(free, disk.Bavail*uint64(disk.Bsize))
		}
		if free < minFree {
			return nil, fmt.Errorf("the disk that holds %s has less than %d MiB free\nFree some space", path, minFree>>20)
		}
	}
	dir, err := filepath.EvalSymlinks(dir) // tools report real paths
	return &Pool{Dir: dir, Free: free}, err
}

func (r *Repo) poolDir() string {
	return filepath.Join(r.Cache, fmt.Sprintf("%016x", xxhash.Sum64String(r.Common)))
}

// TrimPool removes the cached results and the checkouts that are not in use, and
// returns how many of those there were.
func (r *Repo) TrimPool() (removed int, err error) {
	if r.Cache == "" {
		return 0, nil
	}
	dir := r.poolDir()
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if _, statErr := os.Stat(path + ".lock"); statErr == nil {
			lock := flock.New(path + ".lock")
			if free, _ := lock.TryLock(); free {
				removed, err = removed+1, errors.Join(err, removeAll(path), lock.Close())
			}
		}
	}
	(&Pool{Dir: dir}).Sweep()
	return removed, errors.Join(err, os.RemoveAll(filepath.Join(dir, "passes")))
}

// Acquire returns a checkout that nobody else is using, with whatever its last
// user left in it. Checkouts of different kinds are never exchanged.
func (p *Pool) Acquire(repo *Repo, kind string) (*Checkout, error) {
	for n := 1; ; n++ {
		home := filepath.Join(p.Dir, fmt.Sprintf("%s-%d", kind, n))
		lock := flock.New(home + ".lock")
		if free, err := lock.TryLock(); err != nil {
			return nil, err
		} else if free {
			c := newCheckout(repo, home, filepath.Join(home, "tree", filepath.Base(repo.Root)))
			c.lock = lock
			return c, nil
		}
	}
}

// Sweep removes the pools of repositories that no longer exist.
func (p *Pool) Sweep() {
	pools, _ := os.ReadDir(filepath.Dir(p.Dir))
	for _, pool := range pools {
		dir := filepath.Join(filepath.Dir(p.Dir), pool.Name())
		if target, err := os.Readlink(filepath.Join(dir, "repository")); err == nil {
			if _, err := os.Stat(target); errors.Is(err, fs.ErrNotExist) {
				_ = removeAll(dir) // the next run tries again
			}
		}
	}
}

// removeAll also removes the read-only folders that some package caches make.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
