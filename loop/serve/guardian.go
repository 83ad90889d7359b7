package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/forge"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

// settling is how long a reviewer must have been silent before a repair begins.
const settling = 30 * time.Second

// Guard queues a repair for each of kstrl's pull requests that is red or has new
// review comments, and a merge for each that is ready and may be merged.
func (d *Desk) Guard(ctx context.Context) (admissions []Admission, err error) {
	pulls, err := d.GitHub.Proposed(ctx)
	if err == nil && len(pulls) > 0 {
		err = d.Store.FetchBranches(ctx, d.upstream())
	}
	queue, queueErr := d.Store.Queue()
	if err = cmp.Or(err, queueErr); err != nil {
		return nil, err
	}
	var works []record.Work
	for _, pull := range pulls {
		earlier := queue.Entries(func(e *record.Entry) bool { return e.Branch == pull.Head.Ref })
		if effects, _ := d.Store.Effects(pull.Head.Ref); pull.Draft || len(effects) == 0 || slices.ContainsFunc(earlier, func(e *record.Entry) bool { return e.State.Pending() }) {
			continue
		}
		work, note, guardErr := d.tend(ctx, pull, slices.DeleteFunc(earlier, func(e *record.Entry) bool { return e.Pull != pull.Number }))
		if err = errors.Join(err, guardErr); work.Item != "" && queue.Entry(work.Item) == nil {
			work.Pull, work.Branch, work.Base, work.Priority = pull.Number, pull.Head.Ref, pull.Base.Ref, 100 // what is begun comes first
			works, admissions = append(works, work), append(admissions, Admission{pull.Number, work.Item, note})
		}
	}
	return admissions, errors.Join(err, d.addAll(ctx, works))
}

// tend returns what a pull request needs next, if anything.
func (d *Desk) tend(ctx context.Context, pull forge.Pull, earlier []*record.Entry) (work record.Work, note string, err error) {
	var heard int64
	for _, e := range earlier {
		heard = max(heard, e.Heard)
	}
	c, err := d.GitHub.Observe(ctx, pull, time.Unix(heard, 0))
	heard = max(heard, c.Heard.Unix())
	switch key := record.Key(pull.Number, pull.Head.SHA, heard); {
	case err != nil || time.Since(c.Heard) < settling:
	case c.Waits == "":
		if way, _ := d.route(pull); way != policy.ByPull {
			work, note = record.Work{Item: record.Key("merge", key)[:8], Title: "Merge " + pull.Head.Ref}, "to be merged"
		}
	case c.Red == nil && c.Remarks == nil:
	case len(earlier) >= d.Config.Publish.Repairs:
		err = d.GitHub.Say(ctx, pull.Number, "given-up", fmt.Sprintf("kstrl has made %s here, and leaves the rest to you.\n", record.Count(len(earlier), "repair")))
	default:
		work, note = WorkOf(repair(pull, len(earlier)+1, c), key), "to be repaired"
	}
	work.Heard = heard
	return work, note, err
}

func repair(pull forge.Pull, n int, c forge.Condition) plan.Plan {
	var criteria []string
	var details strings.Builder
	for _, red := range c.Red {
		criteria = append(criteria, "The cause of the failure of the check "+record.Line(red.About, 100)+" is mended")
		details.WriteString("The check " + record.Line(red.About, 100) + " said:\n" + record.Fenced(red.Text))
	}
	for _, remark := range c.Remarks {
		criteria = append(criteria, "This review comment is dealt with: "+remark.String())
	}
	return plan.Repair(pull.Head.Ref, n, criteria, details.String())
}

// remarksOn returns what people have said on a draft, which the guardian leaves alone.
func (d *Desk) remarksOn(ctx context.Context, branch string) (text string) {
	pulls, err := d.GitHub.Proposed(ctx)
	for _, pull := range pulls {
		if pull.Head.Ref != branch {
			continue
		}
		var c forge.Condition
		c, err = d.GitHub.Observe(ctx, pull, time.Time{})
		for _, remark := range c.Remarks {
			text += "On the pull request: " + remark.String() + "\n"
		}
	}
	if err != nil {
		d.Tell("the comments on the draft cannot be read: %s", err)
	}
	return text
}
