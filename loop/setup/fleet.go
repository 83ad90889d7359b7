package setup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/policy/input"
)

// A Fleet is the file that lists a user's repositories, one to a line.
type Fleet string

// OpenFleet returns the one in the user's config directory.
func OpenFleet() (Fleet, error) {
	dir, err := os.UserConfigDir()
	return Fleet(filepath.Join(dir, "kstrl", "fleet")), err
}

// Roots returns the top folder of each repository.
func (f Fleet) Roots() (roots []string, err error) {
	data, err := input.Read(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimRight(line, "\r\n"); filepath.IsAbs(line) {
			roots = append(roots, line)
		}
	}
	return roots, err
}

// Change adds and removes repositories, all or none.
func (f Fleet) Change(add, remove []string) error {
	roots, err := f.Roots()
	if err != nil {
		return err
	} else if strings.ContainsAny(strings.Join(add, ""), "\r\n") {
		return errors.New("a path has a line break\nRename it")
	}
	roots = slices.DeleteFunc(append(roots, add...), func(root string) bool { return slices.Contains(remove, root) })
	slices.Sort(roots)
	next := string(f) + ".new"
	if err := errors.Join(os.MkdirAll(filepath.Dir(next), 0o777), os.WriteFile(next, []byte(strings.Join(slices.Compact(roots), "\n")+"\n"), 0o666)); err != nil {
		return err
	}
	return os.Rename(next, string(f))
}
