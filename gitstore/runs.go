package gitstore

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// ErrNotFound means that a name leads to no run or receipt.
var ErrNotFound = errors.New("not found")

var runID = regexp.MustCompile(`^\d{8}-\d{6}-[0-9a-f]{8}$`)

// A place is where a run is stored: a summary in a log, or a live ref's tip. A
// run that was resumed has several, and the one that goes furthest stands.
type place struct {
	ref, summary, live string
	own                bool
}

// Runs returns the newest runs, newest first; all of them if limit is negative.
func (s *Store) Runs(limit int) ([]record.Run, error) {
	places, err := s.places(limit, "")
	if err != nil {
		return nil, err
	}
	ids := newestFirst(places)
	if limit >= 0 {
		ids = ids[:min(limit, len(ids))]
	}
	return s.runsAt(ids, places), nil
}

func newestFirst(places map[string][]place) []string {
	return slices.SortedFunc(maps.Keys(places), func(a, b string) int { return cmp.Compare(b, a) })
}

// runsAt returns those of some runs that can be read, in the same order.
func (s *Store) runsAt(ids []string, places map[string][]place) []record.Run {
	var summaries []string
	for _, id := range ids {
		summaries = append(summaries, cmp.Or(places[id][0].summary, "-"))
	}
	blobs, runs := s.repo.Blobs(summaries), make([]record.Run, len(ids))
	inParallel(len(ids), func(i int) {
		if run, err := record.Decode[record.Run](blobs[i]); err == nil && run.ID == ids[i] && len(places[run.ID]) == 1 {
			run.Own = places[run.ID][0].own
			runs[i] = run
		} else {
			runs[i], _ = s.furthest(ids[i], places[ids[i]]) // which names what it skips
		}
	})
	return slices.DeleteFunc(runs, func(run record.Run) bool { return run.ID == "" })
}

func inParallel(n int, f func(i int)) {
	var workers sync.WaitGroup
	for first, step := 0, min(runtime.GOMAXPROCS(0), n); first < step; first++ {
		workers.Go(func() {
			for i := first; i < n; i += step {
				f(i)
			}
		})
	}
	workers.Wait()
}

// Run returns the run whose id starts or ends with name, or the newest for "".
func (s *Store) Run(name string) (record.Run, error) {
	if name == "" {
		for limit := 1; limit < 1000; limit *= 10 { // the newest may be unreadable
			if runs, err := s.Runs(limit); err != nil || len(runs) > 0 {
				return append(runs, record.Run{})[0], err
			}
		}
		return record.Run{}, ErrNotFound
	}
	exact := ""
	if runID.MatchString(name) {
		exact = name
	}
	places, err := s.places(-1, exact)
	if err != nil {
		return record.Run{}, err
	}
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(places)), func(id string) bool {
		return !strings.HasPrefix(id, name) && !strings.HasSuffix(id, name)
	})
	switch {
	case len(ids) == 0:
		return record.Run{}, ErrNotFound
	case len(ids) > 1:
		return record.Run{}, fmt.Errorf("%q could be any of %d runs, such as %s\nGive more of the id", name, len(ids), strings.Join(ids[len(ids)-2:], " and "))
	}
	return s.furthest(ids[0], places[ids[0]])
}

// places finds every live run, and of each writer's sealed runs the newest
// limit, or only the one with the exact id.
func (s *Store) places(limit int, exact string) (map[string][]place, error) {
	return s.unseenPlaces(limit, exact, map[string]map[string]bool{})
}

