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
	DryRun    bool   `short:"n" help:"Only show what would be done."`
	Upgrade   bool   `xor:"mode" help:"Write it anew for the project as it now is, unless you have edited it."`
	Remove    bool   `xor:"mode" help:"Remove it, unless you have edited it."`
}

func (initCmd) Help() string {
	return `It is optional, and touches only a file that it wrote and that is still as it was written. Examples:

    git kstrl init
    git kstrl init --upgrade --dry-run`
}

func (c initCmd) Run(out *output) error {
	repo, err := git.Open(cmp.Or(c.Directory, out.root))
	if err != nil {
		return err
	}
	mode := setup.Create
	if c.Upgrade {
		mode = setup.Upgrade
	} else if c.Remove {
		mode = setup.Remove
	}
	found, file := setup.Detect(repo.Root, os.Environ())
	changes, err := setup.Manage([]setup.Managed{file}, mode, c.DryRun)
	if err != nil {
		return fault{err}
	}
	written := changes[0].Action == "write"
	out.result(struct {
		setup.Findings
		Written bool           `json:"written"`
		Changes []setup.Change `json:"changes"`
	}{found, written && !c.DryRun, changes}, func(p *page) {
		switch p.changes(changes); {
		case c.DryRun && written:
			p.printf("\n%sNothing was written.\n", file.Text)
			return
		case changes[0].Action == "keep" && !c.Remove:
			p.printf("It is left as it is.\nNext: git kstrl config show\n")
			return
		case !written:
			return
		}
		p.printf("\n")
		rows := [][]string{{"project", cmp.Or(strings.Join(found.Toolchains, ", "), "not recognised; set test_command in that file")}}
		if found.Commands.Setup != "" {
			rows = append(rows, []string{"setup", found.Commands.Setup})
		}
		for _, check := range found.Commands.Checks() {
			rows = append(rows, []string{check.Name, check.Command})
		}
		p.table("  ", append(rows, []string{"agent", cmp.Or(found.Agent, "none found; install one, such as Claude Code, or set a command")}))
		p.printf("\nNext: git kstrl sense               # try the checks, at no cost\n      git kstrl run --task \"...\"\n")
	})
	return findingUnless(mode == setup.Create || !withheld(changes[0]))
}
