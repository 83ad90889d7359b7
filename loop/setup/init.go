package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/git-kstrl/git-kstrl/loop/agent"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/sensors/stack"
)

// Findings are what Init learned of a project, and what it did.
type Findings struct {
	Path       string         `json:"path"`
	Written    bool           `json:"written"` // false if there already was a config
	Toolchains []string       `json:"toolchains"`
	Commands   stack.Commands `json:"commands"`
	Agent      string         `json:"agent"` // "" if none is installed
}

// Init writes a short config for the project at root, unless it has one.
func Init(root string, env []string) (Findings, error) {
	found := Findings{Path: filepath.Join(root, policy.ConfigFile), Toolchains: []string{}}
	toolchains, commands := stack.Detect(root, env)
	found.Toolchains, found.Commands = append(found.Toolchains, toolchains...), commands
	if installed, err := agent.ForRole(policy.Defaults(), agent.Engineer, env); err == nil {
		found.Agent = installed.Profile().Name
	}

	file, err := os.OpenFile(found.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return found, nil
	} else if err != nil {
		return found, err
	}
	found.Written = true
	_, err = file.WriteString(config(commands))
	return found, errors.Join(err, file.Close())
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
	return b.String()
}
