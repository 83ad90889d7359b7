package git

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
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
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 5*time.Second // so that git drops its locks
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		cmd.Env, cmd.SysProcAttr = append(cmd.Env, "GIT_TERMINAL_PROMPT=0"), &syscall.SysProcAttr{Setpgid: true}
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

// PlainName reports whether text can be a branch's name, and so is no other kind of revision.
func PlainName(branch string) bool { return plumbing.NewBranchReferenceName(branch).Validate() == nil }

// BaseNames returns what the default branch may be called, the likeliest first.
func (r *Repo) BaseNames(remote string) (names []string) {
	remote = cmp.Or(remote, "origin")
	if name, err := r.Run("symbolic-ref", "--", "refs/remotes/"+remote+"/HEAD"); err == nil {
		names = append(names, strings.TrimPrefix(name, "refs/remotes/"+remote+"/"))
	}
	return append(names, "main", "master", "trunk", r.CurrentBranch())
}

// CurrentBranch returns the branch that the operator has checked out, or "".
func (r *Repo) CurrentBranch() string {
	name, _ := r.Run("symbolic-ref", "--quiet", "HEAD")
	return strings.TrimPrefix(name, "refs/heads/")
}
