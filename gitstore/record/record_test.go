package record_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

var event = rapid.Custom(func(t *rapid.T) record.Event {
	return record.Event{
		Header:    record.Current,
		Kind:      rapid.SampledFrom([]record.Kind{record.TurnStarted, record.TurnEnded, record.Decided, record.ComponentEnded, "later"}).Draw(t, "kind"),
		Component: rapid.SampledFrom([]string{"a", "unknown"}).Draw(t, "component"),
		State:     rapid.SampledFrom([]record.State{record.Accepted, record.Rejected}).Draw(t, "state"),
		Stories:   []string{rapid.SampledFrom([]string{"1", "2"}).Draw(t, "story")},
		Usage:     record.Usage{Tokens: rapid.Int64Range(0, 9).Draw(t, "tokens"), LowerBound: rapid.Bool().Draw(t, "unpriced")},
		Turn:      rapid.Ptr(rapid.Just(record.Turn{Candidate: "c"}), true).Draw(t, "turn"),
		Decision:  rapid.Ptr(rapid.Just(record.Decision{Receipt: "r"}), true).Draw(t, "decision"),
	}
})

func TestFold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		start := &record.Start{Components: []record.Component{{ID: "a", State: record.Running, Open: []string{"1", "2"}}}}
		events := slices.Concat([]record.Event{{Kind: record.RunStarted, Start: start}}, rapid.SliceOf(event).Draw(t, "events"))
		cut := rapid.IntRange(1, len(events)).Draw(t, "cut")
		earlier := record.Fold(events[:cut])
		before, _ := json.Marshal(earlier)

		run := earlier
		var tokens int64
		for i, e := range events {
			if tokens += e.Usage.Tokens; i >= cut {
				run.Apply(e)
			}
		}
		after, _ := json.Marshal(earlier)
		assert.Equal(t, string(before), string(after), "an earlier copy changed")
		assert.Equal(t, record.Fold(events), run)
		assert.Equal(t, tokens, run.Usage.Tokens)
		assert.Equal(t, slices.ContainsFunc(events, func(e record.Event) bool { return e.Usage.LowerBound }), run.Usage.LowerBound)
		for _, story := range []string{"1", "2"} {
			assert.NotEqual(t, slices.Contains(run.Components[0].Open, story), slices.Contains(run.Components[0].Done, story))
		}
		run.End(record.Interrupted, "")
		assert.NotEqual(t, record.Running, run.Components[0].State)
	})
}

func TestDecodeRefusesOtherFormats(t *testing.T) {
	_, err := record.Decode[record.Run]([]byte(`{"version": 2, "state": {}}`))
	require.ErrorContains(t, err, "format 2")
	_, err = record.Decode[record.Run]([]byte(`{}`))
	require.ErrorContains(t, err, "not a kstrl record")
	_, err = record.Decode[record.Run]([]byte(`{"version": 1, "added": true}`))
	require.NoError(t, err)
}

func TestRunIDsSortByTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		at := time.UnixMilli(rapid.Int64Range(0, 4e12).Draw(t, "at"))
		later := at.Add(time.Duration(rapid.Int64Range(1, 1e6).Draw(t, "gap")) * time.Millisecond)
		assert.Less(t, record.NewRunID(at), record.NewRunID(later))
	})
}

func TestLineIsSafeAndShort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := record.Line(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))+rapid.String().Draw(t, "text"), 20)
		assert.LessOrEqual(t, len(line), 23)
		assert.False(t, strings.ContainsFunc(line, unicode.IsControl))
	})
}

func TestCutsLeaveNoHalfWord(t *testing.T) {
	assert.Equal(t, "the key is...", record.Clip("the key is ABCDEFGH12345678", 16))
	assert.Equal(t, "... is the key", record.Tail("ABCDEFGH12345678 is the key", 16))
}

func TestAnItemsFirstDecisionHolds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ops := []record.Op{{Item: "i", Clock: 1, To: record.Open, Matter: &record.Matter{}}}
		want := record.Open
		for i, to := range rapid.SliceOf(rapid.SampledFrom([]record.ItemState{record.Snoozed, record.Approved, record.Declined, record.Resolved})).Draw(t, "ops") {
			ops = append(ops, record.Op{Item: "i", Clock: i + 2, To: to})
			if want == record.Open && to != record.Snoozed { // every snooze here has lapsed
				want = to
			}
		}
		assert.Equal(t, want, record.FoldItem(rapid.Permutation(ops).Draw(t, "order"), time.Now()).State)
	})
}

// FuzzDecode holds that no record, however made, can crash a reader.
func FuzzDecode(f *testing.F) {
	f.Add(`{"version": 1, "kind": "run_started", "start": {"components": [{"id": "a"}]}}`, `{"version": 1, "kind": "decided", "component": "a", "decision": {}}`)
	f.Add(`{"version": 1, "stories": [{}], "checks": [{"findings": [{}], "ledger": {"x": {"count": 9}}}], "review": {}}`, `{"version": 1, "matter": {}}`)
	f.Fuzz(func(t *testing.T, a, b string) {
		var run record.Run
		var ops []record.Op
		for _, text := range []string{a, b} {
			e, _ := record.Decode[record.Event]([]byte(text))
			run.Apply(e)
			op, _ := record.Decode[record.Op]([]byte(text))
			ops = append(ops, op)
			r, _ := record.Decode[record.Receipt]([]byte(text))
			assert.NotContains(t, record.Plain(r.Ledger()+r.Note()+r.CommitMessage()), "\x1b")
		}
		record.FoldItem(ops, time.Time{})
		assert.Equal(t, 2, run.Length)
	})
}
