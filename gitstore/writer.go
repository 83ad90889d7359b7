package gitstore

import (
	"crypto/rand"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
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

// writer returns the id under which this clone writes, and makes one if needed.
func (s *Store) writer() (id string, err error) {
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
