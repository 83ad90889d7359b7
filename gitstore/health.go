package gitstore

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// Health is what is amiss in a store.
type Health struct {
	Runs, Receipts int
	Unreadable     []string

	locks   []string         // that a killed git left on kstrl's refs
	unnoted []record.Receipt // accepted, with no note on their commits
	noView  bool
}

// Mendable says what Repair would put right, or "".
func (h Health) Mendable() string {
	var faults []string
	if h.locks != nil {
		faults = append(faults, "a stale lock blocks "+strings.TrimSuffix(h.locks[0], ".lock"))
	}
	if h.unnoted != nil {
		faults = append(faults, "no note is on "+record.Count(len(h.unnoted), "delivered commit"))
	}
	if h.noView {
		faults = append(faults, "`git log refs/kstrl` finds nothing")
	}
	return strings.Join(faults, "; ")
}

// Health reads the whole store.
func (s *Store) Health() (h Health, err error) {
	runs, err := s.Runs(-1)
	receipts, receiptsErr := s.Receipts()
	_, inboxErr := s.Inbox()
	view, viewErr := s.repo.Tip(viewRef)
	h = Health{Runs: len(runs), Receipts: len(receipts), Unreadable: s.Skipped(), noView: view.ID == "" && len(receipts) > 0}

	notes, _ := s.repo.Files(notesRef) // there may be none
	noted := map[string]bool{}
	for _, note := range notes {
		noted[strings.ReplaceAll(note.Path, "/", "")] = true
	}
	for _, r := range receipts {
		if r.Verdict == record.Accepted && objectID.MatchString(r.Commit) && !noted[r.Commit] {
			h.unnoted = append(h.unnoted, r.Receipt)
		}
	}
	refs := filepath.Join(s.repo.Common, "refs")
	_ = filepath.WalkDir(refs, func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".lock") && strings.Contains(path[len(refs):], "/kstrl") {
			if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > time.Minute {
				h.locks = append(h.locks, path)
			}
		}
		return nil
	})
	return h, cmp.Or(err, receiptsErr, inboxErr, viewErr)
}

// Repair rebuilds what is only an index of the receipts, and removes stale locks.
func (s *Store) Repair(h Health) error {
	return s.exclusively(func() (err error) {
		for _, lock := range h.locks {
			err = errors.Join(err, os.Remove(lock))
		}
		batch := s.repo.Batch()
		return cmp.Or(err, s.addNotes(batch, h.unnoted...), s.renewView(batch, "", ""), batch.Apply())
	})
}
