package cmd

type consoleCommands struct {
	consoleFlags `embed:""`

	Home homeCmd `cmd:"" default:"1" hidden:"" help:"Open the console."`
}

// consoleFlags say how any command shows its work.
type consoleFlags struct {
	NoTUI    bool `name:"no-tui" help:"Tell progress in plain lines, even on a terminal. So does KSTRL_NO_TUI=1."`
	ASCII    bool `name:"ascii" help:"Draw the console with ASCII only."`
	Attended bool `help:"Wait at a checkpoint for an answer from any terminal, as a run with a board does."`
}
