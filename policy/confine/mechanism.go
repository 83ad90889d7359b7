package confine

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/policy"
)

// trials holds the outcome of each mechanism's trial, for the life of the process.
var trials sync.Map

// Choose returns the best mechanism that works here, and why the better ones do
// not. Having none is an error only if the config asks for one.
func Choose(s policy.Sandbox) (m proc.Mechanism, passedOver []string, err error) {
	candidates, named := proc.Mechanisms, s.Mechanism != "" && s.Mechanism != "auto"
	if named {
		candidates = []proc.Mechanism{proc.Mechanism(s.Mechanism)}
	}
	if candidates[0] == proc.Unconfined {
		if s.Strict {
			err = errors.New("sandbox.enabled is true, but sandbox.mechanism is none\nChange one of them in " + policy.ConfigFile)
		}
		return proc.Unconfined, nil, err
	}
	for _, m := range candidates {
		trial, _ := trials.LoadOrStore(fmt.Sprint(m, s.Offline()), sync.OnceValue(func() error { return try(m, s.Offline()) }))
		if err = trial.(func() error)(); err == nil {
			return m, passedOver, nil
		}
		passedOver = append(passedOver, fmt.Sprintf("%s: %s", m, strings.ReplaceAll(err.Error(), "\n", ", ")))
	}
	if named || s.Strict {
		return proc.Unconfined, passedOver, fmt.Errorf("the sandbox that [sandbox] asks for cannot be had (%s)\n%s, or ask for less", strings.Join(passedOver, "; "), Remedy)
	}
	return proc.Unconfined, passedOver, nil
}

// Remedy is how to come by the best mechanisms.
const Remedy = "On Linux, install bubblewrap or allow user namespaces"

func try(m proc.Mechanism, offline bool) error {
	if _, err := exec.LookPath("bwrap"); m == proc.Bubblewrap && err != nil {
		return errors.New("bwrap is not on PATH")
	}
	return m.Try(offline)
}
