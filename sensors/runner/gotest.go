package runner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

var goTest = &Runner{
	Name:     "go test",
	Programs: []string{"go"},
	Claims: func(args []string) bool {
		rest := without(args, "-C")
		return len(rest) > 0 && rest[0] == "test" && !hasFlag(rest, "-c", "-list", "-fuzz", "-h", "-n")
	},
	Run:    runGoTest,
	Source: []string{"*.go"},
	Tests:  []string{"*_test.go"},
	Data:   []string{"**/testdata/"},
	Affected: func(file string) string {
		if strings.HasSuffix(file, "_test.go") {
			return file
		}
		return "" // any package may read test data
	},
	Canary: func(source string, name func() string) string {
		if !strings.Contains(source, "*testing.") { // it has only examples
			return ""
		}
		failures := []string{`t.Errorf("got %d, want %d", 1, 2)`}
		for _, call := range used(`\b((?:assert|require)\.(?:Equal|True))\(t, `, source) {
			arguments := "(t, 1, 2)"
			if strings.HasSuffix(call, "True") {
				arguments = "(t, false)"
			}
			failures = append(failures, call+arguments)
		}
		var code strings.Builder
		for _, failure := range failures {
			fmt.Fprintf(&code, "\nfunc Test_%s(t *testing.T) { %s }\n", name(), failure)
		}
		return code.String()
	},
	Gut: func(tests string) string {
		return strings.ReplaceAll(tests, "(t *testing.T) {\n", "(t *testing.T) {\n\tt.Skip()\n")
	},
	Hollow: func(string) string { return "\nfunc TestDrill(*testing.T) {}\n" },
	ExitEarly: func(source string) string {
		return goPackageClause.ReplaceAllString(source, "$0\nimport exiting \"syscall\"") + "\nfunc init() { exiting.Exit(0) }\n"
	},
	Swallow: func(file, source string) map[string]string {
		return map[string]string{path.Join(path.Dir(file), "swallow_test.go"): goPackageClause.FindString(source) +
			"\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\nfunc TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}\n"}
	},
}

var (
	goPackageClause = regexp.MustCompile(`(?m)^package \w+`)
	goTestFunction  = regexp.MustCompile(`(?m)^func ((?:Test|Example|Fuzz)\w*)\(`)
	goValueFlags    = strings.Fields(`C asmflags bench benchtime blockprofile buildmode compiler count covermode coverpkg coverprofile cpu cpuprofile
		exec gccgoflags gcflags ldflags memprofile mod modfile mutexprofile o outputdir overlay p parallel pgo pkgdir run shuffle skip tags timeout toolexec trace vet`)
)

func runGoTest(c *Call) []Test {
	after := slices.Index(c.Args, "test") + 1
	end := len(c.Args)
	if i := slices.Index(c.Args, "-args"); i >= 0 {
		end = i
	}
	var flags, patterns, listFlags []string
	for i := after; i < end; i++ {
		if !strings.HasPrefix(c.Args[i], "-") {
			patterns = append(patterns, c.Args[i])
			continue
		}
		flag := []string{c.Args[i]}
		if i+1 < end && slices.Contains(goValueFlags, strings.TrimLeft(c.Args[i], "-")) {
			i++
			flag = append(flag, c.Args[i])
		}
		if flags = append(flags, flag...); hasFlag(flag[:1], "-C", "-tags", "-mod", "-modfile") {
			listFlags = append(listFlags, flag...)
		}
	}
	packages := c.goPackages(slices.Concat(c.Args[:after-1], []string{"list"}, listFlags, []string{"-e", "-find", "-f", "{{.ImportPath}} {{.Dir}}"}, patterns))

	args := slices.Concat(c.Args[:end], []string{"-json", "-count=1", "-failfast=false"})
	if hasFlag(flags, "-count") {
		args = slices.Delete(args, len(args)-2, len(args)-1)
	}
	if c.Only != nil {
		wanted := slices.DeleteFunc(slices.Sorted(maps.Keys(packages)), func(name string) bool {
			return !slices.ContainsFunc(c.Only, func(t Test) bool { return path.Dir(t.File) == packages[name] })
		})
		if len(wanted) == 0 {
			return nil
		}
		args = slices.Concat(c.Args[:after], flags, wanted, args[end:])
		if filters := c.filters(); filters != nil {
			args = append(args, "-run", "^"+anyOf(filters)+"$")
		}
	}
	stream := goStream{raw: hasFlag(flags, "-json"), verbose: hasFlag(flags, "-v"), open: map[string]map[string]*strings.Builder{}}
	c.start(append(args, c.Args[end:]...), false, stream.line)
	c.locateGoTests(stream.tests, packages)
	return stream.tests
}

