package policy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestTheQuickTestLosesNoMatch(t *testing.T) {
	words := func(parts string) *rapid.Generator[[]string] {
		return rapid.SliceOfN(rapid.SampledFrom(strings.Fields(parts)), 1, 5)
	}
	rapid.Check(t, func(t *rapid.T) {
		pattern := strings.Join(words(`a b / . .. * ** ? {a,b/c} [a-c] \a`).Draw(t, "pattern"), "")
		for range 50 {
			file := strings.Join(words("a b c ab .a a.b").Draw(t, "file"), "/")
			require.Equal(t, covers(pattern, file), Matches([]string{pattern}, file))
		}
	})
}
