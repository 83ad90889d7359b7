package plan_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/git-kstrl/git-kstrl/policy/plan"
)

type files = map[string]string

func folder(t testing.TB, contents files) string {
	root := t.TempDir()
	for name, text := range contents {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o644))
	}
	return root
}

func load(t *testing.T, name string, contents files) plan.Plan {
	p, err := plan.Load(folder(t, contents), name)
	require.NoError(t, err)
	require.NoError(t, p.Validate())
	return p
}

func manifest(components ...string) string {
	return "{\"projectName\": \"Web Shop\", \"baseBranch\": \"dev\", \"specFile\": \"spec.md\", \"runId\": \"r\", \"components\": [\n" +
		strings.Join(components, ",\n") + "]}"
}

func component(id, more string) string {
	return fmt.Sprintf(`{"id": %q, "prdPath": "p.json"%s}`, id, more)
}

var onePRD = string(prd(`{"id": "A", "title": "t"}`))

func TestManifest(t *testing.T) {
	p := load(t, "plan", files{"spec.md": "The spec.", "plan/p.json": onePRD, "plan/Manifest.json": manifest(
		component("api", `, "dependencies": ["DB"], "scaffold": "make", "prNumber": null, "findings": [{}]`),
		component("db", `, "status": "completed"`))})
	assert.Equal(t, []string{"manifest", "plan/Manifest.json", "kstrl/web-shop", "dev"}, []string{p.Format, p.Source, p.Branch, p.Base})
	assert.Equal(t, []plan.Document{{Path: "spec.md", Text: "The spec."}}, p.Documents)
	db, api := p.Components[0], p.Components[1]
	assert.Empty(t, db.Open())
	assert.Len(t, api.Open(), 1)
	assert.Equal(t, []string{"db", "make", "plan/p.json"}, append(api.DependsOn, api.Scaffold, api.PRDPath))

	written := files{"spec.md": "The spec."}
	for name, data := range p.Files("out") {
		written[name] = string(data)
	}
	p.Source, p.Components[0].PRDPath, p.Components[1].PRDPath = "out/manifest.json", "out/db/prd.json", "out/api/prd.json"
	assert.Equal(t, p, load(t, "out", written))
}

func TestRefusalsNameThePlace(t *testing.T) {
	var many []string
	for i := range 1001 {
		many = append(many, component(fmt.Sprint(i), ""))
	}
	for want, text := range (files{
		"m:3: two components have the id a":                   manifest(component("a", ""), component("a", "")),
		"m:2: a depends on b, which is not":                   manifest(component("a", `, "dependencies": ["b"]`)),
		"m:2: a depends on itself, through the cycle a -> b ": manifest(component("a", `, "dependencies": ["b"]`), component("b", `, "dependencies": ["a"]`)),
		`m:2: "../a" cannot be a component's id`:              manifest(component("../a", "")),
		`m:2: unknown key "dependsOn"`:                        manifest(component("a", `, "dependsOn": []`)),
		`m:2: "done" is not a status`:                         manifest(component("a", `, "status": "done"`)),
		"m:2: cannot read the PRD gone.json":                  manifest(`{"id": "a", "prdPath": "gone.json"}`),
		"bad.json:1: the plan has no userStories":             manifest(`{"id": "a", "prdPath": "bad.json"}`),
		"m:1002: the plan is over the limit of 1000":          manifest(many...),
		"m:1: the manifest has no projectName":                `{"components": []}`,

		"m:3: two tasks have the id T1":             "## Phase 1\n- [ ] T1 a\n- [ ] t1 b",
		"m:3: two stories have the id task-1":       "### Task 1: a\n- [ ] a\n### Task 1: b\n- [ ] b",
		"m:2: T1 depends on t9, which is not":       "## Phase 1\n- [ ] T1 a (depends on T9)",
		"m:1: T1 depends on itself":                 "- [ ] T1 a (depends on T2)\n- [ ] T2 b (depends on T1)",
		"m:4: phase-2 has no acceptance criteria":   "## Phase 1\n### Acceptance criteria\n- [ ] a\n## Phase 2\nProse.",
		"m:2: this validation command is not in":    "## Validation Commands\n- make test\n### Task 1: a",
		"m:2: the text is not UTF-8":                "### Task 1: a\n- [ ] caf\xe9",
		"m:3: this block of code is never closed":   "### Task 1: a\n- [ ] a\n```\n### Task 2: b\n- [ ] b",
		"m:2: this comment is never closed":         "- [ ] T1 a\n<!-- b\n- [ ] T2 b",
		"m: the file is over the limit of 1000000 ": strings.Repeat("\n", 1<<20),
	}) {
		_, err := plan.Load(folder(t, files{"m": text, "p.json": onePRD, "bad.json": "{}"}), "m")
		require.ErrorContains(t, err, want)
		assert.Contains(t, err.Error(), "\n", "a next step")
		assert.NotErrorIs(t, err, fs.ErrNotExist)
	}
}

