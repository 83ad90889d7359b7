package tui

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

func (s *shop) finished(title string, state record.State) job {
	j := s.begin(title, part("main"))
	j.attempt("main", 1, discounts, state, passing)
	j.add(record.Event{Kind: record.ComponentEnded, Component: "main", State: state})
	require.NoError(s, j.Seal(state, "that is all"))
	j.die()
	return j
}

func TestHomeListsAndFilters(t *testing.T) {
	s := newShop(t)
	v := s.visit(Options{})
	assert.Contains(t, v.after(), "No runs yet")

	s.finished("Discounts", record.Accepted)
	refunds := s.finished("Refunds", record.Rejected)
	v.refresh()
	assert.Regexp(t, `✓ accepted +Discounts +\d+[sm] +1 +\$0\.75`, v.after())
	assert.NotContains(t, v.after("/", ":REJ refund", "enter"), "Discounts")
	assert.Contains(t, v.after("enter"), "shop › "+short(refunds.id))
	assert.Contains(t, v.after("esc", "esc"), "Discounts")

	all, err := gitstore.Open(s.repo).Runs(-1)
	require.NoError(t, err)
	assert.Equal(t, all, v.top().(*home).all, "what was read bit by bit is what is read at once")
}

func TestHomeMarksFetchedRuns(t *testing.T) {
	theirs, ours := newShop(t), newShop(t)
	j := theirs.finished("Discounts", record.Accepted)
	_, err := ours.repo.Run("fetch", "-q", theirs.repo.Root, "refs/kstrl/*:refs/kstrl/*")
	require.NoError(t, err)
	v := ours.visit(Options{})
	assert.Contains(t, v.after(), short(j.id)+"↓")
	assert.Contains(t, v.after("enter", "enter", "5"), "The code is not here")
}

func TestFormsRunCommands(t *testing.T) {
	s := newShop(t)
	j := s.finished("Refunds", record.Rejected)
	v := s.visit(Options{})
	v.after("n", ":--help; $(id)", "backtab", ":5", "enter")
	v.after("F", ":spec.md", "enter")
	v.after("i", "enter", "esc", "o", "esc", "t", "enter")
	assert.Equal(t, [][]string{
		{"run", "--attended", "--task=--help; $(id)", "--max-cost-usd=5"},
		{"factory", "--attended", "--spec=spec.md"},
		{"init"},
		{"config", "show"},
		{"retry", "--attended", "--run=" + j.id, "--", "main"},
	}, v.ran)

	v.refusal = "no agent is installed\n  Install one"
	assert.Contains(t, v.after("esc", "n", ":A long task", "enter"), "✗ no agent is installed")
	assert.Equal(t, "A long task", v.dialog.fields[0].value, "a refusal loses nothing that was typed")
}

func TestBoard(t *testing.T) {
	s := newShop(t)
	j := s.checkout()
	v := s.visit(Options{Run: j.id})
	for _, want := range []string{
		`● running +Checkout`, `1/5 components`, `\$2\.25\+ of \$20\.00`, `cart +✓ accepted +2 +\d+[sm] +\$1\.50`,
		`mail +● working +1`, `stock +◔ until Mar 4 15:30`, `pages +○ pending +✓ cart +● tax`,
	} {
		assert.Regexp(t, want, v.after())
	}

	v.after("j", "j", "s", ":Use the queue", "enter", "x", "enter")
	assert.Equal(t, [][]string{{"steer", "--run=" + j.id, "--component=mail", "--", "Use the queue"}, {"stop", j.id}}, v.ran)

	j.add(record.Event{Kind: record.JudgeAnswered, Component: "cart", Usage: record.Usage{LowerBound: true}})
	v.refresh()
	assert.Contains(t, v.after(), "$1.50+")

	j.die()
	v.refresh()
	for _, screen := range []string{v.sees(160, 40), v.after("enter", "4"), v.after("esc", "esc")} {
		assert.Contains(t, screen, "■ interrupted")
		assert.NotContains(t, screen, "●")
	}
}

func TestBoardHoldsLittleOfALongRun(t *testing.T) {
	s := newShop(t)
	j := s.begin("Long", part("main"))
	v := s.visit(Options{Run: j.id})
	for round := range 4 {
		for i := range 200 {
			j.Append(started("main", round*200+i+1))
		}
		j.add()
		v.refresh()
	}
	assert.Contains(t, v.after(), "attempt 800")
	assert.Len(t, v.top().(*board).events, recentEvents)
}

func TestDetail(t *testing.T) {
	s := newShop(t)
	j := s.checkout()
	v := s.visit(Options{Run: j.id})
	assert.Regexp(t, `(?s)attempt 1 +✗ rejected.*✗ review.*attempt 2 +✓ accepted.*ended`, v.after("enter"))
	assert.Regexp(t, `(?s)by reviewer \(second-opinion\).*cart.go:6.*▶ +6 │ +sum \+= price \* price`, v.after("[", "2"))
	assert.Regexp(t, `(?s)1 fixed.*TestDiscount`, v.after("3"))
	assert.Regexp(t, `6 \+ +sum \+= price \* price`, v.after("5"))
	assert.Regexp(t, `8 \+ +return sum \* 9 / 10`, v.after("]"))
	assert.Contains(t, v.after("6"), j.id+".2")
	assert.Contains(t, v.after("/", ":no such words", "enter"), "no match")
}

