package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Access is what a process may do with a path and all below it.
type Access int

// The kinds of access, from most to least.
const (
	Writable Access = iota
	ReadOnly
	Hidden // for folders only
)

// A Mechanism is what keeps a process in its cell.
type Mechanism string

// The mechanisms. Mechanisms lists those of this system.
const (
	Unconfined  Mechanism = "none"
	Bubblewrap  Mechanism = "bubblewrap"
	Namespaces  Mechanism = "namespaces"
	Landlock    Mechanism = "landlock"
	SandboxExec Mechanism = "sandbox-exec"
)

// Mounts reports whether the mechanism gives a process namespaces of its own.
// Only those can take the network away, and let a program start its own sandbox.
func (m Mechanism) Mounts() bool { return m == Bubblewrap || m == Namespaces }

// A Cell is what a launch may reach. The nil cell confines nothing.
type Cell struct {
	Mechanism Mechanism
	// Paths are absolute, and those that do not exist are passed over. The nearest
	// decides; with none, a path is writable. So is a command's Dir, always.
	Paths map[string]Access
	// Offline leaves a loopback of its own, and a way to the Hosts, each HOST:PORT.
	Offline bool
	Hosts   []string
	// Hold, if set, is called before each launch, and its result after.
	Hold func() (release func())
}

// With returns the cell with further writable folders.
func (c *Cell) With(dirs ...string) *Cell {
	if c == nil {
		return nil
	}
	wider := *c
	wider.Paths = map[string]Access{}
	maps.Copy(wider.Paths, c.Paths)
	for _, dir := range dirs {
		wider.Paths[dir] = Writable
	}
	return &wider
}

// Nests reports whether a program in the cell can start a sandbox of its own.
func (c *Cell) Nests() bool { return c == nil || c.Mechanism.Mounts() }

// A rule gives the access to a real path. Rules are sorted, so that a folder
// comes before what is in it, and the first is for the root.
type rule struct {
	Path   string
	Access Access
}

func (c *Cell) rules() []rule {
	resolved := map[string]Access{"/": Writable}
	for path, access := range c.Paths {
		if path, err := filepath.EvalSymlinks(path); err == nil {
			resolved[path] = max(resolved[path], access)
		}
	}
	var rules []rule
	for _, path := range slices.Sorted(maps.Keys(resolved)) {
		if path == "/" || resolved[path] != accessTo(rules, path) {
			rules = append(rules, rule{path, resolved[path]})
		}
	}
	return rules
}

func accessTo(rules []rule, path string) Access {
	for _, r := range slices.Backward(rules) {
		if r.Path == path || below(r.Path, path) {
			return r.Access
		}
	}
	return Writable
}

func below(dir, path string) bool {
	return path != dir && strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// ancestors returns the writable folders above the paths that are not. Renaming
// one would make room for a forgery.
func ancestors(rules []rule) []string {
	var dirs []string
	for _, r := range rules {
		for dir := filepath.Dir(r.Path); r.Access != Writable && dir != "/"; dir = filepath.Dir(dir) {
			if accessTo(rules, dir) == Writable {
				dirs = append(dirs, dir)
			}
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// furnish gives a command its working folder and, where the cell may keep it from
// making files in the usual temporary folder, one of its own.
func (c *Command) furnish() (remove func(), err error) {
	if c.Cell = c.Cell.With(c.Dir); c.Cell.Mechanism != Landlock && c.Cell.Paths["/"] == Writable {
		return func() {}, nil
	}
	temp, err := os.MkdirTemp("", "kstrl-")
	c.Cell, c.Env = c.Cell.With(temp), append(slices.Clip(c.Env), "TMPDIR="+temp)
	return func() { _ = os.RemoveAll(temp) }, err
}

// Try returns an error unless the mechanism, here and now, lets a process write
// one folder and keeps it from writing a second and reading a third.
func (m Mechanism) Try(offline bool) error {
	if offline && !m.Mounts() {
		return errors.New("it cannot take the network away")
	}
	top, err := os.MkdirTemp("", "kstrl-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(top)
	hidden := filepath.Join(top, "hidden")
	if err := errors.Join(os.MkdirAll(hidden+"/open", 0o700), os.WriteFile(hidden+"/file", nil, 0o600)); err != nil {
		return err
	}
	var said strings.Builder
	exit, err := Run(context.Background(), Command{
		Args: Shell(`true >file && ! { true >../../file || true <../file; } 2>/dev/null`), Dir: hidden + "/open", Stdout: &said, Timeout: time.Minute,
		Cell: &Cell{Mechanism: m, Paths: map[string]Access{top: ReadOnly, hidden: Hidden}, Offline: offline},
	})
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("%s", cmp.Or(strings.TrimSpace(said.String()), "a trial process was not confined"))
	}
	return err
}
