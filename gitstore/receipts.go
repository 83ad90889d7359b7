package gitstore

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

var trailer = regexp.MustCompile(`(?m)^\s*` + record.ReceiptTrailer + `: (\S+)$`)

// Receipt returns the receipt with this id; the run's part of it may be
// shortened as for Run.
func (s *Store) Receipt(id string) (record.Receipt, error) {
	name, count, _ := strings.Cut(id, ".")
	if name == "" || count == "" {
		return record.Receipt{}, ErrNotFound
	}
	run, err := s.Run(name)
	for _, d := range run.Receipts {
		if d.Receipt == run.ID+"."+count {
			return s.readReceipt(d.Object)
		}
	}
	return record.Receipt{}, cmp.Or(err, ErrNotFound)
}

// ReceiptOf returns the receipt that a commit's trailer names or, without one,
// the latest for the commit or its tree. It is stale if the commit is code,
// and has another tree than the one that was judged.
func (s *Store) ReceiptOf(commit git.Commit) (r record.Receipt, stale bool, err error) {
	found := trailer.FindAllStringSubmatch(commit.Message, -1)
	if found == nil {
		ledger, err := s.Ledger()
		for _, stored := range ledger.Naming(commit.ID, commit.Tree) {
			if stored.Commit == commit.ID || stored.Tree == commit.Tree && stored.Verdict == record.Accepted {
				return stored.Receipt, false, nil
			}
		}
		return r, false, cmp.Or(err, ErrNotFound)
	}
	r, err = s.Receipt(found[len(found)-1][1])
	return r, r.Tree != commit.Tree && commit.Message != r.Ledger(), err
}

// Lane names the branch on which a component's steps wait to be merged into another.
func Lane(branch, component string) string { return branch + "--" + component }

// Steps returns the accepted receipts that a run from tip builds on: those for
// the tip's own tree, and those of the branch and its lanes whose tree is in the tip's
// history. Going by trees lets a step survive rewording and merging.
func (s *Store) Steps(branch string, tip git.Commit) ([]record.Receipt, error) {
	found, err := s.Receipts(branch, tip.Tree)
	if err != nil {
		return nil, err
	}
	var steps []record.Receipt
	for _, r := range found {
		if r.Verdict == record.Accepted && (r.Branch == branch || r.Branch == Lane(branch, r.Component) || r.Tree == tip.Tree) {
			steps = append(steps, r.Receipt)
		}
	}
	if len(steps) == 0 {
		return nil, nil
	}
	trees, err := s.repo.TreesSince(steps[0].Base, tip.ID)
	slices.Sort(trees)
	return slices.DeleteFunc(steps, func(r record.Receipt) bool {
		_, inHistory := slices.BinarySearch(trees, r.Tree)
		return !inHistory && r.Tree != tip.Tree
	}), err
}

// Stored is a receipt and the commit that holds it.
type Stored struct {
	record.Receipt
	Object string
}

// Receipts returns every writer's, oldest first; or, given texts, those whose
// ledger entries have one of them.
func (s *Store) Receipts(texts ...string) ([]Stored, error) {
	commits, err := s.repo.Mentioning(receiptsPrefix, texts...)
	return s.receiptsIn(commits), err
}

// A Ledger finds receipts by the trees and commits that their entries name, and
// reads only those. An entry is anyone's to write: check what the receipt says.
type Ledger struct {
	store   *Store
	entries []git.Commit     // the latest first
	byName  map[string][]int // places in entries
}

// Ledger reads every writer's entries.
func (s *Store) Ledger() (Ledger, error) {
	entries, err := s.repo.Messages(receiptsPrefix)
	l := Ledger{s, entries, map[string][]int{}}
	for i, entry := range entries {
		for _, id := range record.LedgerNames(entry.Message) {
			l.byName[id] = append(l.byName[id], i)
		}
	}
	return l, err
}

// Naming returns the receipts for any of some trees and commits, the latest first.
func (l Ledger) Naming(ids ...string) []Stored {
	var places []int
	for _, id := range ids {
		places = append(places, l.byName[id]...)
	}
	slices.Sort(places)
	var commits []string
	for _, i := range slices.Compact(places) {
		commits = append(commits, l.entries[i].ID)
	}
	return l.store.receiptsIn(commits)
}

func (s *Store) receiptsIn(commits []string) []Stored {
	names := make([]string, len(commits))
	for i, commit := range commits {
		names[i] = commit + ":receipt.json"
	}
	blobs, all := s.repo.Blobs(names), make([]Stored, len(commits))
	inParallel(len(all), func(i int) {
		if r, err := record.Decode[record.Receipt](blobs[i]); err == nil {
			all[i] = Stored{r, commits[i]}
		} else {
			s.skip(fmt.Errorf("the receipt in %s: %w", record.Short(commits[i]), err))
		}
	})
	return slices.DeleteFunc(all, func(r Stored) bool { return r.Object == "" })
}

// ReceiptsOf returns those of a run that can be read.
func (s *Store) ReceiptsOf(run record.Run) (receipts []record.Receipt) {
	for _, d := range run.Receipts {
		if r, err := s.readReceipt(d.Object); err == nil {
			receipts = append(receipts, r)
		}
	}
	return receipts
}

func (s *Store) readReceipt(commit string) (record.Receipt, error) {
	return read[record.Receipt](s.repo, commit+":receipt.json", "the receipt in "+record.Short(commit))
}
