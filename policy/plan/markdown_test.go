package plan_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/git-kstrl/git-kstrl/policy/plan"
)

// The samples have ' for a backtick.
var (
	backticks = strings.NewReplacer("'", "`").Replace

	specKitTasks = backticks(`---
description: "Task list"
---
# Tasks: Carts
<!--
- [ ] T001 An example
-->
## Format: '[ID] [P?] Description'
- [P] means parallel
## Phase 1: Setup
**Purpose**: a place to work
- [x] T001 Make the package
- [ ] T002 [P] Add a linter
  and run it
## Phase 2: Foundational
None needed.
## Phase 3: User Story 1 - Add items (Priority: P1)
### Tests for User Story 1
- [ ] **T003** [US1] Test adding
### Implementation for User Story 1
- [ ] T004 [US1] Add (depends on T002, T003)
## Phase 4: US2 - Count items
The work above covers it.
## Notes
- [ ] Commit often
'''
- [ ] T004 In parallel
'''
## Phase 5: Convergence
- [X] T005 [US1] Round totals
`)
	specKitSpec = `### User Story 1 - Add items (Priority: P1)
**Acceptance Scenarios**:
1. **Given** a cart,
   **When** I add, **Then** it grows
### Historia de usuario 2 - Contar (Prioridad: P2)
- **Given** two items, **Then** it says 2
### Edge Cases
1. A full cart
`
	openSpecTasks = backticks(`## 1. Model
* [x] 1.1 Add the field
-[ ] 1.2 Migrate
      - [~] 1.2.1 Old rows
'''
- [ ] 1.3 In a fence
'''
## Docs
- [ ] Describe it
`)
	specstridePhases = backticks(`# Greeter
Be polite.
## Phase 0 — Greet
Write a file.
### Acceptance criteria
- [ ] It exists
## Phase 1 — Part
### Acceptance Criteria
- It says goodbye
**Validation commands:**
'''sh
$ cd out
test -f bye
'''
`)
	ralphexPlan = backticks(`# Plan: Login
## Validation Commands
- 'go test ./...'
- Lint: 'go vet ./...' (fast)
### Task 1: Store
- [x] Add a table
- [ ] Say how '[ ]' works
#### Detail
~~~
### Task 9: Not one
- [ ] Nor this
~~~
### Iteration 2.5: Form
- [ ] Add it
  - with two fields
### T-003: Announce it ✅
## Success criteria
- [ ] People like it
`)
)

// summary gives a line for each story: a + if it is done, its id, title and criteria.
func summary(p plan.Plan) (lines []string) {
	for _, s := range p.Components[0].Stories {
		lines = append(lines, fmt.Sprintf("%s%s %s: %s", map[bool]string{true: "+"}[s.Done], s.ID, s.Title, strings.Join(s.Criteria, " | ")))
	}
	return lines
}

func paths(p plan.Plan) (names []string) {
	for _, d := range p.Documents {
		names = append(names, d.Path)
	}
	return names
}

func TestSpecKit(t *testing.T) {
	const dir = "specs/001-carts/"
	p := load(t, dir, files{
		dir + "tasks.md": specKitTasks, dir + "spec.md": specKitSpec, dir + "research.md": "r", dir + "contracts/api.yaml": "c",
		dir + "contracts/logo.png": "\x89PNG", ".specify/memory/constitution.md": "c",
	})
	assert.Equal(t, []string{"speckit", "Carts", "kstrl/001-carts", dir + "tasks.md"}, []string{p.Format, p.Title, p.Branch, p.Source})
	assert.Equal(t, []string{
		"phase-1 Setup: T001 Make the package | T002 [P] Add a linter and run it",
		"phase-3 User Story 1 - Add items (Priority: P1): **T003** [US1] Test adding | T004 [US1] Add (depends on T002, T003) | " +
			"Given a cart, When I add, Then it grows | Given two items, Then it says 2",
		"+phase-5 Convergence: T005 [US1] Round totals",
	}, summary(p))
	assert.Equal(t, []string{".specify/memory/constitution.md", dir + "spec.md", dir + "contracts/api.yaml", dir + "research.md", dir + "tasks.md"}, paths(p))
	setup, story := p.Components[0].Stories[0], p.Components[0].Stories[1]
	assert.Equal(t, "**Purpose**: a place to work\n\nThe plan marks these as done already: T001", setup.Description)
	assert.Equal(t, setup.Criteria[1:], setup.Unticked())
	assert.Equal(t, []string{"T003", "T004"}, story.Tasks)
	assert.Equal(t, []string{"phase-1"}, story.DependsOn)
}

