package git

import (
	"context"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/term"
)

// Transfer runs fetch or push as the operator would, with their credentials and,
// if they are at a terminal, their prompts. Hooks run only if asked for.
func (r *Repo) Transfer(ctx context.Context, hooks bool, args ...string) error {
	if !hooks {
		args = append([]string{"-c", "core.hooksPath=/dev/null"}, args...)
	}
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env = r.Root, Unbound(os.Environ())
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		cmd.Env = append(cmd.Env, "GIT_TERMINAL_PROMPT=0")
	}
	_, err := output(cmd)
	return err
}

// Config returns a value of the operator's git config, or "".
func (r *Repo) Config(flags ...string) string {
	value, _ := r.Run(append([]string{"config", "--get"}, flags...)...)
	return value
}

// DefaultRemote returns the only remote or, of several, origin.
func (r *Repo) DefaultRemote() string {
	if names, _ := r.Run("remote"); names != "" && !strings.Contains(names, "\n") {
		return names
	}
	return "origin"
}
