//go:build unattended

package cmd_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// TestUnattended runs testdata/unattended with the real gh, against a hub on loopback. Use `make test-unattended`.
func TestUnattended(t *testing.T) {
	p := params(t, "testdata/unattended")
	common := p.Setup
	p.Cmds["hub"], p.Cmds["job"] = hubCommand, job
	p.Setup = func(env *testscript.Env) error {
		h := &hub{bare: filepath.Join(env.WorkDir, "remote.git"), now: time.Now().Add(-time.Hour).Truncate(time.Second), checks: map[string]string{}}
		server := httptest.NewServer(h)
		env.Defer(server.Close)
		env.Values["hub"] = h
		env.Vars = append(env.Vars, "GH_HOST=github.localhost", "GH_TOKEN=test-key", "GH_REPO=acme/shop", "HTTP_PROXY="+server.URL, "GH_TELEMETRY=false")
		return common(env)
	}
	testscript.Run(t, p)
}

// job NAME runs a job of the workflow in a fresh clone, with only the secrets that
// it names. Its actions and its installation are left out.
func job(ts *testscript.TestScript, neg bool, args []string) {
	var workflow struct {
		Jobs map[string]struct {
			Steps []struct {
				Name, Run string
				Env       map[string]string
			}
		}
	}
	work := ts.Getenv("WORK")
	ts.Check(yaml.Unmarshal([]byte(ts.ReadFile(work+"/repo/.github/workflows/kstrl.yml")), &workflow))
	script := "rm -rf $WORK/job; git clone -q $WORK/remote.git $WORK/job; cd $WORK/job; mkdir -p $WORK/artifacts; unset GH_TOKEN\n" +
		"export RUNNER_TEMP=$WORK/artifacts GITHUB_OUTPUT=$WORK/outputs\n"
	values := strings.NewReplacer("${{ github.token }}", "test-key", "${{ secrets.ANTHROPIC_API_KEY }}", "dummy", "${{ needs.work.outputs.", `$(sed -n "s/^`, " }}", `=//p" $GITHUB_OUTPUT)`)
	for _, step := range workflow.Jobs[args[0]].Steps {
		for name, value := range step.Env {
			script += "export " + name + "=" + values.Replace(value) + "\n"
		}
		if step.Name != "Install" {
			script += step.Run
		}
	}
	shell(ts, neg, []string{script})
}

// A yard is a remote with items in its queue.
type yard struct {
	testing.TB
	dir string
	env []string
}

func newYard(t testing.TB, program string, items int, pause string) yard {
	y := yard{t, t.TempDir(), nil}
	require.NoError(t, os.WriteFile(filepath.Join(y.dir, ".gitconfig"), []byte(gitConfig), 0o666))
	y.env = []string{
		"PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH"), "HOME=" + y.dir, "GIT_CONFIG_NOSYSTEM=1", "KSTRL_VERIFY_TEST_COMMAND=true", "KSTRL_FACTORY_REVIEW_MODE=skip",
		"KSTRL_AGENT_COMMAND=sleep " + pause + "; echo $KSTRL_RUN >n.txt; echo '<promise>COMPLETE</promise>'", "KSTRL_SERVE_POLL_INTERVAL_SECONDS=0.5",
	}
	y.sh(fmt.Sprintf(`git init -q seed; cd seed; git commit -q --allow-empty -m base; git clone -q --bare . ../remote.git
		git -C ../remote.git config core.logAllRefUpdates always
		for n in $(seq %d); do git kstrl queue add --task "item $n" --branch item-$n; done; git kstrl push ../remote.git`, items))
	return y
}

func (y yard) sh(line string) string {
	cmd := exec.Command("sh", "-ec", line)
	cmd.Dir, cmd.Env = y.dir, y.env
	out, err := cmd.CombinedOutput()
	require.NoError(y, err, "%s\n%s", line, out)
	return strings.TrimSpace(string(out))
}

// worker prepares one in a new clone of the seed.
func (y yard) worker(name, until string) *exec.Cmd {
	y.sh(fmt.Sprintf("git clone -q seed %s; cd %[1]s; git remote set-url origin ../remote.git; git kstrl arm", name))
	cmd := exec.Command("sh", "-c", "exec git-kstrl serve --remote origin "+until)
	cmd.Dir, cmd.Env = filepath.Join(y.dir, name), y.env
	return cmd
}

// Workers are killed and replaced by new clones, and the remote goes away for a while.
func TestUnattendedWorkersDeliverOnce(t *testing.T) {
	const items = 100
	y := newYard(t, build(t), items, "0")
	y.env = append(y.env, "KSTRL_QUEUE_LEASE_TTL_SECONDS=8", "KSTRL_QUEUE_MAX_ATTEMPTS=9", "KSTRL_QUEUE_BACKOFF_SECONDS=0.1")
	var workers sync.WaitGroup
	var kills atomic.Int32
	for slot := range uint64(4) {
		workers.Go(func() {
			random := rand.New(rand.NewPCG(slot, 8))
			for life := 0; ; life++ {
				var said bytes.Buffer
				cmd := y.worker(fmt.Sprintf("worker-%d-%d", slot, life), "--finish")
				cmd.Stderr = &said
				require.NoError(t, cmd.Start())
				if life < 3 {
					time.AfterFunc(time.Duration(500+random.IntN(4000))*time.Millisecond, func() { _ = cmd.Process.Kill() })
				}
				if _ = cmd.Wait(); cmd.ProcessState.Exited() {
					assert.Zero(t, cmd.ProcessState.ExitCode(), record.Tail(said.String(), 2000))
					return
				}
				kills.Add(1)
			}
		})
	}
	time.Sleep(5 * time.Second)
	y.sh("mv remote.git away.git; sleep 2; mv away.git remote.git")
	workers.Wait()

	var entries []record.Entry
	require.NoError(t, json.Unmarshal([]byte(y.sh("git clone -q remote.git check; cd check; git kstrl queue --remote origin ls --state done --json")), &entries))
	assert.Len(t, entries, items)
	assert.Positive(t, kills.Load())
	assert.Equal(t, strings.Repeat("1 1\n", items), y.sh(`cd remote.git; for b in $(git for-each-ref --format='%(refname)' 'refs/heads/item-*'); do
		echo $(git rev-list --count main..$b) $(git rev-list --count -g $b); done`)+"\n", "each branch has one commit, and moved once")
	y.sh(fmt.Sprintf("cd check; for n in $(seq %d); do git kstrl verify main..origin/item-$n; done", items))
	assert.Less(t, len(strings.Split(y.sh("git -C remote.git for-each-ref refs/kstrl"), "\n")), 30, "refs grow with the workers at one time")
}

func BenchmarkWorkers(b *testing.B) {
	const items = 24
	program := build(b)
	for _, n := range []int{1, 4} {
		b.Run(fmt.Sprint(n, " workers, items of 2s"), func(b *testing.B) {
			y := newYard(b, program, items, "2")
			var all []*exec.Cmd
			for i := range n {
				all = append(all, y.worker(fmt.Sprint("worker-", i), "--drain"))
			}
			began := time.Now()
			for _, cmd := range all {
				require.NoError(b, cmd.Start())
			}
			for _, cmd := range all {
				require.NoError(b, cmd.Wait())
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(time.Since(began).Seconds(), "s")
			b.ReportMetric(float64(len(strings.Fields(y.sh("git -C remote.git rev-list -g refs/kstrl/leases"))))/items, "pushes/item")
		})
	}
}
