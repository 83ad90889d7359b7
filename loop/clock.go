package loop

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// A clock ends a component when its time is up. It stands still while the
// component waits for a provider or a person.
type clock struct {
	cancel context.CancelCauseFunc

	mu     sync.Mutex
	timer  *time.Timer // nil if there is no limit
	left   time.Duration
	since  time.Time
	pauses int
}

func startClock(ctx context.Context, limit time.Duration) (context.Context, *clock) {
	ctx, cancel := context.WithCancelCause(ctx)
	c := &clock{cancel: cancel, left: limit, since: time.Now()}
	if limit > 0 {
		c.timer = time.AfterFunc(limit, func() {
			cancel(&stop{record.Rejected, fmt.Sprintf("ran out of time after %s (timeout.component_total)", limit)})
		})
	}
	return ctx, c
}

func (c *clock) stop() {
	c.pause()
	c.cancel(nil)
}

// pause stops the clock until resume is called. A nil clock never runs.
func (c *clock) pause() (resume func()) {
	if c == nil || c.timer == nil {
		return func() {}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses++; c.pauses == 1 {
		c.timer.Stop()
		c.left -= time.Since(c.since)
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.pauses--; c.pauses == 0 {
			c.since = time.Now()
			c.timer.Reset(c.left)
		}
	}
}
