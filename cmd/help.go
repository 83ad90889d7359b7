package cmd

import "github.com/alecthomas/kong"

type helpCmd struct {
	Command []string `arg:"" optional:"" help:"The command to explain."`
}

func (c helpCmd) Run(parsed *kong.Context) error { return c.print(parsed.Kong) }

func (c helpCmd) print(parser *kong.Kong) error {
	traced, err := kong.Trace(parser, c.Command)
	if err != nil {
		return err
	}
	if traced.Error != nil {
		return traced.Error
	}
	if len(c.Command) == 0 { // and not the help of the default command
		traced.Path = traced.Path[:1]
	}
	return traced.PrintUsage(false)
}
