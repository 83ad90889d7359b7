package gitstore

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// The folders of the logs that have those records.
const (
	Calibrations = "calibrations"
	Transitions  = "autonomy"
	Facts        = "facts"
	Lessons      = "lessons"
)

// File adds records to a folder of this clone's log, by name, in one commit.
func (s *Store) File[T record.Record](folder string, records map[string]T, redact Redactor) error {
	writer, err := s.writer()
	if err != nil || len(records) == 0 {
		return err
	}
	return s.exclusively(func() error {
		log, err := s.repo.Tip(logPrefix + writer)
		if err != nil {
			return err
		}
		batch, files := s.repo.Batch(), map[string]string{}
		for name, rec := range records {
			files[path.Join(folder, name+".json")] = batch.Blob(redact.encode(rec))
		}
		batch.Move(logPrefix+writer, log.ID, batch.Commit(batch.Tree(log.Tree, files), folder+"\n", log.ID).ID)
		return batch.Apply()
	})
}

// Whose says which logs are read. Anyone who can push can write another clone's.
type Whose bool

// The choices.
const (
	Own       Whose = false
	Everyones Whose = true
)

// Filed returns the records in a folder of the logs, in the order of their names.
func (s *Store) Filed[T record.Record](folder string, whose Whose) ([]T, error) {
	logs, err := s.logs(whose)
	type file struct{ name, blob string }
	var files []file
	for _, log := range logs {
		entries, err := s.repo.Entries(log + ":" + folder)
		if !errors.Is(err, git.ErrMissing) {
			s.skip(err)
		}
		for _, entry := range entries {
			files = append(files, file{entry.Name, entry.Hash.String()})
		}
	}
	slices.SortFunc(files, func(a, b file) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.blob, b.blob)) })
	var blobs []string
	for _, f := range slices.Compact(files) {
		blobs = append(blobs, f.blob)
	}
	var records []T
	for _, data := range s.repo.Blobs(blobs) {
		if rec, err := record.Decode[T](data); err == nil {
			records = append(records, rec)
		} else {
			s.skip(fmt.Errorf("%s: %w", folder, err))
		}
	}
	return records, err
}

func (s *Store) logs(whose Whose) (names []string, err error) {
	if whose == Own {
		for _, writer := range s.writers() {
			names = append(names, logPrefix+writer)
		}
		return names, nil
	}
	refs, err := s.repo.Refs(logPrefix)
	for _, ref := range refs {
		names = append(names, ref.Name)
	}
	return names, err
}
