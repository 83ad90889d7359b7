// Package atlas tells, without a model, which files and symbols a task most
// likely touches. Start reading at Chart, then rank.go and slice.go.
package atlas

import (
	"os"
	"path"
	"runtime"
	"slices"
	"sync"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/policy"
)

// maxSize is the most that is read of a file. A larger source is known by its path.
const maxSize = 512 << 10

// An Atlas charts the trees of one repository. It is safe for concurrent use.
type Atlas struct {
	repo   *git.Repo
	hidden []string
	cache  *cache
}

// Open returns an atlas that keeps its cache in dir. It names no file that the
// config forbids, and none in which a person instructs kstrl.
func Open(repo *git.Repo, dir string, config *policy.Config) *Atlas {
	return &Atlas{repo: repo.Offline(), hidden: slices.Concat(config.Envelope.Forbidden, config.OwnFiles()), cache: newCache(dir)}
}

// OfWorkingTree returns the slice for a task of the operator's files as they
// are now. It writes nothing but to the cache directory.
func OfWorkingTree(repo *git.Repo, config *policy.Config, task string, checks []policy.Check) (Slice, error) {
	head, err := repo.Head()
	if err != nil {
		return Slice{}, err
	}
	pool, err := repo.Pool()
	if err != nil {
		return Slice{}, err
	}
	objects, err := os.MkdirTemp(pool.Dir, "bench-")
	if err != nil {
		return Slice{}, err
	}
	if repo, err = repo.Quarantine(objects); err != nil {
		return Slice{}, err
	}
	defer repo.Discard()
	a := Open(repo, pool.Dir, config)
	go a.cache.load()
	tree, err := repo.Snapshot(unwanted)
	if err != nil {
		return Slice{}, err
	}
	chart, err := a.Chart(tree, head)
	if err != nil {
		return Slice{}, err
	}
	return chart.Slice(task, config.Context, checks), nil
}

// A Chart is one tree and the history before it, ready to be asked about any task.
type Chart struct {
	*Atlas
	files   []file
	byPath  map[string]int
	blobs   map[string]string // of all files, by path, even those that are left out
	history []change          // newest first
}

type file struct {
	git.File
	digest
	source, test bool
	imports      [][]int // for each name that it imports, the files behind it
}

// Chart reads a tree. Its history is that of a commit, which may have another tree.
func (a *Atlas) Chart(tree string, commit git.Commit) (*Chart, error) {
	c := &Chart{Atlas: a, byPath: map[string]int{}, blobs: map[string]string{}}
	var reading sync.WaitGroup
	reading.Go(a.cache.load)
	if len(commit.Parents) > 0 {
		reading.Go(func() { c.history = a.readHistory(commit.ID) })
	}
	err := c.readFiles(tree)
	if reading.Wait(); err != nil {
		return nil, err
	}
	c.placeHistory()
	c.link()
	return c, nil
}

func (c *Chart) readFiles(tree string) error {
	all, err := c.repo.Files(tree)
	if err != nil {
		return err
	}
	for _, f := range all {
		c.blobs[f.Path] = f.ID
	}
	wanted := c.wanted(all)
	digests, err := c.derive('d', wanted, newDigester)
	for i, f := range wanted {
		d, source := decodeDigest(digests[i]), sourceExtensions[path.Ext(f.Path)]
		if d.kind == text || d.kind == unread && source {
			c.byPath[f.Path] = len(c.files)
			c.files = append(c.files, file{File: f, digest: d, source: source, test: isTest(f.Path)})
		}
	}
	return err
}

// derive returns what a function makes of each file, from the cache where it can.
// Every goroutine gets a function of its own.
func (a *Atlas) derive(kind byte, files []git.File, newFunc func() func(path string, data []byte) []byte) ([][]byte, error) {
	keyOf := func(f git.File) string { return string(kind) + f.ID + path.Ext(f.Path) }
	results := make([][]byte, len(files))
	var ids []string
	var places []int
	for i, f := range files {
		if results[i] = a.cache.get(keyOf(f)); results[i] == nil {
			ids, places = append(ids, f.ID), append(places, i)
		}
	}
	type blob struct {
		place int
		data  []byte
	}
	blobs := make(chan blob, 16)
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(ids)) {
		workers.Go(func() {
			derive := newFunc()
			for b := range blobs {
				f := files[b.place]
				results[b.place] = derive(f.Path, b.data)
				a.cache.put(keyOf(f), results[b.place])
			}
		})
	}
	err := a.repo.Scan(ids, maxSize, func(i int, data []byte) { blobs <- blob{places[i], data} })
	close(blobs)
	workers.Wait()
	return results, err
}

// read returns a small file of the tree, or "".
func (c *Chart) read(name string) string {
	if c.blobs[name] == "" {
		return ""
	}
	data, _ := c.repo.Blob(c.blobs[name]) // what cannot be read says nothing
	return string(data[:min(len(data), maxSize)])
}
