package git

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/memory"
)

// durable makes git sync objects and refs to disk, which by default it does not.
var durable = []string{"-c", "core.fsync=loose-object,reference", "-c", "core.fsyncMethod=batch"}

// A Batch collects new objects and ref moves in memory. Apply writes the
// objects and then makes all the moves or none. It also reports the first
// error that building the batch met.
type Batch struct {
	repo    *Repo
	objects *memory.Storage
	moves   []string
	own     int // how many of them are of kstrl's own refs
	err     error
}

// Batch starts an empty batch.
func (r *Repo) Batch() *Batch { return &Batch{repo: r, objects: memory.NewStorage()} }

func (b *Batch) fail(err error) { b.err = cmp.Or(b.err, err) }

func (b *Batch) add(encoded plumbing.EncodedObject) string {
	hash, err := b.objects.SetEncodedObject(encoded)
	b.fail(err)
	return hash.String()
}

func (b *Batch) encode(o object.Object) string {
	encoded := &plumbing.MemoryObject{}
	b.fail(o.Encode(encoded))
	return b.add(encoded)
}

// Include adds the objects of another batch.
func (b *Batch) Include(other *Batch) {
	b.fail(other.err)
	for _, encoded := range other.objects.Objects {
		b.add(encoded)
	}
}

// Blob adds a file's content.
func (b *Batch) Blob(data []byte) string {
	return b.add(rawObject{kind: plumbing.BlobObject, data: data}.encoded())
}

// Tree adds the tree that results from putting blobs, by path, into a stored
// tree or into "". The blob "" removes a file.
func (b *Batch) Tree(base string, blobs map[string]string) string {
	entries := map[string]object.TreeEntry{}
	if base != "" {
		stored, err := b.repo.Entries(base)
		b.fail(err)
		for _, entry := range stored {
			entries[entry.Name] = entry
		}
	}
	below := map[string]map[string]string{}
	for path, blob := range blobs {
		name, rest, nested := strings.Cut(path, "/")
		if !nested {
			entries[name] = object.TreeEntry{Name: name, Mode: cmp.Or(entries[name].Mode, filemode.Regular), Hash: plumbing.NewHash(blob)}
			if blob == "" {
				delete(entries, name)
			}
			continue
		}
		if below[name] == nil {
			below[name] = map[string]string{}
		}
		below[name][rest] = blob
	}
	for name, blobs := range below {
		subtree := ""
		if entries[name].Mode == filemode.Dir {
			subtree = entries[name].Hash.String()
		}
		entries[name] = object.TreeEntry{Name: name, Mode: filemode.Dir, Hash: plumbing.NewHash(b.Tree(subtree, blobs))}
	}
	tree := object.Tree{Entries: slices.Collect(maps.Values(entries))}
	sort.Sort(object.TreeEntrySorter(tree.Entries))
	return b.encode(&tree)
}

// Commit adds a commit by the operator. Parents that are "" are left out.
func (b *Batch) Commit(tree, message string, parents ...string) Commit {
	who := b.repo.author()
	who.When = time.Now()
	parents = slices.DeleteFunc(slices.Clone(parents), func(id string) bool { return id == "" })
	commit := object.Commit{Author: who, Committer: who, Message: message, TreeHash: plumbing.NewHash(tree)}
	for _, parent := range parents {
		commit.ParentHashes = append(commit.ParentHashes, plumbing.NewHash(parent))
	}
	return Commit{ID: b.encode(&commit), Tree: tree, Parents: parents, Message: message}
}

// Move has Apply change a ref, provided that it still has the value from.
// From "" creates the ref, and to "" deletes it.
func (b *Batch) Move(ref, from, to string) {
	none := plumbing.ZeroHash.String()
	move := fmt.Sprintf("update %s\x00%s\x00%s\x00", ref, cmp.Or(to, none), cmp.Or(from, none))
	// Git locks all the refs, then moves them in order, and can still fail there
	// on a reflog that it has no room for. kstrl's own have none, and go first.
	if strings.HasPrefix(ref, "refs/heads/") || strings.HasPrefix(ref, "refs/notes/") {
		b.moves = append(b.moves, move)
	} else {
		b.moves = slices.Insert(b.moves, b.own, move)
		b.own++
	}
}

// Apply writes the batch.
func (b *Batch) Apply() error {
	if b.err != nil {
		return b.err
	}
	if err := b.writeObjects(); err != nil || len(b.moves) == 0 {
		return err
	}
	_, err := b.repo.feed(strings.NewReader(strings.Join(b.moves, "")),
		slices.Concat(durable, []string{"update-ref", "-z", "--stdin", "--no-deref", "-m", "kstrl"})...)
	return err
}

func (b *Batch) writeObjects() error {
	var pack bytes.Buffer
	if _, err := packfile.NewEncoder(&pack, b.objects, false).Encode(slices.Collect(maps.Keys(b.objects.Objects)), 0); err != nil || len(b.objects.Objects) == 0 {
		return err
	}
	return b.repo.unpack(&pack)
}

func (r *Repo) unpack(pack io.Reader) error {
	_, err := r.feed(pack, slices.Concat(durable, []string{"unpack-objects", "-q"})...)
	return err
}

// WriteBlob stores content that may be too large for a batch.
func (r *Repo) WriteBlob(content io.Reader) (string, error) {
	return r.feed(content, slices.Concat(durable, []string{"hash-object", "-w", "--no-filters", "--stdin"})...)
}
