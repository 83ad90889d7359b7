package gitstore

import (
	"context"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
)

// With no poll to fall back on, a watcher must come to see every change.
func TestWatchWakesForEveryChange(t *testing.T) {
	for _, format := range []string{"files", "reftable"} {
		t.Run(format, func(t *testing.T) {
			t.Setenv("HOME", t.TempDir())
			t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
			t.Setenv("GIT_DEFAULT_REF_FORMAT", format) // an older git has only files
			t.Chdir(t.TempDir())
			sh := func(line string) {
				out, err := exec.Command("sh", "-ec", line).CombinedOutput()
				require.NoError(t, err, "%s", out)
			}
			sh("git init -q; git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m start")
			repo, err := git.Open(".")
			require.NoError(t, err)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			hints := Open(repo).watch(ctx, time.Hour)

			for _, step := range []struct{ line, want string }{
				{"git update-ref refs/kstrl/live/a/1 HEAD", "live/a/1"},
				{"git pack-refs --all; git update-ref refs/kstrl/live/a/2 HEAD", "live/a/1 live/a/2"},
				{"git update-ref -d refs/kstrl/live/a/1", "live/a/2"},
				{"git gc -q; git update-ref -d refs/kstrl/live/a/2", ""},
				{"git fetch -q . HEAD:refs/kstrl/log/b", "log/b"},
				{"git update-ref refs/kstrl/log/c HEAD", "log/b log/c"},
			} {
				sh(step.line)
				for seen := "?"; seen != step.want; {
					_, open := <-hints
					require.True(t, open, "no hint after: %s", step.line)
					names, err := repo.Run("for-each-ref", "--format=%(refname:lstrip=2)", "refs/kstrl")
					require.NoError(t, err)
					seen = strings.Join(strings.Fields(names), " ")
				}
			}
		})
	}
}
