// Package sensors measures a tree without a model. A Meter's Inspect reads a
// change; a Site's Examine runs the project's own checks on it, and then tests
// whether their result can be believed.
package sensors

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/confine"
	"github.com/git-kstrl/git-kstrl/sensors/secret"
	"github.com/git-kstrl/git-kstrl/sensors/stack"
)

// A Meter measures trees of one repository under one config. It is safe for
// concurrent use.
type Meter struct {
	Secrets *secret.Scanner
	Cells   *confine.Cells

	repo     *git.Repo
	pool     *git.Pool
	config   *policy.Config
	env      []string
	included []included
	overlay  string // their digest

	commands stack.Commands // under mu; fixed once there is a check among them
	*common
}

// common is what a meter shares with its forks.
type common struct {
	mu         sync.Mutex
	results    map[string]any      // by cache key
	identities map[string][]string // by command
	listed     string              // the tree that was last listed, as many sites are of the same one
	listing    func() ([]git.File, error)
	unlisted   []record.SuiteRun // of the survey, until a verdict lists them
	surveyed   chan struct{}     // closed unless the base is being surveyed
}

// included is a file of the operator's that every checkout gets.
type included struct {
	Path, Link string
	Data       []byte
	Mode       os.FileMode
}

// NewMeter pins the environment and the files that .worktreeinclude names.
func NewMeter(repo *git.Repo, pool *git.Pool, config *policy.Config, env []string, secrets *secret.Scanner) (*Meter, error) {
	m := &Meter{
		Secrets: secrets, repo: repo, pool: pool, config: config,
		common: &common{results: map[string]any{}, identities: map[string][]string{}, surveyed: make(chan struct{})},
		env:    stack.Fresh(confine.CheckEnv(env, config.EnvAllow)),
	}
	close(m.surveyed)
	var err error
	if m.Cells, err = confine.NewCells(repo, pool, config.Sandbox, env); err != nil {
		return nil, err
	}
	paths, err := repo.Included()
	if err == nil {
		err = m.include(paths)
	}
	if err != nil {
		return nil, fmt.Errorf("read the files that .worktreeinclude names: %w", err)
	}
	m.overlay = record.Digest(m.included)
	return m, nil
}

// Fork returns a meter under another config, which shares this one's results,
// survey and cells. It keeps the pinned commands that the config leaves alone.
func (m *Meter) Fork(config *policy.Config) *Meter {
	m.mu.Lock()
	defer m.mu.Unlock()
	fork := *m
	if fork.config = config; len(m.commands.Checks()) > 0 {
		fork.commands = override(config, m.commands)
	}
	return &fork
}

func (m *Meter) filesOf(tree string) ([]git.File, error) {
	m.mu.Lock()
	if m.listed != tree {
		m.listed, m.listing = tree, sync.OnceValues(func() ([]git.File, error) { return m.repo.Files(tree) })
	}
	listing := m.listing
	m.mu.Unlock()
	return listing()
}

const maxIncluded = 256 << 20

func (m *Meter) include(paths []string) error {
	var size int64
	for _, path := range paths {
		full := filepath.Join(m.repo.Root, path)
		info, err := os.Lstat(full)
		if err != nil {
			return err
		}
		if size += info.Size(); size > maxIncluded {
			return fmt.Errorf("with %s they are over %d MiB\nHave [verify] setup_command make or link the large ones", path, maxIncluded>>20)
		}
		file := included{Path: path, Mode: info.Mode()}
		if info.Mode().IsRegular() {
			file.Data, err = os.ReadFile(full)
		} else {
			file.Link, err = os.Readlink(full)
		}
		if err != nil {
			return err
		}
		if strings.Contains(filepath.Base(path), ".env") {
			m.Secrets.Learn(confine.Secrets(strings.Split(string(file.Data), "\n"))...)
		}
		m.included = append(m.included, file)
	}
	return nil
}

// Commands returns the commands of the project in dir: those that the config
// gives, and for the rest those that are detected.
func Commands(config *policy.Config, dir string, env []string) (toolchains []string, c stack.Commands) {
	toolchains, detected := stack.Detect(dir, env)
	return toolchains, override(config, detected)
}

func override(config *policy.Config, detected stack.Commands) stack.Commands {
	choose := func(given, detected string) string {
		if strings.EqualFold(given, policy.NoCommand) {
			return ""
		}
		return cmp.Or(given, detected)
	}
	return stack.Commands{
		Setup: choose(config.Setup, detected.Setup), Test: choose(config.Test, detected.Test),
		Typecheck: choose(config.Typecheck, detected.Typecheck), Lint: choose(config.Lint, detected.Lint),
	}
}

// commandsFor detects anew on each tree until one has checks, and then keeps to
// those, so that no candidate can take a check away.
func (m *Meter) commandsFor(dir string) stack.Commands {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.commands.Checks()) == 0 {
		_, m.commands = Commands(m.config, dir, m.env)
	}
	return m.commands
}

// Commands returns the commands in force, as of the last checkout.
func (m *Meter) Commands() stack.Commands {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.commands
}

// Checks returns every check in force: the usual three, then the config's own.
func (m *Meter) Checks() []policy.Check {
	checks := m.Commands().Checks()
	for i, check := range checks {
		checks[i].Format = map[string]string{"test": m.config.TestFormat, "typecheck": m.config.TypecheckFormat, "lint": m.config.LintFormat}[check.Name]
	}
	for _, check := range m.config.Checks {
		checks = append(checks, *check)
	}
	if q := m.config.Quality; q.DeadCode && q.DeadCodeCommand != "" {
		checks = append(checks, policy.Check{Name: "dead-code", Command: q.DeadCodeCommand})
	}
	return checks
}

// Included lists the files from outside the tree that checks can see.
func (m *Meter) Included() []string {
	var paths []string
	for _, file := range m.included {
		paths = append(paths, file.Path)
	}
	return paths
}
