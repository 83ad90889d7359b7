package sensors

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/sensors/runner"
	"github.com/git-kstrl/git-kstrl/sensors/stack"
)

// A layout says which files are a check's own: its tests, their data, and its
// configuration. The rest is the code that it judges.
type layout struct {
	runners []*runner.Runner
	tests   []string        // globs of files that define tests
	own     []string        // and of the others
	placed  map[string]bool // files that no glob would find: true if they define tests
	product []string        // files that a glob finds by mistake
	blends  []blend
}

// A blend is as in runner.Runner.
type blend func(path string, from, into []byte) []byte

var (
	testFolder  = regexp.MustCompile(`^(?:.*?/)??(?:tests?|specs?|testing|__tests__|e2e)/`)
	checkScript = regexp.MustCompile(`(?i)test|check|lint|verify|spec|\bci\b`)
	anyTests    = []string{"*_test.*", "test_*", "*.test.*", "*.spec.*", "*_spec.*", "*Test.java", "*.bats", "*.t"}
)

// commandLayout has the files through which a command line reaches its tool.
func (e *exam) commandLayout(command string) layout {
	l := layout{blends: []blend{func(file string, from, into []byte) []byte {
		if path.Base(file) != "package.json" {
			return nil
		}
		return runner.BlendPackage(from, into, command)
	}}}
	drivers := map[string][]string{
		"make": {"**/Makefile", "**/makefile", "**/GNUmakefile", "*.mk"}, "just": {"**/[jJ]ustfile"}, "tox": {"tox.ini"}, "nox": {"noxfile.py"},
	}
	for word := range strings.FieldsFuncSeq(command, func(r rune) bool { return strings.ContainsRune(" ;&|()\n", r) }) {
		l.own = append(l.own, drivers[path.Base(word)]...)
	}
	var manifest struct{ Scripts map[string]string }
	_ = json.Unmarshal(e.meter.file(e.Base, "package.json"), &manifest) // most projects have none
	lines := []string{command}
	for name, script := range manifest.Scripts {
		if strings.Contains(command, strings.Split(name, ":")[0]) {
			lines = append(lines, script)
		}
	}
	for _, m := range configFlag.FindAllStringSubmatch(strings.Join(lines, " "), -1) {
		l.own = append(l.own, m[1])
	}
	calls, _ := proc.Calls(command)
	for _, call := range calls { // any other script may be the product itself
		if script := proc.Script(call); checkScript.MatchString(path.Base(script)) && !path.IsAbs(script) {
			l.own = append(l.own, script)
		}
	}
	return l
}

// testLayout goes by the runners that reported, or by all of them if none did.
func (e *exam) testLayout(s *suite) layout {
	l := e.commandLayout(s.check.Command)
	l.own = append(l.own, "*.golden", "*.snap", "**/testdata/", "{test,*[-_]test}*.sh")
	results := slices.Concat(s.base.Results, s.got.Results)
	seen := countBy(results, func(t runner.Test) string { return t.Runner })
	l.runners = filter(runner.All, func(r *runner.Runner) bool { return seen[r.Name] > 0 })
	folders := len(l.runners) == 0
	if folders {
		l.runners, l.tests = runner.All, anyTests
	}
	for _, r := range l.runners {
		l.tests, l.own, folders = slices.Concat(l.tests, r.Tests), slices.Concat(l.own, r.Data, r.Config), folders || r.TestFolders
		if r.Blend != nil {
			l.blends = append(l.blends, r.Blend)
		}
	}
	// A folder named for tests is theirs only if tests ran from it: numpy/testing is a product.
	files := countBy(filter(results, func(t runner.Test) bool { return t.File != "" && !t.Doc }), func(t runner.Test) string { return t.File })
	inFolders := map[string]bool{}
	l.placed = map[string]bool{}
	for file := range files {
		inFolders[testFolder.FindString(file)] = true
	}
	for _, file := range e.paths {
		folder := testFolder.FindString(file)
		if files[file] > 0 && path.Ext(file) != ".rs" { // Rust's tests may be inside the product's files
			l.placed[file] = true
		} else if folders && folder != "" && (len(files) == 0 || inFolders[folder] && path.Ext(file) != ".go") {
			l.placed[file] = false
		}
	}
	if len(files) > 0 {
		e.placeByUse(&l)
	}
	return l
}

var (
	dataFile   = regexp.MustCompile(`\.(?:json[l5]?|txt|[ct]sv|ya?ml|xml|out|expected|want)$`)
	dataFolder = regexp.MustCompile(`(?:^|/)(?:fixtures?|goldens?|expected|snapshots?)/`)
	configFlag = regexp.MustCompile(`\s(?:--config|-c|--rcfile|--import|--require|-r|--setupFiles\w*)[ =](?:\./)?([\w./-]+\.\w+)`)
)

