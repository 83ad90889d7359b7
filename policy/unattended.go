package policy

import (
	"fmt"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// Unattended is the settings of the queue, its workers, and the way to a forge.
type Unattended struct {
	Serve    Serve
	Intake   Intake
	Publish  Publish
	Autonomy bool
	MaxLevel int
}

// Serve is how a worker takes items.
type Serve struct {
	Poll, Timeout, Lease, Backoff    Seconds
	DailyUSD                         float64
	MaxPoison, MaxAttempts, InboxCap int
	Caffeinate, AllowUncovered       bool
}

// Intake is how issues become items.
type Intake struct {
	Enabled, Comment, DryRun bool
	Repo, Label, Prefix      string
	Most                     int
	Priority                 Limit
	Timeout                  Seconds
}

// Publish is what becomes of a branch.
type Publish struct {
	Enabled, Single             bool
	Mode                        string
	MergeTimeout                Seconds
	MaxLines, MaxFiles, Repairs int
}

// The ways by which a branch reaches the base.
const (
	ByPull  = "pr"     // a person merges its pull request
	ByMerge = "merge"  // kstrl does, once it is ready
	ByPush  = "direct" // kstrl pushes to the base
)

func defaultUnattended() Unattended {
	return Unattended{
		Serve:    Serve{Poll: 60, Lease: 3600, Backoff: 60, MaxPoison: 3, MaxAttempts: 3, InboxCap: 50, Caffeinate: true},
		Intake:   Intake{Comment: true, Label: "kstrl:queued", Prefix: "kstrl:", Most: 5, Timeout: 60},
		Publish:  Publish{Mode: ByPull, MergeTimeout: 300, MaxLines: 150, MaxFiles: 5, Repairs: 5},
		MaxLevel: TopLevel,
	}
}

func (u *Unattended) keys() []key {
	s, i, p := &u.Serve, &u.Intake, &u.Publish
	return []key{
		{name: "serve.poll_interval_seconds", field: &s.Poll},
		{name: "serve.daily_budget_usd", field: &s.DailyUSD},
		{name: "serve.max_consecutive_poison", field: &s.MaxPoison},
		{name: "serve.caffeinate", field: &s.Caffeinate},
		{name: "serve.factory_timeout_seconds", field: &s.Timeout},
		{name: "serve.allow_uncovered_cost", field: &s.AllowUncovered},
		{name: "queue.max_attempts", field: &s.MaxAttempts},
		{name: "queue.lease_ttl_seconds", field: &s.Lease},
		{name: "queue.backoff_seconds", field: &s.Backoff},
		{name: "inbox.open_item_cap", field: &s.InboxCap},
		{name: "intake_github.enabled", field: &i.Enabled},
		{name: "intake_github.repo", field: &i.Repo},
		{name: "intake_github.queued_label", field: &i.Label},
		{name: "intake_github.label_prefix", field: &i.Prefix},
		{name: "intake_github.max_items_per_sync", field: &i.Most},
		{name: "intake_github.default_priority", field: &i.Priority},
		{name: "intake_github.comment_on_result", field: &i.Comment},
		{name: "intake_github.dry_run", field: &i.DryRun},
		{name: "intake_github.timeout_seconds", field: &i.Timeout},
		{name: "factory.create_prs", field: &p.Enabled},
		{name: "factory.single_pr", field: &p.Single},
		{name: "factory.merge_timeout", field: &p.MergeTimeout},
		{name: "publish.mode", field: &p.Mode, choices: []string{ByPull, ByMerge, ByPush}},
		{name: "publish.direct_max_lines", field: &p.MaxLines},
		{name: "publish.direct_max_files", field: &p.MaxFiles},
		{name: "publish.max_repairs", field: &p.Repairs},
		{name: "autonomy.enabled", field: &u.Autonomy},
		{name: "autonomy.max_level", field: &u.MaxLevel},
	}
}

// A Proposal is all that the way of a branch may depend on.
type Proposal struct {
	Steps        []record.Receipt // of all its commits; nil if some commit has none
	Manual       bool             // it is unfinished, a part of a whole, or asked for by a label
	Behind       bool             // the base has moved, so the merged tree was never measured
	Paths        []string
	Lines, Level int
}

// Route returns the way by which a branch is to reach the base, and why.
func (c *Config) Route(p Proposal) (way, reason string) {
	var refused, approved, unchecked bool
	for _, step := range p.Steps {
		measured := false
		for _, check := range step.Checks {
			measured = measured || ran(check)
		}
		refused, approved, unchecked = refused || step.Refusals > 0, approved || step.Waivers() != nil, unchecked || !measured
	}
	protected := false
	for _, path := range p.Paths {
		protected = protected || Matches(c.Envelope.Protected, path) || Matches(c.Envelope.Denied, path)
	}
	switch {
	case c.Publish.Mode == ByPull:
		return ByPull, "publish.mode is " + ByPull
	case p.Manual:
		return ByPull, "it is unfinished, a part of a whole, or asked for by a label"
	case c.Autonomy && p.Level < mergeLevel:
		return ByPull, fmt.Sprintf("autonomy is at level %d", p.Level)
	case p.Steps == nil || unchecked:
		return ByPull, "not every commit has passed a check"
	case p.Behind:
		return ByPull, "the base has moved, so the merged tree was never measured"
	case refused:
		return ByPull, "the agent was refused something"
	case approved || protected:
		return ByPull, "it touches a protected path, or changes what the base expects"
	case c.Publish.Mode == ByPush && (!c.Autonomy || p.Level == TopLevel) && p.Lines <= c.Publish.MaxLines && len(p.Paths) <= c.Publish.MaxFiles:
		return ByPush, "it is small, and every check passes"
	}
	return ByMerge, "every check passes"
}
