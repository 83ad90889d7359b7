package gitstore

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// A Delivery is what else a receipt changes.
type Delivery struct {
	Tip      string   // of the branch now; "" if it does not exist yet
	Kind     string   // of the inbox item that a held verdict opens; "" for none
	Resolves []string // the items that acceptance makes needless
	Approves bool     // the receipt's approval is being given now
}

// Decide gives a receipt its id and stores it. If it is accepted, the same
// transaction makes the step, moves the receipt's branch to it, and puts a note
// on it; the branches that it merges go. A receipt with no branch is about its
// Commit, which only gets the note.
//
// A branch that someone has checked out or moved is left alone. The receipt and
// the step are then stored all the same, and the error says how to take it.
func (j *Journal) Decide(r record.Receipt, d Delivery) (record.Receipt, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	r.Version, r.Time = record.Version, time.Now().UTC().Truncate(time.Second)
	r.Run, r.ID = j.run.ID, fmt.Sprintf("%s.%d", j.run.ID, len(j.run.Receipts)+1)
	r.Checks = record.Shareable(r.Checks)
	plain := r
	r, err := record.Decode[record.Receipt](j.redact.encode(r))
	if err != nil {
		return r, err
	}

	// These stay, even if some variable that looks secret has the same value.
	r.Base, r.Tree, r.Commit, r.Branch, r.Merged = plain.Base, plain.Tree, plain.Commit, plain.Branch, plain.Merged

	var obstacle string
	err = j.transact(func(batch *git.Batch) (err error) {
		if r.Verdict == record.Accepted && r.Branch != "" {
			parents := []string{r.Base}
			for _, m := range r.Merged {
				parents = append(parents, m.Commit)
			}
			r.Commit = j.commit(batch, j.store.repo.SignsCommits(), r.Tree, r.CommitMessage(), parents...)
			obstacle, err = j.store.deliver(batch, r, d.Tip)
		}
		if r.Verdict == record.Accepted && err == nil {
			err = j.store.addNotes(batch, r)
		}
		if err = cmp.Or(err, j.store.addOps(batch, j.writer, opsFor(r, d)...)); err != nil {
			return err
		}
		return j.writeReceipt(batch, r)
	})
	if j.unsigned != nil {
		j.append(record.Event{Kind: record.Notice, Text: record.Line("could not sign: "+j.unsigned.Error(), 300)})
		j.unsigned = nil
	}
	if err == nil && obstacle != "" {
		err = fmt.Errorf("the step is accepted, but the branch %s %s\nTake it with `git merge %s`", r.Branch, obstacle, record.Short(r.Commit))
	}
	return r, err
}

func (j *Journal) writeReceipt(batch *git.Batch, r record.Receipt) error {
	object, err := j.addReceipt(batch, r)
	if err != nil {
		return err
	}
	e := record.Event{
		Kind: record.Decided, Component: r.Component, Attempt: r.Attempt, State: r.Verdict, Text: r.Reason,
		Decision: &record.Decision{Receipt: r.ID, Object: object, Commit: r.Commit},
	}
	for _, story := range r.Stories {
		e.Stories = append(e.Stories, story.ID)
	}
	for _, m := range r.Merged {
		e.Merged = append(e.Merged, m.Component)
	}
	earlier := j.candidates
	if r.Commit != "" && r.Branch != "" {
		j.candidates = append(j.candidates, r.Commit) // outlives its branch
	}
	e, line := j.stamp(e)
	if err := j.write(batch, line, func(batch *git.Batch, live string) { batch.Move(j.liveRef(), j.liveAt, live) }); err != nil {
		j.candidates = earlier
		return err
	}
	j.publish(e, line)
	return nil
}

// Redeliver moves a receipt's branch forward from tip to its step, and adds the
// note if that is missing. It finishes a delivery that stopped halfway.
func (s *Store) Redeliver(r record.Receipt, tip string) error {
	return s.exclusively(func() error {
		batch := s.repo.Batch()
		batch.Move("refs/heads/"+r.Branch, tip, r.Commit)
		return cmp.Or(s.addNotes(batch, r), batch.Apply())
	})
}

