package gitstore

import (
	"fmt"
	"slices"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

func effectsOf(subject string) string {
	key := record.Key(subject)
	return "effects/" + key[:2] + "/" + key
}

// Effects returns, oldest first, what any clone has done about a subject, such as a branch.
func (s *Store) Effects(subject string) ([]record.Effect, error) {
	return s.Filed[record.Effect](effectsOf(subject), Everyones)
}

// Attempt records an effect as intended, has it made, and records that it was.
func (s *Store) Attempt(subject string, e record.Effect, redact Redactor, do func() (link string, err error)) (string, error) {
	note := func() error {
		e.Header, e.Time = record.Current, time.Now().UTC()
		return s.File(effectsOf(subject), map[string]record.Effect{record.NewRunID(e.Time): e}, redact)
	}
	err := note()
	if err == nil {
		e.Link, err = do()
	}
	if e.Done = true; err == nil {
		err = note()
	}
	return e.Link, err
}

// IsDraft reports whether kstrl pushed a commit to a branch as stopped work.
func (s *Store) IsDraft(branch, commit string) bool {
	effects, _ := s.Effects(branch)
	return slices.ContainsFunc(effects, func(e record.Effect) bool { return e.Draft && e.Commit == commit })
}

// Advance returns the update that takes a remote's branch, as it was last seen,
// to a commit. Only a draft is ever left behind.
func (s *Store) Advance(remote, branch, to string) (Update, error) {
	from := s.RemoteBranch(remote, branch).ID
	if !s.leadsTo(from, to) && !s.IsDraft(branch, from) {
		return Update{}, fmt.Errorf("the branch %s of %s has commits that this work lacks\nFetch it and run again on top of it, or deliver elsewhere with --branch", branch, remote)
	}
	return Update{Branch: branch, From: from, To: to}, nil
}