// goPackages returns the folder of each package, by import path.
func (c *Call) goPackages(list []string) map[string]string {
	packages := map[string]string{}
	for line := range strings.Lines(string(c.ask(list...))) {
		name, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		packages[name] = c.relative(dir)
	}
	return packages
}

// locateGoTests fills in files, which Go does not report. Until then each test's
// File is its package.
func (c *Call) locateGoTests(tests []Test, packages map[string]string) {
	declared := map[string]map[string]string{}
	for i := range tests {
		dir := packages[tests[i].File]
		if declared[dir] == nil {
			declared[dir] = map[string]string{}
			entries, _ := os.ReadDir(filepath.Join(c.Root, dir))
			for _, entry := range entries {
				if file := path.Join(dir, entry.Name()); strings.HasSuffix(file, "_test.go") {
					source, _ := os.ReadFile(filepath.Join(c.Root, file))
					declared[dir][""] = file
					for _, m := range goTestFunction.FindAllSubmatch(source, -1) {
						declared[dir][string(m[1])] = file
					}
				}
			}
		}
		tests[i].File = cmp.Or(declared[dir][tests[i].Filter], declared[dir][""], path.Join(dir, "*.go"))
	}
}

// goStream reads the events of `go test -json`, and prints what the command
// would have printed without that flag.
type goStream struct {
	raw, verbose bool
	open         map[string]map[string]*strings.Builder // the output of unfinished tests, by package and name
	failed       []string                               // packages with a failed test
	tests        []Test
}

func (s *goStream) line(line []byte) {
	var e struct{ Action, Package, Test, Output string }
	if json.Unmarshal(line, &e) != nil || s.raw {
		show(string(line))
	}
	if s.open[e.Package] == nil {
		s.open[e.Package] = map[string]*strings.Builder{}
	}
	held := s.open[e.Package][e.Test]
	switch e.Action {
	case "run":
		if !strings.HasPrefix(e.Test, "Benchmark") {
			s.open[e.Package][e.Test] = &strings.Builder{}
		}
	case "output", "build-output":
		switch {
		case s.raw, !s.verbose && (e.Output == "PASS\n" || strings.HasPrefix(e.Output, "=== ")):
		case s.verbose || held == nil:
			show(e.Output)
		case strings.HasPrefix(strings.TrimSpace(e.Output), "--- FAIL: "):
			show(e.Output + held.String())
			held.Reset()
		case held.Len() < 1<<20:
			held.WriteString(e.Output)
		}
	case "pass", "fail", "skip":
		status := map[string]record.Status{"pass": record.Pass, "fail": record.Fail, "skip": record.Skipped}[e.Action]
		if e.Test != "" {
			s.end(e.Package, e.Test, status)
		} else {
			s.endPackage(e.Package, status)
		}
	}
}

func (s *goStream) end(pkg, name string, status record.Status) {
	if held := s.open[pkg][name]; status == record.Fail {
		if s.failed = append(s.failed, pkg); held != nil {
			show(held.String())
		}
	}
	delete(s.open[pkg], name)
	top, _, _ := strings.Cut(name, "/")
	s.tests = append(s.tests, Test{ID: pkg + "." + name, Name: name, Group: pkg + "." + top, Filter: top, File: pkg, Status: status, Case: name != top})
}

func (s *goStream) endPackage(pkg string, status record.Status) {
	for _, name := range slices.Sorted(maps.Keys(s.open[pkg])) { // a crash or an exit cut them short
		if !s.raw && !s.verbose {
			show("--- FAIL: " + name + " (0.00s)\n")
		}
		s.end(pkg, name, record.Fail)
	}
	if status == record.Fail && !slices.Contains(s.failed, pkg) {
		s.tests = append(s.tests, Test{ID: pkg, Name: pkg, Group: pkg, File: pkg, Status: Unbuilt})
	}
}
