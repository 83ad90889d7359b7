// Package stack knows the usual toolchains: how to recognise a project, which
// commands check it, and what it takes to run them on a checkout's own code.
package stack

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/input"
)

// Commands are the shell commands of a project. Any may be empty.
type Commands struct {
	Setup     string `json:"setup"`
	Test      string `json:"test"`
	Typecheck string `json:"typecheck"`
	Lint      string `json:"lint"`
}

// Checks lists the commands that judge a tree.
func (c Commands) Checks() []policy.Check {
	all := []policy.Check{{Name: "test", Command: c.Test}, {Name: "typecheck", Command: c.Typecheck}, {Name: "lint", Command: c.Lint}}
	return slices.DeleteFunc(all, func(check policy.Check) bool { return check.Command == "" })
}

// Detect returns the toolchains of the project in dir, and their commands. Those
// of several toolchains are chained.
func Detect(dir string, env []string) (names []string, all Commands) {
	p := project{dir, env}
	for _, toolchain := range []struct {
		name   string
		detect func(project) Commands
	}{{"Go", golang}, {"Rust", rust}, {"Node", node}, {"Python", python}} {
		found := toolchain.detect(p)
		if toolchain.name == "Python" && names != nil && !p.hasPythonTests() {
			found.Test = "" // the manifest is there for bindings or tools
		}
		if len(found.Checks()) > 0 {
			names = append(names, toolchain.name)
			all = Commands{chain(all.Setup, found.Setup), chain(all.Test, found.Test), chain(all.Typecheck, found.Typecheck), chain(all.Lint, found.Lint)}
		}
	}
	return names, all
}

func chain(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + " && " + second
}

type project struct {
	dir string
	env []string
}

// has reports whether any glob matches a file.
func (p project) has(globs ...string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return len(globIn(p.dir, glob)) > 0 })
}

func (p project) read(name string) string {
	if info, err := os.Stat(filepath.Join(p.dir, name)); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := input.Read(filepath.Join(p.dir, name))
	return string(data)
}

func (p project) installed(program string) bool { return proc.Find(program, p.dir, p.env) != "" }

func golang(p project) Commands {
	if !p.has("go.mod") {
		return Commands{}
	}
	return Commands{Test: "go test ./...", Lint: "go vet ./..."}
}

func rust(p project) Commands {
	switch {
	case strings.Contains(p.read("Cargo.toml"), "[workspace]"):
		return Commands{Test: "cargo test --workspace"}
	case p.has("Cargo.toml"):
		return Commands{Test: "cargo test"}
	}
	return Commands{}
}

func node(p project) Commands {
	var manifest struct {
		Scripts                       map[string]string
		Dependencies, DevDependencies map[string]json.RawMessage
		Workspaces                    json.RawMessage
	}
	_ = json.Unmarshal([]byte(p.read("package.json")), &manifest) // an unreadable one has no scripts
	manager, install := "npm", "npm install --no-package-lock --no-audit --no-fund"
	switch {
	case p.has("pnpm-lock.yaml"):
		manager, install = "pnpm", "pnpm install --frozen-lockfile"
	case p.has("yarn.lock"):
		manager, install = "yarn", "yarn install --frozen-lockfile"
	case p.has("bun.lock", "bun.lockb"):
		manager, install = "bun", "bun install --frozen-lockfile"
	case p.has("package-lock.json", "npm-shrinkwrap.json"):
		install = "npm ci --no-audit --no-fund"
	}
	script := func(names ...string) string {
		for _, name := range names {
			if body := manifest.Scripts[name]; body != "" && !strings.Contains(body, "no test specified") {
				return strings.Replace(manager+" run "+name, "npm run test", "npm test", 1)
			}
		}
		return ""
	}
	if len(manifest.Dependencies)+len(manifest.DevDependencies)+len(manifest.Workspaces) == 0 {
		install = ""
	}
	return Commands{Setup: install, Test: script("test"), Typecheck: script("typecheck", "type-check"), Lint: script("lint")}
}

// DeclaresDependencies reports whether a change to the file calls for the
// set-up command again.
func DeclaresDependencies(file string) bool {
	return slices.Contains(manifests, path.Base(file)) || IsLockfile(file) || strings.Contains(file, "requirements") && strings.HasSuffix(file, ".txt")
}

var manifests = strings.Fields(`go.mod go.work Cargo.toml package.json pyproject.toml setup.py setup.cfg Pipfile environment.yml Gemfile composer.json pom.xml`)

// IsLockfile reports whether a package manager writes the file.
func IsLockfile(file string) bool {
	return slices.Contains(lockfiles, path.Base(file)) || path.Ext(file) == ".lock"
}

var lockfiles = strings.Fields("go.sum package-lock.json npm-shrinkwrap.json pnpm-lock.yaml bun.lockb")

// BuildCaches lists the folders that a checkout keeps from one tree to the
// next, because building them again is slow and their tool notices any change.
func BuildCaches(dir string) []string {
	if (project{dir: dir}).has("Cargo.toml") {
		return []string{"target/"}
	}
	return nil
}
