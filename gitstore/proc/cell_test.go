package proc_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
)

// eachMechanism runs a test under those that work here. In CI, all must.
func eachMechanism(t *testing.T, offline bool, test func(*testing.T, proc.Mechanism)) {
	for _, m := range proc.Mechanisms {
		if offline && !m.Mounts() {
			continue
		}
		t.Run(string(m), func(t *testing.T) {
			err := m.Try(offline)
			if err != nil && os.Getenv("CI") == "" {
				t.Skip(err)
			}
			require.NoError(t, err)
			test(t, m)
		})
	}
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

func TestConfinedProgramMayActOnItsSignal(t *testing.T) {
	eachMechanism(t, false, func(t *testing.T, m proc.Mechanism) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		exit, err := proc.Run(ctx, proc.Command{
			Args: proc.Shell("trap 'sleep 0.1; exit 7' INT; echo ready; while :; do sleep 0.1; done"), Dir: t.TempDir(), Env: os.Environ(),
			Stdout: writerFunc(func([]byte) { cancel() }), Cell: &proc.Cell{Mechanism: m},
		})
		require.NoError(t, err)
		assert.Equal(t, 7, exit.Code)
	})
}

func TestOfflineCellReachesOnlyItsHosts(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip(err)
	}
	answer := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "answer") })
	model, other := httptest.NewServer(answer), httptest.NewServer(answer)
	defer model.Close()
	defer other.Close()
	eachMechanism(t, true, func(t *testing.T, m proc.Mechanism) {
		for _, way := range []string{"", `--noproxy ""`, `--noproxy "" --proxytunnel`} {
			var out strings.Builder
			_, err := proc.Run(t.Context(), proc.Command{
				Args: proc.Shell(fmt.Sprintf("curl -sf %s %s; curl -sf %[1]s %[3]s || echo , then none", way, model.URL, other.URL)),
				Dir:  t.TempDir(), Env: []string{"PATH=" + os.Getenv("PATH")}, Stdout: &out,
				Cell: &proc.Cell{Mechanism: m, Offline: true, Hosts: []string{model.Listener.Addr().String()}},
			})
			require.NoError(t, err)
			assert.Equal(t, "answer, then none\n", out.String(), way)
		}
	})
}
