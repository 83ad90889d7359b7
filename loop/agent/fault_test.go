package agent

import (
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
)

func TestResetTime(t *testing.T) {
	now := time.Date(2027, 1, 5, 18, 0, 0, 0, time.UTC)
	for message, want := range map[string]string{
		"resets 5pm (Europe/Vilnius)":              "2027-01-06 15:01:00",
		"Your limit will reset at 9pm (UTC).":      "2027-01-05 21:01:00",
		"resets Jan 9 at 7:30am (UTC)":             "2027-01-09 07:31:00",
		"try again at 8:39 PM.":                    "2027-01-05 20:40:00",
		"try again at 5:55 PM.":                    "2027-01-05 17:56:00",
		"try again at Jan 7th, 2027 8:39 PM":       "2027-01-07 20:40:00",
		"Please retry in 1m30s.":                   "2027-01-05 18:01:30",
		"Try again in 2 hours 5 minutes":           "2027-01-05 20:05:00",
		"Claude AI usage limit reached|1799175600": "2027-01-05 19:00:00",
		"resets 25pm":                              "0001-01-01 00:00:00",
		"try again later":                          "0001-01-01 00:00:00",
	} {
		assert.Equal(t, want, resetTime(message, now).UTC().Format(time.DateTime), message)
	}
}

func TestFaultsOfCommands(t *testing.T) {
	for _, c := range []struct {
		program, role, script string
		want                  FaultKind
	}{
		{"custom", Engineer, `echo '{"status": "limited", "retry_after_seconds": 5}' >$KSTRL_RESULT`, Limited},
		{"custom", Engineer, `echo '{"status": "limited", "reason": "Your usage allocation has been disabled by your admin"}' >$KSTRL_RESULT`, Permanent},
		{"custom", Engineer, `echo '{"status": "unavailable"}' >$KSTRL_RESULT`, Transient},
		{"custom", Engineer, `echo '{"status": "unusable"}' >$KSTRL_RESULT`, Permanent},
		{"custom", Engineer, `echo 'You hit your limit, resets 5pm'; exit 1`, Limited},
		{"custom", Engineer, `echo 'You hit your limit, resets 5pm'`, ""},
		{"custom", Engineer, `echo 'Two tests fail'; exit 1`, ""},
		{"custom", "reviewer", `echo 'You hit your limit, resets 5pm'`, Limited},
		{"custom", "reviewer", `echo 'Usage limit reached' >&2; exit 1`, Transient},
		{"custom", "reviewer", `echo '{"explanation": "You hit your limit, resets 5pm"}'`, ""},
		{"dsh", Engineer, `echo 'dsh: AUTH_FAILED: no key' >&2; exit 1`, Permanent},
		{"dsh", Engineer, `echo 'dsh: SERVER: 503 busy' >&2; exit 1`, Transient},
		{"dsh", Engineer, `echo 'dsh: reasoning: usage limit' >&2; echo fine`, ""},
		{"claude", Engineer, `echo 'unknown option' >&2; exit 1`, Permanent},
	} {
		r := newRig(t, c.program, c.script)
		r.req.Role = c.role
		assert.Equal(t, c.want, r.run().Fault.Kind, c.script)
	}
}
