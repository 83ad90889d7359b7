package cmd

import (
	"reflect"
	"strings"
)

// globals are the flags of every command.
type globals struct {
	JSON bool   `help:"Print the result as one JSON document."`
	Root string `help:"Work in this repository instead of the current one." placeholder:"DIR" default:"."`

	consoleFlags `embed:""`
}

type grammar struct {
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

// grammarFor returns a grammar that is enough for some arguments. Building all of it would double the time that it takes to start.
func grammarFor(args []string) any {
	for field := range reflect.TypeFor[grammar]().Fields() {
		if len(args) > 0 && args[0] != "help" && args[0] == strings.ToLower(field.Name) {
			return reflect.New(reflect.StructOf([]reflect.StructField{field})).Interface()
		}
	}
	return &grammar{}
}
