// Package sink tells others about a run: hooks, Linear and telemetry. A sink that
// is slow or broken changes nothing in the run, and leaves a local record.
package sink

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

// A Note is an event as the shared history has it, with the run that it leads to.
type Note struct {
	record.Event
	Run  record.Run
	Plan plan.Plan // not redacted
}

// A Sink takes a run's notes in order, some at a time. It returns how many it had use for.
type Sink interface {
	Send(ctx context.Context, notes []Note) (int, error)
}

// A Place is what sinks need of their surroundings.
type Place struct {
	Dir    string
	Env    []string
	Record string // the file of deliveries
	Redact func(string) string
}

// A Delivery is what became of one batch.
type Delivery struct {
	Time   time.Time `json:"time"`
	Sink   string    `json:"sink"`
	Run    string    `json:"run"`
	Events int       `json:"event_count"`
	Status string    `json:"status"` // delivered or failed
	Reason string    `json:"reason,omitempty"`
}

const (
	backlog   = 4096            // notes that a sink may be behind, past which they are dropped
	lastWords = 5 * time.Second // how long a finished run waits for a server
	maxRecord = 1 << 20
)

// A Set is the sinks of one run.
type Set struct {
	place   Place
	outlets []*outlet

	mu   sync.Mutex
	run  record.Run
	plan plan.Plan
}

type outlet struct {
	name     string
	notes    chan Note
	dropped  int
	patience time.Duration
	cancel   func()
	done     chan struct{}
}

// Open starts the sinks that the config turns on. The caller closes the set.
func Open(config policy.Sinks, place Place) *Set {
	s := &Set{place: place}
	if config.OnComplete+config.OnFailure+config.OnItem != "" {
		s.start("notify", &hooks{config: config, place: place, fired: map[string]bool{}}, config.HookTimeout.Duration()+lastWords)
	}
	if config.Linear.Enabled {
		s.start("linear", &linear{Linear: config.Linear, place: place}, config.Linear.Timeout.Duration())
	}
	if config.OTLP != "" {
		s.start("otlp", otlp{config.OTLP, place}, lastWords)
	}
	if config.Loki != "" {
		s.start("loki", loki{config.Loki}, lastWords)
	}
	return s
}

func (s *Set) start(name string, sink Sink, patience time.Duration) {
	ctx, cancel := context.WithCancel(context.Background())
	o := &outlet{name: name, notes: make(chan Note, backlog), patience: patience, cancel: cancel, done: make(chan struct{})}
	s.outlets = append(s.outlets, o)
	go func() {
		defer close(o.done)
		for note := range o.notes {
			batch := []Note{note}
			for range len(o.notes) {
				batch = append(batch, <-o.notes)
			}
			if sent, err := sink.Send(ctx, batch); sent > 0 || err != nil {
				s.note(name, note.Run.ID, sent, err)
			}
		}
	}()
}

// Follow says which plan the events are about.
func (s *Set) Follow(p plan.Plan) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.plan = p
}

// GoOnFrom says what a run was before it was resumed.
func (s *Set) GoOnFrom(run record.Run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.run = run
}

// Event passes on one that is redacted. It never waits.
func (s *Set) Event(e record.Event) {
	if s.outlets == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	e.Checks = record.Shareable(e.Checks)
	s.run.Apply(e)
	for _, o := range s.outlets {
		select {
		case o.notes <- Note{e, s.run, s.plan}:
		default:
			o.dropped++
		}
	}
}

// Close gives the sinks a bounded time to finish, or next to none once ctx has ended.
func (s *Set) Close(ctx context.Context) {
	for _, o := range s.outlets {
		if ctx.Err() != nil {
			o.patience = time.Second
		}
		close(o.notes)
		defer time.AfterFunc(max(o.patience, time.Second), o.cancel).Stop()
	}
	for _, o := range s.outlets {
		if <-o.done; o.dropped > 0 {
			s.note(o.name, s.run.ID, o.dropped, errors.New("it fell behind, and these were dropped"))
		}
	}
}

func (s *Set) note(sink, run string, events int, failure error) {
	d := Delivery{Time: time.Now().UTC(), Sink: sink, Run: run, Events: events, Status: "delivered"}
	if failure != nil {
		d.Status, d.Reason = "failed", record.Line(s.place.Redact(failure.Error()), 300)
	}
	path := s.place.Record
	if info, err := os.Stat(path); err == nil && info.Size() > maxRecord {
		_ = os.Rename(path, path+".1")
	}
	_ = os.MkdirAll(filepath.Dir(path), 0o777)
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err == nil { // nor may this fail a run
		defer file.Close()
		_ = json.NewEncoder(file).Encode(d)
	}
}

// Failing returns the latest delivery of each sink whose latest failed.
func Failing(path string) (failing []Delivery) {
	data, _ := os.ReadFile(path) // there may be none yet
	for line := range bytes.Lines(data) {
		var d Delivery
		_ = json.Unmarshal(line, &d)
		if failing = slices.DeleteFunc(failing, func(was Delivery) bool { return was.Sink == d.Sink }); d.Status == "failed" {
			failing = append(failing, d)
		}
	}
	return failing
}

// post sends JSON, and returns the answer even with an error.
func post(ctx context.Context, url string, header http.Header, body any) ([]byte, error) {
	data, _ := json.Marshal(body) // plain data
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if header != nil {
		req.Header = header.Clone()
	}
	req.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if response.StatusCode/100 != 2 {
		err = fmt.Errorf("HTTP %d: %s", response.StatusCode, answer)
	}
	return answer, err
}
