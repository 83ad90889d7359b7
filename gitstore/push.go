package gitstore

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// pushTries bounds the rounds of a push that other clones keep overtaking.
const pushTries = 12

// Push gives a remote all the shared history that it lacks, whoever wrote it,
// and never forces. With attempts it adds the private refs; the operator's
// pre-push hook then runs, because code is leaving.
func (s *Store) Push(ctx context.Context, remote string, attempts bool) (sync Sync, err error) {
	sync = Sync{Remote: remote, Fetched: []string{}, Pushed: []string{}, Problems: []string{}}
	var tried map[string]string
	for round := range pushTries {
		theirs, fetchErr := s.fetch(ctx, &sync, false)
		if fetchErr != nil || err != nil && maps.Equal(theirs, tried) && round > 2 { // it was no race
			return sync, cmp.Or(fetchErr, err)
		}
		if tried, err = theirs, s.push(ctx, &sync, theirs, attempts); err == nil {
			break
		}
		time.Sleep(rand.N(time.Duration(round+1) * 50 * time.Millisecond))
	}
	return sync, err
}

func (s *Store) push(ctx context.Context, sync *Sync, theirs map[string]string, attempts bool) error {
	history, notes, err := s.outgoing(theirs, attempts)
	if err == nil {
		err = s.send(ctx, sync, history, attempts)
	}
	if err == nil { // apart, so that a race for the notes cannot hold up the rest
		err = s.send(ctx, sync, notes, false)
	}
	return err
}

// A transfer moves a remote's ref, provided that it has not moved since it was seen.
type transfer struct{ ref, from, to string }

// outgoing returns what a remote lacks, and the live refs that it no longer needs.
func (s *Store) outgoing(theirs map[string]string, attempts bool) (history, notes []transfer, err error) {
	ours, err := s.tips("refs/")
	for _, name := range slices.Sorted(maps.Keys(ours)) {
		private, forward := strings.HasPrefix(name, localPrefix), transfer{name, theirs[name], ours[name]}
		switch {
		case ours[name] == theirs[name] || private && !attempts || !syncedRef.MatchString(name) || !s.leadsTo(theirs[name], ours[name]):
		case name == notesRef:
			notes = append(notes, forward)
		case lasting(name) || private || s.owns(name):
			history = append(history, forward)
		}
	}
	for name, id := range theirs {
		if strings.HasPrefix(name, livePrefix) && syncedRef.MatchString(name) && ours[name] == "" && s.sealed(name, id) {
			history = append(history, transfer{name, id, ""})
		}
	}
	return history, notes, err
}

// send makes the transfers in one push, all or none.
func (s *Store) send(ctx context.Context, sync *Sync, transfers []transfer, hooks bool) error {
	if len(transfers) == 0 {
		return nil
	}
	flags := []string{"push", "--quiet", "--atomic", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"}
	var specs []string
	seen := s.repo.Batch()
	for _, t := range transfers {
		flags, specs = append(flags, "--force-with-lease="+t.ref+":"+t.from), append(specs, t.to+":"+t.ref)
		seen.Move(tracking(sync.Remote)+strings.TrimPrefix(t.ref, "refs/"), t.from, t.to)
	}
	if err := s.repo.Transfer(ctx, hooks, slices.Concat(flags, []string{"--end-of-options", sync.Remote}, specs)...); err != nil {
		return fmt.Errorf("push to %s: %w\nCheck that you may write these refs there", sync.Remote, err)
	}
	for _, t := range transfers {
		sync.Pushed = append(sync.Pushed, t.ref)
	}
	_ = seen.Apply() // or the next fetch sees it
	return nil
}
