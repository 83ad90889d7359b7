package policy

import (
	"fmt"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

const attemptsPerStory = 10

// Bounds are the limits at which a component stops. Zero is no limit, except
// for Retries.
type Bounds struct {
	Attempts   int
	Retries    int
	NoProgress int
	Time       time.Duration
	CostUSD    float64
	// CostRequired means that the user set the cap, so an agent that reports no
	// cost may not go on as though it were free.
	CostRequired bool
}

// Bounds returns the limits for a component with so many open stories.
func (c *Config) Bounds(open int) Bounds {
	_, given := c.Given["factory.max_cost_usd"]
	b := Bounds{
		Attempts: c.MaxIterations, Retries: c.MaxRetries, NoProgress: c.NoProgress,
		Time: c.ComponentTimeout.Duration(), CostUSD: c.MaxCostUSD, CostRequired: given && c.MaxCostUSD > 0,
	}
	if b.Attempts == 0 {
		b.Attempts = attemptsPerStory * open
	}
	return b
}

func (b Bounds) String() string {
	limits := []string{record.Count(b.Attempts, "attempt"), record.Count(b.Retries, "retry") + " a step"}
	if b.Time > 0 {
		limits = append(limits, b.Time.String())
	}
	if b.CostUSD > 0 {
		limits = append(limits, record.Usage{CostUSD: b.CostUSD}.Cost()+" of reported cost")
	}
	return strings.Join(limits, ", ")
}

// A Tally is how much of its bounds a component has used.
type Tally struct {
	Attempts int
	Rejected int      // claims, since the last step
	Stalled  int      // turns in a row that gave no new tree
	Refused  []string // what the agent was not permitted to do in its last turn
}

// Spent returns why no model may be called again, or "".
func (b Bounds) Spent(usage record.Usage) string {
	switch limit := (record.Usage{CostUSD: b.CostUSD}).Cost(); {
	case b.CostUSD > 0 && usage.CostUSD >= b.CostUSD:
		return fmt.Sprintf("spent %s of the %s allowed (factory.max_cost_usd)", usage.Cost(), limit)
	case b.CostRequired && usage.LowerBound:
		return fmt.Sprintf("the agent reported no cost, so the cap of %s cannot be kept (factory.max_cost_usd)", limit)
	}
	return ""
}

// Tripped returns why there may be no further attempt, or "".
func (b Bounds) Tripped(t Tally, usage record.Usage) string {
	switch {
	case t.Stalled > 0 && len(t.Refused) > 0:
		return "the agent made no progress after it was refused: " + record.Line(strings.Join(t.Refused, "; "), 200)
	case t.Rejected > b.Retries:
		return fmt.Sprintf("%s rejected, with no retries left (factory.max_retries)", record.Count(t.Rejected, "claim"))
	case b.NoProgress > 0 && t.Stalled >= b.NoProgress:
		return fmt.Sprintf("no progress in %s (breaker.no_progress_iterations)", record.Count(t.Stalled, "attempt"))
	case t.Attempts >= b.Attempts:
		return fmt.Sprintf("reached the limit of %s (run.max_iterations)", record.Count(b.Attempts, "attempt"))
	}
	return b.Spent(usage)
}
