package plan

import (
	"io/fs"
	"os"
	"strings"

	"github.com/git-kstrl/git-kstrl/policy/input"
)

// The design documents of a plan share a budget, in bytes. Each is promised a
// minimum, so that a long one does not crowd out the rest.
const (
	documentBudget  = 24_000
	documentMinimum = 1200
	cutMark         = "\n[Cut here. The file has the rest.]\n"
)

// documents reads the text files that match the patterns, in that order. Neither
// a path nor a link leads out of the root.
func (f file) documents(patterns ...string) []Document {
	root, err := os.OpenRoot(f.root)
	if err != nil {
		return nil
	}
	defer root.Close()
	var found []Document
	for _, pattern := range patterns {
		names, _ := fs.Glob(root.FS(), pattern)
		for _, name := range names {
			if _, err := root.Stat(name); err != nil {
				continue
			}
			if data, err := input.Read(f.path(name)); err == nil {
				found = append(found, Document{name, string(data)})
			}
		}
	}
	return found
}

// fit cuts documents to the budget. What the minimums leave goes to the first.
func fit(documents []Document) []Document {
	documents = documents[:min(len(documents), documentBudget/documentMinimum)]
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

func cut(text string, room int) string {
	if len(text) <= room {
		return text
	}
	return text[:strings.LastIndexByte(text[:room-len(cutMark)], '\n')+1] + cutMark
}