func TestOpenSpec(t *testing.T) {
	const dir = "openspec/changes/add-field/"
	p := load(t, dir, files{
		dir + "tasks.md": openSpecTasks, dir + "design.md": "d", dir + "proposal.md": "p", dir + "specs/shop/cart/spec.md": "delta",
		"openspec/specs/shop/cart/spec.md": "now", "openspec/specs/other/spec.md": "unrelated",
	})
	assert.Equal(t, []string{"openspec", "add-field", "kstrl/add-field"}, []string{p.Format, p.Title, p.Branch})
	assert.Equal(t, []string{"1 Model: 1.1 Add the field | 1.2 Migrate | 1.2.1 Old rows | 1.3 In a fence", "docs Docs: Describe it"}, summary(p))
	assert.Equal(t, []string{dir + "proposal.md", dir + "specs/shop/cart/spec.md", dir + "design.md", "openspec/specs/shop/cart/spec.md"}, paths(p))
}

func TestSpecstride(t *testing.T) {
	root := folder(t, files{"SPECS.md": specstridePhases})
	declare := func(command string) (plan.Plan, error) {
		require.NoError(t, os.WriteFile(filepath.Join(root, "verification-commands.json"), []byte(`{"commands": [`+command+`]}`), 0o644))
		return plan.Load(root, ".")
	}
	p, err := declare(fmt.Sprintf(`{"id": "c", "phase": 0, "executable": "%s/bin/check", "args": ["a b; c"], "cwd": "%[1]s/web", "env": {"CI": "1"}}`, root))
	require.NoError(t, err)
	assert.Equal(t, []string{"specstride", "kstrl/Greeter"}, []string{p.Format, p.Branch})
	assert.Equal(t, []string{"phase-0 Greet: It exists", "phase-1 Part: It says goodbye"}, summary(p))
	assert.Equal(t, []plan.Document{{Path: "SPECS.md", Text: "Be polite."}}, p.Documents)
	assert.Equal(t, []string{"cd web && env 'CI=1' ./../bin/check 'a b; c'"}, p.Components[0].Stories[0].Commands)
	assert.Equal(t, []string{"set -e\ncd out\ntest -f bye"}, p.Components[0].Stories[1].Commands)

	_, err = declare(`{"phase": 7, "executable": "true"}`)
	require.ErrorContains(t, err, "verification-commands.json:1: the command that ends here is for phase 7")
	_, err = declare(`{"phase": 0, "executable": "true", "cwd": "../elsewhere"}`)
	assert.ErrorContains(t, err, "outside the repository")
}

func TestRalphex(t *testing.T) {
	p := load(t, "docs/plans/add login.md", files{"docs/plans/add login.md": ralphexPlan})
	assert.Equal(t, []string{"ralphex", "Login", "kstrl/add-login"}, []string{p.Format, p.Title, p.Branch})
	assert.Equal(t, []string{
		"+task-1 Store: Add a table | Say how `[ ]` works", "iteration-2.5 Form: Add it - with two fields", "+T-003 Announce it: Announce it",
	}, summary(p))
	for _, s := range p.Components[0].Stories {
		assert.Equal(t, []string{"go test ./...", "go vet ./..."}, s.Commands)
	}
	assert.Contains(t, p.Components[0].Stories[0].Description, "### Task 9: Not one")
	assert.Contains(t, p.Documents[0].Text, "People like it")
}

func TestChecklistOrProse(t *testing.T) {
	for text, want := range map[string][]string{
		"- [ ] a\n- [x] b": {"tasks Tasks: a | b"},
		"# Work\n## Steps\n### 1. One\n- [ ] a\n### 2) Two\n1. [ ] b":        {"1 One: a", "2 Two: b"},
		"## P1 — Safety\n- [ ] a\n## P1 — Safety\n- [ ] b":                   {"p1-safety P1 — Safety: a", "p1-safety-2 P1 — Safety: b"},
		"# Phase 1\n- [ ] a\n# Phase 2\n- [ ] b":                             {"phase-1 Phase 1: a", "phase-2 Phase 2: b"},
		"# Shop\nIt sells.\n\nIt ships.\n## 3. Review\n- [ ] Approved":       nil,
		"## Phase 1\nThink.\n- [x](https://example.com)":                     nil,
		"### Milestone 1\n#### Task 1.1: a\n- [ ] b\n### Task 2: c\n- [ ] d": {"task-1.1 a: b", "task-2 c: d"},
		"": nil,
	} {
		p, err := plan.Parse("work.md", []byte(text))
		if want == nil {
			require.ErrorIs(t, err, plan.ErrNotAPlan, text)
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, want, summary(p))
	}
}

