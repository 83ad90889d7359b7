package cmd

import (
	"runtime/debug"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

type versionCmd struct{}

func (versionCmd) Help() string {
	return `Example:

    git kstrl version`
}

func (versionCmd) Run(out *output) error {
	out.result(struct {
		Version string `json:"version"`
		Format  int    `json:"format"`
	}{version(), record.Version}, func(p *page) {
		p.printf("git-kstrl %s, record format %d\n", version(), record.Version)
	})
	return nil
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
