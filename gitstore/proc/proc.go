// Package proc runs a program together with everything that it starts, if need
// be in a cell, and takes output of any size in bounded memory.
package proc

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// grace is how long a process has to act on one signal before it gets the next.
const grace = 2 * time.Second

// Command describes one launch.
type Command struct {
	Args    []string
	Dir     string
	Env     []string // the whole environment
	Stdin   string
	Stdout  io.Writer
	Stderr  io.Writer     // nil interleaves it with Stdout
	Timeout time.Duration // none if zero or less
	Cell    *Cell
}

// Exit is how a launch ended.
type Exit struct {
	Code     int // 128+n after signal n, as in a shell
	TimedOut bool
	Stopped  bool // by its context
	Took     time.Duration
}

// NotRunnable reports whether a shell gave up on finding or executing a program.
func (e Exit) NotRunnable() bool { return e.Code == 126 || e.Code == 127 }

// Shell returns the arguments that run a command line.
func Shell(line string) []string { return []string{"/bin/sh", "-c", line} }

// Run starts the command in a session of its own and returns when nothing of
// it is left. Cancelling ctx ends it early, which is not an error: the error
// is for a program that could not start or output that could not be written.
func Run(ctx context.Context, c Command) (Exit, error) {
	began := time.Now()
	if c.Cell != nil {
		remove, err := c.furnish()
		if err != nil {
			return Exit{}, err
		}
		defer remove()
		if c.Cell.Hold != nil {
			defer c.Cell.Hold()()
		}
	}
	f := &family{mark: "KSTRL_LAUNCH=" + rand.Text()}
	defer f.release()
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Dir = c.Dir
	cmd.Env = append(slices.Clip(c.Env), "PWD="+c.Dir, f.mark)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}

	var p pipes
	p.connect(cmd, c)
	if p.fail(cmd.Err); p.err == nil && c.Cell == nil {
		p.fail(cmd.Start())
	} else if p.err == nil {
		p.fail(c.Cell.start(cmd, f))
	}
	p.closeChildEnds()
	if cmd.Process == nil {
		return Exit{}, p.drain()
	}

	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome
		close(exited)
	}()
	var deadline <-chan time.Time
	if c.Timeout > 0 {
		deadline = time.After(c.Timeout)
	}
	var exit Exit
	select {
	case <-exited:
	case <-ctx.Done():
		exit.Stopped = true
	case <-deadline:
		exit.TimedOut = true
	}
	f.group = cmp.Or(f.group, cmd.Process.Pid)
	f.end(exited)

	exit.Code, exit.Took = cmd.ProcessState.ExitCode(), time.Since(began)
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		exit.Code = 128 + int(status.Signal())
	}
	return exit, p.drain()
}

// pipes carries a child's standard streams. os/exec could do that, but its Wait
// would then not return while a grandchild holds one open.
type pipes struct {
	ours, theirs []*os.File
	copying      sync.WaitGroup
	mu           sync.Mutex
	err          error
}

func (p *pipes) connect(cmd *exec.Cmd, c Command) {
	cmd.Stdout = p.output(c.Stdout)
	cmd.Stderr = cmd.Stdout
	if c.Stderr != nil {
		cmd.Stderr = p.output(c.Stderr)
	}
	r, w, err := os.Pipe()
	p.fail(err)
	cmd.Stdin = r
	p.ours, p.theirs = append(p.ours, w), append(p.theirs, r)
	p.copying.Go(func() {
		_, _ = io.Copy(w, strings.NewReader(c.Stdin)) // the child need not read it
		_ = w.Close()
	})
}

func (p *pipes) output(to io.Writer) *os.File {
	r, w, err := os.Pipe()
	p.fail(err)
	p.ours, p.theirs = append(p.ours, r), append(p.theirs, w)
	p.copying.Go(func() {
		if _, err := io.Copy(to, r); !errors.Is(err, os.ErrDeadlineExceeded) {
			p.fail(err)
		}
		_ = r.Close()
	})
	return w
}

func (p *pipes) fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.err = errors.Join(p.err, err)
}

func (p *pipes) closeChildEnds() {
	for _, f := range p.theirs {
		_ = f.Close()
	}
}

// drain waits for the streams to end. The deadline is for a process that got
// away from its family and still holds one.
func (p *pipes) drain() error {
	for _, f := range p.ours {
		_ = f.SetDeadline(time.Now().Add(grace))
	}
	p.copying.Wait()
	return p.err
}
