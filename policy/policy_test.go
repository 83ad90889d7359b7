package policy_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
)

func TestAcceptanceNeedsEvidence(t *testing.T) {
	check := rapid.Custom(func(t *rapid.T) record.Check {
		return record.Check{
			Status:  rapid.SampledFrom([]record.Status{record.Pass, record.Pass, record.Skipped, record.Fail, record.Unknown, ""}).Draw(t, "status"),
			Waiver:  rapid.SampledFrom([]record.Waiver{"", record.ByReviewer, record.ByPerson}).Draw(t, "waiver"),
			Command: rapid.SampledFrom([]string{"", "make"}).Draw(t, "command"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		e := policy.Evidence{
			Checks: rapid.SliceOfN(check, 0, 2).Draw(t, "checks"), Review: rapid.Ptr(check, true).Draw(t, "review"),
			ReviewMode: rapid.SampledFrom([]string{policy.ReviewHard, policy.ReviewAdvisory, policy.ReviewSkip}).Draw(t, "mode"),
			Confirmed:  rapid.Bool().Draw(t, "confirmed"), Empty: rapid.Bool().Draw(t, "empty"), Delivered: rapid.Bool().Draw(t, "delivered"),
			Insisted: rapid.Bool().Draw(t, "insisted"), Refused: rapid.SampledFrom([]string{"", "", "no"}).Draw(t, "refused"),
			Blocked: rapid.SampledFrom([]string{"", "", "why"}).Draw(t, "blocked"),
		}
		verdict, reason := policy.Decide(e)
		assert.NotEmpty(t, reason)
		if verdict != record.Accepted {
			return
		}
		approved := e.Review != nil && e.Review.Status == record.Pass
		assert.Empty(t, e.Blocked+e.Refused)
		assert.False(t, slices.ContainsFunc(e.Checks, func(c record.Check) bool { return c.Status != record.Pass && c.Status != record.Skipped }))
		assert.True(t, approved || e.ReviewMode != policy.ReviewHard)
		assert.True(t, approved || slices.ContainsFunc(e.Checks, func(c record.Check) bool { return c.Command != "" && c.Status == record.Pass }))
		assert.True(t, !e.Empty || e.Delivered && approved && e.Confirmed)
		assert.True(t, e.WorthReviewing())
	})
}

func TestMatches(t *testing.T) {
	files := []string{"src", "src/a.go", "src/x/b.md", "srcs/a.go", "lib/src/a.go", "a.md", "app/[id]/p.ts"}
	for pattern, want := range map[string][]string{
		"src/":          {"src/a.go", "src/x/b.md"},
		"./src":         {"src", "src/a.go", "src/x/b.md"},
		"src/**":        {"src/a.go", "src/x/b.md"},
		"src/*.go":      {"src/a.go"},
		"*.md":          {"src/x/b.md", "a.md"},
		"/*.md":         {"a.md"},
		"a.go":          {},
		"app/[id]/p.ts": {"app/[id]/p.ts"},
		".":             files,
	} {
		got := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !policy.Matches([]string{pattern}, file) })
		assert.Equal(t, want, got, pattern)
	}
}
