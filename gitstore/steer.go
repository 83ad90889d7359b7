package gitstore

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

const maxMessage = 16 << 10

// Steer leaves a message for the next turn of one of a run's components, or of all.
func (s *Store) Steer(run record.Run, component, text string, redact Redactor) error {
	switch text = strings.TrimSpace(text); {
	case text == "" || len(text) > maxMessage:
		return fmt.Errorf("the message is empty, or over %d KiB\nSay in a few sentences what the agent should do differently", maxMessage>>10)
	case component != "" && run.Component(component).ID == "":
		return fmt.Errorf("run %s has no component %q\nSee `git kstrl status`", run.ID, component)
	case run.State == record.Accepted || component != "" && run.Component(component).State == record.Accepted:
		return errors.New("that work is accepted, so no turn would read the message\nStart more with `git kstrl run --task \"...\"`")
	}
	writer, err := s.writer()
	if err != nil {
		return err
	}
	return s.exclusively(func() error {
		earlier, err := s.Messages(run)
		log, tipErr := s.repo.Tip(logPrefix + writer)
		if err = cmp.Or(err, tipErr); err != nil {
			return err
		}
		m := record.Message{
			Header: record.Header{Version: record.Version}, ID: fmt.Sprintf("%04d-%.8s", len(earlier)+1, writer),
			Time: time.Now().UTC().Truncate(time.Millisecond), Component: component, Text: text,
		}
		batch := s.repo.Batch()
		tree := batch.Tree(log.Tree, map[string]string{"messages/" + run.ID + "/" + m.ID + ".json": batch.Blob(redact.encode(m))})
		batch.Move(logPrefix+writer, log.ID, batch.Commit(tree, "steer "+run.ID+"\n", log.ID).ID)
		return batch.Apply()
	})
}

// Messages returns, oldest first, those that this clone has left for a run.
// Another clone's never reach a brief: anyone who can push could write one.
func (s *Store) Messages(run record.Run) ([]record.Message, error) {
	var messages []record.Message
	for _, writer := range s.writers() {
		entries, err := s.repo.Entries(logPrefix + writer + ":messages/" + run.ID)
		if err != nil && !errors.Is(err, git.ErrMissing) {
			return nil, err
		}
		for _, entry := range entries {
			m, err := read[record.Message](s.repo, entry.Hash.String(), "a message to run "+run.ID)
			if err != nil {
				return nil, err
			}
			m.Read = slices.Contains(run.Heard, m.ID)
			messages = append(messages, m)
		}
	}
	return messages, nil
}
