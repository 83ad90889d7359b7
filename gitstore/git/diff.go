package git

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

const maxDiff = 64 << 20

// ErrDiffTooLarge means that a change is more than kstrl will read.
var ErrDiffTooLarge = fmt.Errorf("the diff is over %d MiB", maxDiff>>20)

// Diff returns the change between two trees. Every file is shown as text, so
// that no attribute or diff driver can hide a line.
func (r *Repo) Diff(from, to string) ([]*gitdiff.File, error) {
	if from == to {
		return nil, nil
	}
	var patch cappedBuffer
	cmd := r.command(context.Background(), "-c", "diff.suppressBlankEmpty=false", "-c", "core.quotePath=true",
		"diff-tree", "-r", "-p", "-M", "-U10", "--text", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none", from, to)
	cmd.Stdout = &patch
	if _, err := output(cmd); patch.full {
		return nil, ErrDiffTooLarge
	} else if err != nil {
		return nil, err
	}
	files, _, err := gitdiff.Parse(&patch.buffer)
	return files, err
}

type cappedBuffer struct {
	buffer bytes.Buffer
	full   bool
}

func (c *cappedBuffer) Write(p []byte) (int, error) {
	if c.full = c.buffer.Len()+len(p) > maxDiff; c.full {
		return 0, ErrDiffTooLarge
	}
	return c.buffer.Write(p)
}

// Holds reports whether a line of some file in a tree contains the text.
func (r *Repo) Holds(tree, text string) (bool, error) {
	return answer(r.feed(strings.NewReader(text), "grep", "--quiet", "--text", "--fixed-strings", "-f", "-", tree))
}

// Uses counts how often a tree has each of some whole words.
func (r *Repo) Uses(tree string, words []string) (map[string]int, error) {
	out, err := r.feed(strings.NewReader(strings.Join(words, "\n")), "grep", "-h", "--only-matching", "--word-regexp", "--fixed-strings",
		"--no-color", "--no-line-number", "--no-column", "-I", "-f", "-", tree)
	_, err = answer(out, err)
	uses := map[string]int{}
	for word := range strings.FieldsSeq(out) {
		uses[word]++
	}
	return uses, err
}

// Patch returns the change to some paths, or to all, as people read it.
func (r *Repo) Patch(from, to string, paths ...string) (string, error) {
	return r.Run(append([]string{"--literal-pathspecs", "diff-tree", "-r", "-p", "-M", "--text", "--no-ext-diff", "--no-textconv", "--end-of-options", from, to, "--"}, paths...)...)
}

// PatchID names a change by the lines that it adds and removes, wherever they are.
func PatchID(files []*gitdiff.File) string {
	hash := sha256.New()
	for _, file := range files {
		_, _ = fmt.Fprintf(hash, "%q %q %o\n", file.OldName, file.NewName, file.NewMode)
		for _, hunk := range file.TextFragments {
			for _, line := range hunk.Lines {
				if line.Op != gitdiff.OpContext {
					_, _ = io.WriteString(hash, line.String())
				}
			}
		}
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil))
}

// Mention lists the files of a tree that have a whole word.
func (r *Repo) Mention(tree, word string) ([]string, error) {
	out, err := r.Run("grep", "-z", "--files-with-matches", "--word-regexp", "--fixed-strings", "--no-color", "-I", "-e", word, tree)
	_, err = answer(out, err)
	return splitNul(strings.ReplaceAll(out, tree+":", "")), err
}