// unseenPlaces is places without the trees that were seen in each log, to which it adds.
func (s *Store) unseenPlaces(limit int, exact string, seen map[string]map[string]bool) (map[string][]place, error) {
	refs, err := s.repo.Refs(livePrefix, logPrefix)
	if err != nil {
		return nil, err
	}
	s.folds.keepOnly(refs)
	places := map[string][]place{}
	add := func(id string, at place) {
		if runID.MatchString(id) {
			places[id] = append(places[id], at)
		} else {
			s.skip(fmt.Errorf("%s has %q, which is no run", at.ref, record.Line(id, 40)))
		}
	}
	for _, ref := range refs {
		switch own := s.owns(ref.Name); {
		case strings.HasPrefix(ref.Name, livePrefix):
			add(path.Base(ref.Name), place{ref: ref.Name, live: ref.ID, own: own})
		case exact != "":
			if _, err := s.repo.Blob(ref.ID + ":" + summaryPath(exact)); !errors.Is(err, git.ErrMissing) {
				add(exact, place{ref: ref.Name, summary: ref.ID + ":" + summaryPath(exact), own: own})
			}
		default:
			left := limit
			if seen[ref.Name] == nil {
				seen[ref.Name] = map[string]bool{}
			}
			err := s.walkLog(ref.ID+":runs", 3, seen[ref.Name], func(id, blob string) bool {
				if left != 0 {
					add(id, place{ref: ref.Name, summary: blob, own: own})
					left--
				}
				return left != 0
			})
			if !errors.Is(err, git.ErrMissing) && !errors.Is(err, errEnough) { // a log may have only inbox items yet
				s.skip(err)
			}
		}
	}
	return places, nil
}

var errEnough = errors.New("enough")

// walkLog visits summaries, newest first. No tree is entered twice, or a few
// that repeat each other could stand for billions of runs.
func (s *Store) walkLog(tree string, depth int, seen map[string]bool, visit func(id, blob string) bool) error {
	entries, err := s.repo.Entries(tree)
	for _, entry := range slices.Backward(entries) {
		switch id := entry.Hash.String(); {
		case err != nil || seen[id]:
		case entry.Mode == filemode.Dir && depth > 0:
			seen[id] = true
			err = s.walkLog(id, depth-1, seen, visit)
		case !visit(strings.TrimSuffix(entry.Name, ".json"), id):
			err = errEnough
		}
	}
	return err
}

// furthest returns a run from the place that has the most of it.
func (s *Store) furthest(id string, places []place) (best record.Run, err error) {
	live := ""
	for _, at := range places {
		run, loadErr := s.load(id, at)
		if s.skip(loadErr); loadErr != nil {
			err = loadErr
		} else if run.Length > best.Length || run.Length == best.Length && at.summary != "" {
			best, live = run, at.live
			best.Own = at.own
		}
	}
	switch {
	case best.ID == "":
		return best, err
	case live == "" || s.holder(cmp.Or(best.Branch, id)).run == id:
	case !best.Own:
		best.End(record.Interrupted, "it had not ended when its clone last shared it")
	case !slices.ContainsFunc(places, func(at place) bool { tip, _ := s.repo.Tip(at.ref); return at.live == live && tip.ID == live }):
		return s.Run(id) // it was sealed just now
	default:
		best.End(record.Interrupted, "its process ended before the run did")
	}
	return best, nil
}

func (s *Store) load(id string, at place) (run record.Run, err error) {
	if at.summary != "" {
		run, err = read[record.Run](s.repo, at.summary, "run "+id+" in "+at.ref)
	} else {
		run, err = s.fold(id, at)
	}
	if err == nil && run.ID != id {
		err = fmt.Errorf("%s has something else under the name of run %s", at.ref, id)
	}
	return run, err
}

var objectID = regexp.MustCompile(`^[0-9a-f]{40}$`)

// Plan returns the plan that a run pinned, as JSON.
func (s *Store) Plan(run record.Run) ([]byte, error) { return s.repo.Blob(run.Events + ":plan.json") }

// LocalFile names, as git does, a file that a run kept in its private ref.
func LocalFile(run, path string) string { return localPrefix + run + ":" + path }

// HasAttempts reports whether this clone has a run's private ref.
func (s *Store) HasAttempts(run record.Run) bool {
	tip, _ := s.repo.Tip(localPrefix + run.ID)
	return tip.ID != ""
}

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
