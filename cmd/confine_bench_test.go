package cmd_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/confine"
)

// BenchmarkLaunch starts an agent that does nothing, under each mechanism. It is
// here because a launch may start this program again, with all its packages.
func BenchmarkLaunch(b *testing.B) {
	home := b.TempDir()
	require.NoError(b, exec.Command("git", "init", "-q", filepath.Join(home, "src", "repo")).Run())
	repo, err := git.Open(filepath.Join(home, "src", "repo"))
	require.NoError(b, err)
	repo.Cache = filepath.Join(home, "cache")
	pool, err := repo.Pool()
	require.NoError(b, err)
	checkout, err := pool.Acquire(repo, "work")
	require.NoError(b, err)
	require.NoError(b, os.MkdirAll(checkout.Dir, 0o777))

	for _, m := range append([]proc.Mechanism{proc.Unconfined}, proc.Mechanisms...) {
		b.Run(string(m), func(b *testing.B) {
			cells, err := confine.NewCells(repo, pool, policy.Sandbox{Mechanism: string(m)}, []string{"HOME=" + home})
			if err != nil {
				b.Skip(err)
			}
			cells.For(confine.Agent, checkout) // the first asks git for its config files
			for b.Loop() {
				exit, err := proc.Run(b.Context(), proc.Command{Args: proc.Shell(":"), Dir: checkout.Dir, Stdout: io.Discard, Cell: cells.For(confine.Agent, checkout)})
				require.NoError(b, err)
				require.Zero(b, exit.Code)
			}
		})
	}
}
