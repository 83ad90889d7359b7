// Package gitstore keeps runs, events and receipts in a repository's refs and
// notes. Write with a Journal; read with the Store. docs/storage.md is the
// specification.
package gitstore

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/gofrs/flock"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/proc"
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

var writerID = regexp.MustCompile(`^[a-z0-9]{12}$`)

// writer returns the id under which this clone writes, and makes one if needed.
func (s *Store) writer() (id string, err error) {
	path := filepath.Join(s.dir, "writer")
	err = s.exclusively(func() error {
		data, _ := os.ReadFile(path)
		if id = strings.TrimSpace(string(data)); writerID.MatchString(id) {
			return nil
		}
		id = strings.ToLower(rand.Text()[:12])
		return os.WriteFile(path, []byte(id+"\n"), 0o666)
	})
	return id, err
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
		return nil, &HeldError{Branch: branch, Run: s.holder(branch)}
	} else if err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, os.WriteFile(path, []byte(run), 0o666)
}

// A HeldError names the run that has a branch.
type HeldError struct{ Branch, Run string }

func (e *HeldError) Error() string {
	return fmt.Sprintf("run %s is working on the branch %s\nWait for it (see `git kstrl status %[1]s`), or choose another with --branch", e.Run, e.Branch)
}

// holder returns the run whose process holds a branch now, or "".
func (s *Store) holder(branch string) string {
	lock := flock.New(s.branchLock(branch), flock.SetFlag(os.O_RDONLY))
	if free, err := lock.TryRLock(); free || err != nil {
		_ = lock.Close()
		return ""
	}
	run, _ := os.ReadFile(lock.Path())
	return string(run)
}

// A Redactor returns text without the secrets in it.
type Redactor func(string) string

// Copy redacts a stream of any size. Blocks are large so that few secrets of
// several lines fall across two of them.
func (redact Redactor) Copy(to io.Writer, from io.Reader) (err error) {
	lines := proc.Lines{Max: 1 << 20, Block: func(block []byte) {
		if err == nil {
			_, err = io.WriteString(to, redact(string(block)))
		}
	}}
	buffer := make([]byte, 256<<10)
	_, readErr := io.CopyBuffer(&lines, struct{ io.Reader }{from}, buffer)
	lines.Flush()
	return errors.Join(err, readErr)
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// encode returns a record as one line of JSON. Each string is redacted by
// itself and unescaped, so that redaction cannot damage the syntax.
func (redact Redactor) encode(rec any) []byte {
	data := jsonString.ReplaceAllFunc(marshal(rec), func(quoted []byte) []byte {
		var text string
		_ = json.Unmarshal(quoted, &text) // it was just encoded
		if clean := redact(text); clean != text {
			return marshal(clean)
		}
		return quoted
	})
	return append(data, '\n')
}

func marshal(value any) []byte {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // records are plain data
	return bytes.TrimSpace(b.Bytes())
}