func TestTranscriptIsFollowed(t *testing.T) {
	s := newShop(t)
	j := s.checkout()
	live := j.Transcribe("mail", 1)
	defer live.Close()
	say := func(text string) {
		live.Add(text + "\n")
		eventually(t, func() bool { return strings.HasSuffix(s.store.LiveTranscript(j.id, "mail", 1), "said\n") })
	}
	v := s.visit(Options{Run: j.id})
	say(strings.Repeat("filler\n", 100) + "hunter2, it said")
	assert.Contains(t, v.after("j", "j", "f"), "[REDACTED], it said")

	assert.Contains(t, v.after("f"), "held still")
	live.Add("later\n")
	eventually(t, func() bool { return strings.Contains(s.store.LiveTranscript(j.id, "mail", 1), "later") })
	assert.NotRegexp(t, `│ later`, v.after())
	assert.Regexp(t, `│ later`, v.after("f"))
}

func TestDecision(t *testing.T) {
	s := newShop(t)
	j := s.checkout()
	v := s.visit(Options{Run: j.id})
	item := v.inbox[0].ID
	assert.Regexp(t, `(?s)this verdict \$0\.75 · the run \$2\.25.*squares each price.*\+ +sum \+= price \* price`, v.after("c"))
	assert.Contains(t, v.after("esc"), "Press c to decide")
	assert.Empty(t, v.ran)

	v.after("c", "a", "c", "r", ":Too dear", "enter", "c", "t", "enter")
	assert.Equal(t, [][]string{{"inbox", "approve", item}, {"inbox", "reject", item, "--reason=Too dear"}, {"inbox", "retry", item}}, v.ran)

	v.after("c")
	_, err := s.store.Answer(record.Op{Item: item, To: record.Declined}, func(text string) string { return text })
	require.NoError(t, err)
	v.refresh()
	assert.Contains(t, v.after("a"), "answered")
	assert.Len(t, v.ran, 3, "what was answered elsewhere is not answered again")
}

func TestEmbeddedBoard(t *testing.T) {
	s := newShop(t)
	j := s.checkout()
	v := s.visit(Options{Run: j.id, Embedded: true})
	assert.Contains(t, v.after(), "a approve", "a checkpoint opens by itself")
	assert.Contains(t, v.after("esc"), "Components", "but only once")
	v.after("q")
	assert.Equal(t, [][]string{{"stop", j.id}}, v.ran)
	assert.False(t, v.left)
	v.after("q")
	assert.True(t, v.left)
}

func TestReplay(t *testing.T) {
	s := newShop(t)
	j := s.finished("Discounts", record.Accepted)
	v := s.visit(Options{Run: j.id})
	assert.Regexp(t, `(?s)○ pending.*PAUSED.*event 1 of 7`, v.after("p", "g"))
	assert.Regexp(t, `(?s)● measuring.*event 3 of 7`, v.after("l", "l"))
	assert.NotContains(t, v.after("enter"), "accepted", "the detail is of that moment")
	assert.Regexp(t, `(?s)● working.*event 2 of 7`, v.after("esc", "h"))
	assert.Regexp(t, `(?s)✓ accepted +Discounts.*PAUSED.*event 7 of 7`, v.after("+", "+", "+", "+", "space"))
}

func TestHelpNamesEveryKey(t *testing.T) {
	s := newShop(t)
	v := s.visit(Options{Run: s.checkout().id})
	for _, key := range []string{"enter", "esc", "c", "esc", "esc", "F"} {
		bindings := v.bindings()
		v.press("?")
		help := v.sees(120, 60)
		for _, b := range bindings {
			assert.Regexp(t, regexp.QuoteMeta(b.keys)+" +"+regexp.QuoteMeta(b.about), help)
		}
		v.after("esc", key)
	}
}

// Whatever is pressed or clicked, at whatever size, a frame fills the screen and no more.
func TestFramesFit(t *testing.T) {
	s := newShop(t)
	s.finished(awkward, record.Rejected)
	s.begin("Not yet planned")
	s.checkout()
	rapid.Check(t, func(t *rapid.T) {
		v := s.visit(Options{})
		for range 25 {
			width, height := rapid.IntRange(1, 180).Draw(t, "width"), rapid.IntRange(1, 50).Draw(t, "height")
			v.sees(width, height)
			var acts []func()
			frame := v.frame(width, height)
			require.Len(t, frame, height)
			for _, row := range frame {
				require.LessOrEqual(t, row.width(), max(width, 4), "%s", row)
				if len(row) > 2 && row[2].click != nil {
					acts = append(acts, row[2].click)
				}
			}
			for _, b := range v.bindings() {
				if b.on {
					acts = append(acts, b.do)
				}
			}
			acts[rapid.IntRange(0, len(acts)-1).Draw(t, "act")]()
		}
	})
}

func TestWrappingLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := cat(plain.of(rapid.String().Draw(t, "first")), bad.of(rapid.String().Draw(t, "second")))
		width := rapid.IntRange(4, 40).Draw(t, "width")
		rows := l.wrap(width)
		require.Equal(t, l.String(), cat(rows...).String())
		require.False(t, strings.ContainsFunc(strings.ReplaceAll(l.String(), "\ufffd", ""), unprintable))
		for _, row := range rows {
			require.LessOrEqual(t, row.width(), width)
		}
	})
}
