package gitstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// Fetch takes in the history that a remote has. Local refs only move forward,
// and nothing that was fetched before is lost, whatever the remote has done.
func (s *Store) Fetch(ctx context.Context, remote string) (Sync, error) {
	sync := Sync{Remote: remote, Fetched: []string{}, Pushed: []string{}, Problems: []string{}}
	_, err := s.fetch(ctx, &sync, false)
	return sync, err
}

func (s *Store) fetch(ctx context.Context, sync *Sync, branches bool) (theirs map[string]string, err error) {
	prefix := tracking(sync.Remote)
	before, err := s.tips(prefix)
	if err != nil {
		return nil, err
	}
	args := []string{"fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--no-auto-maintenance", "--no-recurse-submodules",
		"--no-filter", "--refmap=", "--end-of-options", sync.Remote}
	globs := []string{"kstrl/*", "kstrl-local/*", "notes/kstrl*"}
	if branches {
		globs = append(globs, "heads/*")
	}
	for _, glob := range globs {
		args = append(args, "+refs/"+glob+":"+prefix+glob)
	}
	if err := s.repo.Transfer(ctx, false, args...); err != nil {
		return nil, fmt.Errorf("fetch from %s: %w\nCheck the remote with `git ls-remote`", sync.Remote, err)
	}
	if theirs, err = s.tips(prefix); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if lasting(name) && syncedRef.MatchString(name) && !s.leadsTo(before[name], theirs[name]) {
			sync.problem("%s has lost history that it had in %s; `git kstrl push` from a clone that has it restores it", sync.Remote, name)
		}
	}
	return theirs, s.exclusively(func() error { return s.promote(theirs, sync) })
}

// promote moves local refs forward to a remote's.
func (s *Store) promote(theirs map[string]string, sync *Sync) error {
	ours, err := s.tips("refs/")
	if err == nil && s.idShared(ours, theirs) {
		ours, err = s.leaveID(ours, sync)
	}
	if err != nil {
		return err
	}
	batch := s.repo.Batch()
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		to := theirs[name]
		if to == ours[name] {
			continue
		}
		switch commit, err := s.repo.Commit(to); {
		case err != nil || commit.ID != to || !syncedRef.MatchString(name):
			sync.problem("skipped %s of %s, which is no kstrl ref", name, sync.Remote)
			continue
		case s.owns(name) && !lasting(name):
			continue
		case s.leadsTo(ours[name], to):
		case s.leadsTo(to, ours[name]):
			continue
		case name == leasesRef: // the remote alone decides them
		case seatRef.MatchString(name): // it was taken over; what was written here goes on under an id of its own
			batch.Move(path.Join(path.Dir(name), record.Short(ours[name])), "", ours[name])
		case name == notesRef:
			if to, err = s.mergeNotes(batch, ours[name], to); err != nil {
				return err
			}
		default:
			if lasting(name) {
				sync.problem("%s of %s has been rewritten; this clone keeps its own", name, sync.Remote)
			}
			continue
		}
		batch.Move(name, ours[name], to)
		ours[name], sync.Fetched = to, append(sync.Fetched, name)
	}
	if len(sync.Fetched) == 0 {
		return nil
	}
	if err := batch.Apply(); err != nil {
		return err
	}

	batch = s.repo.Batch()
	for name, id := range ours {
		if strings.HasPrefix(name, livePrefix) && s.sealed(name, id) {
			batch.Move(name, id, "")
			sync.Fetched = slices.DeleteFunc(sync.Fetched, func(fetched string) bool { return fetched == name })
		}
	}
	return cmp.Or(s.renewView(batch, "", ""), batch.Apply())
}

// idShared reports whether someone else has written under this clone's id, as an
// image of the same disk would.
func (s *Store) idShared(ours, theirs map[string]string) bool {
	for name, id := range theirs {
		if lasting(name) && s.owns(name) && !s.leadsTo(id, ours[name]) {
			return true
		}
	}
	return false
}

// leaveID has this clone's history go on under a new id, and returns the refs as
// they then are. The old id becomes a stranger's.
func (s *Store) leaveID(ours map[string]string, sync *Sync) (map[string]string, error) {
	id, batch := newWriter(), s.repo.Batch()
	for name, tip := range ours {
		if lasting(name) && s.owns(name) {
			batch.Move(path.Join(path.Dir(name), id), "", tip)
			batch.Move(name, tip, "")
		}
	}
	sync.problem("another clone writes under this clone's id, so this one is now %s", id)
	if err := cmp.Or(batch.Apply(), s.setWriter(id)); err != nil {
		return nil, err
	}
	return s.tips("refs/")
}

// mergeNotes gives each commit the lines that either side has for it.
func (s *Store) mergeNotes(batch *git.Batch, ours, theirs string) (string, error) {
	mine, err := s.repo.Files(ours)
	others, othersErr := s.repo.Files(theirs)
	if err = errors.Join(err, othersErr); err != nil {
		return "", err
	}
	own := map[string]git.File{}
	for _, f := range mine {
		own[strings.ReplaceAll(f.Path, "/", "")] = f
	}
	files := map[string]string{}
	for _, f := range others {
		commit := strings.ReplaceAll(f.Path, "/", "")
		switch have := own[commit]; {
		case len(commit) != 40 || f.Submodule || have.ID == f.ID:
		case have.ID == "":
			files[commit[:2]+"/"+commit[2:]] = f.ID
		default:
			a, _ := s.repo.Blob(have.ID)
			b, _ := s.repo.Blob(f.ID)
			lines := slices.Compact(slices.Sorted(strings.Lines(strings.TrimSpace(string(a)) + "\n" + strings.TrimSpace(string(b)) + "\n")))
			files[have.Path] = batch.Blob([]byte(strings.Join(lines, "")))
		}
	}
	return batch.Commit(batch.Tree(ours+"^{tree}", files), "merge notes\n", ours, theirs).ID, nil
}
