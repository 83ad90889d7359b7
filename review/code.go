package review

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

// Name is the name of the check that a code review yields.
const Name = "review"

const maxTestChanges = 200 // more are for a person

var (
	//go:embed code.md
	codeInstructions string
	//go:embed code.schema.json
	codeSchema []byte
)

// A Request is everything that the code reviewer is shown. It has no place for
// anything that the engineer said.
type Request struct {
	Stories []plan.Story
	Checks  []record.Check
	Diff    []*gitdiff.File
	// Lines measures a file of the candidate, and reports whether there is one.
	Lines func(path string) (int, bool)

	TestFiles   []string            // the base's tests that the diff touches
	TestChanges []record.TestChange // and where that changes what they expect
}

// A Result is a code review. Without a usable reply on every part of the diff,
// its check is unknown.
type Result struct {
	Check     record.Check
	Rulings   []record.Ruling
	Parts     int
	Confirmed bool // every criterion is a plain pass
	Ties      []record.Tie
	Tied      bool // it passes, and ties every change to a test to a criterion
}

type codeReply struct {
	Stories []struct {
		StoryID  string
		Criteria []ruling
	}
	Concerns    []struct{ Category, Severity, Location, Explanation, Suggestion string }
	TestChanges []record.Tie
}

type ruling struct{ Criterion, Verdict, Explanation, Suggestion string }

// Code has the reviewer rule on every criterion.
func Code(ctx context.Context, asker Asker, req Request) (Result, error) {
	reviewer := judge[codeReply]{role: "reviewer", instructions: codeInstructions, schema: codeSchema}
	replies, err := reviewer.read(ctx, asker, req, req.prompt, req.covered)
	if errors.Is(err, ErrNoAnswer) {
		return Result{Check: unavailable(Name, record.Unknown, err), Parts: len(replies)}, nil
	} else if err != nil {
		return Result{}, err
	}
	return req.combine(replies), nil
}

func (r Request) prompt() string {
	type story struct {
		ID          string   `json:"storyId"`
		Title       string   `json:"title"`
		Description string   `json:"description,omitempty"`
		Criteria    []string `json:"criteria"`
	}
	var b strings.Builder
	b.WriteString("# Stories\n\n")
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	for _, s := range r.Stories {
		_ = encoder.Encode(story{s.ID, s.Title, s.Description, s.Criteria}) // plain data
	}
	b.WriteString("\n# Checks\n\n")
	for _, c := range r.Checks {
		fmt.Fprintf(&b, "%s: %s\n", strings.TrimSpace(c.Name+" "+record.Line(c.Command, 200)), c.Status)
	}
	if len(r.TestFiles)+len(r.TestChanges) > 0 {
		fmt.Fprintf(&b, "\n# The base's tests\n\nThe diff touches these tests, or files that they rest on: %s\n", record.Clip(fmt.Sprintf("%q", r.TestFiles), 8000))
	}
	if len(r.TestChanges) > 0 {
		b.WriteString("\nIt changes what the base expects, in these ways:\n\n")
	}
	for _, change := range r.TestChanges[:min(len(r.TestChanges), maxTestChanges)] {
		_ = encoder.Encode(record.TestChange{Test: change.Test, What: change.What}) // plain data
	}
	return b.String()
}

// rulingsOn returns what a reply says of one story.
func (c codeReply) rulingsOn(story plan.Story) []ruling {
	var found []ruling
	for _, s := range c.Stories {
		if strings.EqualFold(strings.TrimSpace(s.StoryID), story.ID) {
			found = append(found, s.Criteria...)
		}
	}
	return found
}

// about reports whether a ruling quotes a criterion, give or take letter case,
// spacing, quotation marks and a final stop.
func (r ruling) about(criterion string) bool {
	bare := func(text string) string {
		return strings.Map(func(c rune) rune {
			if unicode.IsSpace(c) || c == '`' || unicode.Is(unicode.Quotation_Mark, c) {
				return -1
			}
			return c
		}, strings.TrimRight(text, ". \n"))
	}
	return strings.EqualFold(bare(r.Criterion), bare(criterion))
}

// covered requires a ruling on every criterion, and no failure that would be lost.
func (r Request) covered(reply codeReply) error {
	for _, story := range r.Stories {
		rulings := reply.rulingsOn(story)
		for _, criterion := range story.Criteria {
			if !slices.ContainsFunc(rulings, func(r ruling) bool { return r.about(criterion) }) {
				return fmt.Errorf("it has no verdict on the criterion %q of %s", record.Line(criterion, 80), story.ID)
			}
		}
		for _, r := range rulings {
			if r.Verdict == "fail" && !slices.ContainsFunc(story.Criteria, r.about) {
				return fmt.Errorf("it fails a criterion that %s does not have", story.ID)
			}
		}
	}
	return nil
}

// weight orders verdicts: among the parts of a diff, the heaviest stands.
var weight = map[string]int{"elsewhere": 1, "pass": 2, "advisory": 3, "fail": 4}

func (r Request) combine(replies []codeReply) Result {
	result := Result{Parts: len(replies), Confirmed: true}
	var findings []record.Finding
	for _, story := range r.Stories {
		var rulings []ruling
		for _, reply := range replies {
			rulings = append(rulings, reply.rulingsOn(story)...)
		}
		for _, criterion := range story.Criteria {
			var final ruling
			for _, r := range rulings {
				if weight[r.Verdict] > weight[final.Verdict] && r.about(criterion) {
					final = r
				}
			}
			if final.Verdict == "elsewhere" {
				final.Verdict, final.Explanation = "fail", "no part of the diff meets it"
			}
			result.Rulings = append(result.Rulings, record.Ruling{Story: story.ID, Criterion: record.Line(criterion, 200), Verdict: final.Verdict})
			if final.Verdict != "pass" {
				result.Confirmed = false
				findings = append(findings, record.Finding{
					Rule: story.ID, Message: fmt.Sprintf("%q: %s", record.Line(criterion, 80), final.Explanation),
					Hint: final.Suggestion, Advisory: final.Verdict == "advisory",
				})
			}
		}
	}
	for _, reply := range replies {
		for _, c := range reply.Concerns {
			findings = append(findings, r.cite(c.Location, record.Finding{Rule: c.Category, Message: c.Explanation, Hint: c.Suggestion, Advisory: c.Severity == "advisory"}))
		}
	}
	result.Check = record.Judged(Name, append(findings, planted(r.Diff)...))
	result.Ties = r.ties(replies)
	result.Tied = !result.Check.Blocks() && len(result.Ties) == len(r.TestChanges)
	return result
}

// ties returns, for each change to a test that a reply names, the criterion that
// it gives, provided that a story has it.
func (r Request) ties(replies []codeReply) []record.Tie {
	var offered, ties []record.Tie
	for _, reply := range replies {
		for _, tie := range reply.TestChanges {
			if slices.ContainsFunc(r.Stories, func(s plan.Story) bool {
				return slices.ContainsFunc(s.Criteria, ruling{Criterion: tie.Criterion}.about)
			}) {
				offered = append(offered, tie)
			}
		}
	}
	for _, change := range r.TestChanges {
		i := slices.IndexFunc(offered, func(tie record.Tie) bool {
			return tie.Test == change.Test || tie.Test != "" && slices.Contains(change.Aliases, tie.Test)
		})
		if i >= 0 {
			ties = append(ties, record.Tie{Test: change.Test, Criterion: record.Line(offered[i].Criterion, 200)})
		}
	}
	return ties
}
