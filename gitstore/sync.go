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
	"github.com/git-kstrl/git-kstrl/gitstore/record"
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
	syncedRef  = regexp.MustCompile(`^refs/(?:kstrl/(?:log|receipts)/[a-z0-9]{12}|kstrl/leases|(?:kstrl/live/[a-z0-9]{12}|kstrl-local)/\d{8}-\d{6}-[0-9a-f]{8}|notes/kstrl)$`)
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
	_, err := s.fetch(ctx, &sync, false)
	return sync, err
}

func (sync *Sync) problem(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(sync.Problems, text) {
		sync.Problems = append(sync.Problems, text)
	}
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

// lasting reports whether a ref is one that is never deleted.
func lasting(ref string) bool {
	return !strings.HasPrefix(ref, livePrefix) && !strings.HasPrefix(ref, localPrefix)
}

// leadsTo reports whether a ref may move from one commit to another. "" leads to any.
func (s *Store) leadsTo(from, to string) bool {
	if from == to || from == "" || to == "" {
		return from == "" || from == to
	}
	for at, n := to, 0; n < 20; n++ { // most refs have moved a few commits, which needs no process to see
		commit, _ := s.repo.Commit(at)
		if slices.Contains(commit.Parents, from) {
			return true
		} else if len(commit.Parents) == 0 {
			break
		}
		at = commit.Parents[0]
	}
	leads, _ := s.repo.IsAncestor(from, to)
	return leads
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
