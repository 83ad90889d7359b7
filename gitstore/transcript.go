package gitstore

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

const (
	liveShown = 64 << 10 // the end of a transcript that its file has
	liveHeld  = 2 * liveShown
	liveDelay = 200 * time.Millisecond
	liveStale = 24 * time.Hour // when a killed run's file is removed
)

// A LiveTranscript shows other processes the end of a turn in progress. It is
// redacted with what came before it, so that a secret is found even if it is
// written in pieces. It is only a view, so no failure of it is reported.
type LiveTranscript struct {
	path   string
	redact Redactor

	mu    sync.Mutex
	end   []byte
	timer *time.Timer // of the next save, if one is due
}

// Transcribe begins the live transcript of an attempt. The caller closes it.
func (j *Journal) Transcribe(component string, attempt int) *LiveTranscript {
	path := j.store.transcriptFile(j.Run().ID, component, attempt)
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	others, _ := os.ReadDir(filepath.Dir(path))
	for _, other := range others {
		if info, err := other.Info(); err == nil && time.Since(info.ModTime()) > liveStale {
			_ = os.Remove(filepath.Join(filepath.Dir(path), other.Name()))
		}
	}
	return &LiveTranscript{path: path, redact: j.redact}
}

// Add appends text, which readers see within liveDelay.
func (t *LiveTranscript) Add(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.end = append(t.end, text[max(len(text)-liveHeld, 0):]...); len(t.end) > 2*liveHeld {
		t.end = t.end[:copy(t.end, t.end[len(t.end)-liveHeld:])]
	}
	if t.timer == nil {
		t.timer = time.AfterFunc(liveDelay, t.save)
	}
}

func (t *LiveTranscript) save() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.timer = nil; t.end == nil { // it was closed meanwhile
		return
	}
	text := record.Tail(t.redact(string(t.end[max(len(t.end)-liveHeld, 0):])), liveShown)
	if os.WriteFile(t.path+".new", []byte(text), 0o600) == nil {
		_ = os.Rename(t.path+".new", t.path)
	}
}

// Close removes the transcript.
func (t *LiveTranscript) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.end = nil
	_ = os.Remove(t.path)
}

// LiveTranscript returns the end of a turn that is in progress in this clone, or "".
func (s *Store) LiveTranscript(run, component string, attempt int) string {
	text, _ := os.ReadFile(s.transcriptFile(run, component, attempt))
	return string(text)
}

func (s *Store) transcriptFile(run, component string, attempt int) string {
	return filepath.Join(s.dir, "turns", fmt.Sprintf("%016x-%d", xxhash.Sum64String(run+"/"+component), attempt))
}