// placeByUse settles by who mentions it a file that its name does not: data is
// the tests' if only they use it, and a file that is named like a test but has
// none is the product's if the product uses it.
func (e *exam) placeByUse(l *layout) {
	const most = 100 // each takes a search of the tree
	asked := 0
	for _, file := range e.paths {
		_, placed := l.placed[file]
		data := dataFile.MatchString(file) && !l.owns(file) && !stack.DeclaresDependencies(file)
		named := l.defines(file) && path.Ext(file) != ".go" && path.Ext(file) != ".rs"
		if placed || !data && !named || asked == most || data && e.meter.file(e.Base, file) == nil {
			continue
		}
		asked++
		commit, word := e.Base, path.Base(file)
		if named {
			commit, word = e.Candidate, strings.TrimSuffix(word, path.Ext(word))
		}
		users, _ := e.meter.repo.Mention(commit.Tree, word) // without them, its name decides
		users = slices.DeleteFunc(users, func(user string) bool { return user == file })
		switch byProduct := slices.ContainsFunc(users, l.isSource); {
		case named && byProduct:
			l.product = append(l.product, file)
		case data && !byProduct && (slices.ContainsFunc(users, l.defines) || dataFolder.MatchString(file)):
			l.placed[file] = false
		}
	}
}

func (e *exam) lintLayout(command string) layout {
	l := e.commandLayout(command)
	l.own = append(l.own, "*lint*.sh", "{,.}ruff.toml", "{,.}mypy.ini", "{.flake8,.pylintrc,pyrightconfig.json}", ".golangci.*", "**/staticcheck.conf",
		"eslint.config.*", ".eslint{rc,rc.*,ignore}", "tsconfig*.json", "biome.json*", "{,.}clippy.toml", "**/.cargo/config.toml", "{.gitignore,.ignore}")
	l.blends = append(l.blends, func(file string, from, into []byte) []byte {
		switch path.Base(file) {
		case "pyproject.toml":
			return runner.BlendTOML(from, into, "tool.ruff", "tool.mypy", "tool.pyright", "tool.pylint")
		case "Cargo.toml":
			return runner.BlendTOML(from, into, "lints", "workspace.lints")
		case "setup.cfg", "tox.ini":
			return runner.BlendINI(from, into, "mypy", "flake8")
		case "package.json":
			return runner.BlendPackage(from, into, "", "eslintConfig", "eslintIgnore")
		}
		return nil
	})
	return l
}

func looksLikeTests(file string) bool {
	return path.Ext(file) == ".rs" || policy.Matches(anyTests, file) || testFolder.MatchString(file)
}

func (l layout) defines(file string) bool {
	return l.placed[file] || policy.Matches(l.tests, file) && !slices.Contains(l.product, file)
}

func (l layout) owns(file string) bool {
	_, placed := l.placed[file]
	return placed || l.defines(file) || policy.Matches(l.own, file)
}

// isSource reports whether a file is product code that the tests can reach.
func (l layout) isSource(file string) bool {
	return !l.owns(file) && slices.ContainsFunc(l.runners, func(r *runner.Runner) bool { return policy.Matches(r.Source, file) })
}

// overlay returns what it takes to give one commit the check's own files as
// another has them, but for those that match except. Unless exact, files that
// the other lacks are left in place.
func (e *exam) overlay(l layout, onto, from git.Commit, except []string, exact bool) overlay {
	o := overlay{from: from, write: map[string][]byte{}}
	otherName := map[string]string{}
	for _, f := range e.Change.Files {
		if f.IsRename {
			otherName[f.OldName], otherName[f.NewName] = f.NewName, f.OldName
		}
	}
	for _, file := range e.paths {
		if policy.Matches(except, file) {
			continue
		}
		if l.owns(file) {
			if exact || e.meter.file(from, file) != nil {
				o.take = append(o.take, file)
			}
			continue
		}
		if !slices.Contains([]string{".toml", ".json", ".cfg", ".ini", ".rs"}, path.Ext(file)) { // nothing else is blended
			continue
		}
		theirs, ours := e.meter.file(from, file), e.meter.file(onto, file)
		if theirs == nil && otherName[file] != "" {
			theirs = e.meter.file(from, otherName[file])
		}
		for _, blend := range l.blends {
			if blended := blend(file, theirs, ours); blended != nil && ours != nil && (exact || theirs != nil) {
				ours, o.write[file] = blended, blended
			}
		}
	}
	return o
}

// affected returns the files whose tests alone some changed files bear on, or
// nil if it could be any.
func (l layout) affected(changed []string, base []runner.Test) []runner.Test {
	only := []runner.Test{}
	if len(base) == 0 || slices.ContainsFunc(base, func(t runner.Test) bool { return runner.Named(t.Runner) == nil }) {
		return nil
	}
	had := countBy(base, func(t runner.Test) string { return t.File })
	for _, file := range changed {
		claimed := false
		for _, r := range l.runners {
			if claimed = claimed || r.Affected(file) != ""; r.Affected(file) != "" && (had[file] > 0 || path.Ext(file) == ".go") {
				only = append(only, runner.Test{Runner: r.Name, File: file})
			}
		}
		if !claimed {
			return nil
		}
	}
	return only
}
