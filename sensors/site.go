package sensors

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/confine"
	"github.com/git-kstrl/git-kstrl/sensors/report"
	"github.com/git-kstrl/git-kstrl/sensors/runner"
	"github.com/git-kstrl/git-kstrl/sensors/stack"
)

// The kinds of site. What an agent has touched never judges.
const (
	ForWork    = "work"
	ForJudging = "judge"
	forHoldout = "holdout"
)

// A Site is a pooled checkout of one commit, with its dependencies in place.
type Site struct {
	*git.Checkout
	Commit   git.Commit
	Commands stack.Commands

	meter     *Meter
	altered   bool // it holds more or less than Commit
	files     []string
	env       []string
	path      []string // env without the shims
	installed installed
}

// installed is what the set-up command left in a checkout. It is kept until
// something that the command depends on changes.
type installed struct {
	Key     string
	Keep    []string // everything, by folder
	Visible []string // the files that git does not ignore, sorted
}

// A SetupError is a set-up command that failed.
type SetupError struct{ Check record.Check }

func (e *SetupError) Error() string {
	var b strings.Builder
	fmt.Fprintf(&b, "the set-up command `%s` failed in a clean checkout\n", e.Check.Command)
	for _, f := range e.Check.Findings {
		b.WriteString(f.String())
	}
	return b.String() + "Fix it, or set [verify] setup_command in " + policy.ConfigFile
}

// Prepare returns a site of a commit. The caller releases it.
func (m *Meter) Prepare(ctx context.Context, kind string, commit git.Commit) (*Site, error) {
	checkout, err := m.pool.Acquire(m.repo, kind)
	if err != nil {
		return nil, err
	}
	proc.EndMarked(stack.CheckoutVariable + checkout.Dir) // one writer for each tree
	s := &Site{Checkout: checkout, Commit: commit, meter: m}
	if err := s.prepare(ctx); err != nil {
		checkout.Release()
		return nil, err
	}
	return s, nil
}

// Load makes the site hold a commit, unless it does.
func (s *Site) Load(ctx context.Context, commit git.Commit) error {
	if s.Commit.ID == commit.ID && !s.altered {
		return nil
	}
	s.Commit = commit
	return s.prepare(ctx)
}

func (s *Site) prepare(ctx context.Context) (err error) {
	defer func() { s.altered = err != nil }()
	s.files, s.installed = nil, installed{}
	files, err := s.meter.filesOf(s.Commit.Tree)
	if err != nil {
		return err
	}
	var manifests []git.File
	for _, f := range files {
		if s.files = append(s.files, f.Path); stack.DeclaresDependencies(f.Path) {
			manifests = append(manifests, f)
		}
	}
	state := filepath.Join(s.Home, "installed.json")
	if data, err := os.ReadFile(state); err == nil {
		_ = json.Unmarshal(data, &s.installed) // if it is damaged, set-up runs again
	}
	if err := s.reset(ctx, files); err != nil {
		return err
	}

	key := ""
	if s.Commands.Setup != "" {
		key = record.Digest([]any{s.identify(s.Commands.Setup), manifests, s.meter.overlay})
	}
	if key == s.installed.Key && !slices.ContainsFunc(s.installed.Keep, s.lacks) {
		return nil
	}
	stale := s.installed.Keep != nil
	s.installed = installed{Key: key}
	if err = os.RemoveAll(state); stale && err == nil {
		err = s.reset(ctx, files)
	}
	if err != nil || key == "" {
		return err
	}
	if err := s.install(ctx); err != nil {
		return err
	}
	data, _ := json.Marshal(s.installed) // plain data
	return os.WriteFile(state, data, 0o600)
}

func (s *Site) lacks(path string) bool {
	_, err := os.Lstat(filepath.Join(s.Dir, path))
	return err != nil
}

func (s *Site) reset(ctx context.Context, files []git.File) error {
	m := s.meter
	if err := s.Reset(ctx, s.Commit.ID, files, slices.Concat(s.installed.Keep, stack.BuildCaches(s.Dir))); err != nil {
		return err
	}
	for _, file := range m.included {
		if _, tracked := slices.BinarySearch(s.files, file.Path); tracked {
			continue
		}
		if err := s.put(file); err != nil {
			return err
		}
	}
	s.Commands = m.commandsFor(s.Dir)
	var err error
	if s.path, err = s.Env(m.env); err == nil {
		s.env, err = runner.Install(s.Home, s.path)
	}
	return err
}

