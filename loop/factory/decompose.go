package factory

import (
	"cmp"
	"context"
	"errors"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop"
	"github.com/git-kstrl/git-kstrl/review"
)

// decompose has the architect audit the spec, and makes its answer the run's plan.
func (j *Job) decompose(ctx context.Context) (record.State, string, error) {
	journal := j.setting.Journal
	files, err := j.Repo.Files(j.base.Tree)
	if err != nil {
		return record.Interrupted, "", err
	}
	commission := review.Commission{Spec: j.plan.Documents[0]}
	for _, file := range files {
		commission.Files = append(commission.Files, file.Path)
	}
	journal.Append(record.Event{Kind: record.Notice, Text: "the architect is reading " + commission.Spec.Path})
	var design review.Design
	err = cmp.Or(journal.Flush(), j.bystander().Consult(ctx, j.planner, func(asker review.Asker) (err error) {
		design, err = review.Architect(ctx, asker, commission)
		return err
	}))
	if errors.Is(err, review.ErrNoAnswer) {
		return record.Rejected, "the architect gave " + err.Error(), nil
	} else if err != nil {
		return loop.Outcome(ctx, err)
	}

	journal.Append(record.Event{Kind: record.Reviewed, Checks: []record.Check{design.Audit}})
	if design.Audit.Blocks() {
		return record.Rejected, "the spec has a blocker: " + design.Audit.Findings[0].Message + "\nSettle it in " + commission.Spec.Path + ", and try again", nil
	}
	j.plan.Components = design.Components
	j.pinPlan()
	j.sinks.Follow(j.plan)
	if err := j.openLanes(); err != nil {
		return record.Interrupted, "", err
	}
	journal.Replan(j.plan, record.Event{Kind: record.Planned, Start: &record.Start{Components: j.start().Components}})
	return record.Accepted, "the spec is decomposed into " + record.Count(len(design.Components), "component"), journal.Flush()
}
