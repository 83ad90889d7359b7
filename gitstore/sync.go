package gitstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
)

// pushTries bounds the rounds of a push that other clones keep overtaking.
const pushTries = 12

// A Sync is what a fetch or a push did.
type Sync struct {
	Remote   string   `json:"remote"`
	Fetched  []string `json:"fetched"` // refs
	Pushed   []string `json:"pushed"`
	Problems []string `json:"problems"`
}

var (
	remoteName = regexp.MustCompile(`^\w[\w-]*$`)
	syncedRef  = regexp.MustCompile(`^refs/(?:kstrl/(?:log|receipts)/[a-z0-9]{12}|(?:kstrl/live/[a-z0-9]{12}|kstrl-local)/\d{8}-\d{6}-[0-9a-f]{8}|notes/kstrl)$`)
)

// tracking returns where a remote's refs are copied: below it, each has its own
// name without "refs/". It is not refs/remotes, which the operator's own fetch prunes.
func tracking(remote string) string {
	if !remoteName.MatchString(remote) {
		remote = fmt.Sprintf("%x", xxhash.Sum64String(remote))
	}
	return "refs/kstrl-remote/" + remote + "/"
}

// tips returns the refs below a prefix, by the names that they have elsewhere.
func (s *Store) tips(prefix string) (map[string]string, error) {
	refs, err := s.repo.Refs(prefix+"kstrl/", prefix+"kstrl-local/", prefix+"notes/kstrl")
	tips := map[string]string{}
	for _, ref := range refs {
		tips["refs/"+strings.TrimPrefix(ref.Name, prefix)] = ref.ID
	}
	return tips, err
}

// Fetch takes in the history that a remote has. Local refs only move forward,
// and nothing that was fetched before is lost, whatever the remote has done.
func (s *Store) Fetch(ctx context.Context, remote string) (Sync, error) {
	sync := Sync{Remote: remote, Fetched: []string{}, Pushed: []string{}, Problems: []string{}}
	_, err := s.fetch(ctx, &sync)
	return sync, err
}

func (sync *Sync) problem(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(sync.Problems, text) {
		sync.Problems = append(sync.Problems, text)
	}
}

func (s *Store) fetch(ctx context.Context, sync *Sync) (theirs map[string]string, err error) {
	prefix := tracking(sync.Remote)
	before, err := s.tips(prefix)
	if err != nil {
		return nil, err
	}
	args := []string{"fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--no-auto-maintenance", "--no-recurse-submodules",
		"--no-filter", "--refmap=", "--end-of-options", sync.Remote}
	for _, glob := range []string{"kstrl/*", "kstrl-local/*", "notes/kstrl*"} {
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

// lasting reports whether a ref is one that is never deleted.
func lasting(ref string) bool {
	return !strings.HasPrefix(ref, livePrefix) && !strings.HasPrefix(ref, localPrefix)
}

// leadsTo reports whether a ref may move from one commit to another. "" leads to any.
func (s *Store) leadsTo(from, to string) bool {
	if from == to || from == "" || to == "" {
		return from == "" || from == to
	}
	leads, _ := s.repo.IsAncestor(from, to)
	return leads
}

// promote moves local refs forward to a remote's.
func (s *Store) promote(theirs map[string]string, sync *Sync) error {
	if err := s.leaveSharedID(theirs, sync); err != nil {
		return err
	}
	ours, err := s.tips("refs/")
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
		case s.leadsTo(to, ours[name]) || s.owns(name) && !lasting(name):
			continue
		case s.leadsTo(ours[name], to):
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

// sealed reports whether a log has all the events of a live ref.
func (s *Store) sealed(ref, tip string) bool {
	places, _ := s.places(0, path.Base(ref))
	for _, at := range places[path.Base(ref)] {
		if run, err := s.load(path.Base(ref), at); err == nil && at.summary != "" && s.leadsTo(tip, run.Events) {
			return true
		}
	}
	return false
}

// leaveSharedID notices that someone else has written under this clone's id, as
// an image of the same disk would. This clone's history then goes on under a new
// id, and the old one becomes a stranger's.
func (s *Store) leaveSharedID(theirs map[string]string, sync *Sync) error {
	ours, err := s.tips("refs/")
	shared := false
	for name, id := range theirs {
		shared = shared || lasting(name) && s.owns(name) && !s.leadsTo(id, ours[name])
	}
	if err != nil || !shared {
		return err
	}
	id, batch := newWriter(), s.repo.Batch()
	for name, tip := range ours {
		if lasting(name) && s.owns(name) {
			batch.Move(path.Join(path.Dir(name), id), "", tip)
			batch.Move(name, tip, "")
		}
	}
	sync.problem("another clone writes under this clone's id, so this one is now %s", id)
	return cmp.Or(batch.Apply(), s.setWriter(id))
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

// Push gives a remote all the shared history that it lacks, whoever wrote it,
// and never forces. With attempts it adds the private refs; the operator's
// pre-push hook then runs, because code is leaving.
func (s *Store) Push(ctx context.Context, remote string, attempts bool) (sync Sync, err error) {
	sync = Sync{Remote: remote, Fetched: []string{}, Pushed: []string{}, Problems: []string{}}
	var tried map[string]string
	for round := range pushTries {
		theirs, fetchErr := s.fetch(ctx, &sync)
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
	ours, err := s.tips("refs/")
	if err != nil {
		return err
	}
	var history, notes []git.Ref
	for _, name := range slices.Sorted(maps.Keys(ours)) {
		private := strings.HasPrefix(name, localPrefix)
		switch {
		case ours[name] == theirs[name] || private && !attempts || !syncedRef.MatchString(name) || !s.leadsTo(theirs[name], ours[name]):
		case name == notesRef:
			notes = append(notes, git.Ref{Name: name, ID: ours[name]})
		case lasting(name) || private || s.owns(name):
			history = append(history, git.Ref{Name: name, ID: ours[name]})
		}
	}
	for name, id := range theirs {
		if strings.HasPrefix(name, livePrefix) && syncedRef.MatchString(name) && ours[name] == "" && s.sealed(name, id) {
			history = append(history, git.Ref{Name: name})
		}
	}

	for _, refs := range [][]git.Ref{history, notes} { // apart, so that a race for the notes cannot hold up the rest
		if refs == nil {
			continue
		}
		flags := []string{"push", "--quiet", "--atomic", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"}
		var specs []string
		seen := s.repo.Batch()
		for _, ref := range refs {
			if specs = append(specs, ref.ID+":"+ref.Name); ref.ID == "" {
				flags = append(flags, "--force-with-lease="+ref.Name+":"+theirs[ref.Name])
			}
			seen.Move(tracking(sync.Remote)+strings.TrimPrefix(ref.Name, "refs/"), theirs[ref.Name], ref.ID)
		}
		if err := s.repo.Transfer(ctx, attempts && refs[0].Name != notesRef, slices.Concat(flags, []string{"--end-of-options", sync.Remote}, specs)...); err != nil {
			return fmt.Errorf("push to %s: %w\nCheck that you may write refs/kstrl/ there", sync.Remote, err)
		}
		for _, ref := range refs {
			sync.Pushed = append(sync.Pushed, ref.Name)
		}
		_ = seen.Apply() // or the next fetch sees it
	}
	return nil
}
