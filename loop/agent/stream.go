package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// maxToolText is how much of a tool's input or output a transcript keeps.
const maxToolText = 4096

// A stream reads one format of output into a call. Those that embed the call
// have its stderr and finish.
type stream interface {
	stdout(block []byte)
	stderr(block []byte)
	finish() // once the exit status is known
}

const plainText = "text"

var streams = map[string]func(*call) stream{
	plainText:  func(c *call) stream { return textStream{c} },
	"claude":   func(c *call) stream { return &claudeStream{call: c} },
	"codex":    func(c *call) stream { return codexStream{c} },
	"gemini":   func(c *call) stream { return &geminiStream{call: c} },
	"opencode": func(c *call) stream { return opencodeStream{c} },
	"prime":    func(c *call) stream { return primeStream{c} },
	"dsh":      func(c *call) stream { return dshStream{textStream{c}} },
}

// textStream takes all that is printed for the agent's own words.
type textStream struct{ *call }

func (s textStream) stdout(block []byte) {
	if !s.judging() {
		s.say(string(block))
	} else if s.emit(Said, string(block)); len(s.Reply) <= maxReply {
		s.Reply = append(s.Reply, block...)
	}
}

func (s textStream) finish() { s.begun, s.ended = true, true }

// decode passes each line of JSON to handle, which reports whether it knows the
// event. Once the format has shown itself, unknown events are dropped: they may
// hold reasoning.
func decode[E any](c *call, block []byte, handle func(E) bool) {
	for line := range bytes.Lines(block) {
		var event E
		_ = json.Unmarshal(line, &event) // a field of another shape costs only that field
		if handle(event) {
			c.begun = true
		} else if !c.begun || line[0] != '{' {
			c.emit(Diagnostic, record.Clip(string(bytes.TrimSpace(line)), maxToolText))
		}
	}
}

func (c *call) stderr(block []byte) {
	c.complaint = record.Tail(c.complaint+string(block), 400)
	c.emit(Diagnostic, string(block))
}

func (*call) finish() {}

// conclude says what became of a stream that has no proper end. Neither such a
// stream nor a failed call claims a story or gives a reply.
func (c *call) conclude(s stream) {
	s.finish()
	cut := c.Exit.Stopped || c.Exit.TimedOut
	switch {
	case c.Fault.Kind != "" || c.ended || cut:
	case c.begun:
		c.Fault = newFault(Transient, "its output broke off, and "+c.exited())
	case c.Exit.Code == 0 && c.printed:
		c.Degraded = append(c.Degraded, "its output was not the stream that it is known for, and was taken as text")
	default:
		c.Fault = newFault(Permanent, c.exited())
	}
	if c.Fault.Kind != "" {
		c.Done = false
	}
	if c.Fault.Kind != "" || !c.ended || len(c.Reply) > maxReply {
		c.Reply = nil
	}
}

func (c *call) exited() string {
	return strings.TrimSuffix(fmt.Sprintf("it exited with status %d: %s", c.Exit.Code, c.complaint), ": ")
}

func (c *call) emit(kind EventKind, text string) {
	if c.req.Observe != nil && text != "" {
		c.req.Observe(Event{Kind: kind, Text: text})
	}
}

// answer takes a whole message of the agent's. A judge's last is its reply.
func (c *call) answer(text string) {
	if c.say(text); c.judging() && text != "" {
		c.Reply = []byte(text)
	}
}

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
		} else if plugins, wanted := strings.CutPrefix(line, InstallMarker); wanted {
			c.Wants = strings.Fields(record.Line(strings.TrimLeft(plugins, ": "), 2000))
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

func (c *call) count(tokens ...uint32) {
	for _, n := range tokens {
		c.Usage.Tokens += int64(n)
	}
}

// price takes the cost of the whole call so far, if the agent gave a likely one.
func (c *call) price(usd *float64) {
	if usd != nil && *usd >= 0 && *usd < 1e9 {
		c.Usage.CostUSD, c.Usage.LowerBound = *usd, false
	}
}

// charge adds the cost of one request. Zero is what these agents report for a
// model whose price they do not know.
func (c *call) charge(usd float64) {
	if usd > 0 {
		c.price(new(c.Usage.CostUSD + usd))
	}
}

func describeTool(name string, input json.RawMessage) string {
	var known struct {
		Command, Code, FilePath, Pattern string
		Path                             string `json:"file_path"`
	}
	_ = json.Unmarshal(input, &known) // other tools are shown by name
	return record.Clip(strings.TrimSpace(name+" "+cmp.Or(known.Command, known.Code, known.Path, known.FilePath, known.Pattern)), maxToolText)
}

func startsWithAny(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
