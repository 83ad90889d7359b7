package serve

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/factory"
	"github.com/git-kstrl/git-kstrl/loop/forge"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

// WorkOf returns a plan as an item. Items with the same key are one.
func WorkOf(p plan.Plan, key string) record.Work {
	data, _ := json.Marshal(p) // plain data
	return record.Work{Item: key[:8], Title: p.Title, Branch: p.Branch, Base: p.Base, Issue: p.Issue, Labelled: p.Labelled, Plan: data}
}

// Read returns a task, or else the plan or spec in a file, as an item.
func (d *Desk) Read(file, task string) (record.Work, error) {
	key := record.Key(rand.Text())
	if task != "" {
		p := plan.FromTask(task, d.Redact(task))
		p.Branch += "-" + key[:8] // workers cannot see which names are taken
		return WorkOf(p, key), nil
	}
	p, err := plan.Load(d.Repo.Root, file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, plan.ErrNotAPlan) {
		spec, specErr := plan.ReadSpec(d.Repo.Root, file)
		if specErr == nil && !errors.Is(err, plan.ErrNotAPlan) { // the file is there, and names one that is not
			specErr = err
		}
		p = plan.FromSpec(spec, "")
		return record.Work{Item: key[:8], Title: p.Title, Branch: p.Branch, Spec: spec.Text, SpecPath: spec.Path}, specErr
	}
	p.Branch = cmp.Or(p.Branch, plan.BranchFor(p.Title))
	return WorkOf(p, key), err
}

// Add queues an item, unless it is there.
func (d *Desk) Add(ctx context.Context, work record.Work) (entry *record.Entry, err error) {
	if !git.PlainName(work.Branch) {
		return nil, fmt.Errorf("%q cannot be the name of a branch\nGive one with --branch", work.Branch)
	}
	_, err = d.Change(ctx, func(tx *gitstore.QueueTx) error {
		tx.Add(work, d.Repo.Operator())
		entry = tx.Entry(work.Item)
		return nil
	})
	return entry, err
}

// Report files an issue and queues it. Doing so again, as after a failure, files no other.
func (d *Desk) Report(ctx context.Context, title, body string, priority int) (*record.Entry, error) {
	title, body = d.Redact(title), d.Redact(body)
	var issue forge.Issue
	key := record.Key("issue", title, body)
	if _, err := d.Store.Attempt(key, record.Effect{Kind: "issue"}, d.Redact, func() (_ string, err error) {
		issue, err = d.GitHub.File(ctx, key, title, body)
		return issue.Link, err
	}); err != nil {
		return nil, err
	}
	work := WorkOf(plan.ForIssue(issue.Number, title, body), record.Key(key, issue.Number))
	work.Priority = priority
	return d.Add(ctx, work)
}

// An Admission is what became of a labelled issue or an open pull request.
type Admission struct {
	Number int    `json:"number"`
	Item   string `json:"item,omitempty"`
	Note   string `json:"note"`
}

// Sync queues the issues that are labelled for it, the most urgent first.
func (d *Desk) Sync(ctx context.Context) (admissions []Admission, err error) {
	config := d.Config.Intake
	issues, err := d.GitHub.Labelled(ctx)
	queue, queueErr := d.Store.Queue()
	if err = cmp.Or(err, queueErr); err != nil {
		return nil, err
	}
	issues = slices.DeleteFunc(issues, func(i forge.Issue) bool {
		return i.Has(config.Prefix+forge.NeedsHuman, "wontfix", "duplicate", "invalid", "roadmap") ||
			len(queue.Entries(func(e *record.Entry) bool { return e.Issue == i.Number && e.State.Pending() })) > 0
	})
	urgency := func(i forge.Issue) int {
		return slices.IndexFunc([]string{"P2", "P1", "P0"}, func(name string) bool { return i.Has(name) }) + 1
	}
	slices.SortStableFunc(issues, func(a, b forge.Issue) int { return urgency(b) - urgency(a) })

	var works []record.Work
	for _, listed := range issues {
		if len(works) >= config.Most {
			break
		}
		p, key, admitErr := d.Admit(ctx, listed.Number)
		if refusal, refused := errors.AsType[*forge.Refusal](admitErr); refused {
			admissions = append(admissions, Admission{Number: listed.Number, Note: "refused: " + refusal.Reason})
			admitErr = d.decline(ctx, listed.Number, refusal)
		} else if admitErr == nil && queue.Entry(key[:8]) == nil {
			work := WorkOf(p, key)
			work.Priority = int(config.Priority) + urgency(listed)
			works, admissions = append(works, work), append(admissions, Admission{listed.Number, work.Item, "queued"})
		}
		err = errors.Join(err, admitErr)
	}
	return admissions, errors.Join(err, d.addAll(ctx, works))
}

// Admit returns the plan for an issue that someone with write access has labelled.
func (d *Desk) Admit(ctx context.Context, number int) (plan.Plan, string, error) {
	issue, key, err := d.GitHub.Admit(ctx, number)
	p := plan.ForIssue(number, d.Redact(issue.Title), issue.Body)
	p.Labelled = true
	return p, key, err
}

// ForIssue makes a request one for an issue, which goes on from its published branch.
func (d *Desk) ForIssue(ctx context.Context, req *factory.Request, number int, labelled bool) (err error) {
	var p plan.Plan
	if labelled {
		p, _, err = d.Admit(ctx, number)
	} else {
		var issue forge.Issue
		issue, err = d.GitHub.Issue(ctx, number)
		p = plan.ForIssue(number, d.Redact(issue.Title), issue.Body)
	}
	if req.Plan = &p; err == nil && req.Base.ID == "" {
		req.Base, err = d.Repo.Head()
	}
	if err != nil {
		return err
	}
	if err := d.Store.FetchBranches(ctx, d.upstream()); err != nil { // what was last seen there will do
		d.Tell("%s", err)
	}
	return d.takeUp(ctx, req, cmp.Or(d.Config.Branch, p.Branch))
}

func (d *Desk) decline(ctx context.Context, number int, r *forge.Refusal) error {
	if err := d.GitHub.Say(ctx, number, r.Key, "kstrl will not work on this yet: "+r.Reason+".\n"); err != nil {
		return err
	}
	state := "refused"
	if r.Gated {
		state = forge.NeedsHuman
	}
	return d.GitHub.Show(ctx, number, state)
}

func (d *Desk) addAll(ctx context.Context, works []record.Work) error {
	if len(works) == 0 || d.Config.Intake.DryRun {
		return nil
	}
	_, err := d.Change(ctx, func(tx *gitstore.QueueTx) error {
		for _, work := range works {
			tx.Add(work, "GitHub")
		}
		return nil
	})
	return err
}
