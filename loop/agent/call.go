package agent

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// maxToolText is how much of a tool's input or output a transcript keeps.
const maxToolText = 4096

// A call gathers a Result while a program runs.
type call struct {
	Result
	req    Request
	stderr string     // its end
	mu     sync.Mutex // stdout and stderr take turns
}

func newCall(req Request) *call {
	return &call{req: req, Result: Result{Usage: record.Usage{LowerBound: true}}}
}

// launch runs a program, and passes on its two outputs in blocks of lines.
func (c *call) launch(ctx context.Context, cmd proc.Command, stdout, stderr func([]byte)) error {
	locked := func(handle func([]byte)) func([]byte) {
		return func(block []byte) {
			c.mu.Lock()
			defer c.mu.Unlock()
			handle(block)
		}
	}
	out := &proc.Lines{Max: 2*maxReply + 1<<20, Block: locked(stdout)} // a stream may repeat a reply in one line
	errs := &proc.Lines{Max: 64 << 10, Block: locked(func(block []byte) {
		c.stderr = record.Tail(c.stderr+string(block), 1000)
		stderr(block)
	})}
	cmd.Stdout, cmd.Stderr, cmd.Timeout = out, errs, c.req.Timeout
	var err error
	c.Exit, err = proc.Run(ctx, cmd)
	out.Flush()
	errs.Flush()
	if len(c.Reply) > maxReply {
		c.Reply = nil
	}
	return err
}

func (c *call) emit(kind EventKind, text string) {
	if c.req.Observe != nil && text != "" {
		c.req.Observe(Event{Kind: kind, Text: text})
	}
}

func (c *call) diagnose(block []byte) { c.emit(Diagnostic, string(block)) }

// say takes the agent's own words, the only place where a marker counts.
func (c *call) say(text string) {
	c.emit(Said, text)
	if words := strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(text), DoneMarker)); words != "" {
		c.Said = record.Tail(c.Said+"\n"+record.Tail(words, 2000), 2000)
	}
	if !strings.Contains(text, "<promise>") {
		return
	}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if reason, blocked := strings.CutPrefix(line, BlockedMarker); blocked {
			c.block(reason)
		}
		c.Done = c.Done || line == DoneMarker
	}
}

func (c *call) block(reason string) {
	c.Blocked = cmp.Or(record.Line(strings.TrimLeft(reason, ": "), 500), "it gave no reason")
}

func (c *call) refuse(what string) {
	c.emit(Refused, what)
	if len(c.Refusals) < 100 {
		c.Refusals = append(c.Refusals, record.Line(what, 200))
	}
}

// neverStarted makes a fault of a program that gave up before it did anything.
func (c *call) neverStarted() {
	c.Fault = Fault{Kind: Permanent, Reason: fmt.Sprintf("it exited with status %d: %s", c.Exit.Code, record.Line(c.stderr, 1000))}
}
