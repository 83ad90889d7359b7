package plan

import (
	"io/fs"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/git-kstrl/git-kstrl/policy/input"
)

// The design documents of a plan share a budget, in bytes. Each is promised a
// minimum, so that a long one does not crowd out the rest.
const (
	documentBudget  = 24_000
	documentMinimum = 1200
	maxDocuments    = documentBudget / documentMinimum
	cutMark         = "\n[Cut here. The file has the rest.]"
)

// beside returns the name of a file, given from the plan's folder.
func (f file) beside(name string) string { return filepath.Join(filepath.Dir(f.name), name) }

// documents reads the text files that have these names, or that lie in folders
// of these names. They go to a model, so it leaves out any that, by its path or
// through a link, is neither in the repository nor in the plan's folder.
func (f file) documents(names ...string) (found []Document) {
	within := func(dir, path string) bool {
		dir, _ = filepath.EvalSymlinks(dir)
		path, _ = filepath.EvalSymlinks(path)
		inside, err := filepath.Rel(dir, path)
		return dir != "" && err == nil && filepath.IsLocal(inside)
	}
	for _, name := range names {
		if name == "" || f.root == "" {
			continue
		}
		_ = filepath.WalkDir(f.path(name), func(path string, entry fs.DirEntry, err error) error {
			if len(found) == maxDocuments {
				return fs.SkipAll
			}
			if err != nil || entry.Type()&^fs.ModeSymlink != 0 || !within(f.root, path) && !within(f.path(f.beside(".")), path) {
				return nil //nolint:nilerr // each document is optional
			}
			if data, err := input.Read(path); err == nil && utf8.Valid(data) && len(data) > 0 {
				found = append(found, Document{f.rel(path), strings.ReplaceAll(string(data), "\r\n", "\n")})
			}
			return nil
		})
	}
	return found
}

// fit cuts documents to the budget. What the minimums leave goes to the first.
func fit(documents []Document) []Document {
	documents = documents[:min(len(documents), maxDocuments)]
	spare := documentBudget
	for _, d := range documents {
		spare -= min(len(d.Text), documentMinimum)
	}
	for i, d := range documents {
		room := spare + min(len(d.Text), documentMinimum)
		documents[i].Text = cut(d.Text, room)
		spare = room - len(documents[i].Text)
	}
	return documents
}

// cut ends text after the last line that fits, and never inside a block of code.
func cut(text string, room int) string {
	if len(text) <= room {
		return text
	}
	lines := strings.SplitAfter(text[:room-len(cutMark)], "\n")
	lines = lines[:len(lines)-1]
	end, inCode := 0, false
	kinds, _ := outline(strings.ReplaceAll(strings.Join(lines, ""), "\r", " "))
	for i, l := range kinds[:len(lines)] {
		if inCode = inCode != (l.kind == fence); !inCode {
			end = i + 1
		}
	}
	return strings.Join(lines[:end], "") + cutMark
}
