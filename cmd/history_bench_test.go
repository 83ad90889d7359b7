package cmd_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

func (s bench) output(line string) string {
	file := filepath.Join(s.TempDir(), "out")
	s.run(s.env, "sh", "-ec", "("+line+") >"+file)
	out, err := os.ReadFile(file)
	require.NoError(s, err)
	return strings.TrimSpace(string(out))
}

// fill adds copies of a real run's summary, ten minutes apart, to another
// writer's log; and a live run with many events.
func (s bench) fill(runs, events int) {
	var run record.Run
	require.NoError(s, json.Unmarshal([]byte(s.output(s.program+" status --json")), &run))
	var stream strings.Builder
	commit := func(ref, message string) {
		fmt.Fprintf(&stream, "commit %s\ncommitter b <b@example.com> 0 +0000\ndata %d\n%s\n", ref, len(message), message)
	}
	for i := range runs {
		run.ID = record.NewRunID(time.Unix(1e9+600*int64(i), 0))
		summary, _ := json.Marshal(run)
		commit("refs/kstrl/log/benchbenchbe", run.ID)
		fmt.Fprintf(&stream, "M 100644 inline runs/%s/%s/%s/%s.json\ndata %d\n%s\n", run.ID[:6], run.ID[6:8], run.ID[9:11], run.ID, len(summary), summary)
	}
	header := record.Current
	batch, _ := json.Marshal(record.Event{Header: header, Kind: record.RunStarted, Start: &record.Start{Run: longRun, Components: []record.Component{{ID: "main"}}}})
	for i := 1; i <= events; i++ {
		line, _ := json.Marshal(record.Event{Header: header, Time: time.Now(), Kind: record.TurnStarted, Component: "main", Attempt: i, Stories: []string{"US-001"}, Text: "A story's title"})
		if batch = fmt.Appendf(batch, "\n%s", line); i%100 == 0 {
			commit("refs/kstrl/live/benchbenchbe/"+longRun, "events\n\n"+strings.TrimSpace(string(batch))+"\n")
			batch = nil
		}
	}
	file := filepath.Join(s.TempDir(), "stream")
	require.NoError(s, os.WriteFile(file, []byte(stream.String()), 0o600))
	s.output("git fast-import --quiet <" + file + "; git gc -q")
}

// firstFrame times the console on a terminal, until it has drawn some word.
func (s bench) firstFrame(word string, args ...string) {
	for s.Loop() {
		cmd := exec.Command(s.program, args...)
		cmd.Dir, cmd.Env = s.dir, slices.Concat(s.env, []string{"TERM=xterm-256color"})
		terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
		require.NoError(s, err)
		for seen, piece := "", make([]byte, 1<<16); !strings.Contains(seen, word); {
			n, err := terminal.Read(piece)
			require.NoError(s, err, seen)
			seen += string(piece[:n])
		}
		s.StopTimer()
		_, _, _ = cmd.Process.Kill(), cmd.Wait(), terminal.Close()
		s.StartTimer()
	}
	s.ReportMetric(0, "ns/op")
	s.ReportMetric(float64(s.Elapsed().Microseconds())/1e3/float64(s.N), "ms")
}

const longRun = "19990101-000000-00000000"

func BenchmarkHistory(b *testing.B) {
	program := build(b)
	stored := func(b *testing.B, runs, events int) bench {
		s := newBench(b, program, 20)
		s.run(s.env, append([]string{program}, story("true")...)...)
		s.fill(runs, events)
		return s
	}
	for _, c := range []struct {
		name         string
		runs, events int
		args         string
	}{
		{"status, 10000 runs", 10_000, 0, "status"},
		{"runs -n 20, 10000 runs", 10_000, 0, "runs -n 20"},
		{"runs --all, 10000 runs", 10_000, 0, "runs --all"},
		{"status of a live run of 100000 events", 0, 100_000, "status " + longRun},
	} {
		b.Run(c.name, func(b *testing.B) { stored(b, c.runs, c.events).time(strings.Fields(c.args)...) })
	}
	b.Run("queue ls, 10000 operations", func(b *testing.B) {
		s := newBench(b, program, 1)
		repo, err := git.Open(s.dir)
		require.NoError(b, err)
		defer repo.Close()
		for batch := range 25 {
			_, err := gitstore.Open(repo).ChangeQueue(b.Context(), "", func(text string) string { return text }, func(tx *gitstore.QueueTx) error {
				for i := range 100 {
					id := record.Key(batch, i)[:8]
					tx.Add(record.Work{Item: id, Title: "An item's title"}, "someone")
					for _, to := range []record.Stage{record.StageLeased, record.StageRunning, record.StageDone} {
						require.True(b, tx.Move(record.Move{Item: id, To: to}))
					}
				}
				return nil
			})
			require.NoError(b, err)
		}
		s.time("queue", "ls")
	})
	b.Run("first frame, 10000 runs", func(b *testing.B) { stored(b, 10_000, 0).firstFrame("Runs") })
	b.Run("first frame of a run of 100000 events", func(b *testing.B) { stored(b, 0, 100_000).firstFrame("Components", "dash", longRun) })
	for _, runs := range []int{10, 10_000} {
		b.Run(fmt.Sprintf("git fetch and push, %d runs", runs), func(b *testing.B) {
			s := stored(b, runs, 0)
			s.output("git clone -q --bare . ../remote; git remote add origin ../remote; " + program + " push")
			s.program = "sh"
			s.time("-c", "git fetch -q && git push -q origin HEAD")
		})
	}
	b.Run("shared history of one run", func(b *testing.B) {
		s := newBench(b, program, 20)
		for b.Loop() {
			s.run(s.env, append([]string{program}, story("true")...)...)
		}
		size, err := strconv.Atoi(s.output("git for-each-ref --format='%(objectname)' refs/kstrl refs/notes | git pack-objects -q --revs --stdout | wc -c"))
		require.NoError(b, err)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(size)/1e3/float64(b.N), "KB")
	})
}
