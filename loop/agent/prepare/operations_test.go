package prepare

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/git-kstrl/git-kstrl/policy"
)

func TestUpsert(t *testing.T) {
	got, err := upsert([]byte("\ufeff"+`{"a": {"keep": 12345678901234567890, "list": [1]}, "b": 1}`), `{"a": {"list": [2], "new": null}, "b": {"c": true}}`)
	require.NoError(t, err)
	assert.JSONEq(t, `{"a": {"keep": 12345678901234567890, "list": [2], "new": null}, "b": {"c": true}}`, string(got))
	assert.Contains(t, string(got), "12345678901234567890")

	for _, bad := range []string{"[]", "null", "{} {}", "{"} {
		_, err = upsert([]byte(bad), "{}")
		require.Error(t, err, bad)
		_, err = upsert(nil, bad)
		require.Error(t, err, bad)
	}
}

func objects(depth int) *rapid.Generator[any] {
	value := rapid.SampledFrom([]any{nil, 1, "x", []int{1}})
	if depth > 0 {
		value = rapid.OneOf(value, objects(depth-1))
	}
	return rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", "c"}), value, 0, 3).AsAny()
}

func TestOperationsAreIdempotent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		op := &policy.Preparation{Op: policy.OpEnsureLine, Text: rapid.StringMatching(`[ab]{1,2}`).Draw(t, "line")}
		start := file{Data: []byte(rapid.StringMatching(`[ab\r\n]{0,8}`).Draw(t, "lines"))}
		if rapid.Bool().Draw(t, "json") {
			patch, _ := json.Marshal(objects(2).Draw(t, "patch"))
			op = &policy.Preparation{Op: policy.OpJSONUpsert, Text: string(patch)}
			start.Data, _ = json.Marshal(objects(2).Draw(t, "document"))
		}
		once, err := apply(op, start, "")
		require.NoError(t, err)
		twice, err := apply(op, once, "")
		require.NoError(t, err)
		assert.Equal(t, once, twice)
	})
}
