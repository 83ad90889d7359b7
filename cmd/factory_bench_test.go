package cmd_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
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
	b.Run("two reviews of 2s", func(b *testing.B) {
		newBench(b, program, 20).time(story("true", "--review-agent-cmd", "sleep 2; "+instantAgent, "--security-mode", "hard",
			"--security-agent-cmd", `sleep 2; echo "{\"nonce\": \"$KSTRL_NONCE\", \"findings\": []}"`)...)
	})
}
