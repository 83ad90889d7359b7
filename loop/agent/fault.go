package agent

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// A Fault is what kept an agent from working.
type Fault struct {
	Kind   FaultKind
	Reason string
	Until  time.Time // when a limit resets; zero if the agent did not say
}

// FaultKind says what would mend a fault.
type FaultKind string

// The kinds.
const (
	Transient FaultKind = "transient" // another try, a little later
	Limited   FaultKind = "limited"   // the reset of a usage limit
	Permanent FaultKind = "permanent" // a person
)

func newFault(kind FaultKind, reason string) Fault {
	return Fault{Kind: kind, Reason: cmp.Or(record.Line(reason, 500), "it gave no reason")}
}

// classify sorts the error with which a call ended, by its HTTP status and time
// of reset where the event has them, and else by the event's message. What a
// model or a tool said never comes here.
func classify(status int, message string, reset time.Time) Fault {
	f := newFault(Transient, message)
	mentions := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(strings.ToLower(f.Reason), p) })
	}
	if m := regexp.MustCompile(`(?:^|status:? )([45]\d\d)\b`).FindStringSubmatch(f.Reason); m != nil && status == 0 {
		status, _ = strconv.Atoi(m[1])
	}
	if reset.IsZero() {
		reset = resetTime(f.Reason, time.Now())
	}
	switch {
	case status/100 == 4 && !slices.Contains([]int{408, 409, 429}, status), mentions("disabled"):
		f.Kind = Permanent
	case !reset.IsZero():
		f.Kind, f.Until = Limited, reset
	case mentions("usage limit"):
		f.Kind = Limited
	case mentions("quota", "credit", "api key", "credential", "unauthorized", "logged in", "login", "sign in", "missing environment variable",
		"context window", "invalid_request"):
		f.Kind = Permanent
	}
	return f
}

// resetTime finds when a limit ends in a message such as "resets 5pm
// (Europe/Vilnius)", "try again at Jan 7th, 2027 8:39 PM" or "retry in 1m30s".
func resetTime(message string, now time.Time) time.Time {
	if m := regexp.MustCompile(`(?i)(?:again|retry|resets?) (?:in|after) ((?:[\d.]+ ?(?:ms|h|m|s)[a-z]*,? ?)+)`).FindStringSubmatch(message); m != nil {
		units := regexp.MustCompile(` ?(ms|h|m|s)[a-z]*,? ?`).ReplaceAllString(strings.ToLower(m[1]), "$1")
		if wait, err := time.ParseDuration(units); err == nil {
			return now.Add(wait)
		}
	}
	if m := regexp.MustCompile(`limit reached\|(\d{10})$`).FindStringSubmatch(message); m != nil {
		seconds, _ := strconv.ParseInt(m[1], 10, 64)
		return time.Unix(seconds, 0)
	}
	m := regexp.MustCompile(`(?i)(?:resets?|again)(?: at)? (?:([a-z]{3}) (\d+)[a-z]*,? (?:\d{4} |at )?)?(\d+)(?::(\d\d))? ?([ap]m)(?: \(([\w/+-]+)\))?`).FindStringSubmatch(message)
	if m == nil {
		return time.Time{}
	}
	if zone, err := time.LoadLocation(m[6]); m[6] != "" && err == nil {
		now = now.In(zone)
	}
	date, years, days := now.Format("Jan 2"), 0, 1
	if m[1] != "" {
		date, years, days = m[1]+" "+m[2], 1, 0
	}
	at, err := time.ParseInLocation("2006 Jan 2 3:04pm", now.Format("2006 ")+date+" "+m[3]+":"+cmp.Or(m[4], "00")+strings.ToLower(m[5]), now.Location())
	if err != nil {
		return time.Time{}
	}
	if at.Before(now.Add(-10 * time.Minute)) { // a little late is a slow clock, not tomorrow
		at = at.AddDate(years, 0, days)
	}
	return at.Add(time.Minute) // the message leaves out the seconds
}

// after returns the time that is so many seconds away, or zero if they are not a likely number.
func after(seconds float64) time.Time {
	if !(seconds > 0 && seconds < 1e8) {
		return time.Time{}
	}
	return time.Now().Add(time.Duration(seconds * float64(time.Second)))
}

// retryAfter reads the HTTP header of that name.
func retryAfter(header string) time.Time {
	if at, err := time.Parse(time.RFC1123, header); err == nil {
		return at
	}
	seconds, _ := strconv.ParseFloat(header, 64)
	return after(seconds)
}
