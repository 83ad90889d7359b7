package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var (
	commandsHeading = pattern(`(?i)^\PL*(?:validation|verification) commands?\b`)
	codeSpan        = pattern("`` ?(.+?) ?``|`([^`]+)`")
)

// command returns the validation command that lines start with, if any, and how
// many lines it takes. A block of code is one script.
func (f file) command(lines []line) (command string, count int, err error) {
	l := lines[0]
	span := codeSpan().FindStringSubmatch(l.raw)
	switch {
	case l.kind == fence:
		var script []string
		for count = 1; count < len(lines) && lines[count].kind == code; count++ {
			if text := strings.TrimSpace(lines[count].raw); text != "" && text[0] != '#' {
				script = append(script, strings.TrimPrefix(text, "$ "))
			}
		}
		if len(script) > 1 {
			script = slices.Insert(script, 0, "set -e")
		}
		return strings.Join(script, "\n"), min(count+1, len(lines)), nil
	case l.kind == item && span == nil && l.level == 0:
		return "", 1, f.errorAt(l, "this validation command is not in backticks\nWrite it as - `command`, or move it out of the list")
	case span != nil && (l.kind == item || l.kind != comment && strings.HasPrefix(l.text, "`")):
		return strings.TrimSpace(span[1] + span[2]), 1, nil
	}
	return "", 1, nil
}

// A declared command is an entry of Specstride's verification-commands.json.
type declared struct {
	phase           int
	executable, cwd string
	args            []string
	env             map[string]string
}

// declaredCommands gives each phase the commands that are declared for it.
func (f file) declaredCommands(sections []*section) error {
	if f.root == "" {
		return nil
	}
	source, err := open(f.root, f.beside("verification-commands.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	d := newDocument(source.name, source.data)
	d.object("the file", field{"commands", func(key string) {
		d.list(key, func() {
			c := readDeclared(d)
			i := slices.IndexFunc(sections, func(s *section) bool { return strings.TrimPrefix(s.id, "phase-") == strconv.Itoa(c.phase) })
			command, err := c.shell(f.root)
			switch {
			case i < 0:
				d.fail("the command that ends here is for phase %d, which is not in %s\nCorrect its phase", c.phase, f.name)
			case err != nil:
				d.fail("the command that ends here %v", err)
			default:
				sections[i].commands = append(sections[i].commands, command)
			}
		})
	}}, field{anyKey, d.skip})
	return d.err
}

func readDeclared(d *document) (c declared) {
	d.object("a command",
		field{"phase", d.whole(&c.phase)},
		field{"executable", d.text(&c.executable)},
		field{"args", d.texts(&c.args)},
		field{"cwd", d.text(&c.cwd)},
		field{"env", func(key string) {
			var env json.RawMessage
			if d.raw(&env)(key); json.Unmarshal(env, &c.env) != nil {
				d.fail("env has the wrong kind of value\nWrite it as {\"NAME\": \"value\"}")
			}
		}},
		field{anyKey, d.skip},
	)
	return c
}

// shell returns the command as a line to run at the top of a checkout. Paths
// into the operator's checkout become relative, or it would check that one.
func (c declared) shell(root string) (string, error) {
	from := func(dir, word string) string {
		if inside, err := filepath.Rel(root, word); err == nil && filepath.IsLocal(inside) {
			word, _ = filepath.Rel(dir, inside) // both are local
			return "./" + word
		}
		return word
	}
	cwd := filepath.Clean(from(".", c.cwd))
	if !filepath.IsLocal(cwd) || c.executable == "" {
		return "", errors.New("has no executable, or a cwd outside the repository\nCorrect that")
	}
	var words []string
	for _, name := range slices.Sorted(maps.Keys(c.env)) {
		words = append(words, name+"="+from(cwd, c.env[name]))
	}
	if len(words) > 0 {
		words = slices.Insert(words, 0, "env")
	}
	words = slices.Concat([]string{cwd}, words, []string{c.executable}, c.args)
	var failed error
	for i, word := range words {
		quoted, err := syntax.Quote(from(cwd, word), syntax.LangPOSIX)
		words[i], failed = quoted, cmp.Or(failed, err)
	}
	switch {
	case failed != nil:
		return "", fmt.Errorf("has a word that a shell cannot take: %w\nRemove its control characters", failed)
	case cwd == ".":
		return strings.Join(words[1:], " "), nil
	}
	return "cd " + words[0] + " && " + strings.Join(words[1:], " "), nil
}
