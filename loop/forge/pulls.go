package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// A Pull is a pull request.
type Pull struct {
	Number     int
	Body       string
	Draft      bool
	Link       string `json:"html_url"`
	Node       string `json:"node_id"`
	Head, Base struct {
		Ref, SHA string
		Repo     repository
	}
}

var pullMark = mark("pull")

// A Proposal is what a pull request is to say.
type Proposal struct {
	Title string `json:"title,omitempty"`
	Body  string `json:"body"`
	Head  string `json:"head,omitempty"`
	Base  string `json:"base,omitempty"`
	Draft bool   `json:"draft,omitempty"`
}

// Propose opens the pull request of a branch, or brings the open one up to date.
func (g *GitHub) Propose(ctx context.Context, p Proposal) (pull Pull, err error) {
	open, err := g.list[Pull](ctx, "/pulls?state=open&head={owner}:"+url.QueryEscape(p.Head)+"&")
	if p.Title, p.Body = record.Line(p.Title, 240), p.Body+pullMark; err != nil {
		return pull, err
	} else if len(open) == 0 {
		err = g.send(ctx, http.MethodPost, "/pulls", p, &pull)
		return pull, err
	}
	if pull = open[0]; pull.Body != p.Body && strings.Contains(pull.Body, markStart) { // a person's own text stays
		err = g.send(ctx, http.MethodPatch, fmt.Sprint("/pulls/", pull.Number), Proposal{Body: p.Body}, nil)
	}
	if err == nil && pull.Draft != p.Draft {
		change := "markPullRequestReadyForReview"
		if p.Draft {
			change = "convertPullRequestToDraft"
		}
		err = g.graph(ctx, "mutation($id: ID!) { "+change+"(input: {pullRequestId: $id}) { clientMutationId } }", variables{ID: pull.Node}, new(struct{}))
		pull.Draft = p.Draft
	}
	return pull, err
}

// Pull returns one by its number.
func (g *GitHub) Pull(ctx context.Context, number int) (Pull, error) {
	return g.get[Pull](ctx, fmt.Sprint("/pulls/", number))
}

// Proposed returns the open pull requests that say they are kstrl's, from branches of this repository.
func (g *GitHub) Proposed(ctx context.Context) ([]Pull, error) {
	pulls, err := g.list[Pull](ctx, "/pulls?state=open&")
	return slices.DeleteFunc(pulls, func(p Pull) bool {
		return p.Head.Repo != p.Base.Repo || !strings.Contains(p.Body, strings.TrimSpace(pullMark))
	}), err
}

// A Condition is where a pull request stands.
type Condition struct {
	Red     []Remark  // checks that have failed
	Remarks []Remark  // that people with write access have made since some time
	Heard   time.Time // of the last of those
	Waits   string    // for what, if not for a repair; "" if it is ready
	Closes  []int     // issues
}

// A Remark is something to be mended.
type Remark struct{ About, Text string }

func (r Remark) String() string { return strings.TrimPrefix(r.About+": ", ": ") + r.Text }

// ToGuardian starts a comment in a conversation that asks for a change.
const ToGuardian = "/kstrl"

// Observe looks at a pull request's checks and reviews.
func (g *GitHub) Observe(ctx context.Context, pull Pull, since time.Time) (c Condition, err error) {
	state, err := g.about[struct {
		Mergeable, MergeStateStatus string
		ReviewThreads               struct {
			TotalCount int
			Nodes      []struct{ IsResolved bool }
		}
		Closes struct{ Nodes []struct{ Number int } }
	}](ctx, "pullRequest", pull.Number, "mergeable mergeStateStatus reviewThreads(first: 100) { totalCount nodes { isResolved } } closes: closingIssuesReferences(first: 10) { nodes { number } }")
	if err != nil {
		return c, err
	}
	for _, issue := range state.Closes.Nodes {
		c.Closes = append(c.Closes, issue.Number)
	}
	pending, err := g.checks(ctx, pull, &c)
	objected, remarksErr := g.remarks(ctx, pull, since, &c)
	threads := state.ReviewThreads
	switch {
	case pull.Draft:
		c.Waits = "it is a draft"
	case pending || c.Red != nil:
		c.Waits = "its checks have not all passed"
	case objected || c.Remarks != nil:
		c.Waits = "a reviewer asks for changes"
	case threads.TotalCount > len(threads.Nodes) || slices.ContainsFunc(threads.Nodes, func(t struct{ IsResolved bool }) bool { return !t.IsResolved }):
		c.Waits = "a thread is not resolved"
	case state.Mergeable != "MERGEABLE" || state.MergeStateStatus != "CLEAN" && state.MergeStateStatus != "HAS_HOOKS":
		c.Waits = "GitHub does not find it ready to merge"
	}
	return c, errors.Join(err, remarksErr)
}

