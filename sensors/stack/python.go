package stack

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
)

func python(p project) Commands {
	if !p.has("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "requirements*.txt") && !p.hasPythonTests() {
		return Commands{}
	}
	var manifest struct {
		Tool struct {
			Ruff *struct{}
			Mypy *struct{ Files, Packages, Modules any }
		}
	}
	_ = toml.Unmarshal([]byte(p.read("pyproject.toml")), &manifest) // an unreadable one names no tools

	c, module, program := Commands{}, "python3 -m ", ""
	switch {
	case p.has("uv.lock") && p.installed("uv"):
		c.Setup, module, program = "uv sync --frozen", "uv run --frozen ", "uv run --frozen "
	case p.has("poetry.lock") && p.installed("poetry"):
		c.Setup, module, program = "poetry install", "poetry run ", "poetry run "
	}
	c.Test = module + "pytest"
	if manifest.Tool.Ruff != nil || p.has("ruff.toml", ".ruff.toml") {
		c.Lint = program + "ruff check --no-fix ." // a project may have turned fixing on
	}
	mypy, ini := manifest.Tool.Mypy, p.read("mypy.ini")+p.read(".mypy.ini")
	switch {
	case mypy != nil && (mypy.Files != nil || mypy.Packages != nil || mypy.Modules != nil), strings.Contains(ini, "\nfiles"):
		c.Typecheck = program + "mypy"
	case mypy != nil, ini != "":
		c.Typecheck = program + "mypy ."
	}
	return c
}

func (p project) hasPythonTests() bool {
	return p.has("test_*.py", "test*/test_*.py", "test*/*_test.py", "test*/*/test_*.py")
}

// Importable returns an error if a command line has Python run a module that is
// not installed. Python would exit 1, which reads as a failing check.
func Importable(ctx context.Context, line, dir string, env []string, cell *proc.Cell) error {
	const probe = "import importlib.util, sys; sys.exit(0 if importlib.util.find_spec(sys.argv[1].split('.')[0]) else 3)"
	calls, _ := proc.Calls(line)
	for _, call := range calls {
		if len(call) < 3 || !strings.HasPrefix(path.Base(call[0]), "python") || call[1] != "-m" {
			continue
		}
		args := []string{proc.Find(call[0], dir, env), "-c", probe, call[2]}
		if exit, err := proc.Run(ctx, proc.Command{Args: args, Dir: dir, Env: env, Stdout: io.Discard, Cell: cell}); err == nil && exit.Code == 3 {
			return fmt.Errorf("%s has no module %s", args[0], call[2])
		}
	}
	return nil
}