func TestHowAFileIsSavedOrTickedChangesNoCriterion(t *testing.T) {
	for _, text := range []string{specKitTasks, openSpecTasks, specstridePhases, ralphexPlan} {
		refs := func(text string) (refs []string) {
			p, err := plan.Parse("tasks.md", []byte(text))
			require.NoError(t, err)
			for _, s := range p.Components[0].Stories {
				refs = append(refs, fmt.Sprint(p.Format, s.Ref(), s.Commands))
			}
			return refs
		}
		for _, saved := range []string{
			"\ufeff" + text, "\n\n" + text, "My plan\n\n" + text, "# My plan\n" + text,
			strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r"), strings.ReplaceAll(text, "\n", " \n\n"),
			strings.ReplaceAll(text, "\n", "\x1b[0m\n\x1b[1m"),
			strings.ReplaceAll(text, "] ", "]\u00a0"), strings.ReplaceAll(text, "- [ ]", "- [x]"),
			strings.NewReplacer("# Phase", "# PHASE", "# Task", "# task", "Validation Commands", "VALIDATION COMMANDS").Replace(text),
		} {
			assert.Equal(t, refs(text), refs(saved), saved)
		}
	}
}

func TestDocumentsKeepToTheBudget(t *testing.T) {
	root := folder(t, files{"f/tasks.md": "- [ ] T001 a"})
	block := rapid.SampledFrom([]string{strings.Repeat("é", 99) + "\n", "```\n" + strings.Repeat("code\n", 60) + "```\n"})
	rapid.Check(t, func(t *rapid.T) {
		texts := files{}
		for _, name := range []string{"f/spec.md", "f/plan.md", "f/research.md"} {
			texts[name] = strings.Repeat(strings.Join(rapid.SliceOfN(block, 1, 9).Draw(t, name), ""), rapid.IntRange(1, 99).Draw(t, "times"))
			require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(texts[name]), 0o644))
		}
		p, err := plan.Load(root, "f")
		require.NoError(t, err)
		require.Len(t, p.Documents, 3)
		total := 0
		for _, d := range p.Documents {
			kept, _, _ := strings.Cut(d.Text, "\n[Cut here")
			assert.True(t, strings.HasPrefix(texts[d.Path], kept) && strings.HasSuffix(kept, "\n"))
			assert.Zero(t, strings.Count(kept, "```")%2)
			assert.GreaterOrEqual(t, len(kept), min(len(texts[d.Path]), 800))
			total += len(d.Text)
		}
		assert.LessOrEqual(t, total, 24_000)
	})
}

func TestALinkBringsNoFileFromOutside(t *testing.T) {
	root := folder(t, files{"f/tasks.md": "- [ ] T001 a", "design.md": "ours"})
	require.NoError(t, os.Symlink(filepath.Join(folder(t, files{"key": "private"}), "key"), filepath.Join(root, "f/spec.md")))
	require.NoError(t, os.Symlink("../design.md", filepath.Join(root, "f/plan.md")))
	p, err := plan.Load(root, "f")
	require.NoError(t, err)
	assert.Equal(t, []plan.Document{{Path: "f/plan.md", Text: "ours"}}, p.Documents)
}

func BenchmarkMarkdown(b *testing.B) {
	for _, phases := range []int{1000, 10_000} {
		var text []byte
		for i := range phases {
			text = fmt.Appendf(text, "## Phase %d: Work\n\nWhy.\n\n- [ ] T%[1]d Do it\n- [x] T%[1]da Test it\n\n", i)
		}
		b.Run(fmt.Sprint(phases), func(b *testing.B) {
			for b.Loop() {
				_, err := plan.Parse("tasks.md", text)
				require.NoError(b, err)
			}
		})
	}
}
