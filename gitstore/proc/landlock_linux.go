package proc

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	"golang.org/x/sys/unix"
)

// startLandlocked needs Linux 6.2. Before that, Landlock let any file be truncated.
func startLandlocked(cmd *exec.Cmd, rules []rule) error {
	fd, _, err := landlock.V3.NewRulesetFD(grants(rules)...)
	if err != nil {
		return err
	}
	ruleset := os.NewFile(uintptr(fd), "ruleset")
	defer ruleset.Close()
	cmd.ExtraFiles = append(cmd.ExtraFiles, ruleset)
	return cmd.Start()
}

// grants says the rules in Landlock's terms. It can only allow, and for a whole
// tree, so a folder above a narrower rule may only be listed, and each of its
// children gets a grant of its own.
func grants(rules []rule) []landlock.Rule {
	const (
		read   = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE
		write  = read | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
		manage = unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1
	)
	var all []landlock.Rule
	var visit func(path string, dir bool)
	visit = func(path string, dir bool) {
		allow := func(rights landlock.AccessFSSet) {
			all = append(all, landlock.PathAccess(rights, path).IgnoreIfMissing())
		}
		switch access := accessTo(rules, path); {
		case slices.ContainsFunc(rules, func(r rule) bool { return below(path, r.Path) }):
			allow(unix.LANDLOCK_ACCESS_FS_READ_DIR)
			entries, _ := os.ReadDir(path) // what cannot be listed stays out of reach
			for _, e := range entries {
				if e.Type() != os.ModeSymlink {
					visit(filepath.Join(path, e.Name()), e.IsDir())
				}
			}
		case access == ReadOnly:
			allow(read)
		case access == Writable && dir:
			allow(manage)
		case access == Writable:
			allow(write)
		}
	}
	visit("/", true)
	return all
}
