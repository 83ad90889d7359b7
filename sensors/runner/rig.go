package runner

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
)

// ShimCommand is the first argument with which a shim calls this program.
const ShimCommand = "--shim"

// sessionVariable names the folder of one run of a command: what to run is
// read from it, and results are written to it.
const sessionVariable = "KSTRL_SESSION"

//go:embed hooks
var hooks embed.FS

// Install writes the shims and hooks below home, and returns env with them in place.
func Install(home string, env []string) ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	_ = fs.WalkDir(hooks, "hooks", func(path string, _ fs.DirEntry, _ error) error {
		if data, err := hooks.ReadFile(path); err == nil {
			files[path] = string(data)
		}
		return nil
	})
	imports := proc.Getenv(env, "PYTHONPATH") + ":" + filepath.Join(home, "hooks")
	for _, r := range All {
		for _, program := range r.Programs {
			if proc.Find(program, home, env) == "" { // a command may test for it
				_ = os.Remove(filepath.Join(home, "shims", program))
				continue
			}
			files["shims/"+program] = fmt.Sprintf("#!/bin/sh\nexec %s %s %s %s \"$@\"\n", proc.Quote(self), ShimCommand, proc.Quote(home), program)
		}
	}
	for name, content := range files {
		path := filepath.Join(home, name)
		if old, _ := os.ReadFile(path); string(old) != content {
			err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o700))
		}
	}
	return append(slices.Clip(env), "PYTHONPATH="+imports, "KSTRL_IMPORTS="+imports, "PATH="+filepath.Join(home, "shims")+":"+proc.Getenv(env, "PATH")), err
}

// A Session collects the results of one run of a command.
type Session struct{ Dir string }

// request is what a session asks of the runners.
type request struct {
	Root string `json:"root"`
	Only []Test `json:"only"` // nil for all
}

// NewSession prepares a run in the checkout at root, of only some tests or, given
// nil, of all. Runners that have none of those tests run nothing. Results are
// gathered below home, where no agent can reach them.
func NewSession(home, root string, only []Test) (*Session, error) {
	dir, err := os.MkdirTemp(home, "session-")
	if err != nil {
		return nil, err
	}
	data, _ := json.Marshal(request{root, only}) // plain data
	return &Session{dir}, os.WriteFile(filepath.Join(dir, "request"), data, 0o600)
}

// Env returns the variable that ties a command to the session.
func (s *Session) Env() string { return sessionVariable + "=" + s.Dir }

// Close removes the session.
func (s *Session) Close() { _ = os.RemoveAll(s.Dir) }

// Tests returns what the runners reported, by id.
func (s *Session) Tests() []Test {
	var tests []Test
	paths, _ := filepath.Glob(filepath.Join(s.Dir, "*.json"))
	for _, path := range paths {
		var more []Test
		if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &more) == nil {
			tests = append(tests, more...)
		}
	}
	return merged(tests)
}

// merged sorts results by id. Of several for one test, the worst stands.
func merged(tests []Test) []Test {
	rank := func(t Test) int { return strings.Index("unbuilt fail pass skipped", string(t.Status)) }
	slices.SortFunc(tests, func(a, b Test) int {
		if order := strings.Compare(a.ID, b.ID); order != 0 {
			return order
		}
		return rank(a) - rank(b)
	})
	return slices.CompactFunc(tests, func(a, b Test) bool { return a.ID == b.ID })
}

// numbered makes ids unique, for runners that allow two tests of one name.
func numbered(tests []Test) []Test {
	seen := map[string]int{}
	for i := range tests {
		t := &tests[i]
		if seen[t.ID]++; seen[t.ID] > 1 {
			suffix := fmt.Sprintf(" #%d", seen[t.ID])
			t.ID, t.Name = t.ID+suffix, t.Name+suffix
		}
	}
	return tests
}
