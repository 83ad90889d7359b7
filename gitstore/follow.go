package gitstore

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// folds remembers how far each live ref has been read, so that asking for a
// run again costs only its new events.
type folds struct {
	mu    sync.Mutex
	byRef map[string]record.Run
}

// keepOnly forgets the refs that are not among some, which are in order.
func (f *folds) keepOnly(refs []git.Ref) {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.byRef, func(name string, _ record.Run) bool {
		_, found := slices.BinarySearchFunc(refs, name, func(ref git.Ref, name string) int { return cmp.Compare(ref.Name, name) })
		return !found
	})
}

// fold returns the run that a live ref's events describe.
func (s *Store) fold(id string, at place) (record.Run, error) {
	s.folds.mu.Lock()
	defer s.folds.mu.Unlock()
	run := s.folds.byRef[at.ref]
	events, continues, err := s.eventsBack(record.Run{ID: id, Events: at.live}, func(next string, _ int) bool { return next == run.Events })
	if err != nil {
		return record.Run{}, err
	}
	if !continues {
		run = record.Run{}
	}
	run.Apply(events...)
	if run.Events = at.live; s.folds.byRef == nil {
		s.folds.byRef = map[string]record.Run{}
	}
	s.folds.byRef[at.ref] = run
	return run, nil
}

// LogState returns a text that changes whenever a run is sealed or the inbox changes.
func (s *Store) LogState() (string, error) {
	refs, err := s.repo.Refs(logPrefix)
	return fmt.Sprint(refs), err
}

// A Catalog lists all runs again and again, and reads each summary once.
type Catalog struct {
	store        *Store
	seen         map[string]map[string]bool // trees, by log
	sealed, live map[string][]place         // by run
	runs         []record.Run
}

// Catalog returns one that has read nothing yet.
func (s *Store) Catalog() *Catalog {
	return &Catalog{store: s, seen: map[string]map[string]bool{}, sealed: map[string][]place{}, live: map[string][]place{}}
}

// Runs returns every run, newest first, in a slice that the next call changes.
func (c *Catalog) Runs() ([]record.Run, error) {
	found, err := c.store.unseenPlaces(-1, "", c.seen)
	if err != nil {
		return c.runs, err
	}
	changed := slices.Collect(maps.Keys(c.live))
	clear(c.live)
	for id, places := range found {
		for _, at := range places {
			known := c.sealed
			if at.live != "" {
				known = c.live
			}
			if !slices.Contains(known[id], at) {
				known[id], changed = append(known[id], at), append(changed, id)
			}
		}
	}
	places := map[string][]place{}
	for _, id := range changed {
		if i, listed := c.find(id); listed {
			c.runs = slices.Delete(c.runs, i, i+1)
		}
		if all := slices.Concat(c.live[id], c.sealed[id]); len(all) > 0 {
			places[id] = all
		}
	}
	for _, run := range c.store.runsAt(newestFirst(places), places) {
		i, _ := c.find(run.ID)
		c.runs = slices.Insert(c.runs, i, run)
	}
	return c.runs, nil
}

func (c *Catalog) find(id string) (int, bool) {
	return slices.BinarySearchFunc(c.runs, id, func(run record.Run, id string) int { return cmp.Compare(id, run.ID) })
}
