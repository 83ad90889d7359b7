package policy

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Scope says which paths a change may touch: those that are in every one of its
// lists. With no lists, that is all of them.
type Scope [][]string

// NewScope returns the scope of the lists that are not empty.
func NewScope(lists ...[]string) (Scope, error) {
	var scope Scope
	for _, list := range lists {
		for _, pattern := range list {
			if !doublestar.ValidatePattern(pattern) || slices.Contains(strings.Split(pattern, "/"), "..") {
				return nil, fmt.Errorf("the path %q is not valid\nGive a file, a folder or a glob, from the top of the repository", pattern)
			}
		}
		if len(list) > 0 {
			scope = append(scope, list)
		}
	}
	return scope, nil
}

// With returns the scope widened by some paths.
func (s Scope) With(paths ...string) Scope {
	wider := slices.Clone(s)
	for i := range wider {
		wider[i] = slices.Concat(wider[i], paths)
	}
	return wider
}

// Allows reports whether a change may touch a file.
func (s Scope) Allows(file string) bool {
	for _, list := range s {
		if len(list) > 0 && !Matches(list, file) {
			return false
		}
	}
	return true
}

func (s Scope) String() string {
	lists := make([]string, len(s))
	for i, list := range s {
		lists[i] = strings.Join(list, ", ")
	}
	return strings.Join(lists, "; and among those only ")
}

// Matches reports whether any pattern covers a file. A pattern is a file or
// folder, from the top of the repository, or a glob as in .gitignore.
func Matches(patterns []string, file string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return hasWordsOf(pattern, file) && covers(pattern, file) })
}

// hasWordsOf is a quick test that every match passes: a plain glob's literal parts are in the path.
func hasWordsOf(pattern, file string) bool {
	start := 0
	for i := 0; i <= len(pattern); i++ {
		if i < len(pattern) && pattern[i] != '*' && pattern[i] != '?' && pattern[i] != '/' {
			continue
		}
		if word := pattern[start:i]; word != "." && !strings.Contains(file, word) {
			return strings.ContainsAny(pattern, `[{\`) || strings.Contains(pattern, "..")
		}
		start = i + 1
	}
	return true
}

func covers(pattern, file string) bool {
	folderOnly, clean := strings.HasSuffix(pattern, "/"), path.Clean("/" + pattern)[1:]
	if clean == "" || file == clean && !folderOnly || strings.HasPrefix(file, clean+"/") {
		return true
	}
	if !strings.ContainsAny(clean, "*?[{") {
		return false
	}
	if !strings.Contains(strings.TrimSuffix(pattern, "/"), "/") {
		clean = "**/" + clean
	}
	if folder, ok := strings.CutSuffix(clean, "/**"); ok {
		clean, folderOnly = folder, true
	}
	return !folderOnly && doublestar.MatchUnvalidated(clean, file) || doublestar.MatchUnvalidated(clean+"/**/*", file)
}
