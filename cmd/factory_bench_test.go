package cmd_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/sensors"
	"github.com/git-kstrl/git-kstrl/sensors/secret"
)

func BenchmarkFactory(b *testing.B) {
	program := build(b)
	for _, c := range []struct {
		components int
		check      string
	}{{8, "sleep 1"}, {8, "true"}, {20, "true"}, {200, "true"}} {
		b.Run(fmt.Sprintf("%d components, three checks of %s", c.components, c.check), func(b *testing.B) {
			s, dir := newBench(b, "sh", 20), b.TempDir()
			var nodes []string
			for i := range c.components {
				nodes = append(nodes, fmt.Sprint("c", i))
			}
			require.NoError(b, writeGraph(dir, nodes))
			for _, check := range []string{"TEST", "TYPECHECK", "LINT"} {
				s.env = append(s.env, "KSTRL_VERIFY_"+check+"_COMMAND="+c.check)
			}
			s.time("-c", `exec "$0" factory --manifest "$1" --max-parallel 8 --branch b$$`, program, dir)
		})
	}
	b.Run("a pooled workspace made ready, 20000 files", func(b *testing.B) {
		repo, err := git.Open(newBench(b, program, 20000).dir)
		require.NoError(b, err)
		defer repo.Close()
		head, _ := repo.Head()
		repo.Cache = b.TempDir()
		pool, _ := repo.Pool()
		ready := func() {
			meter, err := sensors.NewMeter(repo, pool, policy.Defaults(), os.Environ(), secret.New(nil))
			require.NoError(b, err)
			site, err := meter.Prepare(b.Context(), sensors.ForWork, head)
			require.NoError(b, err)
			site.Release()
		}
		ready()
		time.Sleep(time.Second) // until git trusts the files' times
		for ready(); b.Loop(); {
			ready()
		}
	})
	b.Run("two reviews of 2s", func(b *testing.B) {
		newBench(b, program, 20).time(story("true", "--review-agent-cmd", "sleep 2; "+instantAgent, "--security-mode", "hard",
			"--security-agent-cmd", `sleep 2; echo "{\"nonce\": \"$KSTRL_NONCE\", \"findings\": []}"`)...)
	})
}