// Env returns env as programs in the site need it.
func (s *Site) Env(env []string) ([]string, error) {
	if s.Commands.Setup == "" {
		env = stack.WithVirtualEnv(env, s.meter.repo.Root)
	}
	env, err := s.meter.Cells.Env(env, s.Checkout)
	if err != nil {
		return nil, err
	}
	return stack.Env(env, s.Dir, s.meter.repo.Root, s.Home)
}

// Cell returns what a tenant of the site may reach.
func (s *Site) Cell(tenant confine.Tenant) *proc.Cell { return s.meter.Cells.For(tenant, s.Checkout) }

func (s *Site) install(ctx context.Context) error {
	got, err := s.execute(ctx, trial{check: policy.Check{Name: "setup", Command: s.Commands.Setup}, commit: s.Commit, tenant: confine.Setup})
	if err != nil {
		return err
	}
	if got.Status != record.Pass {
		return &SetupError{s.meter.present(got, got.Findings, true)}
	}
	if err := s.Restore(ctx, s.Commit.ID); err != nil { // it may have rewritten a lockfile
		return err
	}
	s.installed.Keep, s.installed.Visible, err = s.Extras(ctx)
	slices.Sort(s.installed.Visible)
	return err
}

// Shell runs a command that may change the site's files, as the set-up command is
// run. The timeout counts if it is shorter than that of checks.
func (s *Site) Shell(ctx context.Context, name, command string, timeout time.Duration) (record.Check, error) {
	s.altered = true
	got, err := s.execute(ctx, trial{check: policy.Check{Name: name, Command: command}, commit: s.Commit, timeout: timeout, tenant: confine.Setup})
	return s.meter.present(got, got.Findings, got.Status != record.Pass), err
}

// Foreign reports whether kstrl or the set-up command put a file in the site.
func (s *Site) Foreign(path string) bool {
	_, made := slices.BinarySearch(s.installed.Visible, path)
	return made || slices.ContainsFunc(s.meter.included, func(f included) bool { return f.Path == path })
}

// Write puts a file in the site, in the place of whatever is there.
func (s *Site) Write(path string, data []byte) error {
	return s.put(included{Path: path, Data: data, Mode: 0o644})
}

func (s *Site) put(file included) error {
	root, err := os.OpenRoot(s.Dir) // a link in the tree must not lead the write outside
	if err != nil {
		return err
	}
	defer root.Close()
	if err := errors.Join(root.MkdirAll(path.Dir(file.Path), 0o777), root.RemoveAll(file.Path)); err != nil {
		return err
	}
	if file.Link != "" {
		return root.Symlink(file.Link, file.Path)
	}
	return root.WriteFile(file.Path, file.Data, file.Mode.Perm())
}

// Read returns a file of the site, or nil unless it is a plain file of at most limit bytes.
func (s *Site) Read(path string, limit int64) []byte {
	root, err := os.OpenRoot(s.Dir)
	if err != nil {
		return nil
	}
	defer root.Close()
	if info, err := root.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return nil
	}
	data, _ := root.ReadFile(path)
	return data
}

// Preflight returns an error if a check needs a program that is not there.
func (s *Site) Preflight(ctx context.Context) error {
	for _, check := range s.meter.Checks() {
		if err := report.CheckFormat(check.Format); err != nil {
			return fmt.Errorf("the %s check: %w", check.Name, err)
		}
		err := proc.Runnable(check.Command, s.Dir, s.path)
		if err == nil {
			err = stack.Importable(ctx, check.Command, s.Dir, s.path, s.Cell(confine.Check))
		}
		if err != nil {
			return fmt.Errorf("the %s check `%s` cannot run: %w\nInstall it, or change its command in %s (test_command and the like may be %q)",
				check.Name, check.Command, err, policy.ConfigFile, policy.NoCommand)
		}
	}
	return nil
}
