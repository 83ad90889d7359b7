package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Calls returns the words of each program that a command line is sure to
// start. A call is cut at its first word that only the shell can work out, and
// the list ends where the line changes its directory or search path.
func Calls(line string) ([][]string, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil, fmt.Errorf("not a shell command: %w", err)
	}
	var calls [][]string
	lost := false
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.File, *syntax.Stmt, *syntax.Subshell, *syntax.Block:
			return !lost
		case *syntax.BinaryCmd:
			return node.Op != syntax.OrStmt // either side may be allowed to fail
		case *syntax.DeclClause, *syntax.FuncDecl:
			lost = true
		case *syntax.CallExpr:
			words := literals(node.Args)
			lost = lost || slices.ContainsFunc(node.Assigns, func(a *syntax.Assign) bool { return a.Name.Value == "PATH" }) ||
				len(words) > 0 && slices.Contains([]string{"cd", ".", "source", "eval"}, words[0])
			if !lost && len(words) > 0 && !slices.Contains(builtins, words[0]) {
				calls = append(calls, words)
			}
		}
		return false
	})
	return calls, nil
}

var builtins = strings.Fields(": [ alias break command continue echo exec exit false getopts hash kill printf pwd read " +
	"return set shift test times trap true type ulimit umask unset wait")

func literals(words []*syntax.Word) []string {
	var texts []string
	for _, word := range words {
		fixed := !strings.HasPrefix(word.Lit(), "~")
		syntax.Walk(word, func(node syntax.Node) bool {
			switch node.(type) {
			case nil, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
			default:
				fixed = false
			}
			return fixed
		})
		text, err := expand.Literal(&expand.Config{}, word)
		if !fixed || err != nil {
			break
		}
		texts = append(texts, text)
	}
	return texts
}

// Find returns the file that a shell in dir with this environment would run
// for a program's name, or "" if there is none.
func Find(program, dir string, env []string) string {
	folders := filepath.SplitList(Getenv(env, "PATH"))
	if strings.Contains(program, "/") {
		folders = []string{""}
	}
	for _, folder := range folders {
		path := filepath.Join(folder, program)
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if info, err := os.Stat(path); err == nil && !info.IsDir() && info.Mode()&0o111 != 0 {
			return path
		}
	}
	return ""
}

// Runnable returns an error that names the first program of a command line
// that a shell in dir would not find.
func Runnable(line, dir string, env []string) error {
	calls, err := Calls(line)
	for _, call := range calls {
		switch {
		case Find(call[0], dir, env) != "":
		case strings.Contains(call[0], "/"):
			return fmt.Errorf("%s is not an executable file in a clean checkout", call[0])
		default:
			return fmt.Errorf("%s is not on PATH", call[0])
		}
	}
	return err
}

// Getenv returns the value that a child with this environment would see.
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Quote returns text as one word of a command line.
func Quote(text string) string {
	if text == "" || strings.ContainsAny(text, " \t\n\"'`$&;|<>(){}[]*?!#~\\") {
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	return text
}

var interpreter = regexp.MustCompile(`^(?:(?:ba|da|z)?sh|python[\d.]*|node|ruby|perl)$`)

// Script returns the file that a call runs: an interpreter's first argument, or
// a program that is given by its path. Otherwise it returns "".
func Script(call []string) string {
	if !interpreter.MatchString(filepath.Base(call[0])) {
		if strings.Contains(call[0], "/") {
			return call[0]
		}
		return ""
	}
	for _, arg := range call[1:] {
		if arg == "-c" || arg == "-m" || arg == "--test" {
			break
		} else if !strings.HasPrefix(arg, "-") {
			return arg
		}
	}
	return ""
}
