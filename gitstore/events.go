package gitstore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// Events returns a run's events, oldest first.
func (s *Store) Events(run record.Run) ([]record.Event, error) {
	events, _, err := s.eventsBack(run, func(string, int) bool { return false })
	return events, err
}

// EventsAfter returns all but the first n of a run's events, and reads little more.
func (s *Store) EventsAfter(run record.Run, n int) ([]record.Event, error) {
	want := max(run.Length-n, 0)
	events, cut, err := s.eventsBack(run, func(_ string, lines int) bool { return lines >= want })
	if cut && len(events) < want { // some lines were no events, and Length does not count those
		events, err = s.Events(run)
	}
	return events[max(len(events)-want, 0):], err
}

// eventsBack reads a run's commits from the last, until it has enough or there
// are no more. It returns their events, oldest first, and whether it had enough.
func (s *Store) eventsBack(run record.Run, enough func(next string, lines int) bool) (events []record.Event, cut bool, err error) {
	var lines []string
	if !objectID.MatchString(run.Events) {
		return nil, false, fmt.Errorf("run %s names no events", run.ID)
	}
	for next := []string{run.Events}; len(next) > 0; {
		if cut = enough(next[0], len(lines)); cut {
			break
		}
		commit, err := s.repo.Commit(next[0])
		if err != nil {
			return nil, false, fmt.Errorf("read run %s: %w", run.ID, err)
		}
		_, body, _ := strings.Cut(commit.Message, "\n\n")
		batch := slices.Collect(strings.Lines(body))
		slices.Reverse(batch)
		lines, next = append(lines, batch...), commit.Parents
	}
	slices.Reverse(lines)
	events = make([]record.Event, len(lines))
	inParallel(len(lines), func(i int) {
		if e, err := record.Decode[record.Event]([]byte(lines[i])); err == nil {
			events[i] = e
		} else {
			s.skip(fmt.Errorf("an event of run %s: %w", run.ID, err))
		}
	})
	return slices.DeleteFunc(events, func(e record.Event) bool { return e.Version == 0 }), cut, nil
}
