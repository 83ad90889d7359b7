package sensors

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/confine"
	"github.com/git-kstrl/git-kstrl/sensors/secret"
)

// A Reading is a measurement that no run records.
type Reading struct {
	Verdict record.State      `json:"verdict"`
	Reason  string            `json:"reason"`
	Base    string            `json:"base"`
	Tree    string            `json:"tree"`
	Checks  []record.Check    `json:"checks"`
	Runs    []record.SuiteRun `json:"suite_runs,omitempty"`
}

// A Bench measures trees that must leave no trace in the repository. It writes
// nothing but to the cache directory.
type Bench struct {
	meter *Meter
	site  *Site
	scope policy.Scope
}

// NewBench returns a bench, which the caller closes.
func NewBench(repo *git.Repo, config *policy.Config, env []string) (*Bench, error) {
	secrets := secret.New(confine.Secrets(env))
	scope, err := policy.NewScope(config.Allowed)
	if err != nil {
		return nil, err
	}
	pool, err := repo.Pool()
	if err != nil {
		return nil, err
	}
	objects, err := os.MkdirTemp(pool.Dir, "bench-")
	if err != nil {
		return nil, err
	}
	if repo, err = repo.Quarantine(objects); err != nil {
		return nil, err
	}
	meter, err := NewMeter(repo, pool, config, env, secrets)
	if err != nil {
		repo.Discard()
		return nil, err
	}
	meter.Cells.Show(objects)
	return &Bench{meter: meter, scope: scope.With(config.OwnFiles()...)}, nil
}

// Close discards what the bench made.
func (b *Bench) Close() {
	if b.site != nil {
		b.site.Release()
	}
	b.meter.repo.Discard()
}

// Sense measures the operator's files as they are now, committed or not, just as
// a run would measure a candidate. As in a run, the operator's own instructions
// to kstrl are left out unless they are committed.
func (b *Bench) Sense(ctx context.Context, head, base git.Commit) (Reading, error) {
	repo, own := b.meter.repo, b.meter.config.OwnFiles()
	tree, err := repo.Snapshot(func(path string) bool { return slices.Contains(own, path) })
	if err != nil {
		return Reading{}, err
	}
	batch := repo.Batch()
	commit := batch.Commit(tree, "Working tree\n", head.ID)
	if err := batch.Apply(); err != nil {
		return Reading{}, err
	}
	return b.Read(ctx, Question{Base: base, Candidate: commit, Claimed: true, Final: true})
}

// open makes the bench's site hold a commit.
func (b *Bench) open(ctx context.Context, commit git.Commit) (err error) {
	if b.site != nil {
		b.site.altered = true
		err = b.site.Load(ctx, commit)
	} else {
		b.site, err = b.meter.Prepare(ctx, ForJudging, commit)
	}
	if err != nil {
		return err
	}
	if len(b.meter.Checks()) == 0 {
		return ErrNoChecks
	}
	return b.site.Preflight(ctx)
}

// ErrNoChecks means that a project has nothing to be measured by.
var ErrNoChecks = errors.New("there is no check to run: no go.mod, pyproject.toml, package.json or Cargo.toml gives one\n" +
	"Set [verify] test_command in " + policy.ConfigFile)

// Pin fixes the checks as those of a commit, if it has any.
func (b *Bench) Pin(ctx context.Context, commit git.Commit) error {
	if err := b.open(ctx, commit); !errors.Is(err, ErrNoChecks) {
		return err
	}
	return nil
}

// Checks returns the checks in force.
func (b *Bench) Checks() []policy.Check { return b.meter.Checks() }

// Read answers a question about two commits.
func (b *Bench) Read(ctx context.Context, q Question) (r Reading, err error) {
	if q.Change, err = b.meter.Inspect(b.meter.repo, Span{From: q.Base.Tree, To: q.Candidate.Tree}, b.scope); err == nil {
		err = b.open(ctx, q.Candidate)
	}
	if err != nil {
		return r, err
	}
	q.Keep = b.meter.keepInPool
	m, err := b.site.Examine(ctx, q)
	r = Reading{Base: q.Base.ID, Tree: q.Candidate.Tree, Checks: slices.Concat(q.Change.Checks, m.Checks), Runs: m.Runs}
	r.Verdict, r.Reason = policy.Decide(policy.Evidence{Checks: r.Checks, ReviewMode: policy.ReviewSkip, Insisted: true})
	return r, err
}

func (m *Meter) keepInPool(name string, log *proc.Spool) (string, error) {
	file, err := os.Create(filepath.Join(m.pool.Dir, "sense-"+name+".log"))
	if err != nil {
		return "", err
	}
	return file.Name(), errors.Join(gitstore.Redactor(m.Secrets.Redact).Copy(file, log.Reader()), file.Close())
}
