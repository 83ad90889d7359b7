package gitstore

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// How long after a run's end its private ref keeps what.
const (
	KeepTranscripts = 7 * 24 * time.Hour // and prompts and logs
	KeepAttempts    = 30 * 24 * time.Hour
)

// Collected counts the runs that Collect thinned out.
type Collected struct {
	Transcripts int `json:"transcripts"`
	Attempts    int `json:"attempts"`
	Waiting     int `json:"waiting"` // old enough, but kept whole
}

// Collect ages out what runs kept in private. It never touches the shared
// history, or a run that can be resumed or that an inbox item waits on.
func (s *Store) Collect(now time.Time) (c Collected, err error) {
	refs, err := s.repo.Refs(localPrefix)
	items, inboxErr := s.Inbox()
	runs, runsErr := s.Runs(-1)
	if err = cmp.Or(err, inboxErr, runsErr); err != nil {
		return c, err
	}
	known := map[string]record.Run{}
	for _, run := range runs {
		known[run.ID] = run
	}
	batch := s.repo.Batch()
	for _, ref := range refs {
		run, ok := known[path.Base(ref.Name)]
		switch age := now.Sub(run.Updated); {
		case !ok || age < KeepTranscripts:
			continue
		case run.State == record.Running || run.State == record.Interrupted ||
			slices.ContainsFunc(items, func(i record.Item) bool { return i.Waiting() && strings.HasPrefix(i.Receipt, run.ID) }):
			c.Waiting++
			continue
		case age >= KeepAttempts:
			c.Attempts++
			batch.Move(ref.Name, ref.ID, "")
		default:
			if thinned, err := s.thin(batch, ref); err != nil {
				return c, err
			} else if thinned {
				c.Transcripts++
			}
			continue
		}
		bundles, _ := filepath.Glob(filepath.Join(s.dir, "quarantine", run.ID+"-*"))
		for _, bundle := range bundles {
			_ = os.Remove(bundle)
		}
	}
	if err := batch.Apply(); err != nil {
		return c, err
	}
	_, err = s.repo.Run("pack-refs", "--all") // many loose refs slow every fetch
	return c, err
}

// thin replaces a private ref with one commit that holds its candidates and pins.
func (s *Store) thin(batch *git.Batch, ref git.Ref) (bool, error) {
	files, err := s.repo.Files(ref.ID)
	pins := map[string]string{}
	for _, f := range files {
		if !strings.Contains(f.Path, "/") {
			pins[f.Path] = f.ID
		}
	}
	if err != nil || len(pins) == len(files) {
		return false, err
	}
	message := "attempts " + path.Base(ref.Name) + "\n"
	var candidates []string
	for todo := []string{ref.ID}; len(todo) > 0; todo = todo[1:] {
		commit, err := s.repo.Commit(todo[0])
		if err != nil {
			return false, err
		}
		if commit.Message == message {
			todo = append(todo, commit.Parents...)
		} else {
			candidates = append(candidates, commit.ID)
		}
	}
	batch.Move(ref.Name, ref.ID, batch.Commit(batch.Tree("", pins), message, candidates...).ID)
	return true, nil
}
