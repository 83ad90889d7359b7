package atlas

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/sensors/syntax"
)

// BytesPerToken is how every budget of tokens is measured.
const BytesPerToken = 4

const (
	maxEntries   = 8
	maxSymbols   = 6 // in an entry
	maxRelatives = 3
	maxDocuments = 25 // how far down the list a file that is no source may be

	// A file is described, or named, while it has this much of the best one's chance.
	worthDescribing = 1.0 / 50
	worthNaming     = 1.0 / 20000
)

// A Slice is what a chart has to say about one task.
type Slice struct {
	Files       []Entry  `json:"files"` // the likeliest first
	Conventions []string `json:"conventions"`
	Modules     []string `json:"modules"`
	Text        string   `json:"text"` // all of it, as a brief has it
	Tokens      int      `json:"tokens"`
}

// An Entry is a file that a task may touch. Only the first few have more than a path.
type Entry struct {
	Path       string          `json:"path"`
	Symbols    []syntax.Symbol `json:"symbols,omitempty"`
	ImportedBy []string        `json:"imported_by,omitempty"`
	Tests      []string        `json:"tests,omitempty"`
}

func (e Entry) String() string {
	var w strings.Builder
	w.WriteString(e.Path + "\n")
	for _, s := range e.Symbols {
		fmt.Fprintf(&w, "  %d: %s\n", s.Line, s.Signature)
	}
	if e.ImportedBy != nil {
		w.WriteString("  imported by: " + strings.Join(e.ImportedBy, ", ") + "\n")
	}
	if e.Tests != nil {
		w.WriteString("  tests: " + strings.Join(e.Tests, ", ") + "\n")
	}
	return w.String()
}

// Slice describes what a task most likely touches, within the settings' budget.
func (c *Chart) Slice(task string, settings policy.Context, checks []policy.Check) Slice {
	defer c.cache.save()
	task = task[:min(len(task), 64<<10)]
	s := Slice{Files: []Entry{}, Conventions: []string{}, Modules: []string{}}
	if !settings.Enabled {
		return s
	}
	budget := settings.Tokens * BytesPerToken
	conventions := section{heading: "Conventions and commands", room: budget / 10}
	if settings.Conventions {
		s.Conventions = conventions.fill(c.conventions(checks))
	}
	modules := section{heading: "Module map", room: budget / 20}
	if settings.ModuleMap {
		s.Modules = modules.fill(c.modules(modules.room))
	}

	chances, order := c.chances(c.weigh(task), signs), make([]int, len(c.files))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(chances[b], chances[a]) })
	within := func(part float64) int {
		n, _ := slices.BinarySearchFunc(order, part, func(i int, part float64) int { return cmp.Compare(part*chances[order[0]], chances[i]) })
		return n
	}
	likeliest := section{heading: "Files that the task most likely touches", room: budget / 3}
	for _, e := range c.describe(order[:min(within(worthDescribing), maxEntries)], task, chances, settings) {
		if !likeliest.add(e.String()) {
			break
		}
		s.Files = append(s.Files, e)
	}
	left, rest := budget-conventions.Len()-modules.Len()-likeliest.Len(), []string{}
	others := section{heading: "Other files that may matter, the likeliest first", room: left * 2 / 3}
	for _, i := range order[len(s.Files):within(worthNaming)] {
		if name := c.files[i].Path; !c.files[i].source && len(s.Files) >= maxDocuments {
			continue
		} else if len(rest) == 0 && others.add(name+"\n") {
			s.Files = append(s.Files, Entry{Path: name})
		} else {
			rest = append(rest, name)
		}
	}
	folded, count := byFolder(rest, left-others.Len())
	for _, name := range rest[:count] {
		s.Files = append(s.Files, Entry{Path: name})
	}
	s.Text = strings.TrimPrefix(likeliest.String()+others.String()+folded+conventions.String()+modules.String(), "\n")
	s.Tokens = (len(s.Text) + BytesPerToken - 1) / BytesPerToken
	return s
}

// byFolder lists as many of the first paths as there is room for, with each folder named once.
func byFolder(paths []string, room int) (text string, count int) {
	const heading = "\n## Less likely files, by folder\n\n"
	room -= len(heading)
	var folders []string
	names := map[string]string{}
	for _, full := range paths {
		folder, name := path.Dir(full)+"/:", " "+path.Base(full)
		if room -= len(name); names[folder] == "" {
			room -= len(folder) + 1
		}
		if room < 0 {
			break
		} else if names[folder] == "" {
			folders = append(folders, folder)
		}
		names[folder], count = names[folder]+name, count+1
	}
	for _, folder := range folders {
		text += folder + names[folder] + "\n"
	}
	if count == 0 {
		return "", 0
	}
	return heading + text, count
}

