package gitstore

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/cespare/xxhash/v2"
)

// The file .git/kstrl/writer has a line for each id that this clone has written
// under, the current one last. Each names the inode of the git directory, so a
// copy of the clone finds that the id is not its own.

var writerLine = regexp.MustCompile(`(?m)^([a-z0-9]{12}) (\d+)$`)

func (s *Store) writerFile() string { return filepath.Join(s.dir, "writer") }

func (s *Store) inode() string {
	var stat syscall.Stat_t
	_ = syscall.Stat(s.repo.Common, &stat) // it has just been opened
	return fmt.Sprint(stat.Ino)
}

// writers returns the ids of this clone, oldest first.
func (s *Store) writers() (ids []string) {
	data, _ := os.ReadFile(s.writerFile())
	for _, line := range writerLine.FindAllStringSubmatch(string(data), -1) {
		if line[2] == s.inode() {
			ids = append(ids, line[1])
		}
	}
	return ids
}

// owns reports whether a ref under refs/kstrl/ is one that this clone writes.
func (s *Store) owns(ref string) bool {
	if strings.HasPrefix(ref, livePrefix) {
		ref = path.Dir(ref)
	}
	return slices.Contains(s.writers(), path.Base(ref))
}

// A seat is a writer's id that workers take turns to use, so that refs grow with
// the number of workers at one time, however many come and go. Others have written
// under it, so no clone takes what a seat holds for its own.
var seatRef = regexp.MustCompile(`^refs/kstrl/(?:log|receipts)/worker\d{6}$`)

// The names of two locks, which no branch can have.
const (
	seatLock  = "a seat"
	serveLock = "the queue"
)

// Seat returns the id of the nth seat.
func Seat(n int) string { return fmt.Sprintf("worker%06d", n) }

// Sit has this process write under a seat's id until leave is called.
func (s *Store) Sit(seat string) (leave func(), err error) { return s.Hold(seatLock, seat) }

// Serve reserves the clone for one worker until release is called, and returns a
// name by which that worker knows the claims of the ones before it. The host is
// part of it, since an image of a disk has the same id.
func (s *Store) Serve() (worker string, release func(), err error) {
	id, err := s.ownWriter()
	if err != nil {
		return "", nil, err
	}
	host, _ := os.Hostname()
	worker = fmt.Sprintf("%s-%04x", id, xxhash.Sum64String(host)&0xffff)
	if release, err = s.Hold(serveLock, worker); release == nil && s.Served() {
		err = errors.New("this clone is already being served\nGive each worker a clone of its own")
	}
	return worker, release, err
}

// Served reports whether a worker is at work in this clone.
func (s *Store) Served() bool { return s.holder(serveLock).pid != 0 }

// writer returns the id under which this process writes.
func (s *Store) writer() (string, error) {
	if h := s.holder(seatLock); h.pid == os.Getpid() {
		return h.run, nil
	}
	return s.ownWriter()
}

// ownWriter returns this clone's id, and makes one if needed.
func (s *Store) ownWriter() (id string, err error) {
	err = s.exclusively(func() error {
		if ids := s.writers(); len(ids) > 0 {
			id = ids[len(ids)-1]
			return nil
		}
		id = newWriter()
		return s.setWriter(id)
	})
	return id, err
}

func newWriter() string { return strings.ToLower(rand.Text()[:12]) }

func (s *Store) setWriter(id string) error {
	return os.WriteFile(s.writerFile(), []byte(id+" "+s.inode()+"\n"), 0o666)
}
