package policy

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

const attemptsPerStory = 10

// Bounds are the limits at which a component stops. Cost, tokens and judge
// calls are counted over the whole run. Zero is no limit, except for Retries.
type Bounds struct {
	Attempts   int
	Retries    int
	NoProgress int
	Time       time.Duration
	Tokens     int64
	JudgeCalls int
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
		Tokens: int64(c.MaxTokens), JudgeCalls: c.MaxJudgeCalls,
	}
	if b.Attempts == 0 {
		b.Attempts = attemptsPerStory * open * c.Rivals()
	}
	return b
}

// Renew widens the bounds of a whole run by what it has used of them.
func (c *Config) Renew(run record.Run) {
	if c.MaxCostUSD > 0 {
		c.MaxCostUSD += run.Usage.CostUSD
	}
	if c.MaxTokens > 0 {
		c.MaxTokens += int(run.Usage.Tokens)
	}
	if c.MaxJudgeCalls > 0 {
		c.MaxJudgeCalls += run.JudgeCalls
	}
}

// Rivals returns how many engineers try each step at once.
func (c *Config) Rivals() int { return cmp.Or(c.Race, len(c.Racers), 1) }

func (b Bounds) String() string {
	limits := []string{record.Count(b.Attempts, "attempt"), record.Count(b.Retries, "retry") + " a step"}
	if b.Time > 0 {
		limits = append(limits, b.Time.String())
	}
	if b.CostUSD > 0 {
		limits = append(limits, record.Usage{CostUSD: b.CostUSD}.Cost()+" of reported cost")
	}
	if b.Tokens > 0 {
		limits = append(limits, fmt.Sprintf("%d tokens", b.Tokens))
	}
	if b.JudgeCalls > 0 {
		limits = append(limits, record.Count(b.JudgeCalls, "judge call"))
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
	case b.Tokens > 0 && usage.Tokens >= b.Tokens:
		return fmt.Sprintf("used %d of the %d tokens allowed (factory.max_total_tokens)", usage.Tokens, b.Tokens)
	case b.CostRequired && usage.LowerBound:
		return fmt.Sprintf("the agent reported no cost, so the cap of %s cannot be kept (factory.max_cost_usd)", limit)
	}
	return ""
}

// Judged returns why no judge may be called after so many calls, or "".
func (b Bounds) Judged(calls int) string {
	if b.JudgeCalls > 0 && calls >= b.JudgeCalls {
		return fmt.Sprintf("used all %s (factory.max_adversarial_calls)", record.Count(b.JudgeCalls, "judge call"))
	}
	return ""
}

// Stuck reports whether another engineer should take over, if there is one.
func (b Bounds) Stuck(t Tally) bool {
	return t.Rejected > min(b.Retries, 1) || t.Stalled >= min(cmp.Or(b.NoProgress, 2), 2) || t.Stalled > 0 && len(t.Refused) > 0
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
