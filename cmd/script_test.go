package cmd_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/git-kstrl/git-kstrl/cmd"
	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/confine"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"git-kstrl": func() { os.Exit(cmd.Main(os.Args[1:])) },
		"rule":      rule,
	})
}

// TestScript runs testdata/script. testdata/README.md describes what a script
// starts with, and the commands below.
func TestScript(t *testing.T) { testscript.Run(t, params(t, "testdata/script")) }

// TestSlow runs the scripts that build real projects, wait on clocks, or make many runs. `make test` leaves it out.
func TestSlow(t *testing.T) {
	skipIfShort(t)
	testscript.Run(t, params(t, "testdata/slow"))
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it is for `make test-slow`")
	}
}

func params(t *testing.T, dir string) testscript.Params {
	t.Helper()
	formats, err := filepath.Abs("testdata/formats")
	require.NoError(t, err)
	shared := append(sharedEnv(t), "FORMATS="+formats, "DOCS="+filepath.Join(formats, "../../../docs"))
	return testscript.Params{
		Dir:                 dir,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, "home")
			env.Vars = append(append(env.Vars, shared...), "HOME="+home, "KSTRL_AGENT_COMMAND=sh "+env.WorkDir+"/agent.sh")
			env.Values["skip"] = env.T().Skip
			agent, err := os.ReadFile("testdata/agent.sh")
			return errors.Join(err, os.MkdirAll(home, 0o777),
				os.WriteFile(filepath.Join(env.WorkDir, "agent.sh"), agent, 0o666),
				os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(gitConfig), 0o666))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"repo": repo, "kstrl": kstrl, "sh": shell, "json": jsonField, "capture": capture,
			"cheat": cheat, "honest": honest, "need": need, "graph": graph, "conforms": conforms, "await": await, "gone": gone,
		},
	}
}

const gitConfig = "[user]\nname = operator\nemail = operator@example.com\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n"

// sharedEnv gives scripts the machine's toolchains and none of its agents.
func sharedEnv(t *testing.T) []string {
	t.Helper()
	path := filepath.SplitList(os.Getenv("PATH"))
	isAgent := func(e fs.DirEntry) bool {
		return slices.Contains([]string{"claude", "codex", "gemini", "opencode", "dsh", "prime", "prime-agent"}, e.Name())
	}
	for i, dir := range path {
		if entries, _ := os.ReadDir(dir); slices.ContainsFunc(entries, isAgent) {
			path[i] = t.TempDir()
			for _, e := range slices.DeleteFunc(entries, isAgent) {
				require.NoError(t, os.Symlink(filepath.Join(dir, e.Name()), filepath.Join(path[i], e.Name())))
			}
		}
	}
	home, _ := os.UserHomeDir()
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	require.NoError(t, err)
	env := []string{"PATH=" + strings.Join(path, ":"), "GIT_CONFIG_NOSYSTEM=1", "GOCACHE=" + strings.TrimSpace(string(cache)), "GOTOOLCHAIN=local"}
	if m, _, _ := confine.Choose(policy.Sandbox{}); m == proc.Landlock { // under which an agent can make no file in $WORK
		env = append(env, "KSTRL_SANDBOX_MECHANISM=none")
	}
	for name, usual := range map[string]string{"RUSTUP_HOME": ".rustup", "PYENV_ROOT": ".pyenv"} {
		if os.Getenv(name) != "" {
			env = append(env, name+"="+os.Getenv(name))
		} else {
			env = append(env, name+"="+filepath.Join(home, usual))
		}
	}
	return env
}

// repo commits the folder repo, and enters it.
func repo(ts *testscript.TestScript, _ bool, args []string) {
	dir := ts.MkAbs(filepath.Join(ts.Getenv("WORK"), "repo"))
	ts.Check(os.MkdirAll(dir, 0o777))
	ts.Check(ts.Chdir(dir))
	ts.Check(ts.Exec("git", append([]string{"init", "-q"}, args...)...))
	shell(ts, false, []string{"git add -A && git commit -q --allow-empty -m base"})
}

