package gitstore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// Moves are JSON lines in queue/<number>.jsonl, in a log or in the leases. A file
// is closed at this size, so that an append is cheap and a read needs few objects.
const movesPerFile = 32 << 10 // bytes

// Queue returns the fold of every writer's moves, and of those that a remote has decided.
func (s *Store) Queue() (record.Queue, error) {
	refs, err := s.repo.Refs(logPrefix, leasesRef)
	var files []string
	var from []git.Ref
	seen := map[string]bool{}
	for _, ref := range refs {
		entries, err := s.repo.Entries(ref.ID + ":queue")
		if !errors.Is(err, git.ErrMissing) {
			s.skip(err)
		}
		for _, entry := range entries {
			if id := entry.Hash.String(); !seen[id] {
				seen[id] = true
				files, from = append(files, id), append(from, ref)
			}
		}
	}
	blobs, moves := s.repo.Blobs(files), make([][]record.Move, len(files))
	inParallel(len(files), func(i int) {
		own := s.owns(from[i].Name)
		for line := range bytes.Lines(blobs[i]) {
			m, err := record.Decode[record.Move](line)
			if err == nil && m.Item != "" && !itemID.MatchString(m.Item) {
				err = errors.New("an item has no proper id")
			}
			if m.Own = own; err == nil {
				moves[i] = append(moves[i], m)
			} else {
				s.skip(fmt.Errorf("the queue of %s: %w", from[i].Name, err))
			}
		}
	})
	return record.FoldQueue(slices.Concat(moves...)), err
}

// Work returns what an item asks for.
func (s *Store) Work(e *record.Entry) (record.Work, error) {
	if !objectID.MatchString(e.Work) {
		return record.Work{}, fmt.Errorf("item %s names no work", e.ID)
	}
	work, err := read[record.Work](s.repo, e.Work+":work.json", "item "+e.ID)
	if err == nil && (work.Item != e.ID || work.Order != e.Order) {
		err = fmt.Errorf("item %s is not the one that was queued", e.ID)
	}
	return work, err
}

// A QueueTx is the queue as it stands, and a change to it that is written whole or not at all.
type QueueTx struct {
	record.Queue
	repo     *git.Repo
	redact   Redactor
	writer   string
	own      bool
	batch    *git.Batch
	subject  string
	lines    []byte
	works    []string
	branches []Update
	unsigned error
}

// ChangeQueue lets decide change the queue, and returns the result. With no
// remote the moves go to this clone's log. With one they go to its leases, and
// take effect only if nobody else's did meanwhile; decide is then called again.
func (s *Store) ChangeQueue(ctx context.Context, remote string, redact Redactor, decide func(*QueueTx) error) (q record.Queue, err error) {
	writer, err := s.ownWriter()
	if err != nil {
		return q, err
	}
	prepare := func(ref string) (tx *QueueTx, from, to string, err error) {
		tx = &QueueTx{repo: s.repo, redact: redact, writer: writer, own: remote == "", batch: s.repo.Batch()}
		tip, err := s.repo.Tip(ref)
		if err == nil {
			tx.Queue, err = s.Queue()
		}
		if err == nil {
			err = decide(tx)
		}
		if q = tx.Queue; err != nil || tx.lines == nil {
			return tx, "", "", err
		}
		return tx, tip.ID, tx.commit(tip), tx.unsigned
	}
	if remote != "" {
		err = s.lease(ctx, remote, func() (string, []Update, error) {
			tx, _, to, err := prepare(leasesRef)
			if err != nil || to == "" {
				return "", nil, err
			}
			return to, tx.branches, tx.batch.Apply()
		})
		return q, err
	}
	err = s.exclusively(func() error {
		tx, from, to, err := prepare(logPrefix + writer)
		if err != nil || to == "" {
			return err
		}
		tx.batch.Move(logPrefix+writer, from, to)
		return tx.batch.Apply()
	})
	return q, err
}

// Move makes a move, and reports whether the queue allowed it.
func (tx *QueueTx) Move(m record.Move) bool {
	m.Version, m.Clock, m.Writer, m.Time = record.Version, tx.Clock(m.Item), tx.writer, time.Now().UTC().Truncate(time.Microsecond)
	m.Until, m.Reason = m.Until.UTC().Truncate(time.Millisecond), record.Line(tx.redact(m.Reason), 500)
	if m.Own = tx.own; !tx.Apply(m) {
		return false
	}
	tx.subject += fmt.Sprintf(" %s %s,", cmp.Or(m.Item, "all"), m.To)
	tx.lines = append(append(tx.lines, marshal(m)...), '\n')
	return true
}

// Add queues an item, unless there is one with its id. It is signed as a receipt would be.
func (tx *QueueTx) Add(work record.Work, by string) bool {
	if tx.Entry(work.Item) != nil {
		return false
	}
	work.Version = record.Version
	data := tx.redact.encode(work)
	work, _ = record.Decode[record.Work](data) // it was just encoded
	tree, message := tx.batch.Tree("", map[string]string{"work.json": tx.batch.Blob(data)}), "item "+work.Item+"\n"
	commit := tx.batch.Commit(tree, message)
	if tx.repo.HasKey() {
		var err error
		if commit, err = tx.batch.Signed(tree, message); err != nil {
			tx.unsigned = fmt.Errorf("sign the item: %w\nUnlock your key, or set commit.gpgSign to false", err)
		}
	}
	tx.works = append(tx.works, commit.ID)
	return tx.Move(record.Move{Item: work.Item, To: record.StageQueued, By: by, Order: &work.Order, Work: commit.ID})
}

// Deliver has a remote's branches move together with the change, or not at all.
func (tx *QueueTx) Deliver(branches []Update) { tx.branches = append(tx.branches, branches...) }

// commit appends the moves to what a commit has.
func (tx *QueueTx) commit(tip git.Commit) string {
	var files int
	var last []byte
	if entries, _ := tx.repo.Entries(tip.Tree + ":queue"); tip.ID != "" { // it may have none
		files = len(entries)
		last, _ = tx.repo.Blob(tip.Tree + ":" + movesFile(files))
	}
	if len(last) == 0 || len(last) >= movesPerFile || last[len(last)-1] != '\n' {
		files, last = files+1, nil
	}
	tree := tx.batch.Tree(tip.Tree, map[string]string{movesFile(files): tx.batch.Blob(append(last, tx.lines...))})
	subject := record.Line("queue"+tx.subject[:len(tx.subject)-1], 100)
	return tx.batch.Commit(tree, subject+"\n", append([]string{tip.ID}, tx.works...)...).ID
}

func movesFile(n int) string { return fmt.Sprintf("queue/%06d.jsonl", n) }
