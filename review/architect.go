package review

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

var (
	//go:embed architect.md
	architectInstructions string
	//go:embed architect.schema.json
	architectSchema []byte
)

// maxListing is how much of the list of a repository's files the architect is shown.
const maxListing = 32 << 10

// A Commission is what the architect is shown.
type Commission struct {
	Spec  plan.Document
	Files []string // of the repository
}

// A Design is the architect's answer. It has no components if the audit blocks.
type Design struct {
	Audit      record.Check // each finding's message starts with its severity
	Components []plan.Component
}

type architectReply struct {
	Issues     []struct{ Severity, Kind, Summary, Location, Suggestion string } `json:"spec_issues"`
	Components []plan.Component
}

// Architect has a spec audited and divided into components. The error wraps
// ErrNoAnswer if three replies are invalid.
func Architect(ctx context.Context, asker Asker, c Commission) (design Design, err error) {
	architect := judge[architectReply]{role: "architect", instructions: architectInstructions, schema: architectSchema, tries: 3}
	_, err = architect.ask(ctx, asker, c.prompt, func(reply architectReply) (err error) {
		design, err = c.design(reply)
		return err
	})
	return design, err
}

func (c Commission) prompt(nonce string) string {
	files := slices.Clone(c.Files)
	slices.SortStableFunc(files, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	return fmt.Sprintf("# The repository's files, the least deep first\n\n%s\n\n# The spec\n\nBEGIN SPEC %s\n%s\nEND SPEC %[2]s\n\nNonce: %[2]s\n",
		record.Clip(strings.Join(files, "\n"), maxListing), nonce, c.Spec.Text)
}

func (c Commission) design(reply architectReply) (d Design, err error) {
	var findings []record.Finding
	for _, issue := range reply.Issues {
		if strings.TrimSpace(issue.Summary) == "" {
			return d, errors.New("an issue has no summary")
		}
		where := strings.TrimSuffix(" ("+issue.Location+")", " ()")
		findings = append(findings, record.Finding{
			File: c.Spec.Path, Rule: issue.Kind, Message: issue.Severity + ": " + issue.Summary + where, Hint: issue.Suggestion, Advisory: issue.Severity != "blocker",
		})
	}
	if d.Audit = record.Judged("spec", findings); d.Audit.Blocks() {
		return d, nil
	}
	if len(reply.Components) == 0 {
		return d, errors.New("it has neither a component nor a blocker")
	}
	var problems []string
	ids := map[string]bool{}
	for _, component := range reply.Components {
		slices.SortStableFunc(component.Stories, func(a, b plan.Story) int { return cmp.Compare(a.Priority, b.Priority) })
		if problem := cmp.Or(c.pathProblem(component.AllowedPaths), storyProblem(component.Stories, ids)); problem != "" {
			problems = append(problems, component.ID+" "+problem)
		}
	}
	if d.Components, err = plan.Order(reply.Components); err != nil {
		problems = slices.Insert(problems, 0, strings.SplitN(err.Error(), "\n", 2)[0])
	}
	if problems != nil {
		return d, errors.New(strings.Join(problems, "; "))
	}
	return d, nil
}

func storyProblem(stories []plan.Story, taken map[string]bool) string {
	if len(stories) == 0 {
		return "has no story"
	}
	for i, story := range stories {
		switch id := strings.ToLower(story.ID); {
		case story.ID == "" || story.ID != record.Line(story.ID, 100) || strings.TrimSpace(story.Title) == "":
			return "has a story without a title and a short id"
		case taken[id]:
			return "uses the story id " + story.ID + " a second time"
		case len(story.Criteria) == 0 || slices.ContainsFunc(story.Criteria, func(c string) bool { return strings.TrimSpace(c) == "" }):
			return "has no criteria, or an empty one, for " + story.ID
		case story.Done:
			return "says that " + story.ID + " already passes"
		default:
			taken[id], stories[i].Priority = true, i+1
		}
	}
	return ""
}

var (
	offLimits = strings.Fields(".git .kstrl .github kstrl kstrl.toml scripts/kstrl")
	manifests = strings.Fields("pyproject.toml package.json Cargo.toml")
)

func (c Commission) pathProblem(paths []string) string {
	if len(paths) == 0 {
		return "has no allowedPaths"
	}
	for _, p := range paths {
		clean := path.Clean(p)
		_, malformed := policy.NewScope([]string{p})
		switch {
		case malformed != nil || path.IsAbs(p):
			return fmt.Sprintf("allows %q, which is no path inside the repository", p)
		case strings.Trim(clean, "./*") == "":
			return fmt.Sprintf("allows %q, which is the whole repository", p)
		case policy.Matches(offLimits, clean), slices.Contains(manifests, clean) && slices.Contains(c.Files, clean):
			return fmt.Sprintf("allows %q, which no component may change", p)
		}
	}
	return ""
}
