package serve

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/audit"
	"github.com/git-kstrl/git-kstrl/loop/forge"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

// A Publication is a branch on its way to the base.
type Publication struct {
	Branch string `json:"branch"`
	Way    string `json:"way"`
	Reason string `json:"reason"`
	Link   string `json:"link,omitempty"`
	Draft  bool   `json:"draft,omitempty"`
	Merged bool   `json:"merged,omitempty"`

	pull forge.Pull
	head git.Commit
}

// A publisher takes one run to the forge.
type publisher struct {
	*Desk
	run      record.Run
	plan     plan.Plan
	baseName string
	base     git.Commit
	push     func(...gitstore.Update) error
}

// Publish pushes what a run has delivered and the history, opens or updates its
// pull requests, and merges what policy allows. Doing so again makes nothing
// twice. If base is "", it is the plan's or the default branch.
func (d *Desk) Publish(ctx context.Context, run record.Run, base string) ([]Publication, error) {
	remote := d.upstream()
	if err := d.Store.FetchBranches(ctx, remote); err != nil {
		return nil, err
	}
	all, err := d.publish(ctx, run, base, func(updates ...gitstore.Update) error {
		if _, err := d.Store.Push(ctx, remote, false); err != nil { // first, as the forge's checks may verify the branch
			return err
		}
		return d.Store.PushBranches(ctx, remote, updates...)
	})
	if err == nil && len(all) > 0 {
		err = d.land(ctx, all)
		_, pushErr := d.Store.Push(ctx, remote, false)
		err = cmp.Or(err, pushErr)
	}
	return append([]Publication{}, all...), err
}

func (d *Desk) publish(ctx context.Context, run record.Run, base string, push func(...gitstore.Update) error) (all []Publication, err error) {
	if run.ID == "" { // it found nothing to do, so the work is an earlier run's
		step, ok := d.Store.Step(d.Store.Branch(run.Branch))
		if !ok {
			return nil, nil
		} else if run, err = d.Store.Run(step.Run); err != nil {
			return nil, err
		}
	}
	p := &publisher{Desk: d, run: run, push: push}
	data, _ := d.Store.Plan(run)
	p.plan, _ = record.Decode[plan.Plan](data) // one that only approved has none to speak of
	if p.baseName, p.base, err = d.Store.Base(d.upstream(), cmp.Or(base, p.plan.Base)); err != nil {
		return nil, err
	}
	for _, pub := range p.parts() {
		if merged, _ := d.Repo.IsAncestor(pub.head.ID, p.base.ID); merged {
			continue
		} else if err := p.send(ctx, &pub); err != nil {
			return all, err
		}
		all = append(all, pub)
	}
	return all, nil
}

// parts returns the run's branch, or one for each component that it merged.
func (p *publisher) parts() (parts []Publication) {
	if len(p.run.Components) > 1 && !p.Config.Publish.Single {
		for _, r := range p.Store.ReceiptsOf(p.run) {
			for _, m := range r.Merged {
				if head, err := p.Repo.Commit(m.Commit); err == nil && r.Verdict == record.Accepted {
					parts = append(parts, Publication{Branch: gitstore.Lane(p.run.Branch, m.Component), head: head})
				}
			}
		}
		return parts
	}
	whole := Publication{Branch: p.run.Branch, head: p.Store.Branch(p.run.Branch), Draft: p.run.State != record.Accepted}
	if candidate := p.stopped(); whole.Draft && candidate.ID != "" {
		whole.head = candidate
	}
	if whole.head.ID == "" {
		return nil
	}
	return []Publication{whole}
}

// stopped returns the last work that was not accepted, unless it touches what it
// may not: a forge would run a workflow that the agent had changed.
func (p *publisher) stopped() (candidate git.Commit) {
	events, _ := p.Store.Events(p.run)
	for _, e := range events {
		if e.Turn != nil && len(p.run.Components) == 1 {
			candidate = git.Commit{}
		} else if e.Kind == record.Measured && len(p.run.Components) == 1 && !slices.ContainsFunc(e.Checks, trespasses) {
			candidate, _ = p.Repo.Commit(p.run.Components[0].Candidate)
		}
	}
	return candidate
}

func trespasses(c record.Check) bool {
	return c.Blocks() && slices.Contains([]string{"authority", "policy", "scope", "secrets", "size"}, c.Name)
}

func (p *publisher) send(ctx context.Context, pub *Publication) error {
	earlier, err := p.Store.Effects(pub.Branch)
	if err != nil {
		return err
	}
	manual := p.plan.Labelled || pub.Branch != p.run.Branch || slices.ContainsFunc(earlier, func(e record.Effect) bool { return e.Manual })
	proposal, err := p.propose(p.base, pub.head, p.Store.RemoteBranch(p.upstream(), pub.Branch), manual || pub.Draft, pub.Draft)
	if err != nil {
		return err
	}
	pub.Way, pub.Reason = p.Config.Route(proposal.Proposal)
	_, accepted := p.Store.Step(pub.head)
	effect, target := record.Effect{Kind: "pull_request", Commit: pub.head.ID, Draft: !accepted, Manual: manual}, pub.Branch
	if pub.Way == policy.ByPush && len(earlier) > 0 { // it has a pull request already
		pub.Way = policy.ByMerge
	} else if pub.Way == policy.ByPush {
		effect.Kind, target, pub.Merged = "push", p.baseName, true
	}
	update, err := p.Store.Advance(p.upstream(), target, pub.head.ID)
	if err != nil {
		return err
	}
	pub.Link, err = p.Store.Attempt(pub.Branch, effect, p.Redact, func() (_ string, err error) {
		if err = p.push(update); err == nil && !pub.Merged {
			title := p.run.Title + strings.Replace(strings.TrimPrefix(pub.Branch, p.run.Branch), "--", ": ", 1)
			pub.pull, err = p.GitHub.Propose(ctx, forge.Proposal{Title: title, Body: p.describe(*pub, proposal.receipts), Head: pub.Branch, Base: p.baseName, Draft: pub.Draft})
		}
		return pub.pull.Link, err
	})
	return err
}

