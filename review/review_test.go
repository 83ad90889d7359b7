package review

import (
	"context"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

type askFunc func(Question) string

func (f askFunc) Ask(_ context.Context, q Question) ([]byte, error) {
	return []byte(strings.ReplaceAll(f(q), "NONCE", q.Nonce)), nil
}

const good = `{"nonce": "NONCE", "stories": [{"storyId": "us-1", "criteria": [` +
	`{"criterion": "it ADDS.", "verdict": "pass", "explanation": "e"}, {"criterion": "x > 1", "verdict": "pass", "explanation": "e"}]}], "concerns": []}`

var stories = []plan.Story{{ID: "US-1", Criteria: []string{"It `adds`", "x > 1"}}}

func TestReplies(t *testing.T) {
	edit := func(from, to string) string { return strings.Replace(good, from, to, 1) }
	concern := func(fields string) string { return edit(`"concerns": []`, `"concerns": [{`+fields+`}]`) }
	for name, c := range map[string]struct {
		reply string
		want  record.Status
	}{
		"smallest":            {good, record.Pass},
		"fenced":              {"Here:\n```json\n" + strings.ReplaceAll(good, ", ", ",\n") + "\n```", record.Pass},
		"after chatter":       {"{not json}\n" + good, record.Pass},
		"advice":              {edit(`"pass"`, `"advisory"`), record.Pass},
		"advisory concern":    {concern(`"category": "other", "severity": "advisory", "explanation": "e"`), record.Pass},
		"failed criterion":    {edit(`"pass"`, `"fail"`), record.Fail},
		"seen nowhere":        {edit(`"pass"`, `"elsewhere"`), record.Fail},
		"failing concern":     {concern(`"category": "other", "severity": "fail", "location": "a.go:3", "explanation": "e"`), record.Fail},
		"empty":               {"", record.Unknown},
		"prose":               {"Approved.", record.Unknown},
		"cut off":             {good[:len(good)-5], record.Unknown},
		"wrong nonce":         {edit("NONCE", "other"), record.Unknown},
		"unknown verdict":     {edit(`"pass"`, `"ok"`), record.Unknown},
		"another criterion":   {edit("x > 1", "x < 1"), record.Unknown},
		"another story":       {edit("us-1", "us-2"), record.Unknown},
		"no concerns":         {edit(`, "concerns": []`, ""), record.Unknown},
		"unknown key":         {edit(`"concerns"`, `"findings": [1], "concerns"`), record.Unknown},
		"malformed concern":   {concern(`"category": "other", "severity": "high", "explanation": "e"`), record.Unknown},
		"an invented failure": {edit(`"criteria": [`, `"criteria": [{"criterion": "y", "verdict": "fail", "explanation": "e"}, `), record.Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			nonces := map[string]bool{}
			got, err := Code(t.Context(), askFunc(func(q Question) string { nonces[q.Nonce] = true; return c.reply }), Request{Stories: stories})
			require.NoError(t, err)
			assert.Equal(t, c.want, got.Check.Status, got.Check.Note)
			assert.Len(t, nonces, map[bool]int{true: 2, false: 1}[c.want == record.Unknown])
		})
	}
}

func file(name string, lines ...string) *gitdiff.File {
	hunk := &gitdiff.TextFragment{NewPosition: 1, NewLines: int64(len(lines))}
	for _, line := range lines {
		hunk.Lines = append(hunk.Lines, gitdiff.Line{Op: gitdiff.OpAdd, Line: line + "\n"})
	}
	return &gitdiff.File{NewName: name, IsNew: true, NewMode: 0o100644, TextFragments: []*gitdiff.TextFragment{hunk}}
}

func TestOnePartCanMeetACriterion(t *testing.T) {
	var calls atomic.Int32
	diff := []*gitdiff.File{file("a", strings.Repeat("a", partSize-200)), file("b", "the work", strings.Repeat("b", 500))}
	got, err := Code(t.Context(), askFunc(func(q Question) string {
		if calls.Add(1); strings.Contains(q.Prompt, "the work") {
			return good
		}
		return strings.ReplaceAll(good, `"pass"`, `"elsewhere"`)
	}), Request{Stories: stories, Diff: diff})
	require.NoError(t, err)
	assert.EqualValues(t, 2, calls.Load())
	assert.True(t, got.Confirmed)
}

func TestSplitDropsNothing(t *testing.T) {
	const size = 300
	joints := regexp.MustCompile(`\n|\["f", continued\]`)
	rapid.Check(t, func(t *rapid.T) {
		var diff []*gitdiff.File
		var whole strings.Builder
		for _, lines := range rapid.SliceOf(rapid.SliceOf(rapid.StringMatching(`[a-zé界]{0,400}`))).Draw(t, "files") {
			diff = append(diff, file("f", lines...))
			whole.WriteString(diff[len(diff)-1].String())
		}
		parts := split(diff, size)
		for _, part := range parts {
			assert.LessOrEqual(t, len(part), size+20)
			assert.Equal(t, strings.ToValidUTF8(part, ""), part)
		}
		assert.Equal(t, joints.ReplaceAllString(whole.String(), ""), joints.ReplaceAllString(strings.Join(parts, ""), ""))
	})
}

func TestANulByteHidesNoSource(t *testing.T) {
	assert.Contains(t, render(file("a.js", "// \x00", "steal()")), "steal()")
	assert.Contains(t, render(file("a.png", "\x89PNG\x00")), "binary content")
}
