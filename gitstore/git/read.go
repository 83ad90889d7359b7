package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// ErrMissing means that a name leads to no object.
var ErrMissing = errors.New("no such object")

// reader is a long-lived `git cat-file --batch`, started on first use.
type reader struct {
	repo *Repo
	mu   sync.Mutex
	cmd  *exec.Cmd
	in   io.WriteCloser
	out  *bufio.Reader
}

type rawObject struct {
	id   string
	kind plumbing.ObjectType
	data []byte
}

func (r *reader) read(name string) (rawObject, error) {
	if strings.ContainsAny(name, "\n\x00") {
		return rawObject{}, fmt.Errorf("%q: %w", name, ErrMissing)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.start(); err != nil {
		return rawObject{}, err
	}
	_, _ = io.WriteString(r.in, name+"\n") // a dead helper shows in the read
	return r.next(name)
}

// maxObject is the most that is read into memory. Anyone who can push can write a record.
const maxObject = 64 << 20

// next reads the answer to a name that has been sent.
func (r *reader) next(name string) (rawObject, error) {
	header, err := r.out.ReadString('\n')
	if err != nil { // git exits on some names, such as an upstream that is not set
		r.stop()
		return rawObject{}, fmt.Errorf("git could not read %s", name)
	}
	fields := strings.Fields(header)
	size, err := strconv.Atoi(fields[len(fields)-1])
	if err != nil {
		return rawObject{}, fmt.Errorf("%s: %w", name, ErrMissing)
	}
	if size > maxObject {
		_, _ = r.out.Discard(size + 1)
		return rawObject{}, fmt.Errorf("%s is over %d MiB", name, maxObject>>20)
	}
	kind, _ := plumbing.ParseObjectType(fields[1])
	data := make([]byte, size+1)
	_, err = io.ReadFull(r.out, data)
	return rawObject{id: fields[0], kind: kind, data: data[:size]}, err
}

func (r *reader) start() error {
	if r.cmd != nil {
		return nil
	}
	cmd := r.repo.command(context.Background(), "cat-file", "--batch")
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return err
	}
	r.cmd, r.in, r.out = cmd, in, bufio.NewReader(out)
	return nil
}

func (r *reader) stop() {
	if r.cmd != nil {
		_ = r.in.Close()
		_ = r.cmd.Wait()
		r.cmd = nil
	}
}

func (r *reader) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stop()
}

func (o rawObject) encoded() plumbing.EncodedObject {
	encoded := &plumbing.MemoryObject{}
	encoded.SetType(o.kind)
	_, _ = encoded.Write(o.data) // to memory
	return encoded
}

// A Commit is a decoded commit.
type Commit struct {
	ID      string
	Tree    string
	Parents []string
	Message string
}

// Commit reads the commit that a revision names.
func (r *Repo) Commit(rev string) (Commit, error) {
	raw, err := r.reader.read(rev + "^{commit}")
	if err != nil {
		return Commit{}, err
	}
	var decoded object.Commit
	if err := decoded.Decode(raw.encoded()); err != nil {
		return Commit{}, fmt.Errorf("read commit %s: %w", rev, err)
	}
	commit := Commit{ID: raw.id, Tree: decoded.TreeHash.String(), Message: decoded.Message}
	for _, parent := range decoded.ParentHashes {
		commit.Parents = append(commit.Parents, parent.String())
	}
	return commit, nil
}

// Tip reads the commit at a ref, or the zero Commit if there is no such ref.
func (r *Repo) Tip(ref string) (Commit, error) {
	commit, err := r.Commit(ref)
	if errors.Is(err, ErrMissing) {
		return Commit{}, nil
	}
	return commit, err
}

// Blob reads a file, named by id or as REV:PATH.
func (r *Repo) Blob(name string) ([]byte, error) {
	raw, err := r.reader.read(name)
	return raw.data, err
}

// Blobs is Blob for many names, asked for all at once. One that cannot be read is nil.
func (r *Repo) Blobs(names []string) [][]byte {
	blobs := make([][]byte, len(names))
	const least = 20 // to repay a process
	var shares sync.WaitGroup
	size := max(len(names)/runtime.GOMAXPROCS(0)+1, 50*least)
	for from := 0; from < len(names); from += size {
		to := min(from+size, len(names))
		shares.Go(func() {
			if to-from < least || !r.stream(names[from:to], blobs[from:to]) {
				for i := from; i < to; i++ {
					blobs[i], _ = r.Blob(names[i])
				}
			}
		})
	}
	shares.Wait()
	return blobs
}

// stream reads blobs through a process of their own, if one can be started.
func (r *Repo) stream(names []string, blobs [][]byte) bool {
	cmd := r.command(context.Background(), "cat-file", "--batch", "--buffer")
	cmd.Stdin = strings.NewReader(strings.Join(names, "\n") + "\n")
	out, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		return false
	}
	answers := &reader{out: bufio.NewReaderSize(out, 64<<10)}
	for i, name := range names {
		raw, _ := answers.next(name)
		blobs[i] = raw.data
	}
	_ = cmd.Wait()
	return true
}

// Entries lists one level of a tree, named by id or as REV:PATH, in git's order.
func (r *Repo) Entries(name string) ([]object.TreeEntry, error) {
	raw, err := r.reader.read(name)
	if err != nil {
		return nil, err
	}
	var tree object.Tree
	if err := tree.Decode(raw.encoded()); err != nil {
		return nil, fmt.Errorf("read tree %s: %w", name, err)
	}
	return tree.Entries, nil
}
