package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/git-kstrl/git-kstrl/policy/input"
)

// ErrNotAPlan marks text in which there is no task to find, such as a spec.
var ErrNotAPlan = errors.New("not a plan")

// A file is the text of a plan, and the way to the files around it.
type file struct {
	root string // empty if nothing around it may be read
	name string // from the root, if it lies inside
	data []byte
}

func open(root, name string) (file, error) {
	f := file{root: root, name: filepath.Clean(name)}
	if inside, err := filepath.Rel(root, f.path(name)); err == nil && filepath.IsLocal(inside) {
		f.name = inside
	}
	var err error
	f.data, err = input.Read(f.path(name))
	return f, err
}

func (f file) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(f.root, name)
}

// Load reads a plan of any format from a file, or from the folder that holds
// it. The name is absolute or relative to root. The error wraps fs.ErrNotExist
// if there is no such file, and ErrNotAPlan if it is prose.
func Load(root, name string) (Plan, error) {
	if info, err := os.Stat(file{root: root}.path(name)); err == nil && info.IsDir() {
		if name, err = only(root, name, "manifest.json", "prd.json", "tasks.md", "SPECS.md"); err != nil {
			return Plan{}, err
		}
	}
	f, err := open(root, name)
	if err != nil {
		return Plan{}, err
	}
	return f.read()
}

// Parse is Load for the text of one file, with nothing around it.
func Parse(name string, data []byte) (Plan, error) {
	data, err := input.Text(name, data)
	if err != nil {
		return Plan{}, err
	}
	return file{name: name, data: data}.read()
}

func (f file) read() (p Plan, err error) {
	var keys struct{ Components, UserStories json.RawMessage }
	switch {
	case !strings.EqualFold(filepath.Ext(f.name), ".json") && !bytes.HasPrefix(bytes.TrimSpace(f.data), []byte("{")):
		p, err = f.markdown()
	case json.Unmarshal(f.data, &keys) == nil && keys.Components != nil && keys.UserStories == nil:
		p, err = f.manifest()
	default:
		p, err = ParsePRD(f.name, f.data)
	}
	p.Source = f.name
	return p, err
}

// Find returns the repository's one plan, from the places where each format
// keeps its own. The error wraps fs.ErrNotExist if there is none.
func Find(root string) (string, error) {
	return only(root, ".", "scripts/kstrl/manifest.json", "prd.json", "scripts/ralph/prd.json", "SPECS.md",
		"specs/*/tasks.md", "openspec/changes/*/tasks.md", "docs/plans/*.md")
}

// only returns the one file under dir that matches a pattern.
func only(root, dir string, patterns ...string) (string, error) {
	var found []string
	for _, pattern := range patterns {
		matches, _ := fs.Glob(os.DirFS(file{root: root}.path(dir)), pattern) // the patterns are good
		for _, match := range matches {
			found = append(found, filepath.Join(dir, match))
		}
	}
	switch len(found) {
	case 0:
		return "", fmt.Errorf("%s: %w", dir, fs.ErrNotExist)
	case 1:
		return found[0], nil
	}
	return "", fmt.Errorf("there are %d plans: %s\nName one with --prd", len(found), strings.Join(found, ", "))
}

func (f file) markdown() (Plan, error) {
	return Plan{}, fmt.Errorf("%s: %w\nGive a prd.json or a manifest", f.name, ErrNotAPlan)
}
