package record

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// Clones that have the same moves agree on the queue, and nothing that is done is claimed again.
func TestQueueFold(t *testing.T) {
	stages := []Stage{StageQueued, StageLeased, StageRunning, StageDone, StageFailed, StagePoison}
	rapid.Check(t, func(t *rapid.T) {
		moves := []Move{{Item: "a", To: StageQueued, Order: &Order{}}}
		for i := range rapid.IntRange(0, 30).Draw(t, "moves") {
			writer := rapid.SampledFrom([]string{"x", "y"}).Draw(t, "writer")
			moves = append(moves, Move{
				Item: "a", Clock: rapid.IntRange(1, 12).Draw(t, "clock"), Writer: writer, Lease: writer, Time: time.Unix(int64(i), 0), To: rapid.SampledFrom(stages).Draw(t, "to"),
			})
		}
		one, other := FoldQueue(moves), FoldQueue(rapid.Permutation(moves).Draw(t, "order"))
		require.Equal(t, one.Entry("a"), other.Entry("a"))
		history := one.Entry("a").History
		for i, m := range history[1:] {
			require.NotEqual(t, StageDone, history[i].To)
			if history[i].To.Claimed() {
				require.Equal(t, history[i].Lease, m.Lease)
			}
		}
	})
}
