// Package cmd is the command line: grammar, wiring and printing.
package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/sensors/runner"
)

type grammar struct {
	JSON bool   `help:"Print the result as one JSON document."`
	Root string `help:"Work in this repository instead of the current one." placeholder:"DIR" default:"."`

	consoleFlags `embed:""`

	Demo       demoCmd       `cmd:"" group:"Set up" help:"Watch a whole run in a new temporary repository. Needs no key."`
	Init       initCmd       `cmd:"" group:"Set up" help:"Detect the project's checks and write kstrl.toml."`
	Doctor     doctorCmd     `cmd:"" group:"Set up" help:"Check all that a run depends on, at no model cost."`
	Config     configCmd     `cmd:"" group:"Set up" help:"Inspect the settings."`
	Completion completionCmd `cmd:"" group:"Set up" help:"Print a shell's completion script."`
	Version    versionCmd    `cmd:"" group:"Set up" help:"Print the version."`
	Help       helpCmd       `cmd:"" group:"Set up" help:"Explain a command."`

	Run        runCmd        `cmd:"" group:"Work" help:"Have an agent do a task or a plan, and deliver what is accepted to a branch."`
	Factory    factoryCmd    `cmd:"" group:"Work" help:"Build a spec or a plan's components side by side, and merge them into one measured branch."`
	Decompose  decomposeCmd  `cmd:"" group:"Work" help:"Have a spec audited, and write the manifest and PRDs for you to edit."`
	Understand understandCmd `cmd:"" group:"Work" help:"Have an agent write the codebase map, and nothing else."`
	Feature    featureCmd    `cmd:"" group:"Work" help:"Study the code for a plan, let you read the study, then do the plan."`
	Goal       goalCmd       `cmd:"" group:"Work" help:"Plan and do one step after another, until a command passes."`
	Steer      steerCmd      `cmd:"" group:"Work" help:"Leave a message for a run's next turn."`
	Resume     resumeCmd     `cmd:"" group:"Work" help:"Go on with an interrupted run. No finished turn is paid for again."`
	Retry      retryCmd      `cmd:"" group:"Work" help:"Go on with a run that stopped short, with new bounds."`
	Stop       stopCmd       `cmd:"" group:"Work" help:"End a run as Ctrl-C would."`

	Sense     senseCmd     `cmd:"" group:"Measure" help:"Run the checks on your files as they are. Changes nothing."`
	Accept    acceptCmd    `cmd:"" group:"Measure" help:"Judge a commit or branch, whoever wrote it, and write a receipt."`
	Drill     drillCmd     `cmd:"" group:"Measure" help:"Play known cheats against your checks, at no model cost."`
	Calibrate calibrateCmd `cmd:"" group:"Measure" help:"Measure the judges on planted defects and clean diffs."`
	Context   contextCmd   `cmd:"" group:"Measure" help:"Show the files, symbols and tests that a task most likely touches."`
	Verify    verifyCmd    `cmd:"" group:"Measure" help:"Require an accepted receipt for every commit in a range."`

	Dash   dashCmd   `cmd:"" group:"Inspect" help:"Open a run's board. With no command at all, the console opens on every run."`
	Status statusCmd `cmd:"" group:"Inspect" help:"Say where a run stands."`
	Runs   runsCmd   `cmd:"" group:"Inspect" help:"List runs, newest first."`
	Show   showCmd   `cmd:"" group:"Inspect" help:"Show a receipt, or the attempts of a run."`
	Events eventsCmd `cmd:"" group:"Inspect" help:"Print a run's events."`
	Why    whyCmd    `cmd:"" group:"Inspect" help:"Follow a line to its story, attempts, checks and cost."`
	Report reportCmd `cmd:"" group:"Inspect" help:"Sum up the runs."`

	Push    pushCmd    `cmd:"" group:"Share" help:"Push runs, receipts and notes. Branches are yours to push."`
	Fetch   fetchCmd   `cmd:"" group:"Share" help:"Fetch runs, receipts and notes."`
	GC      gcCmd      `cmd:"" name:"gc" group:"Share" help:"Age out old attempts, and remove idle checkouts."`
	Publish publishCmd `cmd:"" group:"Share" help:"Push a run's branch, and open its pull request."`

	Inbox    inboxCmd    `cmd:"" group:"Unattended" help:"Decide on work that is held for a person."`
	Evolve   evolveCmd   `cmd:"" group:"Unattended" help:"Turn failures that recur into lessons, and measure what helps."`
	Queue    queueCmd    `cmd:"" group:"Unattended" help:"Leave work for later, or for other machines."`
	Serve    serveCmd    `cmd:"" group:"Unattended" help:"Work through the queue."`
	Arm      armCmd      `cmd:"" group:"Unattended" help:"Consent to this clone's being served."`
	Disarm   disarmCmd   `cmd:"" group:"Unattended" help:"Withdraw that consent."`
	Autonomy autonomyCmd `cmd:"" group:"Unattended" help:"See and set how much runs may do without asking."`
	Schedule scheduleCmd `cmd:"" group:"Unattended" help:"Have systemd, launchd, cron, GitHub or Kubernetes start workers."`
	Fleet    fleetCmd    `cmd:"" group:"Unattended" help:"Show, check and serve several repositories together."`

	Home homeCmd `cmd:"" default:"1" hidden:"" help:"Open the console."`
}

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

func findingUnless(ok bool) exit { return map[bool]exit{true: exitDone, false: exitFinding}[ok] }

// Main runs a command line and returns its exit code.
func Main(args []string) int {
	if len(args) > 2 && args[0] == runner.ShimCommand {
		return runner.Shim(args[1:])
	}
	ctx := context.Background()
	var cli grammar
	var repo *git.Repo
	var store *gitstore.Store
	out := &output{stdout: os.Stdout, stderr: os.Stderr, json: slices.Contains(args, "--json")}
	parser := kong.Must(&cli,
		kong.Name("git kstrl"),
		kong.Description("Hand a task to a coding agent, and get back a branch of measured work."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Help(printHelp),
		kong.Bind(out, &cli),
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
	out.root, out.paged = cli.Root, slices.Contains(pagedCommands, strings.Fields(command.Command())[0]) && !cli.Events.Follow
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
