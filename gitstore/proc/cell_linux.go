package proc

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/git-kstrl/git-kstrl/gitstore/proc/entry"
)

// Mechanisms lists those that this system may have, best first.
var Mechanisms = []Mechanism{Bubblewrap, Namespaces, Landlock}

// start launches a command in the cell, and tells the family how to know its members.
func (c *Cell) start(cmd *exec.Cmd, f *family) error {
	if !slices.Contains(Mechanisms, c.Mechanism) {
		return fmt.Errorf("this system has no %s", c.Mechanism)
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "cell"), os.NewFile(uintptr(pair[1]), "cell")
	defer ours.Close()
	defer theirs.Close()

	rules, g := c.rules(), gate(c.Hosts)
	var steps, addresses []string
	switch c.Mechanism {
	case Namespaces:
		steps = mountSteps(rules, c.Offline)
	case Landlock:
		steps = []string{string(entry.Restrict)}
	}
	if c.Offline && len(g) > 0 {
		addresses, cmd.Env = g.addresses(), append(cmd.Env, g.env()...)
	}
	for _, address := range addresses {
		host, port, _ := net.SplitHostPort(address)
		steps = append(steps, string(map[string]rune{"127.0.0.1": entry.Listen4, "::1": entry.Listen6}[host])+port)
	}
	if cmd.Args[0] = cmd.Path; steps != nil {
		self, _ := os.Executable() // for bwrap; the link still works after an upgrade
		cmd.Path, cmd.Args = "/proc/self/exe", slices.Concat([]string{self, entry.Flag}, steps, []string{"--"}, cmd.Args)
		cmd.ExtraFiles = []*os.File{theirs}
	}

	switch c.Mechanism {
	case Bubblewrap:
		err = startBubblewrap(cmd, f, rules, c.Offline)
	case Namespaces:
		err = startUnshared(cmd, f, c.Offline)
	default:
		err = startLandlocked(cmd, rules)
	}
	if _ = theirs.Close(); err != nil {
		return err
	}
	listeners, err := hear(ours)
	for i, l := range listeners {
		f.held = append(f.held, g.serve(l, addresses[i]))
	}
	return err
}

// hear returns the listeners that an entry sends before it becomes the program,
// or the reason why it did not.
func hear(from *os.File) (listeners []net.Listener, err error) {
	text, rights := make([]byte, 4096), make([]byte, unix.CmsgSpace(4))
	for {
		n, passed, _, _, err := unix.Recvmsg(int(from.Fd()), text, rights, unix.MSG_CMSG_CLOEXEC)
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil || n == 0:
			return listeners, err
		case passed == 0:
			return listeners, errors.New(string(text[:n]))
		}
		messages, _ := unix.ParseSocketControlMessage(rights[:passed]) // the kernel wrote it
		fds, _ := unix.ParseUnixRights(&messages[0])
		file := os.NewFile(uintptr(fds[0]), "gate")
		l, err := net.FileListener(file)
		if _ = file.Close(); err != nil {
			return listeners, err
		}
		listeners = append(listeners, l)
	}
}

// mounts returns the rules, with one more for each of their ancestors: a mount
// point cannot be renamed.
func mounts(rules []rule) []rule {
	mounts := slices.Clone(rules)
	for _, dir := range ancestors(rules) {
		mounts = append(mounts, rule{dir, Writable})
	}
	slices.SortFunc(mounts, func(a, b rule) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(mounts)
}

// mountSteps has the entry do what bubblewrap would.
func mountSteps(rules []rule, offline bool) []string {
	var steps, last []string
	for _, m := range mounts(rules) {
		if m.Access == Hidden {
			steps, last = append(steps, string(entry.Cover)+m.Path), append(last, string(entry.SealOne)+m.Path)
		} else if m.Path != "/" {
			steps = append(steps, string(entry.Bind)+m.Path)
		}
		if m.Access == ReadOnly {
			steps = append(steps, string(entry.Seal)+m.Path)
		}
	}
	if offline {
		last = append(last, string(entry.Loopback))
	}
	return slices.Concat(steps, last, []string{string(entry.Drop)})
}

// startBubblewrap gives the program a session apart from bwrap, which would die
// of the signal that asks the program to finish.
func startBubblewrap(cmd *exec.Cmd, f *family, rules []rule, offline bool) (err error) {
	if cmd.Path, err = exec.LookPath("bwrap"); err != nil {
		return errors.New("bwrap is not on PATH")
	}
	args := []string{"bwrap", "--unshare-user", "--new-session", "--cap-drop", "CAP_SYS_ADMIN", "--chdir", cmd.Dir}
	if offline {
		args = append(args, "--unshare-net")
	}
	var seal []string
	for _, m := range mounts(rules) {
		switch m.Access {
		case Writable:
			args = append(args, "--dev-bind", m.Path, m.Path)
		case ReadOnly:
			args = append(args, "--ro-bind", m.Path, m.Path)
		case Hidden:
			args, seal = append(args, "--tmpfs", m.Path), append(seal, "--remount-ro", m.Path)
		}
	}
	info, theirInfo, infoErr := os.Pipe()
	theirBlock, block, blockErr := os.Pipe()
	defer info.Close()
	defer block.Close() // which lets the program run
	fd := 3 + len(cmd.ExtraFiles)
	cmd.Args = slices.Concat(args, seal, []string{"--info-fd", fmt.Sprint(fd), "--block-fd", fmt.Sprint(fd + 1), "--"}, cmd.Args)
	cmd.ExtraFiles = append(cmd.ExtraFiles, theirInfo, theirBlock)
	if err = errors.Join(infoErr, blockErr); err == nil {
		err = cmd.Start()
	}
	_, _ = theirInfo.Close(), theirBlock.Close()
	var child struct {
		PID int `json:"child-pid"`
	}
	if data, _ := io.ReadAll(info); json.Unmarshal(data, &child) == nil { // or else bwrap says what went wrong
		f.group = child.PID
		f.adopt(child.PID)
	}
	return err
}

// startUnshared starts the entry in new namespaces, as the user who we are.
func startUnshared(cmd *exec.Cmd, f *family, offline bool) error {
	attr := cmd.SysProcAttr
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS
	if offline {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	if uid, gid := os.Geteuid(), os.Getegid(); uid == 0 {
		groups, _ := os.ReadFile("/proc/self/setgroups")
		attr.UidMappings, attr.GidMappings, attr.GidMappingsEnableSetgroups = everyID("uid_map"), everyID("gid_map"), string(groups) == "allow\n"
	} else {
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN}
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("make a user namespace: %w", err)
	}
	f.adopt(cmd.Process.Pid)
	return nil
}

// everyID maps each id that we have to itself, so that root can still read every file.
func everyID(table string) (ids []syscall.SysProcIDMap) {
	data, _ := os.ReadFile("/proc/self/" + table)
	for line := range strings.Lines(string(data)) {
		var first, outside, size int
		if _, err := fmt.Sscan(line, &first, &outside, &size); err == nil {
			ids = append(ids, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
		}
	}
	return ids
}
