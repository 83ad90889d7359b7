package agent

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
)

// A call builds a program's command line, and gathers a Result while it runs.
type call struct {
	Result
	req     Request
	spec    policy.Declaration
	cmd     proc.Command
	scratch string // a folder that lasts as long as the call
	err     error  // of building the command

	printed   bool   // anything, on stdout
	begun     bool   // the stream has shown its format
	ended     bool   // and has come to its last event
	complaint string // the end of stderr
}

func newCall(req Request, spec policy.Declaration) *call {
	return &call{req: req, spec: spec, Usage: record.Usage{LowerBound: true}}
}

func (c *call) judging() bool { return c.req.Role != Engineer }

func (c *call) check(err error) { c.err = errors.Join(c.err, err) }

func (c *call) args(args ...string) { c.cmd.Args = append(c.cmd.Args, args...) }

func (c *call) option(flag, value string) {
	if value != "" {
		c.args(flag, value)
	}
}

func (c *call) setenv(entries ...string) { c.cmd.Env = append(c.cmd.Env, entries...) }

// folder makes a folder in the scratch folder, and returns its path.
func (c *call) folder(name string) string {
	path := filepath.Join(c.scratch, name)
	c.check(os.MkdirAll(path, 0o700))
	return path
}

// file writes a file in the scratch folder, and returns its path.
func (c *call) file(name, text string) string {
	path := filepath.Join(c.folder(filepath.Dir(name)), filepath.Base(name))
	c.check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// left returns a file that the program wrote in the scratch folder, or nil.
func (c *call) left(name string) []byte {
	path := filepath.Join(c.scratch, name)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxReply {
		return nil
	}
	data, _ := os.ReadFile(path)
	return data
}

// borrow fills a scratch folder with links to those entries of another that keep accepts.
func (c *call) borrow(name, from string, keep func(entry string) bool) {
	dir := c.folder(name)
	entries, _ := os.ReadDir(from) // it need not exist
	for _, entry := range entries {
		if keep(entry.Name()) {
			c.check(os.Symlink(filepath.Join(from, entry.Name()), filepath.Join(dir, entry.Name())))
		}
	}
}

var errIdle = errors.New("idle")

// launch runs the command, and passes its two outputs to a stream in blocks of lines.
func (c *call) launch(ctx context.Context, s stream) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	awake := func() {}
	if c.req.Idle > 0 {
		idle := time.AfterFunc(c.req.Idle, func() { cancel(errIdle) })
		defer idle.Stop()
		awake = func() { idle.Reset(c.req.Idle) }
	}
	out := &proc.Lines{Max: 2*maxReply + 1<<20, Block: func(block []byte) { // a stream may repeat a reply in one line
		c.printed = true
		s.stdout(block)
	}}
	errs := &proc.Lines{Max: 64 << 10, Block: s.stderr}
	var turn sync.Mutex
	watched := func(lines io.Writer) writer {
		return func(p []byte) (int, error) {
			turn.Lock()
			defer turn.Unlock()
			awake()
			return lines.Write(p)
		}
	}
	c.cmd.Stdout, c.cmd.Stderr = watched(out), watched(errs)
	if c.Exit, err = proc.Run(ctx, c.cmd); c.Exit.Stopped && errors.Is(context.Cause(ctx), errIdle) {
		c.Exit.Stopped, c.Exit.TimedOut, c.Idle = false, true, true
	}
	out.Flush()
	errs.Flush()
	return err
}

type writer func([]byte) (int, error)

func (w writer) Write(p []byte) (int, error) { return w(p) }

// encode gives plain data as JSON.
func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // only a channel or a cycle could fail
	return strings.TrimSuffix(text.String(), "\n")
}
