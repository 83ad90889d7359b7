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
	"github.com/git-kstrl/git-kstrl/policy"
)

// cacheKey covers what a result depends on, as far as kstrl can see it.
func (s *Site) cacheKey(checks []policy.Check, subject ...any) string {
	self, _ := os.Executable()
	parts := []any{subject, checks, slices.Sorted(slices.Values(s.meter.env)), s.meter.overlay, s.meter.config.Sandbox, s.identify(proc.Quote(self)), s.identify(s.Commands.Setup)}
	for _, check := range checks {
		parts = append(parts, s.identify(check.Command))
	}
	return strings.TrimPrefix(record.Digest(parts), "sha256:")
}

// identify returns a command with the size and time of what it uses outside the
// checkout: its programs, the files that it names, and the usual toolchains,
// which a script or make may start. A meter looks once.
func (s *Site) identify(command string) []string {
	s.meter.mu.Lock()
	defer s.meter.mu.Unlock()
	if identity, ok := s.meter.identities[command]; ok {
		return identity
	}
	names := []string{"go", "python3", "python", "node", "cargo", "rustc", "cc"}
	var paths []string
	calls, _ := proc.Calls(command)
	for _, call := range calls {
		names = append(names, call[0])
		paths = append(paths, slices.DeleteFunc(call[1:], func(arg string) bool { return !filepath.IsAbs(arg) })...)
	}
	for _, name := range names {
		program := proc.Find(name, s.Dir, s.path)
		paths = append(paths, program, filepath.Dir(program)) // the folder changes when a package adds a program
	}
	identity := []string{command}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && filepath.IsAbs(path) && !strings.HasPrefix(path, s.Dir) {
			identity = append(identity, fmt.Sprint(path, info.Size(), info.ModTime().UnixNano()))
		}
	}
	s.meter.identities[command] = identity
	return identity
}

func (m *Meter) cacheFile(key string) string { return filepath.Join(m.pool.Dir, "passes", key) }

// recall returns a result of this meter, or a pass of an earlier one.
func recall[T any](m *Meter, key string) (T, bool) {
	m.mu.Lock()
	result, ok := m.results[key].(T)
	m.mu.Unlock()
	if !ok && !m.config.Remeasure {
		data, _ := os.ReadFile(m.cacheFile(key))
		ok = json.Unmarshal(data, &result) == nil
	}
	return result, ok
}

// remember keeps a result for this meter and, if it is a pass, for later ones.
func remember[T any](m *Meter, key string, result T, pass bool) {
	m.mu.Lock()
	m.results[key] = result
	m.mu.Unlock()
	if pass {
		data, _ := json.Marshal(result)
		_ = os.MkdirAll(filepath.Dir(m.cacheFile(key)), 0o700)
		_ = os.WriteFile(m.cacheFile(key), data, 0o600) // without it, the check runs again
	}
}
