package gitstore

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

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

func (sync *Sync) problem(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(sync.Problems, text) {
		sync.Problems = append(sync.Problems, text)
	}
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
