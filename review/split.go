package review

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// partSize is the most diff, in bytes, that one call is given.
const partSize = 50_000

// split divides a diff into parts of about size bytes, and drops none of its
// text. It cuts between files where it can.
func split(files []*gitdiff.File, size int) []string {
	var parts []string
	var part strings.Builder
	for _, file := range files {
		for i, piece := range pieces(render(file), size) {
			if part.Len() > 0 && (i > 0 || part.Len()+len(piece) > size) {
				parts = append(parts, part.String())
				part.Reset()
			}
			if i > 0 {
				fmt.Fprintf(&part, "[%q, continued]\n", name(file))
			}
			part.WriteString(strings.TrimSuffix(piece, "\n") + "\n")
		}
	}
	return append(parts, part.String())
}

// pieces cuts text before a hunk, failing that between lines, and failing that
// between characters.
func pieces(text string, size int) []string {
	var cut []string
	for len(text) > size {
		end := strings.LastIndex(text[:size], "\n@@ ") + 1
		if end < size/2 {
			end = strings.LastIndex(text[:size], "\n") + 1
		}
		if end == 0 {
			end = len(strings.ToValidUTF8(text[:size], ""))
		}
		cut, text = append(cut, text[:end]), text[end:]
	}
	return append(cut, text)
}

// render gives a file's diff as text. A NUL byte alone does not make it binary,
// or one in a comment would hide a source file.
func render(file *gitdiff.File) string {
	text := file.String()
	if strings.Contains(text, "\x00") && !utf8.ValidString(text) {
		header := *file
		header.TextFragments = nil
		text = header.String() + "[binary content, not shown]\n"
	}
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

func name(file *gitdiff.File) string { return cmp.Or(file.NewName, file.OldName) }

func fileList(files []*gitdiff.File) string {
	var b strings.Builder
	for _, file := range files {
		fmt.Fprintf(&b, "%q\n", name(file))
	}
	return record.Clip(b.String(), 4000) + "\n"
}
