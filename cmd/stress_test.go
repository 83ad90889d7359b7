//go:build stress

package cmd_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A place is a repository with a plan of two stories, and an agent whose first
// claim on each is wrong.
type place struct {
	*testing.T
	dir, calls string
	env        []string
}

const (
	stubborn = `echo $KSTRL_ATTEMPT >>$CALLS; story=$(grep -o '^[AB]:' | head -1 | cut -c1); if [ -f $story ]; then rm -f broken; else touch $story broken; fi; ` +
		`echo '<promise>COMPLETE</promise>'`
	twoStories = `{"branchName": "work", "userStories": [{"id": "A", "title": "a"}, {"id": "B", "title": "b"}]}`
)

func newPlace(t *testing.T, dir string) place {
	t.Helper()
	home := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(gitConfig), 0o666))
	p := place{t, dir, filepath.Join(home, "calls"), nil}
	p.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1", "CALLS=" + p.calls,
		"KSTRL_AGENT_COMMAND=" + stubborn, "KSTRL_VERIFY_TEST_COMMAND=test ! -f broken", "KSTRL_FACTORY_REVIEW_MODE=skip",
	}
	p.sh("git init -q && mkdir -p scripts/kstrl && echo '" + twoStories + "' >scripts/kstrl/prd.json && git add -A && git commit -qm base")
	return p
}

func (p place) command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = p.dir, p.env, &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

func (p place) sh(line string) string {
	p.Helper()
	out, err := p.command("sh", "-ec", line).CombinedOutput()
	require.NoError(p, err, "%s\n%s", line, out)
	return string(out)
}

// finish requires that the work can be completed from wherever it was left,
// with no turn that had finished made again.
func (p place) finish() {
	p.Helper()
	p.sh("if git kstrl status >/dev/null 2>&1; then git kstrl resume; else git kstrl run; fi")
	assert.NotContains(p, p.sh("git fsck --strict --no-dangling && git gc -q && git log --all --oneline && git status && git kstrl verify main..work"), "error")
	assert.Equal(p, "A\nB\n", p.sh("git diff --name-only main work"))
	var events []struct {
		Kind string
		Turn struct{ Cut bool }
	}
	require.NoError(p, json.Unmarshal([]byte(p.sh("git kstrl events --json")), &events))
	turns := 0
	for _, e := range events {
		if e.Kind == "turn_ended" && !e.Turn.Cut {
			turns++
		}
	}
	assert.Equal(p, 4, turns)
}

func TestStressKills(t *testing.T) {
	timing := newPlace(t, t.TempDir())
	began := time.Now()
	timing.sh("git kstrl run")
	whole := time.Since(began)

	for i := range 200 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			p := newPlace(t, t.TempDir())
			stop := func() {}
			if i%4 == 0 {
				stop = p.maintain()
			}
			run := p.command("git-kstrl", "run")
			require.NoError(t, run.Start())
			time.Sleep(time.Duration(rand.New(rand.NewPCG(1, uint64(i))).Float64() * 1.5 * float64(whole)))
			_ = syscall.Kill(run.Process.Pid*(1-2*(i/4%2)), syscall.SIGKILL) // the process alone, or its group
			_ = run.Wait()
			stop()
			p.finish()
		})
	}
}

// maintain runs git's housekeeping over and over, until it is stopped.
func (p place) maintain() (stop func()) {
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
				_ = p.command("sh", "-c", "git gc -q; git pack-refs --all").Run()
			}
		}
	})
	return func() { close(done); running.Wait() }
}

// TestStressFullDisk needs a mount namespace of its own. Use `make test-stress`.
func TestStressFullDisk(t *testing.T) {
	for i := range 40 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=128m"))
			defer func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) }()
			p := newPlace(t, dir)
			// One of the agent's turns fills the disk, but for a few blocks. A confined one could not.
			p.env = append(p.env, "KSTRL_SANDBOX_MECHANISM=none", fmt.Sprintf("KSTRL_AGENT_COMMAND=if [ $KSTRL_ATTEMPT = %d ]; then cat /dev/zero >%s/.git/ballast; truncate -s -%dK %[2]s/.git/ballast; fi; %[4]s",
				1+i%4, dir, 1+i*4, stubborn))
			run := p.command("git-kstrl", "run")
			out, _ := run.CombinedOutput()
			assert.Contains(t, []int{0, 4}, run.ProcessState.ExitCode(), "%s", out)
			p.sh("rm .git/ballast")
			p.sh("git kstrl resume && git fsck --strict --no-dangling && git gc -q && git kstrl verify main..work")
		})
	}
}

func TestStressSmartHTTP(t *testing.T) {
	p := newPlace(t, t.TempDir())
	root := t.TempDir()
	p.sh("git clone -q --bare . " + root + "/r.git; git -C " + root + "/r.git config http.receivepack true")
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	server := httptest.NewServer(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}})
	defer server.Close()

	clone := func(name string) string {
		return fmt.Sprintf("git clone -q %s/r.git %s/%s; cd %[2]s/%[3]s; ", server.URL, root, name)
	}
	var clones sync.WaitGroup
	for _, name := range []string{"a", "b", "c"} {
		clones.Go(func() {
			out, err := p.command("sh", "-ec", clone(name)+"for n in 1 2 3; do git kstrl run --branch "+name+"$n; git kstrl push; git push -q origin "+name+"$n; done").CombinedOutput()
			assert.NoError(t, err, "%s", out)
		})
	}
	clones.Wait()
	out := p.sh(clone("d") + "git kstrl fetch; git kstrl runs; for b in a1 b2 c3; do git kstrl verify origin/main..origin/$b; done")
	assert.Equal(t, 9, strings.Count(out, " accepted "))
	assert.Equal(t, "18", strings.TrimSpace(p.sh("cd "+root+"/d; for c in $(git rev-list --remotes ^origin/main); do git notes --ref=kstrl show $c; done | wc -l")))
}
