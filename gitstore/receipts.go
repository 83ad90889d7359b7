package gitstore

import (
	"cmp"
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
// the latest that judged the commit as it is. It is stale if the commit is code,
// and has another tree than the one that was judged.
func (s *Store) ReceiptOf(commit git.Commit) (r record.Receipt, stale bool, err error) {
	found := trailer.FindAllStringSubmatch(commit.Message, -1)
	if found == nil {
		commits, err := s.repo.Mentioning(receiptsPrefix, commit.ID)
		for _, id := range slices.Backward(commits) {
			if r, err = s.readReceipt(id); err != nil || r.Commit == commit.ID {
				return r, false, err
			}
		}
		return r, false, cmp.Or(err, ErrNotFound)
	}
	r, err = s.Receipt(found[len(found)-1][1])
	return r, r.Tree != commit.Tree && commit.Message != r.Ledger(), err
}

// Steps returns the accepted receipts that a run from tip builds on: those for
// the tip's own tree, and those of the branch whose tree is in the tip's
// history. Going by trees lets a step survive rewording and merging.
func (s *Store) Steps(branch string, tip git.Commit) ([]record.Receipt, error) {
	commits, err := s.repo.Mentioning(receiptsPrefix, branch, tip.Tree)
	if err != nil {
		return nil, err
	}
	var steps []record.Receipt
	for _, commit := range commits {
		r, err := s.readReceipt(commit)
		if err != nil {
			return nil, err
		}
		if r.Verdict == record.Accepted && (r.Branch == branch || r.Tree == tip.Tree) {
			steps = append(steps, r)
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

func (s *Store) readReceipt(commit string) (record.Receipt, error) {
	return read[record.Receipt](s.repo, commit+":receipt.json", "the receipt in "+record.Short(commit))
}
