package tui

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode"

	"github.com/gdamore/tcell/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// awkward is what tview or a terminal would act on, and what is wider than a cell.
const awkward = "[red]a[-] \x1b[2J\x07\u202e 日本語🎉"

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, time.Minute, 5*time.Millisecond)
}

// A simulation is the console on tcell's simulation screen, with a copy of what it last showed.
type simulation struct {
	tcell.SimulationScreen
	t     testing.TB
	stop  func()
	ended chan error

	mu       sync.Mutex
	text     string
	coloured bool
	restored bool
}

func (s *shop) simulate(t testing.TB, options Options) *simulation {
	ctx, stop := context.WithCancel(t.Context())
	screen := &simulation{SimulationScreen: tcell.NewSimulationScreen("UTF-8"), t: t, stop: stop, ended: make(chan error, 1)}
	require.NoError(t, screen.Init())
	screen.SetSize(80, 24)
	options.Repo, options.Store = s.repo, gitstore.Open(s.repo)
	go func() { screen.ended <- show(ctx, screen, options); close(screen.ended) }()
	t.Cleanup(func() { stop(); assert.NoError(t, <-screen.ended) })
	return screen
}

func (s *simulation) Show() {
	s.SimulationScreen.Show()
	s.mu.Lock()
	defer s.mu.Unlock()
	var text strings.Builder
	for y := range 24 {
		for x := 0; x < 80; {
			cell, style, width := s.Get(x, y)
			colour, _, _ := style.Decompose()
			s.coloured = s.coloured || colour != tcell.ColorDefault
			text.WriteString(cell)
			x += max(width, 1)
		}
		text.WriteByte('\n')
	}
	s.text = text.String()
}

func (s *simulation) Fini() {
	s.mu.Lock()
	s.restored = true
	s.mu.Unlock()
	s.SimulationScreen.Fini()
}

// shows waits for some text, and returns the screen.
func (s *simulation) shows(want string) (text string) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(t *assert.CollectT) {
		s.mu.Lock()
		defer s.mu.Unlock()
		text = s.text
		assert.Contains(t, text, want)
	}, time.Minute, 5*time.Millisecond)
	return text
}

func (s *simulation) types(text string) {
	for _, r := range text {
		s.InjectKey(map[bool]tcell.Key{true: tcell.KeyEnter, false: tcell.KeyRune}[r == '\r'], r, tcell.ModNone)
	}
}

func (s *simulation) click(want string) {
	before, _, _ := strings.Cut(s.shows(want), want)
	x, y := plain.of(before[strings.LastIndexByte(before, '\n')+1:]).width(), strings.Count(before, "\n")
	s.InjectMouse(x, y, tcell.Button1, 0)
	s.InjectMouse(x, y, tcell.ButtonNone, 0)
}

func TestKeysClicksAndChanges(t *testing.T) {
	s := newShop(t)
	j := s.checkout()
	screen := s.simulate(t, Options{Run: j.id})
	screen.click("mail ")
	screen.shows("▌ mail")
	j.add(record.Event{Kind: record.ReviewStarted, Component: "mail", Attempt: 1})
	screen.click("● reviewing")
	screen.click("Brief")
	screen.shows("There is no brief")
	screen.click("esc back")
	screen.shows("Components")
	screen.types("/pag")
	assert.NotContains(t, screen.shows("Components /pag"), "● reviewing")
	screen.types("\rq")
	require.NoError(t, <-screen.ended)
	assert.True(t, screen.restored)
	assert.True(t, screen.coloured)
}

func TestAgentTextStaysText(t *testing.T) {
	const spelled = "[red]a[-] ^[[2J^G<U+202E> 日本語🎉"
	s := newShop(t)
	j := s.begin("Text", part("main"))
	j.attempt("main", 1, strings.Repeat("x", 1<<20)+"\n"+awkward+"\n", record.Rejected, record.Judged("review", []record.Finding{{File: "cart.go", Line: 2, Message: "odd"}}))
	j.add(started("main", 2))
	live := j.Transcribe("main", 2)
	defer live.Close()
	live.Add(strings.Repeat("語", 1<<19) + "\n" + awkward + "\n")

	screen := s.simulate(t, Options{Run: j.id})
	for _, step := range []struct{ keys, title string }{{"f", "following"}, {"[2", "odd"}, {"5", "xxxx"}, {"G", spelled}} {
		screen.types(step.keys)
		text := screen.shows(step.title)
		if step.keys != "5" {
			text = screen.shows(spelled)
		}
		for _, row := range strings.Split(text, "\n")[4:22] {
			assert.Regexp(t, `^│.*│$`, row)
		}
	}
}

func TestASCIIWithoutColour(t *testing.T) {
	s := newShop(t)
	j := s.checkout()
	t.Setenv("NO_COLOR", "1")
	screen := s.simulate(t, Options{Run: j.id, ASCII: true})
	for _, step := range []struct{ keys, want string }{{"", "* working"}, {"\r", "x rejected"}, {"[2", "squares"}, {"?", "wheel"}} {
		if screen.types(step.keys); step.keys == "?" {
			screen.types("G")
		}
		text := screen.shows(step.want)
		assert.False(t, strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }), "%s", text)
	}
	screen.stop()
	require.NoError(t, <-screen.ended)
	assert.True(t, screen.restored)
	assert.False(t, screen.coloured)
}

type panicking struct{ Commands }

func (panicking) Run(...string) (string, int) { panic("a defect") }

func TestAPanicRestoresTheTerminal(t *testing.T) {
	for _, keys := range []string{"o", "i\r"} { // on the console's goroutine, and beside it
		screen := newShop(t).simulate(t, Options{Commands: panicking{}})
		screen.types(keys)
		require.ErrorContains(t, <-screen.ended, "the console crashed: a defect")
		assert.True(t, screen.restored)
	}
}
