package cmd

import (
	"context"
	"io"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
)

// boardDelay spares the screen a flash of the board of a run that ends at once.
const boardDelay = time.Second

// leaveScreen undoes what a console does to a terminal: the mouse, bracketed
// paste, the hidden cursor, the colours and the alternate screen.
const leaveScreen = "\x1b[?1000l\x1b[?1006l\x1b[?2004l\x1b[?25h\x1b[m\x1b[?1049l"

// embedBoard shows a run's board in place of its progress, until the user
// closes it or the returned function is called.
//
// The board is another process, so that neither's crash is the other's, and
// whichever is left restores the terminal.
func embedBoard(repo *git.Repo, p *progress) (end func()) {
	ctx, cancel := context.WithCancel(context.Background())
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		select {
		case <-ctx.Done():
		case run := <-p.begun:
			select {
			case <-ctx.Done():
			case <-time.After(boardDelay):
				defer p.hold()()
				p.out.board(ctx, repo, run)
			}
		}
	}()
	return func() { cancel(); <-closed }
}

func (o *output) board(ctx context.Context, repo *git.Repo, run string) {
	before, stateErr := term.GetState(syscall.Stdin)
	far, near, err := os.Pipe()
	if stateErr != nil || err != nil {
		return
	}
	defer far.Close()
	_ = debug.SetCrashOutput(near, debug.CrashOptions{}) // or the report would vanish with the board
	hangUp := func() {
		_ = debug.SetCrashOutput(nil, debug.CrashOptions{})
		_ = near.Close()
	}
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()

	cmd := self(repo.Root, "dash", "--embedded", run)
	if o.console.ASCII {
		cmd.Args = append(cmd.Args, "--ascii")
	}
	cmd.Stdin, cmd.Stderr = far, o.stderr
	_ = cmd.Run()
	if code := cmd.ProcessState.ExitCode(); code != exitDone && code != exitFault && code != exitSignalled {
		_ = term.Restore(syscall.Stdin, before)
		_, _ = io.WriteString(o.stderr, leaveScreen)
		o.say("The board ended abruptly. The run goes on; `git kstrl dash` shows it.\n")
	}
}
