package sensors

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/git-kstrl/git-kstrl/policy"
)

// Two copies of a check can fail each other, by a port or a file that both use.
// Every copy, in this process or another, holds that check's lock file while it
// runs and adds a byte to it when it starts.

const lockPoll = 10 * time.Millisecond

func (s *Site) lockOf(check policy.Check) *flock.Flock {
	return flock.New(filepath.Join(s.meter.pool.Dir, "check-"+check.Name+".lock"))
}

// share runs a check, and reports whether another copy ran at any time beside it.
func (s *Site) share(ctx context.Context, t trial) (result outcome, crowded bool, err error) {
	lock := s.lockOf(t.check)
	defer lock.Close()
	starts, err := os.OpenFile(lock.Path(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return result, false, err
	}
	defer starts.Close()
	count := func() int64 {
		info, _ := starts.Stat() // it is open
		return info.Size()
	}

	before := count()
	first, _ := lock.TryLock()
	_ = lock.Unlock()
	if _, err := lock.TryRLockContext(ctx, lockPoll); err != nil {
		return result, false, err
	}
	if _, err := starts.WriteString("."); err != nil {
		return result, false, err
	}
	result, err = s.execute(ctx, t)
	return result, !first || count() != before+1, err
}

// alone runs a check when no other copy is running, and keeps others waiting.
func (s *Site) alone(ctx context.Context, t trial) (outcome, error) {
	lock := s.lockOf(t.check)
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return outcome{}, err
	}
	return s.execute(ctx, t)
}
