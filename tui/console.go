// Package tui is the console: a view of the refs, and never the record.
//
// A screen reads the store and returns rows of text, so it needs no terminal.
// terminal.go paints those rows and feeds in keys, clicks and changes. Start
// reading at console, then board.
package tui

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// Commands is how the console acts.
type Commands interface {
	// Run runs git kstrl with some arguments, in a process that outlives the
	// console. It returns the end of what that printed, and its exit code.
	Run(args ...string) (output string, exit int)
	// EditConfig gives the terminal to the user's editor.
	EditConfig() error
}

// Options say what to show.
type Options struct {
	Repo     *git.Repo
	Store    *gitstore.Store
	Commands Commands

	Run      string // the id of the run whose board comes first; "" for home
	Embedded bool   // in the command that makes that run, so that quitting stops it
	ASCII    bool
}

// A screen fills the space between the header and the footer. Only the top one
// is refreshed, ticked and viewed.
type screen interface {
	name() string
	refresh() error // the refs may have changed
	tick()          // a little time has passed
	view(width, height int) []line
	keys() []binding
}

// A host is what the console needs of a terminal.
type host interface {
	// background does work on another goroutine, and then what it returns on the console's.
	background(work func() (then func()))
	suspend(f func())
	bell()
	quit()
}

// The console is a stack of screens. It is used from one goroutine.
type console struct {
	Options
	host
	now    time.Time
	stack  []screen
	dialog *dialog

	logState string
	inbox    []record.Item // those that are open

	problem   error // of the last refresh
	flash     line
	flashEnds time.Time
	stopping  bool
}

func newConsole(options Options, h host) *console {
	c := &console{Options: options, host: h, now: time.Now()}
	if !c.Embedded {
		c.stack = append(c.stack, &home{console: c})
	}
	if c.Run != "" {
		c.stack = append(c.stack, c.newBoard(c.Run))
	}
	c.refresh()
	return c
}

func (c *console) top() screen { return c.stack[len(c.stack)-1] }

func (c *console) push(s screen) {
	c.stack = append(c.stack, s)
	c.refresh()
}

func (c *console) back() {
	c.stack = slices.Delete(c.stack, len(c.stack)-1, len(c.stack))
	c.refresh()
}

func (c *console) refresh() {
	if c.problem = c.readInbox(); c.problem == nil {
		c.problem = c.top().refresh()
	}
}

func (c *console) readInbox() error {
	state, err := c.Store.LogState()
	if state += c.now.Format("15:04"); err != nil || state == c.logState { // time alone ends a snooze
		return err
	}
	items, err := c.Store.Inbox()
	if err != nil {
		return err
	}
	items = slices.DeleteFunc(items, func(item record.Item) bool { return item.State != record.Open })
	if c.logState != "" && len(items) > len(c.inbox) {
		c.bell()
	}
	c.logState, c.inbox = state, items
	return nil
}

// waiting returns the open items of a run, or all of them for "".
func (c *console) waiting(run string) []record.Item {
	return slices.DeleteFunc(slices.Clone(c.inbox), func(item record.Item) bool { return !strings.HasPrefix(item.Receipt, run) })
}

func (c *console) say(text line) { c.flash, c.flashEnds = text, c.now.Add(5*time.Second) }

func (c *console) bindings() []binding {
	if c.dialog != nil {
		return append(c.dialog.keys(), binding{"ctrl-c", "", "Cancel", true, c.dialog.cancel})
	}
	nested := len(c.stack) > 1
	keys := append(c.top().keys(), binding{"esc", "back", "Back", nested, c.back})
	switch {
	case !c.Embedded:
		keys = append(keys, binding{"q ctrl-c", "quit", "Quit. Runs go on", true, c.quit})
	case c.stopping:
		keys = append(keys, binding{"q ctrl-c", "close", "Close the board while the run stops", true, c.quit})
	default:
		hint := "stop"
		if nested { // where q goes back
			hint = ""
		}
		keys = append(keys,
			binding{"q", "", "Back", nested, c.back},
			binding{"q ctrl-c", hint, "Stop the run, which can be resumed", true, func() { c.stopping = true; c.stop(c.Run) }},
			binding{"d", "detach", "Close the board. The run goes on in plain lines", !nested, c.quit})
	}
	return append(keys, binding{"?", "", "This help", c.top().name() != "help", c.help})
}

func (c *console) press(key string) bool {
	c.flash = nil
	return press(c.bindings(), key)
}

// frame returns the whole screen.
func (c *console) frame(width, height int) []line {
	if width < 40 || height < 14 {
		return fill(faint.of("The window is too small.").wrap(width), height)
	}
	var dialog []line
	if c.dialog != nil {
		dialog = c.dialog.view(width, height-8)
	}
	room := height - 2 - len(dialog)
	body := fill(c.top().view(width, room), room)
	for i := 0; i < len(body) && c.dialog != nil; i++ {
		body[i] = body[i].onClick(nil)
	}
	return slices.Concat([]line{c.header(width)}, body, dialog, []line{c.footer(width)})
}

func (c *console) header(width int) line {
	trail := []line{strong.of(filepath.Base(c.Repo.Root))}
	for _, s := range c.stack {
		trail = append(trail, plain.of(s.name()))
	}
	return spread(cat((accent|inverse|strong).of(" kstrl "), gap(1), join(" › ", trail...)),
		when(len(c.inbox) > 0, (warn|strong).f("◆ %d waiting for you ", len(c.inbox))), width)
}

func (c *console) footer(width int) line {
	left := hints(c.bindings(), width-10)
	switch {
	case c.dialog != nil:
		return cat(gap(1), left)
	case c.problem != nil:
		left = (bad | strong).f("✗ out of date: %s", c.problem)
	case c.flash != nil && c.now.Before(c.flashEnds):
		left = c.flash
	}
	return spread(cat(gap(1), left), hints([]binding{{"?", "help ", "", true, func() { c.press("?") }}}, width), width)
}

// A page is a screen of one text.
type page struct {
	*console
	title string
	text  pager
	more  []binding
}

func (c *console) newPage(title string, write func(*doc)) *page {
	return &page{console: c, title: title, text: pager{write: write}}
}

func (p *page) name() string    { return p.title }
func (p *page) refresh() error  { return nil }
func (p *page) tick()           {}
func (p *page) keys() []binding { return slices.Concat(p.more, p.reading(&p.text)) }

func (p *page) view(width, height int) []line {
	return p.text.view(box{title: strong.of(p.title), focused: true}, width, height)
}
