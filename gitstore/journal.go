package gitstore

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// flushDelay is how long an event may wait for others to share its commit.
const flushDelay = 250 * time.Millisecond

// A Journal writes one run. Everything passes through the redactor first. It is
// safe for concurrent use.
type Journal struct {
	store   *Store
	writer  string
	redact  Redactor
	observe func(record.Event)

	mu       sync.Mutex
	run      record.Run
	live     git.Commit // shared: events
	liveAt   string     // the value of its live ref; "" if there is none
	local    git.Commit // private: files and candidates
	timer    *time.Timer
	sealed   bool
	unsigned error // why the last verdict could not be signed
	pending
}

// pending is what the next flush writes.
type pending struct {
	plan       []byte
	events     []byte
	objects    *git.Batch
	files      map[string]string // blobs, by path
	candidates []string
}

func (j *Journal) reset() {
	j.pending = pending{objects: j.store.repo.Batch(), files: map[string]string{}}
}

// Begin opens the journal of a new run, whose plan becomes part of the shared
// history. The observer sees each event in order, with the detail that the
// history leaves out, and must not call the journal.
func (s *Store) Begin(start record.Start, plan any, redact Redactor, observe func(record.Event)) (*Journal, error) {
	writer, err := s.writer()
	if err != nil {
		return nil, err
	}
	j := &Journal{store: s, writer: writer, redact: redact, observe: observe}
	j.reset()
	j.plan = redact.encode(plan)
	j.Append(record.Event{Kind: record.RunStarted, Start: &start})
	return j, nil
}

// Reopen is Begin for a run that goes on. It may have begun in another clone.
func (s *Store) Reopen(run record.Run, past []record.Event, redact Redactor, observe func(record.Event)) (*Journal, error) {
	writer, err := s.writer()
	j := &Journal{store: s, writer: writer, redact: redact, observe: observe, run: record.Fold(past)}
	j.reset()
	live, liveErr := s.repo.Commit(run.Events)
	own, ownErr := s.repo.Tip(j.liveRef())
	local, localErr := s.repo.Tip(localPrefix + run.ID)
	if err = cmp.Or(err, liveErr, ownErr, localErr); err != nil {
		return nil, err
	}
	j.live, j.liveAt, j.local = live, own.ID, local
	// If it was killed in a call, that call's cost was never reported.
	calling := slices.ContainsFunc(j.run.Components, record.Component.Calling)
	j.Append(record.Event{Kind: record.RunResumed, Text: run.ID, Usage: record.Usage{LowerBound: calling}})
	return j, nil
}

// Replan replaces the run's plan, with an event that says what it now holds.
func (j *Journal) Replan(plan any, e record.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.plan = j.redact.encode(plan)
	j.append(e)
}

// Run returns the run as it stands.
func (j *Journal) Run() record.Run {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.run
}

// Append adds an event, which is written within flushDelay. Call Flush before
// any effect that the event announces.
func (j *Journal) Append(e record.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.append(e)
}

func (j *Journal) append(e record.Event) {
	e, line := j.stamp(e)
	j.events = append(j.events, line...)
	j.publish(e, line)
	if j.timer == nil {
		j.timer = time.AfterFunc(flushDelay, func() { _ = j.Flush() }) // on failure the next flush tries again, and reports
	}
}

// stamp completes an event and returns it with its stored form.
func (j *Journal) stamp(e record.Event) (record.Event, []byte) {
	e.Version, e.Time = record.Version, time.Now().UTC().Truncate(time.Millisecond)
	shared := e
	shared.Checks = record.Shareable(e.Checks)
	return e, j.redact.encode(shared)
}

// publish folds the stored form, so that the run here equals the run read back.
func (j *Journal) publish(e record.Event, line []byte) {
	stored, _ := record.Decode[record.Event](line)
	j.run.Apply(stored)
	if e.Checks != nil {
		stored, _ = record.Decode[record.Event](j.redact.encode(e))
	}
	j.observe(stored)
}

// Keep adds a file to the run's private ref at the next flush, and returns the
// id of its blob.
func (j *Journal) Keep(path, text string) string {
	clean := []byte(j.redact(text))
	j.mu.Lock()
	defer j.mu.Unlock()
	j.files[path] = j.objects.Blob(clean)
	return j.files[path]
}

// KeepJSON is Keep for a record.
func (j *Journal) KeepJSON(path string, value any) {
	clean := j.redact.encode(value)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.files[path] = j.objects.Blob(clean)
}