func TestRalphMayHaveKeysOfItsOwn(t *testing.T) {
	ralph := func(story string) []byte {
		return []byte(`{"project": "p", "stack": ["go"], "userStories": [{"id": "A", "title": "t", ` + story + `}]}`)
	}
	p, err := plan.Parse("p.json", ralph(`"acceptanceCriteria": ["c"], "description": "d", "files": [ "a.go" ]`))
	require.NoError(t, err)
	assert.Equal(t, `stack: ["go"]`, p.Components[0].Description)
	assert.Equal(t, "d\n"+`files: ["a.go"]`, p.Components[0].Stories[0].Description)
	for want, data := range map[string][]byte{
		`unknown key "depends_on"`: ralph(`"acceptanceCriteria": ["c"], "depends_on": []`),
		"no acceptanceCriteria":    ralph(`"criteria": ["c"]`),
		`unknown key "files"`:      prd(`{"id": "A", "title": "t", "files": []}`),
	} {
		_, err := plan.Parse("p.json", data)
		assert.ErrorContains(t, err, want)
	}
}

func TestForksOfRalphNameKeysOtherwise(t *testing.T) {
	p, err := plan.Parse("p.json", []byte(`{"title": "Shop", "prdFile": "shop.md", "stories": [{"id": "A", "title": "Sell"}]}`))
	require.NoError(t, err)
	assert.Equal(t, []string{"Shop", `prdFile: "shop.md"`, "A Sell: Sell"}, append([]string{p.Title, p.Components[0].Description}, summary(p)...))
}

func TestFind(t *testing.T) {
	const tasks = "- [ ] T001 a"
	contents := files{"docs/plans/idea.md": "Only prose.", "docs/plans/completed/old.md": tasks, "openspec/changes/archive/old/tasks.md": tasks}
	_, err := plan.Find(folder(t, contents))
	require.ErrorIs(t, err, fs.ErrNotExist)

	contents["specs/001-a/Tasks.md"] = tasks
	name, err := plan.Find(folder(t, contents))
	require.NoError(t, err)
	assert.Equal(t, "specs/001-a/Tasks.md", name)

	contents["specs/002-b/tasks.md"] = tasks
	_, err = plan.Find(folder(t, contents))
	require.ErrorContains(t, err, "2 plans: specs/001-a/Tasks.md, specs/002-b/tasks.md")

	contents[".specify/feature.json"] = `{"feature_directory": "specs/002-b"}`
	name, err = plan.Find(folder(t, contents))
	require.NoError(t, err)
	assert.Equal(t, "specs/002-b/tasks.md", name)
}

func TestOrderPutsDependenciesFirst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		components := make([]plan.Component, rapid.IntRange(1, 15).Draw(t, "components"))
		for i := range components {
			components[i].ID = fmt.Sprint(i)
			for _, earlier := range components[:i] {
				if rapid.Bool().Draw(t, "needs") {
					components[i].DependsOn = append(components[i].DependsOn, earlier.ID)
				}
			}
		}
		ordered, err := plan.Order(rapid.Permutation(components).Draw(t, "order"))
		require.NoError(t, err)
		assert.ElementsMatch(t, components, ordered)
		var before []string
		for _, c := range ordered {
			assert.Subset(t, before, c.DependsOn)
			before = append(before, c.ID)
		}
	})
}

func TestValidateRefusesWhatNoReaderWouldGive(t *testing.T) {
	story := plan.Story{ID: "A", Criteria: []string{"c"}}
	for want, components := range map[string][]plan.Component{
		"cannot be a component's id": {{ID: "../x"}},
		"a comes before":             {{ID: "a", DependsOn: []string{"b"}}, {ID: "b"}},
		"two stories":                {{ID: "a", Stories: []plan.Story{story, story}}},
		"or a criterion":             {{ID: "a", Stories: []plan.Story{{ID: "A"}}}},
		"fixture":                    {{ID: "a", Fixtures: []plan.Fixture{{Description: "d", Type: "file", Input: plan.FixtureInput{Path: "/etc"}}}}},
	} {
		assert.ErrorContains(t, plan.Plan{Components: components}.Validate(), want)
	}
}

func FuzzLoad(f *testing.F) {
	for _, text := range []string{specKitTasks, openSpecTasks, specstridePhases, ralphexPlan, onePRD, manifest(component("a", ""))} {
		f.Add(text)
	}
	root := folder(f, files{"p.json": onePRD, "spec.md": specKitSpec})
	f.Fuzz(func(t *testing.T, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(root, "tasks.md"), []byte(text), 0o644))
		p, err := plan.Load(root, "tasks.md")
		if err != nil {
			assert.Regexp(t, `(?s)^[\w.]+(:\d+)?: .+\n.`, err.Error())
			return
		}
		require.NoError(t, p.Validate())
	})
}
