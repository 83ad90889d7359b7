package serve

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/factory"
	"github.com/git-kstrl/git-kstrl/policy"
)

// Smoke takes one harmless change from a new issue to a pull request, which it
// then closes. It calls the agents.
func (d *Desk) Smoke(ctx context.Context) (_ string, err error) {
	stamp := record.NewRunID(time.Now())
	issue, err := d.GitHub.File(ctx, record.Key(stamp), "kstrl smoke test "+stamp, "Add a file named kstrl-smoke.txt whose one line is "+stamp+". Change nothing else.")
	if err != nil {
		return "", err
	}
	tidy := context.WithoutCancel(ctx)
	defer func() { err = errors.Join(err, d.GitHub.Close(tidy, issue.Number)) }()

	d.Config.Publish.Mode = policy.ByPull
	req := factory.Request{Repo: d.Repo, Config: d.Config, Env: d.Env}
	if err = d.Store.FetchBranches(ctx, d.upstream()); err == nil {
		_, req.Base, err = d.Store.Base(d.upstream(), "")
	}
	if err == nil {
		err = d.ForIssue(ctx, &req, issue.Number, false)
	}
	if err != nil {
		return "", err
	}
	run, err := d.Run(ctx, req)
	if err != nil || run.State != record.Accepted {
		return "", errors.Join(err, fmt.Errorf("the change was not accepted: %s\nSee `git kstrl show %s`", run.Reason, run.ID))
	}
	published, err := d.Publish(ctx, run, "")
	if err != nil {
		return "", err
	}
	pull := published[0].pull
	condition, err := d.GitHub.Observe(ctx, pull, time.Now())
	if err == nil && !slices.Contains(condition.Closes, issue.Number) {
		err = fmt.Errorf("GitHub does not take %s to close issue %d\nSee that its base is the default branch", pull.Link, issue.Number)
	}
	return fmt.Sprintf("issue %d became %s, in run %s; both are closed again", issue.Number, pull.Link, run.ID),
		errors.Join(err, d.GitHub.Close(tidy, pull.Number), d.Store.PushBranches(tidy, d.upstream(), gitstore.Update{Branch: run.Branch, From: published[0].head.ID}))
}
