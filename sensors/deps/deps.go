// Package deps reads the dependencies of Go, npm, uv and Cargo projects, and
// finds their licences.
package deps

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/mod/modfile"
)

// A Dependency is a package from outside the project.
type Dependency struct {
	Ecosystem     string // go, npm, python or cargo
	Name, Version string
	File          string // that declares it

	folder string // npm: where it is installed, from the lockfile's folder
	stated string // npm: the licence that the lockfile gives
	index  string // python: the address of its index
}

var readers = map[string]func([]byte) ([]Dependency, error){
	"go.mod": goMod, "package.json": packageJSON, "package-lock.json": packageLock, "npm-shrinkwrap.json": packageLock,
	"uv.lock": uvLock, "pyproject.toml": pyproject, "Cargo.lock": cargoLock, "Cargo.toml": cargoManifest,
}

// Declares reports whether a file is a manifest or lockfile that Read knows.
func Declares(file string) bool { return readers[path.Base(file)] != nil }

// Read returns the dependencies in a manifest or lockfile, by name.
func Read(file string, data []byte) ([]Dependency, error) {
	if len(data) == 0 {
		return nil, nil
	}
	found, err := readers[path.Base(file)](data)
	for i := range found {
		found[i].File = file
	}
	slices.SortStableFunc(found, func(a, b Dependency) int { return cmp.Compare(a.Name, b.Name) })
	return found, err
}

func goMod(data []byte) ([]Dependency, error) {
	file, err := modfile.Parse("go.mod", data, nil)
	if err != nil {
		return nil, err
	}
	var found []Dependency
	for _, r := range file.Require {
		if !slices.ContainsFunc(file.Replace, func(by *modfile.Replace) bool { return by.Old.Path == r.Mod.Path }) {
			found = append(found, Dependency{Ecosystem: "go", Name: r.Mod.Path, Version: r.Mod.Version})
		}
	}
	for _, r := range file.Replace {
		if r.New.Version != "" { // else it is a folder
			found = append(found, Dependency{Ecosystem: "go", Name: r.New.Path, Version: r.New.Version})
		}
	}
	return found, nil
}

func packageJSON(data []byte) ([]Dependency, error) {
	var manifest struct{ Dependencies, DevDependencies, OptionalDependencies map[string]string }
	err := json.Unmarshal(data, &manifest)
	var found []Dependency
	for _, list := range []map[string]string{manifest.Dependencies, manifest.DevDependencies, manifest.OptionalDependencies} {
		for name, version := range list {
			d := Dependency{Ecosystem: "npm", Name: name, folder: "node_modules/" + name}
			if alias, ok := strings.CutPrefix(version, "npm:"); ok && alias != "" {
				d.Name = alias[:1] + strings.Split(alias[1:], "@")[0]
			}
			if kind, _, _ := strings.Cut(version, ":"); kind != "workspace" && kind != "file" && kind != "link" {
				found = append(found, d)
			}
		}
	}
	return found, err
}

func packageLock(data []byte) ([]Dependency, error) {
	var lock struct {
		Packages map[string]struct {
			Name, Version string
			License       json.RawMessage
			Link          bool
		}
	}
	err := json.Unmarshal(data, &lock)
	var found []Dependency
	for _, folder := range slices.Sorted(maps.Keys(lock.Packages)) {
		const modules = "node_modules/"
		if p, i := lock.Packages[folder], strings.LastIndex(folder, modules); i >= 0 && !p.Link {
			found = append(found, Dependency{Ecosystem: "npm", Name: cmp.Or(p.Name, folder[i+len(modules):]), Version: p.Version, folder: folder, stated: npmLicence(p.License)})
		}
	}
	return found, err
}

var (
	requirement = regexp.MustCompile(`^[\w.-]+`)
	separators  = regexp.MustCompile(`[-_.]+`)
)

func pythonName(name string) string {
	return separators.ReplaceAllString(strings.ToLower(requirement.FindString(strings.TrimSpace(name))), "-")
}

func uvLock(data []byte) ([]Dependency, error) {
	var lock struct {
		Package []struct {
			Name, Version string
			Source        struct{ Registry, Git, URL string }
		}
	}
	err := toml.Unmarshal(data, &lock)
	var found []Dependency
	for _, p := range lock.Package {
		if p.Source.Registry+p.Source.Git+p.Source.URL != "" {
			found = append(found, Dependency{Ecosystem: "python", Name: pythonName(p.Name), Version: p.Version, index: p.Source.Registry})
		}
	}
	return found, err
}

func pyproject(data []byte) ([]Dependency, error) {
	var manifest struct {
		Project struct {
			Name         string
			Dependencies []any
			Optional     map[string][]any `toml:"optional-dependencies"`
		}
		Groups map[string][]any         `toml:"dependency-groups"`
		Build  struct{ Requires []any } `toml:"build-system"`
		Tool   struct {
			UV struct {
				Dev []any `toml:"dev-dependencies"`
			}
			Poetry struct {
				Dependencies map[string]any
				Group        map[string]struct{ Dependencies map[string]any }
			}
		}
	}
	err := toml.Unmarshal(data, &manifest)
	var found []Dependency
	lists := slices.Concat(slices.Collect(maps.Values(manifest.Project.Optional)), slices.Collect(maps.Values(manifest.Groups)))
	lists = append(lists, manifest.Build.Requires, manifest.Tool.UV.Dev)
	tables := []map[string]any{manifest.Tool.Poetry.Dependencies}
	for _, group := range manifest.Tool.Poetry.Group {
		tables = append(tables, group.Dependencies)
	}
	for _, table := range tables {
		delete(table, "python")
		for name := range table {
			lists = append(lists, []any{name})
		}
	}
	for _, entry := range append(slices.Concat(lists...), manifest.Project.Dependencies...) {
		if text, ok := entry.(string); ok && pythonName(text) != pythonName(manifest.Project.Name) {
			found = append(found, Dependency{Ecosystem: "python", Name: pythonName(text)})
		}
	}
	return found, err
}

func cargoLock(data []byte) ([]Dependency, error) {
	var lock struct {
		Package []struct{ Name, Version, Source string }
	}
	err := toml.Unmarshal(data, &lock)
	var found []Dependency
	for _, p := range lock.Package {
		if p.Source != "" {
			found = append(found, Dependency{Ecosystem: "cargo", Name: p.Name, Version: p.Version})
		}
	}
	return found, err
}

// cargoTables is any level of a Cargo.toml. A dependency is a version or a table.
type cargoTables struct {
	Dependencies map[string]any
	Dev          map[string]any `toml:"dev-dependencies"`
	Build        map[string]any `toml:"build-dependencies"`
	Workspace    *cargoTables
	Target       map[string]*cargoTables
}

func cargoManifest(data []byte) ([]Dependency, error) {
	var top cargoTables
	err := toml.Unmarshal(data, &top)
	var found []Dependency
	for _, level := range append(slices.Collect(maps.Values(top.Target)), &top, cmp.Or(top.Workspace, &cargoTables{})) {
		for _, list := range []map[string]any{level.Dependencies, level.Dev, level.Build} {
			for name, entry := range list {
				details, _ := entry.(map[string]any)
				if renamed, _ := details["package"].(string); details["path"] == nil && details["workspace"] == nil {
					found = append(found, Dependency{Ecosystem: "cargo", Name: cmp.Or(renamed, name)})
				}
			}
		}
	}
	return found, err
}