type proposal struct {
	policy.Proposal
	receipts []record.Receipt
}

// propose gathers the facts about a head. It refuses one with commits that are
// neither kstrl's nor already on the remote.
func (d *Desk) propose(base, head, pushed git.Commit, manual, draft bool) (p proposal, err error) {
	commits, err := d.Repo.Range(base.ID, head.ID)
	if err != nil {
		return p, err
	}
	for _, commit := range commits {
		if step, ok := d.Store.Step(commit); ok {
			p.receipts = append(p.receipts, step)
		} else if public, _ := d.Repo.IsAncestor(commit.ID, pushed.ID); !public && (!draft || commit.ID != head.ID) {
			return p, fmt.Errorf("publishing would also push %s, which is yours and not on the remote\nPush the branch that the run started from, and then `git kstrl publish`", record.Short(commit.ID))
		}
	}
	if len(p.receipts) == len(commits) {
		p.Steps = p.receipts
	}
	current, _ := d.Repo.IsAncestor(base.ID, head.ID)
	files, err := d.Repo.Diff(base.Tree, head.Tree)
	for _, file := range files {
		p.Paths = append(p.Paths, slices.Compact([]string{cmp.Or(file.OldName, file.NewName), cmp.Or(file.NewName, file.OldName)})...)
		for _, hunk := range file.TextFragments {
			p.Lines += int(hunk.LinesAdded + hunk.LinesDeleted)
		}
	}
	p.Manual, p.Behind, p.Level = manual || err != nil, !current, audit.Level(d.Repo, d.Store, d.Config)
	return p, nil
}

// describe writes a pull request's text. Whatever a person or an agent wrote is inside code.
func (p *publisher) describe(pub Publication, steps []record.Receipt) string {
	var text, notes strings.Builder
	if pub.Draft {
		fmt.Fprintf(&text, "This work stopped short, and a later run can go on with it.\n\n%s\n", record.Fenced(string(p.run.State)+": "+p.run.Reason))
	}
	for _, step := range steps {
		notes.WriteString(step.Note())
	}
	if len(steps) > 0 {
		fmt.Fprintf(&text, "What was accepted:\n\n%s\nCheck it with `git kstrl fetch` and %s.\n", record.Fenced(record.Tail(notes.String(), 50<<10)), record.Code("git kstrl verify "+p.baseName+"..HEAD --rerun"))
	}
	if issue := p.issue(steps); issue != 0 {
		fmt.Fprintf(&text, "\nCloses #%d\n", issue)
	}
	return text.String()
}

// issue returns the one that the branch resolves, which an earlier run may have named.
func (p *publisher) issue(steps []record.Receipt) int {
	if len(steps) == 0 || p.plan.Issue != 0 {
		return p.plan.Issue
	}
	first, _ := p.Store.Run(steps[0].Run)
	data, _ := p.Store.Plan(first)
	earlier, _ := record.Decode[plan.Plan](data)
	return earlier.Issue
}

// land merges the pull requests that policy lets kstrl merge, if they become
// ready within the time that the config gives.
func (d *Desk) land(ctx context.Context, all []Publication) error {
	deadline := time.Now().Add(d.Config.Publish.MergeTimeout.Duration())
	for i := range all {
		for pub := &all[i]; pub.Way == policy.ByMerge && !pub.Merged; sleep(ctx, min(15*time.Second, time.Until(deadline))) {
			waits, red, err := d.merge(ctx, pub.pull.Number, time.Now())
			if pub.Merged = waits == "" && err == nil; err != nil {
				return err
			} else if pub.Merged {
				break
			} else if pub.Reason = "it is not merged yet: " + waits; red || time.Now().After(deadline) || ctx.Err() != nil {
				break
			}
		}
	}
	return nil
}

// merge merges a pull request if it is ready and policy allows, or says what it waits for.
func (d *Desk) merge(ctx context.Context, number int, heard time.Time) (waits string, lasting bool, err error) {
	pull, err := d.GitHub.Pull(ctx, number)
	if err != nil {
		return "", false, err
	}
	condition, err := d.GitHub.Observe(ctx, pull, heard)
	if err == nil && condition.Waits == "" {
		err = d.Store.FetchBranches(ctx, d.upstream())
	}
	if err != nil || condition.Waits != "" {
		return condition.Waits, condition.Red != nil, err
	}
	if way, reason := d.route(pull); way == policy.ByPull {
		return reason, true, nil
	}
	_, err = d.Store.Attempt(pull.Head.Ref, record.Effect{Kind: "merge", Commit: pull.Head.SHA}, d.Redact, func() (string, error) { return pull.Link, d.GitHub.Merge(ctx, pull) })
	return "", false, err
}

// route asks policy about a pull request as it is now.
func (d *Desk) route(pull forge.Pull) (way, reason string) {
	effects, _ := d.Store.Effects(pull.Head.Ref)
	manual := len(effects) == 0 || slices.ContainsFunc(effects, func(e record.Effect) bool { return e.Manual })
	head := d.Store.RemoteBranch(d.upstream(), pull.Head.Ref)
	p, err := d.propose(d.Store.RemoteBranch(d.upstream(), pull.Base.Ref), head, head, manual, false)
	if err != nil || head.ID != pull.Head.SHA {
		return policy.ByPull, "its branch has moved"
	}
	return d.Config.Route(p.Proposal)
}
