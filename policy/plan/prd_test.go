package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/git-kstrl/git-kstrl/policy/plan"
)

func prd(stories ...string) []byte {
	return []byte("{\"branchName\": \"b\", \"userStories\": [\n" + strings.Join(stories, ",\n") + "\n]}")
}

func TestKeysInAnyCaseAndAbsentValues(t *testing.T) {
	got, err := plan.ParsePRD("p", []byte(`{"BranchName": "b", "metadata": [{"a": [1]}], "USERSTORIES": [{"ID": "A", "Title": "t", "notes": null}]}`))
	require.NoError(t, err)
	assert.Equal(t, []plan.Story{{ID: "A", Title: "t", Criteria: []string{"t"}, Priority: 1}}, got.Components[0].Stories)
}

func TestErrorsNameThePlaceAndTheNextStep(t *testing.T) {
	const a = `{"id": "A", "title": "t"}`
	many := make([]string, 10_001)
	for i := range many {
		many[i] = fmt.Sprintf(`{"id": "S%d", "title": "t"}`, i)
	}
	for want, data := range map[string][]byte{
		"p:1: unexpected end":                    nil,
		"p:1: invalid character 'M'":             append([]byte("My plan\n"), prd(a)...),
		"p:3: invalid character ']'":             prd(a + ","),
		"p:1: the plan must be an object":        []byte(`[]`),
		"p:1: the plan has no userStories":       []byte(`{}`),
		"p:3: two stories have the id a":         prd(a, `{"id": "a", "title": "t"}`),
		"p:2: the story that ends here lacks":    prd(`{"title": "t"}`),
		"p:2: priority has the wrong kind":       prd(`{"priority": "1"}`),
		"p:2: priority cannot be 1.5":            prd(`{"priority": 1.5}`),
		"p:2: the number is out of range":        prd(`{"priority": 1e999}`),
		"p:2: acceptanceCriteria must be a list": prd(`{"acceptanceCriteria": "x"}`),
		"p:2: title is given twice":              prd(`{"title": "t", "Title": "u"}`),
		"p:2: A depends on B, which is not":      prd(`{"id": "A", "title": "t", "dependsOn": ["B"]}`),
		"p:2: A depends on itself":               prd(`{"id": "A", "title": "t", "dependsOn": ["B"]}`, `{"id": "B", "title": "t", "dependsOn": ["A"]}`),
		"p:10002: the plan is over the limit":    prd(many...),
		"p:1: metadata is nested over":           []byte(`{"metadata": ` + strings.Repeat("[", 101) + strings.Repeat("]", 101) + `}`),
		"p:1: nested over the limit":             []byte(strings.Repeat("[", 1<<20)),
	} {
		_, err := plan.ParsePRD("p", data)
		require.ErrorContains(t, err, want)
		assert.Contains(t, err.Error(), "\n", "a next step")
	}
}

func TestFixturesMustFitTheirType(t *testing.T) {
	for fixture, want := range map[string]string{
		`"cli", "input_data": {"command": "a | b"}, "expected": {"exit_code": 0}`:                               "no pipe",
		`"cli", "input_data": {"command": "a"}, "expected": {"contains": ["x"]}`:                                "stdout_contains",
		`"function", "input_data": {"module": "m", "function": "f"}, "expected": {"returns": 1, "raises": "E"}`: "either returns or raises",
		`"file", "input_data": {"path": "../x"}, "expected": {"exists": true}`:                                  "inside the repository",
		`"file", "input_data": {"path": "x"}, "expected": {}`:                                                   "Expect some",
		`"http", "input_data": {}, "expected": {}`:                                                              "cli, function or file",
	} {
		_, err := plan.ParsePRD("p", []byte(`{"userStories": [], "fixtures": [{"description": "d", "fixture_type": `+fixture+`}]}`))
		assert.ErrorContains(t, err, want)
	}
}

func TestOrderRespectsDependenciesAndSurvivesTheAgentsCopy(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var stories []string
		for i := range rapid.IntRange(1, 12).Draw(t, "stories") {
			var needs []string
			for earlier := range i {
				if rapid.IntRange(0, 3).Draw(t, "needs") == 0 {
					needs = append(needs, fmt.Sprintf(`"s%d"`, earlier))
				}
			}
			stories = append(stories, fmt.Sprintf(`{"id": "S%d", "title": "t", "priority": %d, "dependsOn": [%s]}`,
				i, rapid.IntRange(0, 5).Draw(t, "priority"), strings.Join(needs, ",")))
		}
		got, err := plan.ParsePRD("p", prd(rapid.Permutation(stories).Draw(t, "order")...))
		require.NoError(t, err)
		c := got.Components[0]
		require.Len(t, c.Stories, len(stories))
		for i, story := range c.Stories {
			assert.Subset(t, plan.IDs(c.Stories[:i]), story.DependsOn)
		}
		again, err := plan.ParsePRD("p", c.PRD("b"))
		require.NoError(t, err)
		assert.Equal(t, got, again)
		flagged, edited := c.ReadBack(c.PRD("b"))
		assert.Empty(t, flagged)
		assert.False(t, edited)
	})
}

func TestDamagedPlansGetAPlace(t *testing.T) {
	whole := prd(`{"id": "A", "title": "t", "acceptanceCriteria": ["c"], "priority": 1, "passes": false}`)
	rapid.Check(t, func(t *rapid.T) {
		from := rapid.IntRange(0, len(whole)).Draw(t, "from")
		to := rapid.IntRange(from, len(whole)).Draw(t, "to")
		patch := rapid.SampledFrom([]string{"", "null", "[", "{}", "[]", `"x"`, "1", "\xff"}).Draw(t, "patch")
		if _, err := plan.ParsePRD("p", slices.Concat(whole[:from], []byte(patch), whole[to:])); err != nil {
			assert.Regexp(t, `^p:\d+: `, err.Error())
		}
	})
}

func TestTaskBranch(t *testing.T) {
	for task, want := range map[string]string{
		"Fix the $(thing)!\nIn detail": "kstrl/fix-the-thing",
		"修复":                           "kstrl/task",
		"Reject negative prices in the checkout form and the API": "kstrl/reject-negative-prices-in-the-checkout",
	} {
		assert.Equal(t, want, plan.FromTask(task, task).Branch)
	}
}