// KeepOutput is Keep for text that may be too large to hold in memory.
func (j *Journal) KeepOutput(path string, output *proc.Spool) (string, error) {
	if output.Len() < 1<<20 {
		text, err := io.ReadAll(output.Reader())
		return j.Keep(path, string(text)), err
	}
	from, to := io.Pipe()
	go func() { to.CloseWithError(j.redact.Copy(to, output.Reader())) }()
	blob, err := j.store.repo.WriteBlob(from)
	_ = from.Close()
	if err != nil {
		return "", fmt.Errorf("keep %s: %w", path, err)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.files[path] = blob
	return blob, nil
}

// KeepCandidate takes a tree out of quarantine and commits it on base. The
// commit exists from the next flush, held by the run's private ref.
func (j *Journal) KeepCandidate(quarantine *git.Repo, base git.Commit, tree, message string) (git.Commit, error) {
	if err := j.store.repo.Import(quarantine, base.Tree, tree); err != nil {
		return git.Commit{Tree: tree}, fmt.Errorf("keep the candidate: %w", err)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	commit := j.objects.Commit(tree, j.redact(message)+"\n", base.ID)
	j.candidates = append(j.candidates, commit.ID)
	return commit, nil
}

// KeepCommit has the run's private ref hold a commit from the next flush.
func (j *Journal) KeepCommit(id string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.candidates = append(j.candidates, id)
}

// BundleCandidate saves a tree that must not enter the repository, and returns
// the bundle's path below the git directory.
func (j *Journal) BundleCandidate(quarantine *git.Repo, base git.Commit, tree string) (string, error) {
	batch := quarantine.Batch()
	commit := batch.Commit(tree, "Quarantined candidate\n", base.ID)
	path := filepath.Join("kstrl", "quarantine", j.Run().ID+"-"+record.Short(tree)+".bundle")
	if err := batch.Apply(); err != nil {
		return "", err
	}
	return path, quarantine.Bundle(filepath.Join(j.store.repo.Common, path), commit)
}

// Flush writes whatever is pending.
func (j *Journal) Flush() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.sealed || len(j.events) == 0 {
		return nil
	}
	return j.write(j.store.repo.Batch(), nil, func(batch *git.Batch, live string) {
		batch.Move(j.liveRef(), j.liveAt, live)
	})
}

func (j *Journal) liveRef() string { return livePrefix + j.writer + "/" + j.run.ID }

// write adds what is pending and one more event to a batch, lets link say what
// is to point at the commit of events, and applies it all or none of it.
func (j *Journal) write(batch *git.Batch, last []byte, link func(batch *git.Batch, live string)) error {
	if j.timer != nil {
		j.timer.Stop()
		j.timer = nil
	}
	tree := j.live.Tree
	if j.plan != nil {
		tree = batch.Tree("", map[string]string{"plan.json": batch.Blob(j.plan)})
	}
	live := batch.Commit(tree, fmt.Sprintf("events %s\n\n%s%s", j.run.ID, j.events, last), j.live.ID)
	link(batch, live.ID)

	local := j.local
	if len(j.files)+len(j.candidates) > 0 {
		batch.Include(j.objects)
		local = batch.Commit(batch.Tree(local.Tree, j.files), "attempts "+j.run.ID+"\n", append([]string{local.ID}, j.candidates...)...)
		batch.Move(localPrefix+j.run.ID, j.local.ID, local.ID)
	}
	if err := batch.Apply(); err != nil {
		return fmt.Errorf("write run %s: %w", j.run.ID, err)
	}
	j.live, j.liveAt, j.local = live, live.ID, local
	j.reset()
	return nil
}

// transact is write for a batch that moves refs which other runs move too.
// The lock keeps kstrl's own writers apart; the retries are for anyone else.
func (j *Journal) transact(try func(*git.Batch) error) error {
	return j.store.exclusively(func() (err error) {
		for range 3 {
			if err = try(j.store.repo.Batch()); err == nil {
				break
			}
		}
		return err
	})
}

// Seal ends the run: in one transaction its summary enters the log, which
// keeps its events, and its live ref goes.
func (j *Journal) Seal(state record.State, reason string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.sealed = true
	e, line := j.stamp(record.Event{Kind: record.RunEnded, State: state, Text: reason})
	j.publish(e, line)
	return j.transact(func(batch *git.Batch) error {
		log, err := j.store.repo.Tip(logPrefix + j.writer)
		if err != nil {
			return err
		}
		return j.write(batch, line, func(batch *git.Batch, live string) {
			j.run.Events = live
			tree := batch.Tree(log.Tree, map[string]string{summaryPath(j.run.ID): batch.Blob(j.redact.encode(j.run))})
			message := fmt.Sprintf("%s %s: %s\n", state, j.run.ID, record.Line(j.run.Title, 60))
			batch.Move(logPrefix+j.writer, log.ID, batch.Commit(tree, message, log.ID, live).ID)
			if j.liveAt != "" {
				batch.Move(j.liveRef(), j.liveAt, "")
			}
		})
	})
}

// summaryPath files a run by month, day and hour, so that no tree grows large.
func summaryPath(run string) string {
	return fmt.Sprintf("runs/%s/%s/%s/%s.json", run[:6], run[6:8], run[9:11], run)
}
