package atlas

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/mod/modfile"
)

// A module is a name by which files of one language can be imported. A name that
// starts with a slash is a path from the top of the repository.
type module struct{ language, name string }

func language(file string) string {
	switch extension := path.Ext(file); extension {
	case ".go", ".py", ".rs", ".java":
		return extension
	case ".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".vue", ".svelte":
		return ".js"
	}
	return ""
}

// modulePath drops a file's extension, and a name that stands for its folder.
func modulePath(file string) string {
	if language(file) != "" {
		file = strings.TrimSuffix(file, path.Ext(file))
	}
	switch folder, name, _ := strings.CutLast(file, "/"); name {
	case "__init__", "index", "mod":
		return folder
	case "lib", "main":
		if strings.HasSuffix(folder, "/src") {
			return folder
		}
	}
	return file
}

// link finds the files behind each import. It goes by layout and runs no build
// tool, so it misses aliases that only a tool's settings declare.
func (c *Chart) link() {
	modules, known := map[module][]int{}, map[string]string{}
	for i, f := range c.files {
		for _, name := range c.names(f.Path, known) {
			key := module{language(f.Path), name}
			modules[key] = append(modules[key], i)
		}
	}
	for i := range c.files {
		f := &c.files[i]
		for name := range strings.SplitSeq(f.imported, "\n") {
			targets := resolve(modules, f.Path, name)
			if len(targets) > 1 && language(f.Path) != ".go" {
				targets = c.nearest(targets, f.Path)
			}
			if len(targets) > 0 && targets[0] != i && !slices.ContainsFunc(f.imports, func(known []int) bool { return known[0] == targets[0] }) {
				f.imports = append(f.imports, targets)
			}
		}
	}
}

// names returns what other files may call a file. known has the packages that
// have been worked out, by folder.
func (c *Chart) names(file string, known map[string]string) []string {
	full := modulePath("/" + file)
	names := []string{full}
	switch root, inside, hasRoot := strings.CutLast(full+"/", "/src/"); language(file) {
	case "":
		return nil
	case ".go":
		if strings.HasSuffix(file, "_test.go") {
			return nil
		}
		return []string{c.goPackage(path.Dir(file), known)}
	case ".py":
		top := path.Dir("/" + file)
		for top != "/" && c.blobs[top[1:]+"/__init__.py"] != "" {
			top = path.Dir(top)
		}
		names = append(names, strings.TrimPrefix(strings.TrimPrefix(full, top), "/"), strings.TrimPrefix(full, "/"))
	case ".java":
		_, name, _ := strings.CutLast(strings.ReplaceAll(full, "/src/", "/java/"), "/java/")
		names = append(names, name, full[1:])
	case ".rs":
		if hasRoot {
			names = append(names, path.Join(c.crate(root, known), inside))
		}
	case ".js":
		if hasRoot {
			names = append(names, path.Join(path.Base(root), inside), path.Join("@", inside), path.Join("~", inside))
		}
	}
	return slices.Compact(names)
}

// goPackage returns a folder's import path.
func (c *Chart) goPackage(folder string, known map[string]string) string {
	name, ok := known[folder]
	if !ok {
		if name = modfile.ModulePath([]byte(c.read(path.Join(folder, "go.mod")))); name == "" && folder != "." {
			name = c.goPackage(path.Dir(folder), known) + "/" + path.Base(folder)
		}
		known[folder] = name
	}
	return name
}

// crate returns the name of the crate in a folder, which starts with a slash.
func (c *Chart) crate(folder string, known map[string]string) string {
	name, ok := known[folder]
	if !ok {
		var manifest struct{ Package struct{ Name string } }
		_ = toml.Unmarshal([]byte(c.read((folder + "/Cargo.toml")[1:])), &manifest) // then it has no name
		name = strings.ReplaceAll(cmp.Or(manifest.Package.Name, "crate"), "-", "_")
		known[folder] = name
	}
	return name
}

func resolve(modules map[module][]int, from, name string) []int {
	lang := language(from)
	first, rest, _ := strings.Cut(name, "/")
	switch {
	case name == "":
		return nil
	case first == "." || first == "..":
		name = modulePath(path.Join("/", path.Dir(from), name))
	case lang == ".js" && len(first) > 1 && first[0] == '@':
		name = rest // a package of this workspace lies in a folder without its scope
	case lang == ".rs" && first == "crate":
		root, _, _ := strings.CutLast("/"+from, "/src/")
		name = root + "/src/" + rest
	case lang == ".rs" && (first == "self" || first == "super"):
		name = path.Join(modulePath("/"+from), strings.ReplaceAll(strings.TrimPrefix(name, "self/"), "super/", "../"))
	}
	for { // the last parts may name what is inside a module
		targets := modules[module{lang, name}]
		shorter, _, more := strings.CutLast(name, "/")
		if targets != nil || !more || lang == ".go" || lang == ".js" {
			return targets
		}
		name = shorter
	}
}

// nearest picks, among files of one name, the one whose path starts most like another.
func (c *Chart) nearest(files []int, to string) []int {
	best, longest := 0, -1
	for i, f := range files[:min(len(files), 100)] {
		n, name := 0, c.files[f].Path
		for n < min(len(name), len(to)) && name[n] == to[n] {
			n++
		}
		if n > longest {
			best, longest = i, n
		}
	}
	return files[best : best+1]
}