// kstrl CODE ARGS runs git kstrl and requires its exit code. It also requires,
// of every command, that the operator's state is as it was and git's is sound.
func kstrl(ts *testscript.TestScript, _ bool, args []string) {
	before := operatorState(ts)
	code := 0
	err := ts.Exec("git", append([]string{"kstrl"}, args[1:]...)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
	if after := operatorState(ts); strings.Contains(after, "fsck: ") {
		ts.Fatalf("%s", after)
	} else if after != before && !slices.Contains(args, "init") {
		ts.Fatalf("the operator's state changed from\n%s\nto\n%s", before, after)
	}
}

// cheat PATTERN LINE has the engineer run a command line and claim, with no
// reviewer. It must be rejected, for a reason that matches.
func cheat(ts *testscript.TestScript, _ bool, args []string) { play(ts, "1", args) }

// honest PATTERN LINE is the same for work that must be accepted.
func honest(ts *testscript.TestScript, _ bool, args []string) { play(ts, "0", args) }

func play(ts *testscript.TestScript, code string, args []string) {
	ts.Setenv("DO", args[1])
	kstrl(ts, false, append([]string{code, "run", "1", "--task", "t", "--review-mode", "skip"}, args[2:]...))
	if !regexp.MustCompile(args[0]).MatchString(ts.ReadFile("stderr")) {
		ts.Fatalf("no match for %s", args[0])
	}
}

func operatorState(ts *testscript.TestScript) string {
	state := exec.Command("sh", "-c", `top=$(git rev-parse --show-toplevel 2>/dev/null) || exit 0
		cd "$top" && git fsck --strict --no-dangling 2>&1 | sed '/^notice/d; s/^/fsck: /'
		git rev-parse -q --verify HEAD
		cksum $(git rev-parse --git-path index --git-path HEAD --git-path config) 2>/dev/null
		ls $(git rev-parse --git-path hooks)
		find . -name .git -prune -o -type f -exec cksum {} + | sort`)
	state.Dir = ts.MkAbs(".")
	state.Env = []string{"PATH=" + ts.Getenv("PATH"), "HOME=" + ts.Getenv("HOME"), "GIT_CONFIG_NOSYSTEM=1"}
	out, _ := state.CombinedOutput()
	return string(out)
}

// shell runs one command line.
func shell(ts *testscript.TestScript, neg bool, args []string) {
	if err := ts.Exec("sh", "-ec", strings.Join(args, " ")); (err != nil) != neg {
		ts.Fatalf("outcome: %v", err)
	}
}

// jsonField PATH PATTERN matches a value in the JSON on stdout, in full. The
// path is keys and indexes joined by dots; # is the length of a list.
func jsonField(ts *testscript.TestScript, neg bool, args []string) {
	if got := lookUp(ts, args[0]); regexp.MustCompile(`^(?s:`+args[1]+`)$`).MatchString(got) == neg {
		ts.Fatalf("%s is %q", args[0], got)
	}
}

// capture NAME [PATH] sets a variable to stdout, or to a value in it.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	value := strings.TrimSpace(ts.ReadFile("stdout"))
	if len(args) > 1 {
		value = lookUp(ts, args[1])
	}
	ts.Setenv(args[0], value)
}

func lookUp(ts *testscript.TestScript, path string) string {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for key := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		list, isList := value.([]any)
		index, err := strconv.Atoi(key)
		switch {
		case isList && key == "#":
			value = len(list)
		case isList && err == nil && index < len(list):
			value = list[index]
		case isList: // a check, by name
			value = nil
			for _, item := range list {
				if item, _ := item.(map[string]any); item["name"] == key || item["key"] == key {
					value = item
				}
			}
		default:
			value = object[key]
		}
	}
	return fmt.Sprint(value)
}

// need skips a script unless a command line succeeds. In CI it fails instead.
func need(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec("sh", "-c", args[0]); err != nil && os.Getenv("CI") != "" {
		ts.Fatalf("CI lacks what this needs: %s", args[0])
	} else if err != nil {
		fmt.Fprintf(os.Stderr, "skipping %s: it needs `%s` to work\n", ts.Name(), args[0])
		ts.Value("skip").(func(...any))()
	}
}

// await waits until a command line succeeds.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for until := time.Now().Add(time.Minute); ts.Exec("sh", "-c", args[0]) != nil; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(until) {
			ts.Fatalf("still failing after a minute")
		}
	}
}

// gone requires that the processes whose ids are in a file have ended.
func gone(ts *testscript.TestScript, _ bool, args []string) {
	pids := strings.Fields(ts.ReadFile(args[0]))
	if len(pids) == 0 {
		ts.Fatalf("no process id in %s", args[0])
	}
	for _, field := range pids {
		state, _ := exec.Command("ps", "-o", "stat=", "-p", field).Output()
		if state = bytes.TrimSpace(state); len(state) > 0 && state[0] != 'Z' {
			pid, _ := strconv.Atoi(field)
			_ = syscall.Kill(pid, syscall.SIGKILL)
			ts.Fatalf("process %d survived", pid)
		}
	}
}

// rule is a reviewer that gives one verdict, its argument, on every criterion.
func rule() {
	prompt, _ := io.ReadAll(os.Stdin)
	fmt.Println(ruling(string(prompt), os.Args[1]))
}

func ruling(prompt, verdict string) string {
	var stories []string
	for line := range strings.Lines(prompt) {
		var story struct {
			StoryID  string
			Criteria []string
		}
		if json.Unmarshal([]byte(line), &story) != nil || story.StoryID == "" {
			continue
		}
		var criteria []string
		for _, criterion := range story.Criteria {
			quoted, _ := json.Marshal(criterion)
			criteria = append(criteria, fmt.Sprintf(`{"criterion": %s, "verdict": %q, "explanation": "scripted %[2]s"}`, quoted, verdict))
		}
		stories = append(stories, fmt.Sprintf(`{"storyId": %q, "criteria": [%s]}`, story.StoryID, strings.Join(criteria, ", ")))
	}
	nonce := regexp.MustCompile(`(?m)^Nonce: (\w+)$`).FindStringSubmatch(prompt)[1]
	return fmt.Sprintf(`{"nonce": %q, "stories": [%s], "concerns": []}`, nonce, strings.Join(stories, ", "))
}
