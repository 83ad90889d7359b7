package cmd

import (
	"cmp"
	"os"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/loop/setup"
)

type initCmd struct {
	Directory string `arg:"" optional:"" help:"A folder of the repository to set up."`
}

func (c initCmd) Run(cli *grammar, out *output) error {
	repo, err := git.Open(cmp.Or(c.Directory, cli.Root))
	if err != nil {
		return err
	}
	found, err := setup.Init(repo.Root, os.Environ())
	if err != nil {
		return fault{err}
	}
	out.result(found, func(p *page) {
		if !found.Written {
			p.printf("%s already exists, and is left as it is.\n\nNext: git kstrl config show\n", found.Path)
			return
		}
		p.printf("Wrote %s\n\n", found.Path)
		rows := [][]string{{"project", cmp.Or(strings.Join(found.Toolchains, ", "), "not recognised; set test_command in that file")}}
		if found.Commands.Setup != "" {
			rows = append(rows, []string{"setup", found.Commands.Setup})
		}
		for _, check := range found.Commands.Checks() {
			rows = append(rows, []string{check.Name, check.Command})
		}
		p.table("  ", append(rows, []string{"agent", cmp.Or(found.Agent, "none found; install Claude Code or Codex, or set a command")}))
		p.printf("\nNext: git kstrl sense               # try the checks, at no cost\n      git kstrl run --task \"...\"\n")
	})
	return nil
}
