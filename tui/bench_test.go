package tui

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkRefToScreen times the way from a flushed event to the frame that shows it.
func BenchmarkRefToScreen(b *testing.B) {
	s := newShop(b)
	j := s.begin("Long", part("main"))
	screen := s.simulate(b, Options{Run: j.id})
	var took []time.Duration
	for attempt := 1; b.Loop(); attempt++ {
		j.add(started("main", attempt))
		flushed := time.Now()
		screen.shows(fmt.Sprintf("attempt %d ", attempt))
		took = append(took, time.Since(flushed))
	}
	slices.Sort(took)
	require.NotEmpty(b, took)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(took[len(took)*95/100].Microseconds())/1e3, "ms/p95")
}
