package audit

import (
	"context"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// rerun measures each verified commit again, by the base's config alone. What a
// reviewer or a person allowed stays allowed.
func (v *verifier) rerun(ctx context.Context, base git.Commit, commits []git.Commit, results []Result) error {
	if !v.hasGates { // the base says nothing, so the verifier's own word may stand
		var err error
		if v.config, err = policy.At(v.repo, base, v.Env, nil); err != nil {
			return err
		}
	}
	v.config.Remeasure = true
	bench, err := sensors.NewBench(v.repo, v.config, v.Env)
	if err != nil {
		return err
	}
	defer bench.Close()
	if err := bench.Pin(ctx, base); err != nil {
		return err
	}
	for i, commit := range commits {
		result := &results[i]
		if result.Status != Verified || len(commit.Parents) == 0 {
			continue
		}
		parent, err := v.repo.Commit(commit.Parents[0])
		if err != nil {
			return err
		}
		q := sensors.Question{Base: parent, Candidate: commit, Claimed: true, Final: i == len(commits)-1}
		var waivers []record.Waiver
		q.MayChangeTests, waivers = record.Allowances(result.receipts)
		reading, err := bench.Read(ctx, q)
		if err != nil {
			return err
		}
		result.Rerun = "pass"
		passes := func(c record.Check) bool { // a merge's parts are in the range, and the envelope is for each of them
			return !c.Blocks() || c.Name == "policy" && len(commit.Parents) > 1 && result.receipts[0].Merged != nil
		}
		if failed := slices.DeleteFunc(record.Waived(reading.Checks, "", waivers...), passes); len(failed) > 0 {
			result.Status, result.Rerun, result.Detail = "rerun-failed", "fail", "measured again: "+record.Statuses(failed)
		}
	}
	return nil
}