// A section takes text while it has room. Its heading comes with the first.
type section struct {
	strings.Builder
	heading string
	room    int
}

func (s *section) add(text string) bool {
	if s.Len() == 0 {
		text = "\n## " + s.heading + "\n\n" + text
	}
	if s.Len()+len(text) > s.room {
		return false
	}
	s.WriteString(text)
	return true
}

// fill adds the lines that fit, and returns them.
func (s *section) fill(lines []string) []string {
	return slices.DeleteFunc(append([]string{}, lines...), func(line string) bool { return !s.add(line + "\n") })
}

func (c *Chart) describe(chosen []int, task string, chances []float64, settings policy.Context) []Entry {
	entries, files := make([]Entry, len(chosen)), make([]git.File, len(chosen))
	for n, i := range chosen {
		files[n], entries[n].Path = c.files[i].File, c.files[i].Path
		if settings.Imports {
			entries[n].ImportedBy, entries[n].Tests = c.relatives(i, chances)
		}
	}
	if settings.Interfaces {
		files = slices.DeleteFunc(files, func(f git.File) bool { return language(f.Path) == "" })
		outlines, _ := c.derive('s', files, func() func(string, []byte) []byte { return outline }) // without them, paths remain
		for n, f := range files {
			var symbols []syntax.Symbol
			_ = json.Unmarshal(outlines[n], &symbols)
			entries[slices.IndexFunc(entries, func(e Entry) bool { return e.Path == f.Path })].Symbols = choose(symbols, newQuery(task))
		}
	}
	return entries
}

func outline(path string, data []byte) []byte {
	encoded, _ := json.Marshal(syntax.Symbols(path, data)) // plain data
	return encoded
}

// choose picks the symbols that are most like the task, and else public ones.
func choose(symbols []syntax.Symbol, q query) []syntax.Symbol {
	scores := bm25(slices.Concat(q.words, q.pairs), len(symbols), func(i int) (bag, int) {
		counts := tally{}
		words := counts.add([]byte(symbols[i].Name+" "+symbols[i].Signature), false)
		return counts.bag(), words
	})
	worth := map[syntax.Symbol]float64{}
	for i, s := range symbols {
		if worth[s] = scores[i]; s.Public {
			worth[s] += 0.5
		}
	}
	slices.SortStableFunc(symbols, func(a, b syntax.Symbol) int { return cmp.Compare(worth[b], worth[a]) })
	symbols = symbols[:min(len(symbols), maxSymbols)]
	slices.SortStableFunc(symbols, func(a, b syntax.Symbol) int { return a.Line - b.Line })
	for i := range symbols {
		symbols[i].Signature = record.Line(symbols[i].Signature, 140)
	}
	return symbols
}

// relatives returns the likeliest files that import one, and the tests that
// import it, are named after it or, in Go, share its package.
func (c *Chart) relatives(of int, chances []float64) (importers, tests []string) {
	target := c.files[of]
	folder, name := path.Split(target.Path)
	closeness := map[int]float64{}
	var related []int
	for i, f := range c.files {
		uses := slices.ContainsFunc(f.imports, func(targets []int) bool { return slices.Contains(targets, of) })
		if f.test && f.source && target.source && !target.test {
			testFolder, testName := path.Split(f.Path)
			isGo := language(name) == ".go"
			if subject(testName) == subject(name) && language(testName) == language(name) && !isGo {
				uses, closeness[i] = true, 2
			} else if isGo && testFolder == folder {
				if uses, closeness[i] = true, 1; subject(testName) == subject(name) {
					closeness[i] = 2
				}
			}
		}
		if uses {
			related = append(related, i)
		}
	}
	slices.SortStableFunc(related, func(a, b int) int { return cmp.Compare(closeness[b]+chances[b], closeness[a]+chances[a]) })
	for _, i := range related {
		if f := c.files[i]; f.test && len(tests) < maxRelatives {
			tests = append(tests, f.Path)
		} else if !f.test && len(importers) < maxRelatives {
			importers = append(importers, f.Path)
		}
	}
	return importers, tests
}
