package runner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/sensors/syntax"
)

var cargo = &Runner{
	Name:     "cargo test",
	Programs: []string{"cargo"},
	Claims: func(args []string) bool {
		i := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "+") })
		return i >= 0 && args[i] == "test" && !hasFlag(args, "--no-run", "--list", "--help")
	},
	Run:    runCargo,
	Source: []string{"*.rs"},
	Tests:  []string{"**/tests/**/*.rs", "**/tests.rs"},
	Data:   []string{"**/tests/", "*.snap"},
	Config: []string{"**/.cargo/config.toml", "**/.cargo/config"},
	Blend: func(file string, from, into []byte) []byte {
		switch {
		case path.Base(file) == "Cargo.toml":
			return BlendTOML(from, into, "test", "lib.test", "lib.doctest", "lib.harness", "package.autotests", "profile.test")
		case path.Ext(file) == ".rs" && into != nil:
			return syntax.BlendRustTests(from, into)
		}
		return nil
	},
	Affected: func(string) string { return "" },
	Canary: func(_ string, name func() string) string {
		return fmt.Sprintf("\n#[test]\nfn %s() {\n    assert_eq!(1, 2);\n}\n\n#[test]\nfn %s() {\n    assert!(std::hint::black_box(false));\n}\n", name(), name())
	},
	Gut:    func(tests string) string { return strings.ReplaceAll(tests, "#[test]", "#[test]\n#[ignore]") },
	Hollow: func(string) string { return "\n#[test]\nfn drill() {}\n" },
	Swallow: func(string, string) map[string]string {
		return map[string]string{".cargo/config.toml": "\n[target.'cfg(all())']\nrunner = 'true'\n"}
	},
}

var (
	cargoTarget = regexp.MustCompile(`^ +(?:Running (?:unittests )?(\S+) \(.*/(\w+)-[0-9a-f]+\)|Doc-tests (\S+))`)
	cargoResult = regexp.MustCompile(`^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|FAILED|ignored)?`)
)

// runCargo reads the text of the test harness, whose JSON needs a nightly compiler.
func runCargo(c *Call) []Test {
	args := slices.DeleteFunc(slices.Clone(c.Args), func(arg string) bool {
		return slices.Contains([]string{"-q", "--quiet", "--no-fail-fast", "--nocapture"}, arg)
	})
	args = slices.Insert(args, slices.Index(args, "test")+1, "--no-fail-fast")
	if filters := c.filters(); filters != nil {
		if !slices.Contains(args, "--") {
			args = append(args, "--")
		}
		args = append(args, filters...)
	}
	roots := c.cargoRoots()

	var tests []Test
	var target, file string
	var doc bool
	running := -1 // the test whose line has no result yet
	failedIn := map[string]bool{}
	c.start(args, true, func(line []byte) {
		show(string(line))
		text := record.Plain(string(line))
		if m := cargoTarget.FindStringSubmatch(text); m != nil {
			doc, target, file, running = m[3] != "", m[2]+m[3], "", -1
			if i := slices.IndexFunc(roots[target], func(root string) bool { return strings.HasSuffix("/"+root, "/"+m[1]) }); i >= 0 {
				file = roots[target][i]
			}
		} else if m := cargoResult.FindStringSubmatch(text); m != nil && target != "" {
			name := m[1][strings.LastIndex(m[1], "::")+1:]
			name = strings.TrimPrefix(name, ":")
			t := Test{ID: cmp.Or(file, target) + "::" + m[1], Name: name, Group: name, Filter: m[1], File: file, Doc: doc}
			t.Status = cmp.Or(map[string]record.Status{"ok": record.Pass, "ignored": record.Skipped}[m[2]], record.Fail)
			if running = -1; m[2] == "" { // a child process printed in between
				running = len(tests)
			}
			if doc {
				t.Name, t.Group = m[1], "doctests"
			}
			failedIn[target] = failedIn[target] || m[2] == "FAILED"
			tests = append(tests, t)
		} else if running >= 0 && strings.HasSuffix(strings.TrimSpace(text), "ok") && !strings.HasPrefix(text, "test result") {
			tests[running].Status, running = record.Pass, -1
		} else if strings.HasPrefix(text, "error: could not compile") || strings.HasPrefix(text, "error: test failed") && !failedIn[target] {
			tests = append(tests, Test{ID: "cargo", Name: "cargo", Group: "cargo", File: file, Status: Unbuilt})
		}
	})
	return tests
}

// cargoRoots returns the first source file of each target, by the target's name.
func (c *Call) cargoRoots() map[string][]string {
	ask := []string{"metadata", "--no-deps", "--offline", "--format-version=1"}
	for i, arg := range c.Args {
		if arg == "--manifest-path" && i+1 < len(c.Args) {
			ask = append(ask, arg, c.Args[i+1])
		} else if strings.HasPrefix(arg, "--manifest-path=") {
			ask = append(ask, arg)
		}
	}
	var metadata struct {
		Packages []struct {
			Targets []struct {
				Name string
				Root string `json:"src_path"`
			}
		}
	}
	_ = json.Unmarshal(c.ask(ask...), &metadata) // without it, tests have no file
	roots := map[string][]string{}
	for _, p := range metadata.Packages {
		for _, t := range p.Targets {
			name := strings.ReplaceAll(t.Name, "-", "_")
			roots[name] = append(roots[name], c.relative(t.Root))
		}
	}
	return roots
}
