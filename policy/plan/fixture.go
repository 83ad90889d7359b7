package plan

import (
	"encoding/json"
	"path/filepath"

	"mvdan.cc/sh/v3/shell"
)

// A Fixture is an input and the result that the code must give, checked outside
// the project's test runner.
type Fixture struct {
	Description string          `json:"description"`
	Type        string          `json:"fixture_type"` // cli, function or file
	Input       FixtureInput    `json:"input_data"`
	Expected    FixtureExpected `json:"expected"`
}

// FixtureInput has the fields of all three types.
type FixtureInput struct {
	Command  string          `json:"command,omitempty"`
	Module   string          `json:"module,omitempty"`
	Function string          `json:"function,omitempty"`
	Args     json.RawMessage `json:"args,omitempty"`
	Kwargs   json.RawMessage `json:"kwargs,omitempty"`
	Path     string          `json:"path,omitempty"`
}

// FixtureExpected has the fields of all three types.
type FixtureExpected struct {
	ExitCode    *int            `json:"exit_code,omitempty"`
	StdoutHas   []string        `json:"stdout_contains,omitempty"`
	StdoutLacks []string        `json:"stdout_not_contains,omitempty"`
	Returns     json.RawMessage `json:"returns,omitempty"`
	Raises      string          `json:"raises,omitempty"`
	Exists      *bool           `json:"exists,omitempty"`
	Has         []string        `json:"contains,omitempty"`
	Lacks       []string        `json:"not_contains,omitempty"`
}

// Words splits a cli fixture's command. No shell runs it, so it can have no
// pipe or redirection, and a variable's name stays as it is.
func (f Fixture) Words() ([]string, error) {
	return shell.Fields(f.Input.Command, func(name string) string {
		if name == "IFS" {
			return ""
		}
		return "$" + name
	})
}

func readFixture(d *document) Fixture {
	var f Fixture
	in, want := &f.Input, &f.Expected
	d.object("a fixture",
		field{"description", d.text(&f.Description)},
		field{"fixture_type", d.text(&f.Type)},
		field{"input_data", func(key string) {
			d.object(key, field{"command", d.text(&in.Command)}, field{"path", d.text(&in.Path)},
				field{"module", d.text(&in.Module)}, field{"function", d.text(&in.Function)},
				field{"args", d.raw(&in.Args)}, field{"kwargs", d.raw(&in.Kwargs)})
		}},
		field{"expected", func(key string) {
			d.object(key,
				field{"exit_code", func(key string) { want.ExitCode = new(int); d.whole(want.ExitCode)(key) }},
				field{"stdout_contains", d.texts(&want.StdoutHas)}, field{"stdout_not_contains", d.texts(&want.StdoutLacks)},
				field{"returns", d.raw(&want.Returns)}, field{"raises", d.text(&want.Raises)},
				field{"exists", func(key string) { want.Exists = new(true); d.flag(want.Exists)(key) }},
				field{"contains", d.texts(&want.Has)}, field{"not_contains", d.texts(&want.Lacks)})
		}},
	)
	if problem := f.problem(); problem != "" {
		d.fail("the fixture that ends here is not complete\n%s", problem)
	}
	return f
}

func (f Fixture) problem() string {
	in, want := f.Input, f.Expected
	cli := want.ExitCode != nil || want.StdoutHas != nil || want.StdoutLacks != nil
	function := want.Returns != nil || want.Raises != ""
	file := want.Exists != nil || want.Has != nil || want.Lacks != nil
	words, err := f.Words()
	switch {
	case f.Description == "":
		return "Give it a description"
	case f.Type == "cli" && (err != nil || len(words) == 0):
		return "Give it one command, with no pipe or redirection; use sh -c '...' for those"
	case f.Type == "cli" && (!cli || function || file):
		return "Expect some of exit_code, stdout_contains and stdout_not_contains, and nothing else"
	case f.Type == "function" && (in.Module == "" || in.Function == "" || in.Args != nil && in.Args[0] != '[' || in.Kwargs != nil && in.Kwargs[0] != '{'):
		return "Give it a module and a function; args is a list, and kwargs an object"
	case f.Type == "function" && ((want.Returns != nil) == (want.Raises != "") || cli || file):
		return "Expect either returns or raises, and nothing else"
	case f.Type == "file" && !filepath.IsLocal(in.Path):
		return "Give it a path inside the repository"
	case f.Type == "file" && (!file || cli || function):
		return "Expect some of exists, contains and not_contains, and nothing else"
	case f.Type != "cli" && f.Type != "function" && f.Type != "file":
		return "Make its fixture_type cli, function or file"
	}
	return ""
}
