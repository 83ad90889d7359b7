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
	Verdict record.State   `json:"verdict"`
	Reason  string         `json:"reason"`
	Base    string         `json:"base"`
	Tree    string         `json:"tree"`
	Checks  []record.Check `json:"checks"`
}

// Sense measures the operator's files as they are now, committed or not, just as
// a run would measure a candidate. It writes nothing but to the cache directory.
func Sense(ctx context.Context, repo *git.Repo, base git.Commit, config *policy.Config, env []string, cache string) (Reading, error) {
	secrets := secret.New(confine.Secrets(env))
	head, err := repo.Head()
	if err != nil {
		return Reading{}, err
	}
	scope, err := policy.NewScope(config.Allowed)
	if err != nil {
		return Reading{}, err
	}
	pool, err := repo.Pool(cache)
	if err != nil {
		return Reading{}, err
	}
	objects, err := os.MkdirTemp(pool.Dir, "sense-")
	if err != nil {
		return Reading{}, err
	}
	if repo, err = repo.Quarantine(objects); err != nil {
		return Reading{}, err
	}
	defer repo.Discard()

	tree, err := repo.Snapshot()
	if err != nil {
		return Reading{}, err
	}
	batch := repo.Batch()
	commit := batch.Commit(tree, "Working tree\n", head.ID)
	if err := batch.Apply(); err != nil {
		return Reading{}, err
	}
	m, err := NewMeter(repo, pool, config, env, secrets)
	if err != nil {
		return Reading{}, err
	}
	change, err := m.Inspect(repo, base.Tree, tree, scope.With(config.OwnFiles()...))
	if err != nil {
		return Reading{}, err
	}
	checks, err := m.senseChecks(ctx, commit, base)
	reading := Reading{Base: base.ID, Tree: tree, Checks: append(change.Checks, checks...)}
	reading.Verdict, reading.Reason = policy.Decide(policy.Evidence{Checks: reading.Checks, ReviewMode: policy.ReviewSkip})
	return reading, err
}

func (m *Meter) senseChecks(ctx context.Context, commit, base git.Commit) ([]record.Check, error) {
	site, err := m.Prepare(ctx, ForJudging, commit)
	if err != nil {
		return nil, err
	}
	defer site.Release()
	if len(site.Commands.Checks()) == 0 {
		return nil, errors.New("there is no check to run: no go.mod, pyproject.toml, package.json or Cargo.toml gives one\nSet [verify] test_command in " + policy.ConfigFile)
	}
	if err := site.Preflight(ctx); err != nil {
		return nil, err
	}
	checks, err := site.Measure(ctx, m.keepInPool)
	if err != nil || !slices.ContainsFunc(checks, func(c record.Check) bool { return c.NoTests }) {
		return checks, err
	}
	baseSite, err := m.Prepare(ctx, ForJudging, base)
	if err != nil {
		return nil, err
	}
	defer baseSite.Release()
	before, err := baseSite.Measure(ctx, nil)
	return AgainstBase(checks, before), err
}

func (m *Meter) keepInPool(check string, log *proc.Spool) (string, error) {
	file, err := os.Create(filepath.Join(m.pool.Dir, "sense-"+check+".log"))
	if err != nil {
		return "", err
	}
	return file.Name(), errors.Join(gitstore.Redactor(m.Secrets.Redact).Copy(file, log.Reader()), file.Close())
}
