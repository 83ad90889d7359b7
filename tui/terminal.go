package tui

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/tview"
)

// tickEvery is how often clocks and live transcripts are looked at. The screen
// is drawn only if that changes it.
const tickEvery = 500 * time.Millisecond

// A terminal is the console's host on a real screen.
type terminal struct {
	app     *tview.Application
	screen  tcell.Screen
	console *console
	rows    []line // as they were last drawn
	ascii   *strings.Replacer
	noColor bool

	input   *tview.InputField // nil unless something is being typed
	editing *field
}

// Show runs the console until the user quits or ctx ends. However that
// happens, even by a panic, it leaves the terminal as it found it.
func Show(ctx context.Context, options Options) error {
	screen, err := tcell.NewScreen()
	if err == nil {
		err = screen.Init()
	}
	if err != nil {
		return fmt.Errorf("open the terminal: %w\nCheck TERM, or use `git kstrl status --watch`", err)
	}
	return show(ctx, screen, options)
}

// opened is a screen that is ready. tview would open it again, and ignore a failure.
type opened struct{ tcell.Screen }

func (opened) Init() error { return nil }

func show(ctx context.Context, screen tcell.Screen, options Options) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer func() {
		if p := recover(); p != nil {
			screen.Fini()
			err = fmt.Errorf("the console crashed: %v\nNo run is harmed. Please report this:\n%s", p, debug.Stack())
		}
	}()
	t := &terminal{app: tview.NewApplication(), screen: screen, ascii: strings.NewReplacer(), noColor: os.Getenv("NO_COLOR") != ""}
	if options.ASCII || !strings.EqualFold(screen.CharacterSet(), "UTF-8") {
		t.ascii = strings.NewReplacer(strings.Fields(asciiSigns)...)
	}
	changes := options.Store.Watch(ctx)
	t.console = newConsole(options, t)
	t.app.SetScreen(opened{screen}).EnableMouse(true).EnablePaste(true).SetBeforeDrawFunc(t.draw).SetInputCapture(t.key).SetMouseCapture(t.mouse)
	screen.EnableMouse(tcell.MouseButtonEvents) // and not each move
	t.app.SetRoot(nothing(), false)
	go t.wake(changes)
	return t.app.Run()
}

func nothing() tview.Primitive {
	b := tview.NewBox()
	b.SetRect(0, 0, 0, 0)
	return b
}

func (t *terminal) wake(changes <-chan struct{}) {
	ticks := time.NewTicker(tickEvery)
	defer ticks.Stop()
	for {
		select {
		case _, open := <-changes:
			if !open {
				t.app.QueueUpdate(t.quit)
				return
			}
			t.update(t.console.refresh)
		case <-ticks.C:
			t.update(func() { t.console.top().tick() })
		}
	}
}

// update makes a change from another goroutine, and draws if it shows.
func (t *terminal) update(change func()) {
	t.app.QueueUpdate(func() {
		t.act(change)
		same := func(a, b line) bool {
			return slices.EqualFunc(a, b, func(a, b span) bool { return a.text == b.text && a.tone == b.tone })
		}
		if !slices.EqualFunc(t.console.frame(t.screen.Size()), t.rows, same) {
			t.app.ForceDraw()
		}
	})
}

// act makes a change, and then gives the keyboard to the field that is current, if any.
func (t *terminal) act(change func()) {
	t.console.now = time.Now()
	change()
	var current *field
	d := t.console.dialog
	if d != nil && len(d.fields) > 0 {
		current = &d.fields[d.at]
	}
	switch current {
	case t.editing:
	case nil:
		t.editing, t.input = nil, nil
		t.app.SetRoot(nothing(), false)
	default:
		t.editing, t.input = current, tview.NewInputField().SetFieldStyle(t.style(plain)).SetPlaceholder(current.example).SetPlaceholderStyle(t.style(faint))
		t.input.SetText(current.value).SetChangedFunc(d.typed).SetBackgroundColor(tcell.ColorDefault)
		t.app.SetRoot(t.input, false)
	}
}

func (t *terminal) background(work func() func()) {
	go func() {
		defer func() {
			if p := recover(); p != nil {
				stack := debug.Stack()
				t.update(func() { panic(fmt.Sprintf("%v\n%s", p, stack)) })
			}
		}()
		t.update(work())
	}()
}

func (t *terminal) suspend(f func()) { t.app.Suspend(f) }
func (t *terminal) bell()            { _ = t.screen.Beep() }
func (t *terminal) quit()            { t.app.Stop() }

func (t *terminal) key(e *tcell.EventKey) *tcell.EventKey {
	name := strings.ToLower(tcell.KeyNames[e.Key()])
	if e.Key() == tcell.KeyRune && e.Modifiers()&tcell.ModAlt == 0 {
		name = strings.Replace(string(e.Rune()), " ", "space", 1)
	}
	t.act(func() {
		if t.console.press(name) || t.input == nil {
			e = nil
		}
	})
	return e // what is left is typed
}

func (t *terminal) mouse(e *tcell.EventMouse, action tview.MouseAction) (*tcell.EventMouse, tview.MouseAction) {
	if e == nil {
		return nil, action
	}
	var at span
	if x, y := e.Position(); y >= 0 && y < len(t.rows) {
		bytes, _ := t.rows[y].measure(x)
		if _, rest := t.rows[y].split(bytes); rest != nil {
			at = rest[0]
		}
	}
	switch {
	case action == tview.MouseLeftDown && at.click != nil:
		t.act(at.click)
	case action == tview.MouseScrollUp && at.wheel != nil:
		at.wheel(-3)
	case action == tview.MouseScrollDown && at.wheel != nil:
		at.wheel(3)
	default:
		return e, action
	}
	return nil, action
}

// draw paints the console. tview then draws the input field over it.
func (t *terminal) draw(screen tcell.Screen) bool {
	screen.HideCursor()
	t.rows = t.console.frame(screen.Size())
	for y, row := range t.rows {
		x := 0
		for _, s := range row {
			width := line{s}.width()
			if s.tone&editable != 0 && t.input != nil {
				t.input.SetRect(x, y, width, 1)
			}
			screen.PutStrStyled(x, y, t.ascii.Replace(s.text), t.style(s.tone))
			x += width
		}
	}
	return false
}

// style uses the terminal's own colours and background, which suit its theme,
// light or dark.
func (t *terminal) style(of tone) tcell.Style {
	style := tcell.StyleDefault.Bold(of&strong != 0).Dim(of&(faint|strong) == faint).Reverse(of&inverse != 0)
	if t.noColor {
		return style
	}
	return style.Foreground([...]tcell.Color{good: tcell.ColorGreen, bad: tcell.ColorMaroon, warn: tcell.ColorOlive, busy: tcell.ColorTeal, accent: tcell.ColorNavy}[of&colour])
}

// asciiSigns is each sign that the console draws, and what stands for it.
const asciiSigns = `╭ + ╮ + ╰ + ╯ + ─ - │ | ━ = ▌ > › > ▶ > ‖ = · - … ~ – - ⋮ : × x ↓ v ✓ + ✗ x ◆ ! ● * ○ o ■ # ◔ z`
