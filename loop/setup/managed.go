package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy/input"
)

// A Managed file is one that kstrl writes for a person. Its last line holds a
// digest of the rest, so kstrl can tell, in any clone, whether it is still its own.
type Managed struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// The states of a managed file.
const (
	Missing  = "missing"
	Present  = "present"
	Outdated = "outdated" // as kstrl wrote it, but not as it would now
	Drifted  = "drifted"  // a person has edited it since
	Foreign  = "foreign"  // kstrl did not write it
)

var seal = regexp.MustCompile(`(?m)^(?:#|<!--) Written by git kstrl \(([0-9a-f]+)\).*\n?`)

func (m Managed) sealed() []byte {
	line := fmt.Sprintf("Written by git kstrl (%s), which leaves it alone once it is edited.", record.Key(m.Text))
	if strings.HasPrefix(m.Text, "<") {
		return []byte(m.Text + "<!-- " + line + " -->\n")
	}
	return []byte(m.Text + "# " + line + "\n")
}

// State compares the file with what kstrl wrote, and would write.
func (m Managed) State() string {
	data, err := input.Read(m.Path)
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")) // as git may check it out
	found := seal.FindSubmatch(data)
	switch info, linkErr := os.Lstat(m.Path); {
	case errors.Is(linkErr, fs.ErrNotExist):
		return Missing
	case err != nil || found == nil || !info.Mode().IsRegular():
		return Foreign
	case string(found[1]) != record.Key(string(seal.ReplaceAll(data, nil))):
		return Drifted
	case string(found[1]) != record.Key(m.Text):
		return Outdated
	}
	return Present
}

// A Change is what is done to a managed file, or would be.
type Change struct {
	Path   string `json:"path"`
	State  string `json:"state"`  // before
	Action string `json:"action"` // write, remove or keep
}

// A Mode says what may be done to the files that are still kstrl's own.
type Mode int

// The modes.
const (
	Create Mode = iota
	Upgrade
	Remove
)

// Manage brings files to what a mode asks for or, if dry, only says what that would take.
func Manage(files []Managed, mode Mode, dry bool) (changes []Change, err error) {
	for _, m := range files {
		c := Change{m.Path, m.State(), "keep"}
		switch own := c.State == Present || c.State == Outdated; {
		case mode == Remove && own:
			if c.Action = "remove"; !dry {
				err = errors.Join(err, os.Remove(m.Path))
			}
		case mode != Remove && c.State == Missing, mode == Upgrade && c.State == Outdated:
			if c.Action = "write"; !dry {
				err = errors.Join(err, os.MkdirAll(filepath.Dir(m.Path), 0o777), os.WriteFile(m.Path, m.sealed(), 0o666))
			}
		}
		changes = append(changes, c)
	}
	return changes, err
}
