package cmd

import (
	"slices"

	"github.com/git-kstrl/git-kstrl/policy"
)

// checkFlags set the keys that say how a tree is measured.
type checkFlags struct {
	TestCommand      string `placeholder:"CMD" group:"Checks" help:"The test check."`
	TypecheckCommand string `placeholder:"CMD" group:"Checks" help:"The type check."`
	LintCommand      string `placeholder:"CMD" group:"Checks" help:"The lint check."`
	AllowedPaths     string `placeholder:"A,B" group:"Checks" help:"The only files, folders or globs that a change may touch."`
	Ratchet          bool   `group:"Checks" help:"Allow tests that already fail at the base to go on failing."`
}

func (f checkFlags) settings() []policy.Setting {
	return given(
		flag{"--test-command", "verify.test_command", f.TestCommand},
		flag{"--typecheck-command", "verify.typecheck_command", f.TypecheckCommand},
		flag{"--lint-command", "verify.lint_command", f.LintCommand},
		flag{"--allowed-paths", "paths.allowed", f.AllowedPaths},
		flag{"--ratchet", "verify.ratchet", on(f.Ratchet)},
	)
}

// holdoutFlag is no key of the config, which the agent can read.
type holdoutFlag struct {
	Holdout string `type:"path" placeholder:"DIR" group:"Checks" help:"Hidden tests, laid over a copy of the final tree."`
}

// A flag sets a key of the config. The config checks its value.
type flag struct{ name, key, value string }

// on is the value of a switch. One that is not given leaves its key alone.
func on(set bool) string {
	if set {
		return "true"
	}
	return ""
}

func given(flags ...flag) []policy.Setting {
	var settings []policy.Setting
	for _, f := range slices.DeleteFunc(flags, func(f flag) bool { return f.value == "" }) {
		settings = append(settings, policy.Setting{Key: f.key, Value: f.value, Source: f.name})
	}
	return settings
}

// consoleFlags say how any command shows its work.
type consoleFlags struct {
	NoTUI    bool `name:"no-tui" help:"Tell progress in plain lines, even on a terminal. So does KSTRL_NO_TUI=1."`
	ASCII    bool `name:"ascii" help:"Draw the console with ASCII only."`
	Attended bool `help:"Wait at a checkpoint for an answer from any terminal, as a run with a board does."`
}
