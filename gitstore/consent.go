package gitstore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Consent is local, so that no push can give it.
func (s *Store) consentFile() string { return filepath.Join(s.dir, "armed") }

// Arm consents to this clone's being served. Given allowed signers, the items of
// other clones need a signature from one of them.
func (s *Store) Arm(signers []byte) error {
	return s.exclusively(func() error { return os.WriteFile(s.consentFile(), signers, 0o600) })
}

// Disarm withdraws the consent.
func (s *Store) Disarm() error {
	if err := os.Remove(s.consentFile()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Consent returns what Arm was given, and whether it stands.
func (s *Store) Consent() (signers []byte, armed bool) {
	signers, err := os.ReadFile(s.consentFile())
	return signers, err == nil
}

// Deliveries names the local file in which sinks note what they have sent.
func (s *Store) Deliveries() string { return filepath.Join(s.dir, "deliveries.jsonl") }
