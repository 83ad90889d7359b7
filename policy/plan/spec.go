package plan

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// ManifestPath is where a decomposed spec is saved.
const ManifestPath = "scripts/kstrl/manifest.json"

const maxSpec = 512 << 10

// ReadSpec reads prose for the architect from a file, or from the spec.md of a
// folder, which its plan.md follows.
func ReadSpec(root, name string) (Document, error) {
	var more []byte
	if info, err := os.Stat(file{root: root}.path(name)); err == nil && info.IsDir() {
		design, _ := open(root, filepath.Join(name, "plan.md")) // there need be none
		name, more = filepath.Join(name, "spec.md"), design.data
	}
	f, err := open(root, name)
	text := bytes.TrimSpace(slices.Concat(f.data, []byte("\n\n"), more))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("there is no spec at %s\nGive --spec a file that says what is to be built", f.name)
	case err == nil && (len(text) == 0 || bytes.IndexByte(text, 0) >= 0):
		err = fmt.Errorf("%s is empty, or is not text\nWrite in it what is to be built", f.name)
	case len(text) > maxSpec:
		err = fmt.Errorf("%s is over the limit of %d KiB for a spec\nSplit it, and run the parts one after another", f.name, maxSpec>>10)
	}
	return Document{Path: f.name, Text: string(text)}, err
}

// Spec is the format of a plan that is made from its first document.
const Spec = "spec"

// FromSpec returns a plan with no component yet. If the project has no name, it is the file's.
func FromSpec(spec Document, project string) Plan {
	name := path.Base(strings.TrimSuffix(spec.Path, "/spec.md")) // a folder of that kind is named for its feature
	project = cmp.Or(project, Slug(strings.TrimSuffix(name, path.Ext(name))))
	return Plan{Header: record.Current, Title: record.Line(project, 200), Branch: BranchFor(project), Format: Spec, Documents: []Document{spec}, Components: []Component{}}
}

// PreferManifest returns the saved manifest if there is one, and else the other plan.
func PreferManifest(root, other string) string {
	if _, err := os.Stat(filepath.Join(root, ManifestPath)); err == nil {
		return ManifestPath
	}
	return other
}

// Save writes the plan at ManifestPath with its PRDs, and returns their paths.
// Unless it may replace files, it writes none if one is there.
func (p Plan) Save(root string, replace bool) ([]string, error) {
	files := p.Files(path.Dir(ManifestPath))
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(root, name)); err == nil && !replace {
			return nil, fmt.Errorf("%s exists, and may hold your edits\nMove it away, or replace it with --force", name)
		}
	}
	for _, name := range names {
		full := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(full), 0o777), os.WriteFile(full, files[name], 0o666)); err != nil {
			return nil, err
		}
	}
	return names, nil
}
