package stack

import (
	_ "embed"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
)

// CheckoutVariable names the folder, in the environment of all that runs in a checkout.
const CheckoutVariable = "KSTRL_CHECKOUT="

//go:embed sitecustomize.py
var siteCustomize []byte

// Env returns env, changed so that tools in a checkout run that checkout's code
// and nothing remembered from another. The operator's working tree is at
// operator, and scratch is a folder for what this needs on disk.
func Env(env []string, checkout, operator, scratch string) ([]string, error) {
	hooks := filepath.Join(scratch, "python")
	if err := os.MkdirAll(hooks, 0o700); err != nil {
		return nil, err
	}
	imports := []string{hooks}
	if p := (project{dir: checkout}); p.has("src/*/__init__.py") && !p.has("src/__init__.py") {
		imports = append(imports, filepath.Join(checkout, "src")) // ahead of an installed copy
	}
	imports = append(imports, filepath.SplitList(proc.Getenv(env, "PYTHONPATH"))...)

	return append(slices.Clip(env),
		"PYTHONPATH="+strings.Join(imports, ":"),
		"KSTRL_OPERATOR_ROOT="+operator,
		CheckoutVariable+checkout,
		"GIT_CEILING_DIRECTORIES="+filepath.Dir(checkout),
	), os.WriteFile(filepath.Join(hooks, "sitecustomize.py"), siteCustomize, 0o600)
}

// Fresh turns off Go's test cache, which does not see the files that a test's
// subprocess reads and so can pass a tree that fails.
func Fresh(env []string) []string {
	flags := proc.Getenv(env, "GOFLAGS")
	if config, err := os.UserConfigDir(); flags == "" && err == nil { // the variable would hide `go env -w`
		saved, _ := os.ReadFile(filepath.Join(config, "go", "env"))
		flags = proc.Getenv(strings.Split(string(saved), "\n"), "GOFLAGS")
	}
	return append(slices.Clip(env), strings.TrimSpace("GOFLAGS=-count=1 "+flags))
}

// WithVirtualEnv puts the operator's Python environment, if the working tree
// has one, first on the path. It is for projects that have no set-up command.
func WithVirtualEnv(env []string, operator string) []string {
	for _, name := range []string{".venv", "venv"} {
		if (project{dir: operator}).has(name + "/pyvenv.cfg") {
			return append(slices.Clip(env), "PATH="+filepath.Join(operator, name, "bin")+":"+proc.Getenv(env, "PATH"))
		}
	}
	return env
}

func globIn(dir, pattern string) []string {
	found, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are constants
	return found
}
