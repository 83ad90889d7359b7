package audit

import (
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

// A claim is a story as it stood when a receipt accepted it.
type claim struct {
	record.Story
	component, branch string
	result            *Result // of a commit that rests on it
}

// contracts fails the commits whose stories now have other criteria, unless the
// range also has the story as it is now.
func (v *verifier) contracts(results []Result, tip git.Commit) error {
	plans, err := v.plans(tip)
	if len(plans) == 0 {
		return err
	}
	claims := v.claims(results)
	for _, p := range plans {
		for _, c := range p.Components {
			for _, story := range c.Stories {
				now := story.Ref()
				same := slices.DeleteFunc(slices.Clone(claims[now.ID]), func(then claim) bool { // ids repeat from plan to plan
					here := then.component == c.ID && (then.branch == p.Branch || then.branch == gitstore.Lane(p.Branch, c.ID))
					return !here && then.Title != now.Title
				})
				if slices.ContainsFunc(same, func(then claim) bool { return then.Criteria == now.Criteria }) {
					continue
				}
				for _, then := range same {
					then.result.Status, then.result.Detail = "contract-moved", "the criteria of "+story.ID+" have changed since"
				}
			}
		}
	}
	return nil
}

// plans returns the one that was named, or else those of the checkout and of the tip.
func (v *verifier) plans(tip git.Commit) (plans []plan.Plan, err error) {
	if v.Plan != "" {
		named, err := plan.Load(v.repo.Root, v.Plan)
		if err != nil {
			return nil, err
		}
		return []plan.Plan{named}, nil
	}
	for _, name := range []string{v.config.PlanPath, plan.ManifestPath} {
		if own, err := plan.Load(v.repo.Root, name); err == nil {
			plans = append(plans, own)
		}
	}
	committed, _ := v.repo.Blob(tip.Tree + ":" + v.config.PlanPath)
	if p, err := plan.Parse(v.config.PlanPath, committed); err == nil {
		plans = append(plans, p)
	}
	return plans, nil
}

// claims returns, by story id, what the verified commits rest on.
func (v *verifier) claims(results []Result) map[string][]claim {
	claims := map[string][]claim{}
	for i, result := range results {
		if result.Status != Verified {
			continue
		}
		for _, receipt := range result.receipts {
			for _, r := range append(v.mergedSteps(receipt), receipt) {
				for _, s := range r.Stories {
					claims[s.ID] = append(claims[s.ID], claim{s, r.Component, r.Branch, &results[i]})
				}
			}
		}
	}
	return claims
}

// mergedSteps returns the receipts of the steps that a merge took in. A merge
// names no story itself, and is all that a squash or a fast-forward leads to.
func (v *verifier) mergedSteps(merge record.Receipt) (steps []record.Receipt) {
	for _, part := range merge.Merged {
		seen := map[string]bool{}
		for r := v.maker(part.Commit); r.Branch == part.Branch && !seen[r.ID] && v.examine(r).Status == Verified; r = v.maker(r.Base) {
			seen[r.ID], steps = true, append(steps, r.Receipt)
		}
	}
	return steps
}

// maker returns the first receipt that accepted a commit, or the zero one.
func (v *verifier) maker(commit string) gitstore.Stored {
	for _, r := range slices.Backward(v.ledger.Naming(commit)) {
		if r.Verdict == record.Accepted && r.Commit == commit {
			return r
		}
	}
	return gitstore.Stored{}
}
