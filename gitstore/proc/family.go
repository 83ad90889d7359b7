package proc

import (
	"bytes"
	"io"
	"os"
	"strconv"
	"syscall"
	"time"
)

// A family is every process that one launch started: its process group, and
// those that left the group but are in its cell's user namespace, or still carry
// its mark in their environment.
type family struct {
	group     int
	mark      string
	namespace os.FileInfo
	held      []io.Closer // until it has ended
}

// adopt takes in all that share a process's user namespace, unless that is ours.
// The open file keeps the kernel from giving its number to another.
func (f *family) adopt(pid int) {
	file, err := os.Open(namespaceOf(strconv.Itoa(pid)))
	if err != nil {
		return
	}
	f.held = append(f.held, file)
	theirs, _ := file.Stat()
	if ours, err := os.Stat(namespaceOf("self")); err == nil && !os.SameFile(ours, theirs) {
		f.namespace = theirs
	}
}

func namespaceOf(pid string) string { return "/proc/" + pid + "/ns/user" }

func (f *family) release() {
	for _, held := range f.held {
		_ = held.Close()
	}
}

// end stops the leader, then whatever it left behind. The leader gets SIGINT
// first, because agents report what they have spent on that signal alone.
func (f *family) end(exited <-chan struct{}) {
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		select {
		case <-exited:
			continue
		default:
			_ = syscall.Kill(-f.group, sig)
		}
		select {
		case <-exited:
		case <-time.After(grace):
		}
	}
	<-exited
	f.sweep()
}

// EndMarked ends every process that has a NAME=VALUE entry in its environment.
// It is for those that a killed kstrl left behind, and works only on Linux.
func EndMarked(entry string) { (&family{mark: entry}).sweep() }

func (f *family) sweep() {
	left := f.marked()
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		if f.group != 0 {
			_ = syscall.Kill(-f.group, sig)
		}
		for _, pid := range left {
			_ = syscall.Kill(pid, sig)
		}
		for until := time.Now().Add(grace); len(left) > 0 && time.Now().Before(until); left = f.marked() {
			time.Sleep(5 * time.Millisecond)
		}
	}
}

// marked lists the living processes that belong to the family. Without /proc, as
// on macOS, it finds none, and the process group is all that can be ended.
func (f *family) marked() []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == os.Getpid() {
			continue
		}
		if f.has(entry.Name()) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (f *family) has(pid string) bool {
	if _, err := os.Readlink("/proc/" + pid + "/exe"); err != nil { // a zombie, a thread of the kernel, or not ours to see
		return false
	}
	if f.namespace != nil {
		if namespace, _ := os.Stat(namespaceOf(pid)); os.SameFile(namespace, f.namespace) {
			return true
		}
	}
	env, _ := os.ReadFile("/proc/" + pid + "/environ")
	return bytes.Contains(env, []byte(f.mark+"\x00"))
}
