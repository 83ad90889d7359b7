// Package cmd is the command line: grammar, wiring and printing.
package cmd

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"reflect"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/sensors/runner"
)

// pagedCommands are those whose result may be long, and is only to be read.
var pagedCommands = strings.Fields("runs show events why report context config inbox")

// The exit codes.
const (
	exitDone      = 0
	exitFinding   = 1
	exitRefused   = 2
	exitHeld      = 3
	exitFault     = 4
	exitSignalled = 130
)

// An exit ends a command with a code, when all there is to say has been said.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// A fault is an error in the surroundings. Any other error is a refusal.
type fault struct{ error }

var errSignalled = errors.New("stopped by a signal")

// exitFor returns the exit of a command whose result is a verdict.
func exitFor(ctx context.Context, state record.State) exit {
	switch {
	case state == record.Accepted:
		return exitDone
	case state == record.Rejected:
		return exitFinding
	case state == record.Held:
		return exitHeld
	case ctx.Err() != nil:
		return exitSignalled
	}
	return exitFault
}

func findingUnless(ok bool) exit {
	if ok {
		return exitDone
	}
	return exitFinding
}

// Main runs a command line and returns its exit code.
func Main(args []string) int {
	if len(args) > 2 && args[0] == runner.ShimCommand {
		return runner.Shim(args[1:])
	}
	ctx := context.Background()
	var cli globals
	var repo *git.Repo
	var store *gitstore.Store
	out := &output{stdout: os.Stdout, stderr: os.Stderr, json: slices.Contains(args, "--json")}
	parser := kong.Must(grammarFor(args),
		kong.Embed(&cli),
		kong.Name("git kstrl"),
		kong.Description("Hand a task to a coding agent, and get back a branch of measured work."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Help(printHelp),
		wholeNumber(reflect.Int16, math.MinInt16, math.MaxInt16),
		wholeNumber(reflect.Uint16, 0, math.MaxUint16),
		wholeNumber(reflect.Int, 0, math.MaxInt32),
		kong.Bind(out),
		kong.BindSingletonProvider(func() (context.Context, error) {
			ctx = untilSignalled()
			return ctx, nil
		}),
		kong.BindSingletonProvider(func() (_ *git.Repo, err error) {
			repo, err = git.Open(cli.Root)
			return repo, err
		}),
		kong.BindSingletonProvider(func(repo *git.Repo) (*gitstore.Store, error) {
			store = gitstore.Open(repo)
			return store, nil
		}),
	)
	if len(args) > 1 && args[0] == completeCommand {
		for _, offer := range complete(parser.Model.Node, args[1:]) {
			fmt.Println(offer)
		}
		return exitDone
	}
	command, err := parser.Parse(args)
	if err != nil {
		return out.fail(fmt.Errorf("%w\nSee `git kstrl help`", err), exitRefused)
	}
	out.json, out.console = cli.JSON, cli.consoleFlags
	out.root, out.paged = cli.Root, slices.Contains(pagedCommands, strings.Fields(command.Command())[0])
	err = command.Run()
	if store != nil {
		for _, what := range store.Skipped() {
			out.say("skipped: %s\n", what)
		}
	}
	if repo != nil {
		repo.Close()
	}
	if code, ok := errors.AsType[exit](err); ok || err == nil {
		return int(code)
	}
	if ctx.Err() != nil {
		return out.fail(errSignalled, exitSignalled)
	}
	if _, ok := errors.AsType[fault](err); ok {
		return out.fail(err, exitFault)
	}
	return out.fail(err, exitRefused)
}

// untilSignalled returns a context that ends with the first signal. Later ones
// are ignored, since ending children and saving work takes a bounded time.
func untilSignalled() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a run outlives the pipe that shows it
	go func() {
		<-signals
		cancel(errSignalled)
	}()
	return ctx
}

// splitError divides an error into the problem, its first line, and the rest.
func splitError(err error) (problem, next string) {
	problem, next, _ = strings.Cut(err.Error(), "\n")
	return problem, next
}