// checks notes those that are red, and reports whether any has yet to end. With
// none at all, they may not have begun.
func (g *GitHub) checks(ctx context.Context, pull Pull, c *Condition) (pending bool, err error) {
	type check struct {
		Name, Conclusion            string
		Output                      struct{ Title, Summary, Text string }
		Context, State, Description string // of a status
	}
	type page struct {
		Runs     []check `json:"check_runs"`
		Statuses []check
	}
	runs, err := g.pages[page](ctx, "/commits/"+pull.Head.SHA+"/check-runs?")
	statuses, statusErr := g.pages[page](ctx, "/commits/"+pull.Head.SHA+"/status?")
	count := 0
	for _, p := range slices.Concat(runs, statuses) {
		for _, check := range slices.Concat(p.Runs, p.Statuses) {
			switch count++; cmp.Or(check.Conclusion, check.State) {
			case "success", "neutral", "skipped":
			case "failure", "error", "timed_out":
				said := strings.Join([]string{check.Description, check.Output.Title, check.Output.Summary, check.Output.Text}, "\n")
				c.Red = append(c.Red, Remark{cmp.Or(check.Name, check.Context), record.Clip(strings.TrimSpace(said), 4000)})
			default:
				pending = true
			}
		}
	}
	return pending || count == 0, errors.Join(err, statusErr)
}

// remarks notes the new ones, and reports whether someone's latest review asks for changes.
func (g *GitHub) remarks(ctx context.Context, pull Pull, since time.Time, c *Condition) (objected bool, err error) {
	reviews, err := g.list[comment](ctx, fmt.Sprintf("/pulls/%d/reviews?", pull.Number))
	onLines, linesErr := g.list[comment](ctx, fmt.Sprintf("/pulls/%d/comments?", pull.Number))
	talk, talkErr := g.list[comment](ctx, fmt.Sprintf("/issues/%d/comments?", pull.Number))
	objects := map[user]bool{}
	for _, m := range slices.Concat(reviews, onLines, talk) {
		writes, whoErr := g.writes(ctx, m.User)
		if err = errors.Join(err, whoErr); !writes {
			continue
		} else if m.State != "" && m.State != "COMMENTED" && m.State != "PENDING" {
			objects[m.User] = m.State == "CHANGES_REQUESTED"
		}
		text, addressed := strings.CutPrefix(strings.TrimSpace(m.Body), ToGuardian)
		if when := cmp.Or(m.Submitted, m.Created); when.After(since) && text != "" && (addressed || m.Path != "" || m.State == "CHANGES_REQUESTED") {
			c.Remarks = append(c.Remarks, Remark{strings.TrimSuffix(fmt.Sprint(m.Path, ":", m.Line), ":0"), record.Clip(strings.TrimSpace(text), 4000)})
			c.Heard = time.Unix(max(c.Heard.Unix(), when.Unix()), 0)
		}
	}
	for _, stands := range objects {
		objected = objected || stands
	}
	return objected, errors.Join(err, linesErr, talkErr)
}

// Merge merges a pull request if its head is still the same. A merge commit
// keeps every step, so a squash is for repositories that allow none.
func (g *GitHub) Merge(ctx context.Context, pull Pull) (err error) {
	for _, method := range []string{"merge", "squash"} {
		err = g.send(ctx, http.MethodPut, fmt.Sprintf("/pulls/%d/merge", pull.Number), map[string]string{"sha": pull.Head.SHA, "merge_method": method}, nil)
		if !refusedWith(err, http.StatusMethodNotAllowed) {
			break
		}
	}
	return err
}
