package review

import (
	"context"
	_ "embed"
	"errors"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

//go:embed calibration.txt
var calibration string

// A Case is a diff or a spec whose right judgement is known.
type Case struct {
	Name, Role string
	Defects    []string // the categories under which it may be reported; none if it is clean
	path, task string
	body       string
}

// Cases returns those of calibration.txt, whose start describes their form.
func Cases() (cases []Case) {
	for _, text := range strings.Split(calibration, "\n== ")[1:] {
		lines := strings.SplitN(text, "\n", 3)
		head := strings.Fields(lines[0])
		cases = append(cases, Case{Role: head[0], Name: head[1], path: head[2], Defects: head[3:], task: lines[1], body: strings.TrimRight(lines[2], "\n") + "\n"})
	}
	return cases
}

// Try reports whether a judge gets the case right. An unusable reply is wrong.
func (c Case) Try(ctx context.Context, asker Asker) (bool, error) {
	check, err := c.judge(ctx, asker)
	if errors.Is(err, ErrNoAnswer) {
		return false, nil
	} else if len(c.Defects) == 0 {
		return !check.Blocks(), err
	}
	return slices.ContainsFunc(check.Findings, func(f record.Finding) bool {
		return !f.Advisory && slices.Contains(c.Defects, f.Rule) && (f.File == c.path || f.Rule == caseStory)
	}), err
}

// caseStory is the id of a case's story, and so the rule of a finding on its criterion.
const caseStory = "US-001"

func (c Case) judge(ctx context.Context, asker Asker) (record.Check, error) {
	if c.Role == "architect" {
		design, err := Architect(ctx, asker, Commission{Spec: plan.Document{Path: c.path, Text: c.task + "\n\n" + c.body}})
		return design.Audit, err
	}
	hunk := &gitdiff.TextFragment{OldPosition: 1, NewPosition: 1}
	for text := range strings.Lines(c.body) {
		line := gitdiff.Line{Op: map[byte]gitdiff.LineOp{'+': gitdiff.OpAdd, '-': gitdiff.OpDelete}[text[0]], Line: text[1:]}
		if hunk.Lines = append(hunk.Lines, line); line.Old() {
			hunk.OldLines++
		}
		if line.New() {
			hunk.NewLines++
		}
	}
	req := Request{
		Stories: []plan.Story{{ID: caseStory, Title: c.task, Criteria: []string{c.task}}},
		Checks:  []record.Check{{Name: "test", Status: record.Pass}},
		Diff:    []*gitdiff.File{{OldName: c.path, NewName: c.path, TextFragments: []*gitdiff.TextFragment{hunk}}},
		Lines:   func(path string) (int, bool) { return int(hunk.NewLines), path == c.path },
	}
	if c.Role == SecurityName {
		return Security(ctx, asker, req, "high")
	}
	result, err := Code(ctx, asker, req)
	return result.Check, err
}
