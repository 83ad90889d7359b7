package cmd

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/tui"
)

var errNoTerminal = errors.New("the console has no JSON form\nName a command, such as `git kstrl runs --json`")

// takesOver reports whether a command may fill the screen: it has the terminal
// for all three streams, in the foreground, and nobody asked for plain lines.
func (o *output) takesOver() bool {
	foreground, err := unix.IoctlGetInt(syscall.Stdin, unix.TIOCGPGRP)
	return !o.json && !o.console.NoTUI && slices.Contains([]string{"", "0", "false"}, os.Getenv("KSTRL_NO_TUI")) &&
		err == nil && foreground == syscall.Getpgrp() && term.IsTerminal(syscall.Stdout) && term.IsTerminal(syscall.Stderr) &&
		!slices.Contains([]string{"", "dumb"}, os.Getenv("TERM"))
}

// show runs the console.
func (o *output) show(ctx context.Context, options tui.Options) error {
	config, err := policy.Load(options.Repo.Root, os.Environ(), nil) // a bad one must not close the way to mending it
	options.ASCII, options.Commands = o.console.ASCII || err == nil && config.ASCII, commands{options.Repo}
	if err := tui.Show(ctx, options); err != nil {
		return fault{err}
	}
	if errors.Is(context.Cause(ctx), errSignalled) {
		return exit(exitSignalled)
	}
	return nil
}

// self prepares another process of this program, in a repository.
func self(root string, args ...string) *exec.Cmd {
	program, err := os.Executable()
	cmd := exec.Command(program, append([]string{"--root", root}, args...)...)
	cmd.Err = errors.Join(cmd.Err, err)
	return cmd
}

// commands is how the console acts.
type commands struct{ repo *git.Repo }

// Run gives the command a session of its own and a file to print to, so that
// neither the console's end nor the terminal's reaches it.
func (c commands) Run(args ...string) (string, int) {
	log, err := os.CreateTemp("", "kstrl-")
	if err != nil {
		return "git kstrl: " + err.Error(), exitFault
	}
	defer log.Close()
	_ = os.Remove(log.Name())
	cmd := self(c.repo.Root, args...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Run(); cmd.ProcessState == nil || !cmd.ProcessState.Exited() {
		return "git kstrl: " + err.Error(), exitFault
	}
	const most = 1 << 20
	size, _ := log.Seek(0, io.SeekEnd)
	end, _ := io.ReadAll(io.NewSectionReader(log, max(size-most, 0), most))
	return record.Plain(string(end)), cmd.ProcessState.ExitCode()
}

func (c commands) EditConfig() error {
	editor, err := c.repo.Run("var", "GIT_EDITOR")
	if err != nil {
		return err
	}
	cmd := exec.Command("sh", "-c", editor+` "$1"`, "sh", filepath.Join(c.repo.Root, policy.ConfigFile))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}
