package cmd

import "github.com/alecthomas/kong"

// homeCmd is `git kstrl` with no command.
type homeCmd struct{}

func (homeCmd) Run(parsed *kong.Context) error {
	_ = helpCmd{}.print(parsed.Kong)
	return exit(exitRefused)
}