// deliver moves a receipt's branch from tip to its step, or says why it must not.
func (s *Store) deliver(batch *git.Batch, r record.Receipt, tip string) (obstacle string, err error) {
	worktrees, err := s.repo.Worktrees()
	if now, tipErr := s.repo.Tip("refs/heads/" + r.Branch); cmp.Or(err, tipErr) != nil || now.ID != tip {
		return "was moved during the run", cmp.Or(err, tipErr)
	} else if worktrees[r.Branch] != "" {
		return "is now checked out in " + worktrees[r.Branch], nil
	}
	batch.Move("refs/heads/"+r.Branch, tip, r.Commit)
	for _, m := range r.Merged {
		s.drop(batch, m, worktrees)
	}
	return "", nil
}

// Withdraw removes the branch of a component whose work is to be done again.
func (s *Store) Withdraw(m record.Merged) error {
	worktrees, err := s.repo.Worktrees()
	batch := s.repo.Batch()
	if err == nil && !s.drop(batch, m, worktrees) {
		err = fmt.Errorf("the branch %s was moved or checked out during the run\nPut it back at %s, switch away from it, and resume", m.Branch, record.Short(m.Commit))
	}
	if err != nil {
		return err
	}
	return batch.Apply()
}

// drop removes a component's branch, unless a person has made use of it.
func (s *Store) drop(batch *git.Batch, m record.Merged, worktrees map[string]string) bool {
	now, _ := s.repo.Tip("refs/heads/" + m.Branch)
	if now.ID != m.Commit || worktrees[m.Branch] != "" {
		return now.ID == ""
	}
	batch.Move("refs/heads/"+m.Branch, m.Commit, "")
	return true
}

func (s *Store) addNotes(batch *git.Batch, receipts ...record.Receipt) error {
	notes, err := s.repo.Tip(notesRef)
	if len(receipts) == 0 {
		return err
	}
	files := map[string]string{}
	for _, r := range receipts {
		// Git moves notes between folders as their number changes, and must not find one twice.
		paths := []string{r.Commit, r.Commit[:2] + "/" + r.Commit[2:4] + "/" + r.Commit[4:], r.Commit[:2] + "/" + r.Commit[2:]}
		var text []byte
		for _, path := range paths {
			if earlier, err := s.repo.Blob(notes.Tree + ":" + path); notes.ID != "" && err == nil {
				files[path], text = "", append(text, earlier...)
			}
		}
		if !strings.Contains(string(text), r.Note()) {
			text = append(text, r.Note()...)
		}
		files[paths[2]] = batch.Blob(text)
	}
	batch.Move(notesRef, notes.ID, batch.Commit(batch.Tree(notes.Tree, files), "note "+receipts[0].ID+"\n", notes.ID).ID)
	return err
}

// commit signs if it is to and can. A key that is locked must not cost a verdict.
func (j *Journal) commit(batch *git.Batch, sign bool, tree, message string, parents ...string) string {
	if !sign {
		return batch.Commit(tree, message, parents...).ID
	}
	commit, err := batch.Signed(tree, message, parents...)
	j.unsigned = cmp.Or(err, j.unsigned)
	return commit.ID
}

func (j *Journal) addReceipt(batch *git.Batch, r record.Receipt) (string, error) {
	ref := receiptsPrefix + j.writer
	last, err := j.store.repo.Tip(ref)
	tree := batch.Tree("", map[string]string{"receipt.json": batch.Blob(append(marshal(r), '\n'))})
	commit := j.commit(batch, j.store.repo.HasKey(), tree, r.Ledger(), last.ID)
	batch.Move(ref, last.ID, commit)
	return commit, cmp.Or(err, j.store.renewView(batch, ref, commit))
}

// renewView joins the receipts of all writers, given that the batch moves one ref to a tip.
func (s *Store) renewView(batch *git.Batch, moved, tip string) error {
	refs, err := s.repo.Refs(receiptsPrefix, viewRef)
	view, tips := "", strings.Fields(tip)
	for _, ref := range refs {
		if ref.Name == viewRef {
			view = ref.ID
		} else if ref.Name != moved && !slices.Contains(tips, ref.ID) {
			tips = append(tips, ref.ID)
		}
	}
	if len(tips) > 1 {
		tips = []string{batch.Commit(batch.Tree("", nil), fmt.Sprintf("Receipts of %d clones\n", len(tips)), tips...).ID}
	}
	if len(tips) > 0 {
		batch.Move(viewRef, view, tips[0])
	}
	return err
}
