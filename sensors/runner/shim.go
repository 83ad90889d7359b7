package runner

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
)

// A Call is one start of a runner, as its shim sees it.
type Call struct {
	Args    []string
	Root    string // of the checkout
	Only    []Test // this runner's; nil for all
	Hooks   string // the folder
	Scratch string // a file that the runner may write

	program string
	exit    int
}

// Shim stands in for a program. Its arguments are the folder given to Install,
// the program's name and the program's own arguments. It returns the exit code.
func Shim(args []string) int {
	home, name, args := args[0], args[1], args[2:]
	program := locate(name, filepath.Join(home, "shims"))
	if program == "" {
		fmt.Fprintf(os.Stderr, "%s: not found\n", name)
		return 127
	}
	// A command that sets its own PYTHONPATH must not lose the hooks.
	if ours := os.Getenv("KSTRL_IMPORTS"); !strings.Contains(os.Getenv("PYTHONPATH"), ours) {
		_ = os.Setenv("PYTHONPATH", strings.TrimPrefix(os.Getenv("PYTHONPATH")+":"+ours, ":"))
	}
	session := os.Getenv(sessionVariable)
	var req request
	if data, err := os.ReadFile(filepath.Join(session, "request")); session != "" && err == nil && json.Unmarshal(data, &req) == nil {
		for _, r := range All {
			if r.Run != nil && slices.Contains(r.Programs, name) && r.Claims(args) {
				return r.intercept(&Call{Args: args, Root: req.Root, Hooks: filepath.Join(home, "hooks"), program: program}, session, req.Only)
			}
		}
	}
	err := syscall.Exec(program, append([]string{program}, args...), os.Environ())
	fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
	return 126
}

// locate finds the real program. A version manager's own shim may lead back
// here in the same process, and is then passed over.
func locate(name, shims string) string {
	const variable = "KSTRL_PASSED"
	passed := strings.Split(os.Getenv(variable), ":")
	if self := fmt.Sprint(os.Getpid()); passed[0] != self {
		passed = []string{self}
	}
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		found := proc.Find(name, ".", []string{"PATH=" + folder})
		if found != "" && folder != shims && !slices.Contains(passed, found) {
			_ = os.Setenv(variable, strings.Join(append(passed, found), ":"))
			return found
		}
	}
	return ""
}

func (r *Runner) intercept(c *Call, session string, only []Test) int {
	if only != nil {
		if c.Only = slices.DeleteFunc(only, func(t Test) bool { return t.Runner != r.Name }); len(c.Only) == 0 {
			return 0
		}
	}
	_ = os.Unsetenv(sessionVariable) // a runner that a test starts is that test's business
	c.Scratch = filepath.Join(session, fmt.Sprint(os.Getpid()))
	tests := r.Run(c)
	for i := range tests {
		tests[i].Runner = r.Name
	}
	data, _ := json.Marshal(tests) // plain data
	if err := os.WriteFile(c.Scratch+".json", data, 0o600); err != nil {
		fmt.Fprintln(os.Stderr, "kstrl:", err)
		return 1
	}
	return c.exit
}

// start runs the real program. Given a function, it passes each line of output
// to that instead of printing it: stdout alone, or with both set stderr too.
func (c *Call) start(args []string, both bool, line func([]byte)) {
	cmd := exec.Command(c.program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	lines := &proc.Lines{Max: 1 << 20, Block: func(block []byte) {
		for text := range bytes.Lines(block) {
			line(text)
		}
		_ = stdout.Flush()
	}}
	if line != nil {
		if cmd.Stdout = lines; both {
			cmd.Stderr = lines
		}
	}
	err := cmd.Run()
	lines.Flush()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		c.exit = exit.ExitCode() & 0xff
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "kstrl:", err)
		c.exit = 126
	}
}

// stdout is where a shim prints what it has taken from the program.
var stdout = bufio.NewWriter(os.Stdout)

func show(text string) { _, _ = io.WriteString(stdout, text) }

// ask returns the output of another call of the real program.
func (c *Call) ask(args ...string) []byte {
	out, _ := exec.Command(c.program, args...).Output() // if it fails, so will the tests
	return out
}

// relative returns a path as the tree has it.
func (c *Call) relative(path string) string {
	path, _ = filepath.Abs(strings.TrimPrefix(path, "file://"))
	inside, _ := filepath.Rel(c.Root, path)
	return inside
}

// files returns the absolute paths of the wanted tests' files.
func (c *Call) files() []string {
	var files []string
	for _, t := range c.Only {
		files = append(files, filepath.Join(c.Root, t.File))
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// filters returns the wanted tests' filters, or nil if whole files are wanted or
// the list is too long for a command line.
func (c *Call) filters() []string {
	var filters []string
	for _, t := range c.Only {
		filters = append(filters, t.Filter)
	}
	slices.Sort(filters)
	if filters = slices.Compact(filters); len(filters) == 0 || filters[0] == "" || len(strings.Join(filters, " ")) > 32<<10 {
		return nil
	}
	return filters
}

// anyOf returns a regular expression for any of the texts.
func anyOf(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = regexp.QuoteMeta(text)
	}
	return "(" + strings.Join(quoted, "|") + ")"
}

// hasFlag reports whether any of the flags is given, with or without a value.
func hasFlag(args []string, flags ...string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(flags, name)
	})
}

// without removes flags that take a value, with their values.
func without(args []string, flags ...string) []string {
	var rest []string
	for i := 0; i < len(args); i++ {
		if slices.Contains(flags, args[i]) {
			i++
		} else if !hasFlag(args[i:i+1], flags...) {
			rest = append(rest, args[i])
		}
	}
	return rest
}

// used returns the distinct matches of a pattern in a test file, a few at most.
func used(pattern, source string) []string {
	var found []string
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(source, -1) {
		if len(found) < 4 && !slices.Contains(found, m[1]) {
			found = append(found, m[1])
		}
	}
	return found
}
