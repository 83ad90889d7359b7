package git

import (
	"context"
	"os"
	"slices"
	"strings"
)

// signing says whether the operator signs every commit, and whether they have a
// key that they have not told git to leave unused.
type signing struct{ always, able bool }

func (r *Repo) findSigning() (s signing) {
	out, _ := r.Run("config", "--type=bool-or-str", "--get-regexp", `^(commit\.gpgsign|user\.signingkey)$`)
	choice := ""
	for line := range strings.Lines(out) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), "commit.gpgsign "); ok {
			choice = value
		}
	}
	return signing{always: choice == "true", able: out != "" && choice != "false"}
}

// SignsCommits reports whether the operator has git sign every commit.
func (r *Repo) SignsCommits() bool { return r.signing().always }

// HasKey reports whether the operator is set up to sign.
func (r *Repo) HasKey() bool { return r.signing().able }

// Signed is Commit with the operator's signature. If that cannot be had, it adds
// the commit unsigned and returns the reason too.
func (b *Batch) Signed(tree, message string, parents ...string) (Commit, error) {
	unsigned := b.Commit(tree, message, parents...)
	args := slices.Concat(durable, []string{"commit-tree", "-S", tree})
	for _, parent := range unsigned.Parents {
		args = append(args, "-p", parent)
	}
	objects := b.repo.Batch() // git must have the tree
	objects.Include(b)
	if err := objects.Apply(); err != nil {
		return unsigned, err
	}
	cmd := b.repo.command(context.Background(), args...)
	cmd.Stdin = strings.NewReader(message)
	cmd.Env = append(cmd.Env, b.repo.identity()...)
	id, err := output(cmd)
	if err == nil {
		unsigned.ID = strings.TrimSpace(id)
	}
	return unsigned, err
}

// TrySigning signs a commit that the repository never gets.
func (r *Repo) TrySigning() error {
	objects, err := os.MkdirTemp("", "kstrl-")
	if err != nil {
		return err
	}
	quarantine, err := r.Quarantine(objects)
	if err != nil {
		return err
	}
	defer quarantine.Discard()
	batch := quarantine.Batch()
	_, err = batch.Signed(batch.Tree("", nil), "Try the key\n")
	return err
}

// A Signature is what git makes of a commit's.
type Signature struct {
	Status      string // git's letter: G good and trusted, U good, N none, E cannot be checked, others bad
	Signer, Key string
}

// Trusted reports whether a signature is good, and by a key that git trusts or
// that allowedSigners names.
func (s Signature) Trusted(allowedSigners []byte) bool {
	return s.Status == "G" || s.Listed(allowedSigners)
}

// Listed reports whether a signature is good, and by a key that allowedSigners names.
func (s Signature) Listed(allowedSigners []byte) bool {
	ssh := strings.HasPrefix(s.Key, "SHA256:") // which git itself looks up in the list
	return ssh && s.Status == "G" || (s.Status == "G" || s.Status == "U") && s.Key != "" && slices.Contains(strings.Fields(string(allowedSigners)), s.Key)
}

// Signature checks a commit. SSH keys are trusted if allowedSigners lists them,
// and GPG keys if the operator's keyring trusts them.
func (r *Repo) Signature(commit string, allowedSigners []byte) (Signature, error) {
	if raw, err := r.Blob(commit); err != nil || !strings.Contains(string(raw), "\ngpgsig ") {
		return Signature{Status: "N"}, err
	}
	file, err := os.CreateTemp("", "kstrl-")
	if err != nil {
		return Signature{}, err
	}
	defer os.RemoveAll(file.Name())
	defer file.Close()
	if _, err := file.Write(allowedSigners); err != nil {
		return Signature{}, err
	}
	// Not rev-list, which in git 2.39 reads no signing config.
	out, err := r.Run("-c", "gpg.ssh.allowedSignersFile="+file.Name(), "log", "-1", "--no-show-signature", "--format=%G?%n%GS%n%GF", commit, "--")
	fields := strings.Split(out+"\n\n", "\n")
	if err != nil { // git gives up on a signature that it cannot even parse
		return Signature{Status: "B"}, nil
	}
	return Signature{fields[0], fields[1], fields[2]}, nil
}
