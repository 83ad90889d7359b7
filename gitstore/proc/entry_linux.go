package proc

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	"golang.org/x/sys/unix"
)

// An entry is what a new process does to itself before it becomes the program.
// Go runs no code between fork and exec, so this program is started once more to
// do it, with a socket to its parent.
type entry struct {
	Mechanism Mechanism
	Rules     []rule
	Offline   bool
	Listen    []string // addresses, for the parent to serve
}

const (
	entryFlag = "--enter-cell"
	toParent  = 3
)

// Entering here spares a launch the start-up of the packages above this one, and
// keeps it on one thread, to which capabilities belong.
func init() {
	if len(os.Args) > 3 && os.Args[1] == entryFlag {
		var e entry
		err := json.Unmarshal([]byte(os.Args[2]), &e)
		if err == nil {
			err = e.become(os.Args[3:])
		}
		_, _ = unix.Write(toParent, []byte(err.Error()))
		os.Exit(126)
	}
}

// wrap makes a command pass through the entry.
func (e entry) wrap(cmd *exec.Cmd, socket *os.File) error {
	self, err := os.Executable()
	data, _ := json.Marshal(e) // plain data
	cmd.Path, cmd.Args = "/proc/self/exe", append([]string{self, entryFlag, string(data)}, cmd.Args...)
	cmd.ExtraFiles = []*os.File{socket}
	return err
}

// become returns only if it fails.
func (e entry) become(args []string) (err error) {
	unix.CloseOnExec(toParent)
	switch e.Mechanism {
	case Namespaces:
		if err = e.mount(); err == nil && e.Offline {
			err = raiseLoopback()
		}
		err = errors.Join(err, dropPrivilege())
	case Landlock:
		err = landlock.V3.RestrictPaths(grants(e.Rules)...)
	}
	for _, address := range e.Listen {
		err = errors.Join(err, sendListener(address))
	}
	if err != nil {
		return fmt.Errorf("confine with %s: %w", e.Mechanism, err)
	}
	return &os.PathError{Op: "exec", Path: args[0], Err: syscall.Exec(args[0], args, os.Environ())}
}

// mount takes a copy of every tree before it covers any, since a hidden folder
// may hold one that is not.
func (e entry) mount() error {
	dir, err := unix.Getwd()
	mounts, trees := e.mounts()[1:], map[string]int{}
	for _, m := range mounts {
		if m.Access != Hidden && err == nil {
			trees[m.Path], err = unix.OpenTree(unix.AT_FDCWD, m.Path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
		}
	}
	seal := func(path string, flags uint) error {
		return unix.MountSetattr(unix.AT_FDCWD, path, flags, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	}
	if e.Rules[0].Access == ReadOnly && err == nil {
		err = seal("/", unix.AT_RECURSIVE)
	}
	if err != nil {
		return err
	}
	for _, m := range mounts {
		if m.Access == Hidden {
			err = unix.Mount("tmpfs", m.Path, "tmpfs", 0, "mode=755")
		} else if err = makeMountPoint(m.Path, trees[m.Path]); err == nil {
			err = unix.MoveMount(trees[m.Path], "", unix.AT_FDCWD, m.Path, unix.MOVE_MOUNT_F_EMPTY_PATH)
		}
		if m.Access == ReadOnly && err == nil {
			err = seal(m.Path, unix.AT_RECURSIVE)
		}
		if err != nil {
			return &os.PathError{Op: "mount", Path: m.Path, Err: err}
		}
	}
	for _, m := range mounts {
		if m.Access == Hidden {
			err = errors.Join(err, seal(m.Path, 0))
		}
	}
	return errors.Join(err, unix.Chdir(dir)) // the old one is under the mounts
}

// makeMountPoint makes a place for a tree, if a hidden folder has taken its own.
func makeMountPoint(path string, tree int) error {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) == nil {
		return nil
	}
	if unix.Fstat(tree, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		return os.MkdirAll(path, 0o755)
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644))
}

// dropPrivilege keeps the program from undoing the mounts.
func dropPrivilege() error {
	err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	if os.Geteuid() == 0 {
		return errors.Join(err, unix.Prctl(unix.PR_CAPBSET_DROP, unix.CAP_SYS_ADMIN, 0, 0, 0))
	}
	return errors.Join(err, unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &new([2]unix.CapUserData)[0]))
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	lo, _ := unix.NewIfreq("lo") // the name fits
	lo.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, lo)
}

func sendListener(address string) error {
	l, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	file, err := l.(*net.TCPListener).File()
	if err != nil {
		return err
	}
	return errors.Join(unix.Sendmsg(toParent, []byte(address), unix.UnixRights(int(file.Fd())), nil, 0), file.Close(), l.Close())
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
