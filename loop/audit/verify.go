// Package audit answers questions about history without trusting whoever wrote
// it: whether commits were accepted, why a line is there, and how runs have gone.
package audit

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/input"
)

// Verified is the status of a commit that passes. Any other names what is wrong:
// missing, stale, corrupt, bad-signature, unsigned, untrusted, weaker-gates,
// contract-moved or rerun-failed.
const Verified = "verified"

// A Result is what Verify finds for one commit. Its four aspects are "" where
// there is no receipt to have them.
type Result struct {
	Commit  string `json:"commit"`
	Tree    string `json:"tree"`
	Subject string `json:"subject"`
	Status  string `json:"status"`
	Detail  string `json:"detail,omitempty"`
	Receipt string `json:"receipt,omitempty"`

	Integrity string `json:"integrity"` // ok or corrupt
	Signature string `json:"signature"` // valid, unsigned, unchecked or bad
	Trust     string `json:"trust"`     // trusted, untrusted or not-required
	Binding   string `json:"binding"`   // ok, stale, patch-matches or missing
	Signer    string `json:"signer,omitempty"`
	Rerun     string `json:"rerun,omitempty"`

	receipts []record.Receipt // those that lead to its tree, the last first
}

// A Verification is the answer for a range.
type Verification struct {
	Verified bool     `json:"verified"`
	Base     string   `json:"base"`
	Commits  []Result `json:"commits"`
}

// Options widen a verification.
type Options struct {
	Plan           string // a file, in the place of the one that the config names
	RequireSigners bool
	Rerun          bool
	Env            []string
}

type verifier struct {
	Options
	repo     *git.Repo
	store    *gitstore.Store
	config   *policy.Config // the base's
	hasGates bool           // it is committed there
	signers  []byte
	ledger   gitstore.Ledger
}

// signerFiles are where a base may list the keys that may sign receipts.
var signerFiles = []string{".kstrl/allowed_signers", "allowed_signers", ".allowed_signers", ".github/allowed_signers"}

// Verify requires an accepted receipt for the tree of every commit that tip has
// and base has not. Config and signers come from the base or from the operator.
func Verify(ctx context.Context, repo *git.Repo, store *gitstore.Store, base, tip git.Commit, options Options) (Verification, error) {
	v := &verifier{Options: options, repo: repo, store: store}
	commits, err := repo.Range(base.ID, tip.ID)
	if err = cmp.Or(err, v.load(base)); err != nil {
		return Verification{}, err
	}
	if len(commits) == 0 {
		return Verification{}, fmt.Errorf("there is no commit in %s..%s\nName a range, such as main..my-branch", record.Short(base.ID), record.Short(tip.ID))
	}

	answer := Verification{Verified: true, Base: base.ID}
	grounds := map[string]bool{base.Tree: true} // trees that a receipt may start from
	for _, commit := range commits {
		for _, id := range commit.Parents {
			if parent, err := repo.Commit(id); err == nil {
				grounds[parent.Tree] = true
			}
		}
		result := v.trace(commit.Tree, grounds, map[string]bool{})
		if result.Receipt == "" {
			result = v.explain(commit)
		}
		result.Commit, result.Tree, result.Subject = commit.ID, commit.Tree, record.Line(strings.SplitN(commit.Message, "\n", 2)[0], 72)
		answer.Commits = append(answer.Commits, result)
	}
	if err := v.contracts(answer.Commits, tip); err != nil {
		return answer, err
	}
	if options.Rerun {
		if err := v.rerun(ctx, base, commits, answer.Commits); err != nil {
			return answer, err
		}
	}
	answer.Verified = !slices.ContainsFunc(answer.Commits, func(r Result) bool { return r.Status != Verified })
	return answer, nil
}

func (v *verifier) load(base git.Commit) error {
	data, err := v.repo.Blob(base.Tree + ":" + policy.ConfigFile)
	v.hasGates = err == nil
	if data, err = input.Text(policy.ConfigFile, data); err == nil {
		v.config, err = policy.Parse(data, nil, nil)
	}
	if err != nil {
		return fmt.Errorf("at the base: %w", err)
	}
	for _, file := range signerFiles {
		if keys, err := v.repo.Blob(base.Tree + ":" + file); err == nil {
			keys, _ = input.Text(file, keys)
			v.signers, v.RequireSigners = slices.Concat(v.signers, bytes.ReplaceAll(keys, []byte("\r"), nil), []byte("\n")), true
		}
	}
	// A relative path would lead into the checkout, which the author may have written.
	if own := v.repo.Config("--type=path", "gpg.ssh.allowedSignersFile"); filepath.IsAbs(own) {
		keys, err := input.Read(own)
		if err != nil {
			return fmt.Errorf("gpg.ssh.allowedSignersFile in your git config: %w", err)
		}
		v.signers, v.RequireSigners = append(v.signers, keys...), true
	}
	v.ledger, err = v.store.Ledger()
	return err
}

