package confine

import (
	"cmp"
	"os"
	"path/filepath"
	"syscall"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
)

// standIn is the global git config of an operator who has none, while a cell is
// in use: only a file that exists can be made read-only.
const standIn = "# git kstrl keeps this place while an agent or a check runs, and then removes the file.\n"

func (c *Cells) gitConfig() string {
	return cmp.Or(proc.Getenv(c.env, "GIT_CONFIG_GLOBAL"), filepath.Join(c.home, ".gitconfig"))
}

// holdGitConfig makes sure that the file exists. Each launch, of any process,
// has a shared lock on a stand-in, and the last removes it.
func (c *Cells) holdGitConfig() (release func()) {
	path := c.gitConfig()
	for c.Mechanism().Mounts() {
		if made, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err == nil {
			_, _ = made.WriteString(standIn) // an empty one does as well
			_ = made.Close()
		}
		file, err := os.Open(path)
		if err != nil {
			break
		}
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_SH)
		held, _ := file.Stat()
		if now, _ := os.Stat(path); !os.SameFile(held, now) { // the last launch has just removed it
			_ = file.Close()
			continue
		}
		return func() {
			defer file.Close()
			if text, _ := os.ReadFile(path); string(text) == standIn && syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
				_ = os.Remove(path)
			}
		}
	}
	return func() {}
}
