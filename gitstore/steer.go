package gitstore

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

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
	m := record.Message{Header: record.Current, ID: record.NewRunID(time.Now()), Time: time.Now().UTC().Truncate(time.Millisecond), Component: component, Text: text}
	return s.File("messages/"+run.ID, map[string]record.Message{m.ID: m}, redact)
}

// Messages returns, oldest first, those that this clone has left for a run.
// Another clone's never reach a brief: anyone who can push could write one.
func (s *Store) Messages(run record.Run) ([]record.Message, error) {
	messages, err := s.Filed[record.Message]("messages/"+run.ID, Own)
	for i, m := range messages {
		messages[i].Read = slices.Contains(run.Heard, m.ID)
	}
	return messages, err
}
