package sink

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

// linear mirrors a plan as a project, with an issue for each component. Every id
// is derived from what it names, so nothing is ever made twice.
type linear struct {
	policy.Linear
	place  Place
	last   time.Time
	states map[string]string // the team's first, by type
	sent   int
}

// linearInput has the fields of the inputs that are used.
type linearInput struct {
	ID          string   `json:"id,omitempty"`
	Name        string   `json:"name,omitempty"`
	Title       string   `json:"title,omitempty"`
	Description string   `json:"description,omitempty"`
	Body        string   `json:"body,omitempty"`
	Teams       []string `json:"teamIds,omitempty"`
	Team        string   `json:"teamId,omitempty"`
	Project     string   `json:"projectId,omitempty"`
	Issue       string   `json:"issueId,omitempty"`
	State       string   `json:"stateId,omitempty"`
}

type linearVariables struct {
	ID    string      `json:"id,omitempty"`
	Input linearInput `json:"input,omitzero"`
}

// id returns a UUID in the form of version 4, which is the only one that Linear takes.
func (l *linear) id(n Note, names ...string) string {
	sum := sha256.Sum256([]byte(record.Key(l.Team, n.Plan.Branch, n.Plan.Title, names)))
	sum[6], sum[8] = sum[6]&0x0f|0x40, sum[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

func (l *linear) Send(ctx context.Context, notes []Note) (sent int, err error) {
	l.sent = 0
	for _, n := range notes {
		switch {
		case n.Plan.Branch == "" || err != nil && ctx.Err() != nil:
		case n.Kind == record.RunStarted, n.Kind == record.Planned:
			err = errors.Join(err, l.mirror(ctx, n))
		case n.Kind == record.Reviewed && n.Component == "" && len(n.Checks) == 1 && !n.Checks[0].Blocks(): // the audit of a spec
			for _, f := range n.Checks[0].Findings {
				err = errors.Join(err, l.create(ctx, "issue", linearInput{ID: l.id(n, "finding", f.Message), Team: l.Team, Title: record.Line(f.Message, 200), Description: record.Fenced(f.String())}))
			}
		case n.Kind == record.TurnStarted && n.Attempt == 1:
			err = errors.Join(err, l.update(ctx, n, "started"))
		case n.Kind == record.ComponentEnded && n.State == record.Accepted:
			err = errors.Join(err, l.update(ctx, n, "completed"))
		case n.Kind == record.ComponentEnded:
			err = errors.Join(err, l.create(ctx, "comment", linearInput{
				ID: l.id(n, "comment", n.Run.ID, n.Component, n.Text), Issue: l.id(n, n.Component), Body: fmt.Sprintf("Run %s: %s\n\n%s", n.Run.ID, n.State, record.Fenced(n.Text)),
			}))
		}
	}
	return l.sent, err
}

func (l *linear) mirror(ctx context.Context, n Note) error {
	err := l.create(ctx, "project", linearInput{ID: l.id(n), Name: record.Line(n.Run.Title, 76), Teams: []string{l.Team}})
	for _, c := range n.Plan.Components {
		if err == nil {
			title := record.Line(l.place.Redact(cmp.Or(c.Title, n.Run.Title+": "+c.ID)), 200)
			err = l.create(ctx, "issue", linearInput{ID: l.id(n, c.ID), Team: l.Team, Project: l.id(n), Title: title, Description: l.checklist(n, c)})
		}
	}
	return err
}

func (l *linear) checklist(n Note, c plan.Component) string {
	var list strings.Builder
	for _, s := range c.Stories {
		mark := "x"
		if slices.Contains(n.Run.Component(c.ID).Open, s.ID) {
			mark = " "
		}
		fmt.Fprintf(&list, "- [%s] %s\n", mark, record.Code(l.place.Redact(s.ID+": "+s.Title)))
	}
	return list.String()
}

func (l *linear) update(ctx context.Context, n Note, state string) error {
	if l.states == nil {
		var data struct {
			Team struct {
				States struct{ Nodes []struct{ ID, Type string } }
			}
		}
		if err := l.call(ctx, "query($id: String!) { team(id: $id) { states { nodes { id type } } } }", linearVariables{ID: l.Team}, &data); err != nil {
			return err
		}
		l.states = map[string]string{}
		for _, node := range data.Team.States.Nodes {
			l.states[node.Type] = cmp.Or(l.states[node.Type], node.ID)
		}
	}
	input := linearInput{State: l.states[state]}
	if i := slices.IndexFunc(n.Plan.Components, func(c plan.Component) bool { return c.ID == n.Component }); i >= 0 {
		input.Description = l.checklist(n, n.Plan.Components[i])
	}
	return l.call(ctx, "mutation($id: String!, $input: IssueUpdateInput!) { issueUpdate(id: $id, input: $input) { success } }", linearVariables{l.id(n, n.Component), input}, new(struct{}))
}

// create makes a project, issue or comment, unless it is there.
func (l *linear) create(ctx context.Context, kind string, input linearInput) error {
	mutation := fmt.Sprintf("mutation($input: %sCreateInput!) { %sCreate(input: $input) { success } }", strings.ToUpper(kind[:1])+kind[1:], kind)
	err := l.call(ctx, mutation, linearVariables{Input: input}, new(struct{}))
	if err != nil && l.call(ctx, "query($id: String!) { "+kind+"(id: $id) { id } }", linearVariables{ID: input.ID}, new(struct{})) == nil {
		return nil
	}
	return err
}

func (l *linear) call(ctx context.Context, query string, variables linearVariables, data any) error {
	token := proc.Getenv(l.place.Env, l.TokenEnv)
	if l.sent++; l.DryRun {
		return nil
	} else if token == "" || l.Team == "" {
		return fmt.Errorf("linear.team_id and $%s must both be set", l.TokenEnv)
	} else if l.Auth == "oauth" || l.Auth == "auto" && !strings.HasPrefix(token, "lin_api_") {
		token = "Bearer " + token
	}
	request := struct {
		Query     string          `json:"query"`
		Variables linearVariables `json:"variables"`
	}{query, variables}
	for try, pause := 1, l.Interval.Duration(); ; try, pause = try+1, 10*pause {
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(l.last.Add(pause))):
		}
		requestCtx, cancel := context.WithTimeout(ctx, cmp.Or(l.Timeout.Duration(), time.Minute))
		answer, err := post(requestCtx, l.URL, http.Header{"Authorization": {token}}, request)
		cancel()
		if l.last = time.Now(); try == 1 && bytes.Contains(answer, []byte("RATELIMITED")) {
			continue
		}
		var reply struct {
			Data   json.RawMessage
			Errors []struct{ Message string }
		}
		if _ = json.Unmarshal(answer, &reply); len(reply.Errors) > 0 {
			return errors.New(reply.Errors[0].Message)
		}
		return cmp.Or(err, json.Unmarshal(reply.Data, data))
	}
}
