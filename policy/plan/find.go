package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Find returns the repository's one plan, from the places where each format
// keeps its own. The error wraps fs.ErrNotExist if there is none.
func Find(root string) (string, error) {
	features := matches(root, ".", "specs/*/tasks.md")
	var pointer struct {
		Folder string `json:"feature_directory"`
	}
	if f, err := open(root, ".specify/feature.json"); err == nil && json.Unmarshal(f.data, &pointer) == nil && pointer.Folder != "" {
		if current := matches(root, pointer.Folder, "tasks.md"); len(current) > 0 {
			features = current
		}
	}
	found := slices.Concat(features, matches(root, ".",
		"scripts/kstrl/manifest.json", "prd.json", "scripts/ralph/prd.json", "specs.md", "openspec/changes/*/tasks.md", "docs/plans/*.md"))
	return only(".", slices.DeleteFunc(found, func(name string) bool {
		_, err := Load(root, name)
		return errors.Is(err, ErrNotAPlan)
	}))
}

// matches returns the files under dir that match a pattern, in any letter case.
func matches(root, dir string, patterns ...string) (found []string) {
	for _, pattern := range patterns {
		var either strings.Builder
		for _, c := range pattern {
			if c >= 'a' && c <= 'z' {
				fmt.Fprintf(&either, "[%c%c]", c, c-'a'+'A')
			} else {
				either.WriteRune(c)
			}
		}
		names, _ := fs.Glob(os.DirFS(file{root: root}.path(dir)), either.String()) // the patterns are good
		for _, name := range names {
			found = append(found, filepath.Join(dir, name))
		}
	}
	return found
}

func only(dir string, found []string) (string, error) {
	switch len(found) {
	case 0:
		return "", fmt.Errorf("%s holds no plan: %w\nName a plan's file", dir, fs.ErrNotExist)
	case 1:
		return found[0], nil
	}
	return "", fmt.Errorf("there are %d plans: %s\nName one with --prd", len(found), strings.Join(found, ", "))
}
