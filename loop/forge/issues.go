package forge

import (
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

// An Issue is what someone asks for.
type Issue struct {
	Number      int
	Title, Body string
	State       string
	Link        string    `json:"html_url"`
	Labels      []label   `json:"labels"`
	Pull        *struct{} `json:"pull_request"` // GitHub lists those as issues too
	Edited      time.Time `json:"lastEditedAt"`
}

type label struct{ Name string }

// Has reports whether the issue has any of some labels.
func (i Issue) Has(names ...string) bool {
	return slices.ContainsFunc(i.Labels, func(l label) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, l.Name) })
	})
}

// Labelled returns the open issues that ask to be queued, oldest first.
func (g *GitHub) Labelled(ctx context.Context) ([]Issue, error) {
	issues, err := g.list[Issue](ctx, "/issues?state=open&sort=created&direction=asc&labels="+url.QueryEscape(g.Label)+"&")
	return slices.DeleteFunc(issues, func(i Issue) bool { return i.Pull != nil }), err
}

// Issue returns an open issue's text together with the time of its last edit, so that no edit falls between.
func (g *GitHub) Issue(ctx context.Context, number int) (Issue, error) {
	issue, err := g.about[Issue](ctx, "issue", number, "number title body state lastEditedAt")
	if err == nil && !strings.EqualFold(issue.State, "open") {
		err = fmt.Errorf("issue %d is closed\nReopen it, or describe the work with --task", number)
	}
	return issue, err
}

// A Refusal is why a labelled issue is not worked on.
type Refusal struct {
	Key, Reason string // the key is the same until the issue is labelled again
	Gated       bool   // by its text, and not by who labelled it
}

func (r *Refusal) Error() string { return r.Reason }

// NeedsHuman ends the label of an issue that the gate stopped.
const NeedsHuman = "needs-human"

// Admit returns an issue as it was when someone with write access labelled it,
// and a key for that labelling. Its error may be a *Refusal.
func (g *GitHub) Admit(ctx context.Context, number int) (issue Issue, key string, err error) {
	type event struct {
		ID    int64
		Event string
		Actor user
		Label label
		Time  time.Time `json:"created_at"`
	}
	if issue, err = g.Issue(ctx, number); err != nil {
		return issue, "", err
	}
	events, err := g.list[event](ctx, fmt.Sprintf("/issues/%d/events?", number))
	var labelled, cleared event
	for _, e := range events {
		switch {
		case e.Event == "labeled" && strings.EqualFold(e.Label.Name, g.Label):
			labelled = e
		case e.Event == "unlabeled" && strings.EqualFold(e.Label.Name, g.Prefix+NeedsHuman):
			cleared = e
		case e.Event == "renamed" && e.Time.After(issue.Edited):
			issue.Edited = e.Time
		}
	}
	authorised, whoErr := g.writes(ctx, labelled.Actor)
	answered, clearErr := g.writes(ctx, cleared.Actor)
	key = record.Key(number, labelled.ID)
	switch objection := gate(issue); {
	case errors.Join(err, whoErr, clearErr) != nil:
		err = errors.Join(err, whoErr, clearErr)
	case !authorised:
		err = &Refusal{Key: key, Reason: "it was not labelled by someone with write access"}
	case !issue.Edited.Before(labelled.Time):
		err = &Refusal{Key: key, Reason: "it was edited after it was labelled; read it, and label it again"}
	case objection != "" && (!answered || cleared.Time.Before(issue.Edited)):
		err = &Refusal{Key: key, Reason: objection + "; mend it, or remove the label " + g.Prefix + NeedsHuman + " to go ahead", Gated: true}
	}
	return issue, key, err
}

// Show gives an issue the label of a state, in the place of any other and of the one that queued it.
func (g *GitHub) Show(ctx context.Context, number int, state string) error {
	path := fmt.Sprintf("/issues/%d/labels", number)
	if g.DryRun {
		return nil
	}
	var now []label
	err := g.send(ctx, http.MethodPost, path, map[string][]string{"labels": {g.Prefix + state}}, &now)
	for _, l := range now {
		was, ours := strings.CutPrefix(l.Name, g.Prefix)
		if state != NeedsHuman && (l.Name == g.Label || ours && was != state && slices.Contains([]string{"running", "done", "failed", "poison", "refused"}, was)) {
			err = errors.Join(err, g.send(ctx, http.MethodDelete, path+"/"+url.PathEscape(l.Name), nil, nil))
		}
	}
	return err
}

type comment struct {
	Body, Path, State string
	Line              int
	User              user
	Created           time.Time `json:"created_at"`
	Submitted         time.Time `json:"submitted_at"`
}

// Say comments on an issue or pull request, once for each key.
func (g *GitHub) Say(ctx context.Context, number int, key, markdown string) error {
	path := fmt.Sprintf("/issues/%d/comments", number)
	earlier, err := g.list[comment](ctx, path+"?")
	if err != nil || g.DryRun || slices.ContainsFunc(earlier, func(c comment) bool { return strings.Contains(c.Body, strings.TrimSpace(mark(key))) }) {
		return err
	}
	return g.send(ctx, http.MethodPost, path, map[string]string{"body": markdown + mark(key)}, nil)
}

// File opens an issue, unless one with its key is open.
func (g *GitHub) File(ctx context.Context, key, title, body string) (issue Issue, err error) {
	open, err := g.list[Issue](ctx, "/issues?state=open&")
	if i := slices.IndexFunc(open, func(i Issue) bool { return strings.Contains(i.Body, strings.TrimSpace(mark(key))) }); err != nil {
		return issue, err
	} else if i >= 0 {
		return open[i], nil
	}
	err = g.send(ctx, http.MethodPost, "/issues", map[string]string{"title": record.Line(title, 240), "body": body + "\n" + mark(key)}, &issue)
	return issue, err
}

// Close closes an issue or a pull request.
func (g *GitHub) Close(ctx context.Context, number int) error {
	return g.send(ctx, http.MethodPatch, fmt.Sprint("/issues/", number), map[string]string{"state": "closed"}, nil)
}