// trace looks for receipts that lead to a tree from known ground, through any
// steps that a squash has left out. It returns the first way that verifies, or
// else the latest receipt's fault.
func (v *verifier) trace(tree string, grounds, visited map[string]bool) (first Result) {
	if visited[tree] {
		return first
	}
	visited[tree] = true
	for _, r := range v.ledger.Naming(tree) {
		if r.Verdict != record.Accepted || r.Tree != tree {
			continue
		}
		result := v.examine(r)
		if result.Status == Verified && !grounds[r.BaseTree] {
			earlier := v.trace(r.BaseTree, grounds, visited)
			if earlier.Receipt == "" {
				result.Status, result.Binding, result.Detail = "stale", "stale", "the tree was judged against a base that is not in this history"
			} else if earlier.Status != Verified {
				result = earlier
			}
			result.receipts = append([]record.Receipt{r.Receipt}, earlier.receipts...)
		}
		if result.Status == Verified {
			return result
		} else if first.Receipt == "" {
			first = result
		}
	}
	return first
}

// examine judges one receipt by itself.
func (v *verifier) examine(r gitstore.Stored) Result {
	result := Result{Status: Verified, Receipt: r.ID, Integrity: "ok", Trust: "not-required", Binding: "ok", receipts: []record.Receipt{r.Receipt}}
	fail := func(status, detail string) {
		if result.Status == Verified {
			result.Status, result.Detail = status, detail
		}
	}
	run, _ := v.store.Run(r.Run)
	blocked := slices.ContainsFunc(r.Checks, func(c record.Check) bool {
		return c.Blocks() && (c.Name != "review" || r.Gates.ReviewMode == policy.ReviewHard)
	})
	theirs, err := policy.Parse([]byte(r.Gates.Config), nil, nil)
	if blocked || err != nil || !slices.ContainsFunc(run.Receipts, func(d record.Decision) bool { return d.Receipt == r.ID && d.Object == r.Object }) {
		result.Integrity = "corrupt"
		fail("corrupt", "the receipt contradicts itself, or is not the one that its run recorded")
	}

	signature, _ := v.repo.Signature(r.Object, v.signers)
	result.Signature = cmp.Or(map[string]string{"G": "valid", "U": "valid", "N": "unsigned", "E": "unchecked"}[signature.Status], "bad")
	if result.Signer = cmp.Or(signature.Signer, signature.Key); signature.Trusted(v.signers) {
		result.Trust = "trusted"
	} else if v.RequireSigners {
		result.Trust = "untrusted"
	}
	switch {
	case result.Signature == "bad":
		fail("bad-signature", "the receipt's signature does not hold")
	case result.Trust == "untrusted" && result.Signature == "unsigned":
		fail("unsigned", "signers are required, and the receipt is not signed")
	case result.Trust == "untrusted":
		fail("untrusted", "the receipt's key is not an allowed signer's")
	}

	if v.hasGates && err == nil {
		if _, asked := v.config.Given["factory.review_mode"]; len(r.Stories) == 0 && !asked { // with no plan there is nothing to review by
			theirs.ReviewMode = v.config.ReviewMode
		}
		if !slices.ContainsFunc(r.Checks, func(c record.Check) bool { return c.Name == "contract" }) { // it was measured, whatever the mode
			theirs.ContractMode = v.config.ContractMode
		}
		if r.Merged == nil {
			theirs.ContractTest = v.config.ContractTest
		}
		if weaker := v.config.Weaker(theirs); weaker != nil {
			fail("weaker-gates", "it was judged more loosely than the base's config says: "+strings.Join(weaker, ", "))
		}
	}
	return result
}

// explain says why a commit has no receipt.
func (v *verifier) explain(commit git.Commit) Result {
	r, stale, err := v.store.ReceiptOf(commit)
	if err != nil || !stale {
		return Result{Status: "missing", Binding: "missing", Detail: "no accepted receipt has this tree; `git kstrl fetch` brings a remote's"}
	}
	result := Result{Status: "stale", Binding: "stale", Receipt: r.ID, Detail: "the tree has changed since it was judged"}
	if samePatch(v.repo, commit, r) {
		result.Binding, result.Detail = "patch-matches", "the patch matches, but the tree needs measuring again: `git kstrl accept`"
	}
	return result
}
