package setup

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/git-kstrl/git-kstrl/loop/agent"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/sensors/stack"
)

// Findings are what is learned of a project.
type Findings struct {
	Path       string         `json:"path"`
	Toolchains []string       `json:"toolchains"`
	Commands   stack.Commands `json:"commands"`
	Agent      string         `json:"agent"` // "" if none is installed
}

// Detect looks at the project at root, and returns the short config for it.
func Detect(root string, env []string) (Findings, Managed) {
	found := Findings{Path: filepath.Join(root, policy.ConfigFile), Toolchains: []string{}}
	toolchains, commands := stack.Detect(root, env)
	found.Toolchains, found.Commands = append(found.Toolchains, toolchains...), commands
	if installed, err := agent.ForRole(policy.Defaults(), agent.Engineer, env); err == nil {
		found.Agent = installed.Profile().Name
	}
	return found, Managed{found.Path, config(commands)}
}

func config(c stack.Commands) string {
	var b strings.Builder
	b.WriteString(`# Settings for git kstrl. To see them all: git kstrl config show

[agent]
# The first of Claude Code, Codex, Gemini CLI and OpenCode that is installed is used. To choose:
# type = "codex"
# command = "any-agent --that-reads-stdin"

[verify]
# Every check must pass, in a clean checkout. "none" turns one off.
`)
	for _, line := range []struct{ key, command string }{{"setup", c.Setup}, {"test", c.Test}, {"typecheck", c.Typecheck}, {"lint", c.Lint}} {
		if line.command == "" {
			b.WriteString("# ")
		}
		fmt.Fprintf(&b, "%s_command = %q\n", line.key, line.command)
	}
	return b.String() + "\n"
}
