package sensors

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/sensors/stack"
)

// cacheKey covers what a result depends on, as far as kstrl can see it.
func (s *Site) cacheKey(check stack.Check) string {
	env := slices.Sorted(slices.Values(s.meter.env))
	parts := []any{record.Version, s.Commit.Tree, check.Name, s.identify(check.Command), s.identify(s.Commands.Setup), env, s.meter.overlay}
	return strings.TrimPrefix(record.Digest(parts), "sha256:")
}

// identify returns a command with the size and time of what it uses outside the
// checkout: its programs, the files that it names, and the usual toolchains,
// which a script or make may start.
func (s *Site) identify(command string) []string {
	names := []string{"go", "python3", "python", "node", "cargo", "rustc", "cc"}
	var paths []string
	calls, _ := proc.Calls(command)
	for _, call := range calls {
		names = append(names, call[0])
		paths = append(paths, slices.DeleteFunc(call[1:], func(arg string) bool { return !filepath.IsAbs(arg) })...)
	}
	for _, name := range names {
		program := proc.Find(name, s.Dir, s.env)
		paths = append(paths, program, filepath.Dir(program)) // the folder changes when a package adds a program
	}
	identity := []string{command}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && filepath.IsAbs(path) && !strings.HasPrefix(path, s.Dir) {
			identity = append(identity, fmt.Sprint(path, info.Size(), info.ModTime().UnixNano()))
		}
	}
	return identity
}

func (m *Meter) cacheFile(key string) string { return filepath.Join(m.pool.Dir, "passes", key) }

// recall returns a result of this meter, or a pass of an earlier one.
func (m *Meter) recall(key string) (record.Check, bool) {
	m.mu.Lock()
	result, ok := m.results[key]
	m.mu.Unlock()
	if !ok {
		data, _ := os.ReadFile(m.cacheFile(key))
		ok = json.Unmarshal(data, &result) == nil && result.Status == record.Pass
	}
	result.Cached = true
	return result, ok
}

func (m *Meter) remember(key string, result record.Check) {
	if result.Unconfirmed || result.Status == record.Unknown {
		return
	}
	m.mu.Lock()
	m.results[key] = result
	m.mu.Unlock()
	if result.Status == record.Pass {
		result.Log, result.Command = "", m.Secrets.Redact(result.Command) // the log belongs to this run
		data, _ := json.Marshal(result)
		_ = os.MkdirAll(filepath.Dir(m.cacheFile(key)), 0o700)
		_ = os.WriteFile(m.cacheFile(key), data, 0o600) // without it, the check runs again
	}
}
