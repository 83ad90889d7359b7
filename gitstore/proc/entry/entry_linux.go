package entry

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// The command line is Flag, steps, "--" and the program's own. A step is one of
// the letters below, with its argument joined to it.
const (
	Flag = "--enter-cell"

	Bind     = 'b' // a path on itself
	Cover    = 'c' // a folder with an empty one
	Seal     = 's' // make read-only the mount at a path, and those now below it
	SealOne  = 'o' // the same, for that mount alone
	Loopback = 'u' // bring it up
	Drop     = 'd' // the privilege to undo any of this
	Restrict = 'r' // by the Landlock ruleset in file 4
	Listen4  = '4' // on a port of loopback, and send the socket to the parent
	Listen6  = '6'
)

// The files that an entry is started with. On the first it says why it failed.
const (
	parent  = 3
	ruleset = 4
)

func init() {
	if end := slices.Index(os.Args, "--"); end > 1 && end < len(os.Args)-1 && os.Args[1] == Flag {
		unix.CloseOnExec(parent)
		_, _ = unix.Write(parent, []byte(become(os.Args[2:end], os.Args[end+1:]).Error()))
		os.Exit(126)
	}
}

// become returns only if it fails. It takes a copy of every tree before it
// covers any, since a covered folder may hold one.
func become(steps, args []string) error {
	dir, err := unix.Getwd()
	if err != nil {
		return err
	}
	trees := map[string]int{}
	for _, step := range steps {
		if step[0] == Bind {
			if trees[step[1:]], err = unix.OpenTree(unix.AT_FDCWD, step[1:], unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE); err != nil {
				return &os.PathError{Op: "bind", Path: step[1:], Err: err}
			}
		}
	}
	for _, step := range steps {
		if err := take(step[0], step[1:], trees); err != nil {
			return &os.PathError{Op: "confine, at step " + step[:1], Path: step[1:], Err: err}
		}
	}
	if err = unix.Chdir(dir); err == nil { // the old one is under the mounts
		err = syscall.Exec(args[0], args, os.Environ())
	}
	return &os.PathError{Op: "exec", Path: args[0], Err: err}
}

func take(step byte, arg string, trees map[string]int) error {
	readOnly := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	port, _ := strconv.Atoi(arg)
	switch step {
	case Bind:
		return errors.Join(makeMountPoint(arg, trees[arg]), unix.MoveMount(trees[arg], "", unix.AT_FDCWD, arg, unix.MOVE_MOUNT_F_EMPTY_PATH))
	case Cover:
		return unix.Mount("tmpfs", arg, "tmpfs", 0, "mode=755")
	case Seal:
		return unix.MountSetattr(unix.AT_FDCWD, arg, unix.AT_RECURSIVE, readOnly)
	case SealOne:
		return unix.MountSetattr(unix.AT_FDCWD, arg, 0, readOnly)
	case Loopback:
		return raiseLoopback()
	case Drop:
		return dropPrivilege()
	case Restrict:
		return restrict()
	case Listen4:
		return listen(unix.AF_INET, &unix.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}})
	case Listen6:
		return listen(unix.AF_INET6, &unix.SockaddrInet6{Port: port, Addr: [16]byte{15: 1}})
	}
	return unix.EINVAL
}

// makeMountPoint makes a place for a tree, if a covered folder has taken its own.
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

func restrict() error {
	unix.CloseOnExec(ruleset)
	err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return errors.Join(err, errno)
	}
	return nil
}

func listen(family int, address unix.Sockaddr) error {
	socket, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	return errors.Join(unix.Bind(socket, address), unix.Listen(socket, unix.SOMAXCONN), unix.Sendmsg(parent, []byte{0}, unix.UnixRights(socket), nil, 0))
}
