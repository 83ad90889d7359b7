package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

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

func open(root, name string) (f file, err error) {
	f.root = root
	f.name = f.rel(f.path(name))
	f.data, err = input.Read(f.path(name))
	return f, err
}

// rel is the reverse of path.
func (f file) rel(path string) string {
	if inside, err := filepath.Rel(f.root, path); err == nil && filepath.IsLocal(inside) {
		return inside
	}
	return path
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
		if name, err = only(name, matches(root, name, "manifest.json", "prd.json", "tasks.md", "specs.md")); err != nil {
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
	case !utf8.Valid(f.data):
		err = fmt.Errorf("%s:%d: the text is not UTF-8\nSave the file as UTF-8", f.name, input.Line(f.data, bytes.IndexRune(f.data, utf8.RuneError)))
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
