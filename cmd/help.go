package cmd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

type helpCmd struct {
	Command []string `arg:"" optional:"" help:"The command to explain."`
	Format  string   `enum:"text,man,markdown" default:"text" help:"With man or markdown, print the reference of all commands in that form."`
}

func (helpCmd) Help() string {
	return `Examples:

    git kstrl help queue add
    git kstrl help --format man >~/.local/share/man/man1/git-kstrl.1`
}

func (c helpCmd) Run(parsed *kong.Context, out *output) error {
	if c.Format != "text" {
		render := manPage
		if c.Format == "markdown" {
			render = markdownPage
		}
		_, err := fmt.Fprint(out.stdout, render(parsed.Model.Node))
		return err
	}
	if len(c.Command) == 0 {
		return overview(parsed.Kong)
	}
	traced, err := kong.Trace(parsed.Kong, c.Command)
	if err != nil || traced.Error != nil {
		return fmt.Errorf("%w\nSee `git kstrl help`", cmp.Or(err, traced.Error))
	}
	return traced.PrintUsage(false)
}

// printHelp is kong's help, but for the top, which would not fit a screen, and
// for a subcommand, which gets the examples of its parent.
func printHelp(options kong.HelpOptions, parsed *kong.Context) error {
	command := parsed.Selected()
	if command == nil || command.Hidden {
		return overview(parsed.Kong)
	}
	command.Detail = cmp.Or(command.Detail, command.Parent.Detail)
	return kong.DefaultHelpPrinter(options, parsed)
}

func overview(parser *kong.Kong) error {
	var groups []string
	names := map[string]string{}
	for _, command := range listed(parser.Model.Node) {
		if names[command.Group.Title] += " " + command.Name; !slices.Contains(groups, command.Group.Title) {
			groups = append(groups, command.Group.Title)
		}
	}
	var table strings.Builder
	for _, group := range groups {
		fmt.Fprintf(&table, "%-10s%s\n", group, names[group])
	}
	_, err := fmt.Fprintf(parser.Stdout, `Usage: git kstrl [<command>] [--json]

%s

  git kstrl demo                  watch a whole run; it needs no key
  git kstrl run --task "..."      have one task done, on a new branch
  git kstrl factory --spec FILE   have a whole spec built
  git kstrl                       open the console

%s
See "git kstrl help <command>" for each one's flags and examples.
`, parser.Model.Help, &table)
	return err
}

// listed returns the commands directly below one, without those that are hidden.
func listed(node *kong.Node) []*kong.Node {
	return slices.DeleteFunc(slices.Clone(node.Children), func(n *kong.Node) bool { return n.Hidden })
}
