package gitstore

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// ErrNotFound means that a name leads to no run or receipt.
var ErrNotFound = errors.New("not found")

var runID = regexp.MustCompile(`^\d{8}-\d{6}-[0-9a-f]{8}$`)

// A place is where a run is stored: its summary if it is sealed, else its events.
type place struct{ summary, live string }

// Runs returns the newest runs, newest first; all of them if limit is negative.
func (s *Store) Runs(limit int) ([]record.Run, error) {
	places, err := s.places(limit, "")
	if err != nil {
		return nil, err
	}
	runs := []record.Run{}
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(places))) {
		if len(runs) == limit {
			break
		}
		run, err := s.load(id, places[id])
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}

// Run returns the run whose id starts or ends with name, or the newest for "".
func (s *Store) Run(name string) (record.Run, error) {
	limit, exact := -1, ""
	if name == "" {
		limit = 1
	} else if runID.MatchString(name) {
		exact = name
	}
	places, err := s.places(limit, exact)
	if err != nil {
		return record.Run{}, err
	}
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(places)), func(id string) bool {
		return !strings.HasPrefix(id, name) && !strings.HasSuffix(id, name)
	})
	switch {
	case len(ids) == 0:
		return record.Run{}, ErrNotFound
	case len(ids) > 1 && name != "":
		return record.Run{}, fmt.Errorf("%q could be any of %d runs, such as %s\nGive more of the id", name, len(ids), strings.Join(ids[len(ids)-2:], " and "))
	}
	id := ids[len(ids)-1]
	return s.load(id, places[id])
}

// places finds every live run, and of each writer's sealed runs the newest
// limit, or only the one with the exact id.
func (s *Store) places(limit int, exact string) (map[string]place, error) {
	refs, err := s.repo.Refs(livePrefix, logPrefix) // live ones first, so a seal overrides them
	if err != nil {
		return nil, err
	}
	places := map[string]place{}
	for _, ref := range refs {
		switch id := path.Base(ref.Name); {
		case strings.HasPrefix(ref.Name, livePrefix):
			places[id] = place{live: ref.ID}
		case exact != "":
			if _, err := s.repo.Blob(ref.ID + ":" + summaryPath(exact)); err == nil {
				places[exact] = place{summary: ref.ID + ":" + summaryPath(exact)}
			}
		default:
			left := limit
			if err := s.walkLog(ref.ID+":runs", &left, places); err != nil && !errors.Is(err, git.ErrMissing) { // a log may have only inbox items yet
				return nil, fmt.Errorf("read %s: %w", ref.Name, err)
			}
		}
	}
	return places, nil
}

func (s *Store) walkLog(tree string, left *int, places map[string]place) error {
	entries, err := s.repo.Entries(tree)
	for _, entry := range slices.Backward(entries) {
		switch {
		case *left == 0 || err != nil:
			return err
		case entry.Mode == filemode.Dir:
			err = s.walkLog(entry.Hash.String(), left, places)
		default:
			places[strings.TrimSuffix(entry.Name, ".json")] = place{summary: entry.Hash.String()}
			*left--
		}
	}
	return err
}

func (s *Store) load(id string, at place) (record.Run, error) {
	if at.summary != "" {
		return read[record.Run](s.repo, at.summary, "run "+id)
	}
	events, err := s.Events(record.Run{ID: id, Events: at.live})
	run := record.Fold(events)
	run.Events = at.live
	if err != nil || s.holder(cmp.Or(run.Branch, id)) == id {
		return run, err
	}
	// Its process is gone, either just now, after sealing it, or without a word.
	if places, err := s.places(0, id); err == nil && places[id].summary != "" {
		return s.load(id, places[id])
	}
	run.End(record.Interrupted, "its process ended before the run did")
	return run, nil
}

// Events returns a run's events, oldest first.
func (s *Store) Events(run record.Run) ([]record.Event, error) {
	var batches []string
	for next := []string{run.Events}; len(next) > 0; {
		commit, err := s.repo.Commit(next[0])
		if err != nil {
			return nil, fmt.Errorf("read run %s: %w", run.ID, err)
		}
		_, body, _ := strings.Cut(commit.Message, "\n\n")
		batches, next = append(batches, body), commit.Parents
	}
	var events []record.Event
	for _, batch := range slices.Backward(batches) {
		for line := range strings.Lines(batch) {
			e, err := record.Decode[record.Event]([]byte(line))
			if err != nil {
				return nil, fmt.Errorf("read run %s: %w", run.ID, err)
			}
			events = append(events, e)
		}
	}
	return events, nil
}

// LocalFile names, as git does, a file that a run kept in its private ref.
func LocalFile(run, path string) string { return localPrefix + run + ":" + path }

func read[T record.Record](repo *git.Repo, blob, what string) (rec T, err error) {
	data, err := repo.Blob(blob)
	if err == nil {
		rec, err = record.Decode[T](data)
	}
	if err != nil {
		err = fmt.Errorf("read %s: %w", what, err)
	}
	return rec, err
}
