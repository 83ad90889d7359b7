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

// imports has git take in what write streams, and returns the commits that it made.
func (s bench) imports(write func(commit func(ref, message string, files ...string))) []string {
	var stream strings.Builder
	marks := 0
	write(func(ref, message string, files ...string) { // paths and contents in turn
		marks++
		fmt.Fprintf(&stream, "commit %s\nmark :%d\ncommitter b <b@example.com> %[2]d +0000\ndata %d\n%s\n", ref, marks, len(message), message)
		for file := range slices.Chunk(files, 2) {
			fmt.Fprintf(&stream, "M 100644 inline %s\ndata %d\n%s\n", file[0], len(file[1]), file[1])
		}
	})
	file := filepath.Join(s.TempDir(), "stream")
	require.NoError(s, os.WriteFile(file, []byte(stream.String()), 0o600))
	return strings.Fields(s.output(fmt.Sprintf("git fast-import --quiet --export-marks=%[1]s.marks <%[1]s; sort -k1.2n %[1]s.marks | cut -d' ' -f2", file)))
}

// fill adds to another writer's history copies of the last run, ten minutes apart
// and each with a receipt and a note of its own; and a live run with many events.
func (s bench) fill(runs, events int) {
	summary := s.output(s.program + " status --json")
	var run record.Run
	require.NoError(s, json.Unmarshal([]byte(summary), &run))
	decision := run.Receipts[0]
	ledger, receipt := s.output("git log -1 --format=%B "+decision.Object), s.output("git show "+decision.Object+":receipt.json")
	tree := s.output("git rev-parse " + decision.Commit + "^{tree}")
	idOf := func(i int) string {
		return fmt.Sprintf("%s-%08x", time.Unix(1e9+600*int64(i), 0).UTC().Format("20060102-150405"), i)
	}
	madeUp := func(parts ...any) string { return record.Digest(parts)[len("sha256:"):][:40] }
	copyOf := func(i int, text string) string {
		return strings.NewReplacer(run.ID, idOf(i), run.Branch, fmt.Sprint("kstrl/", i), tree, madeUp("tree", i), decision.Commit, madeUp("commit", i)).Replace(text)
	}

	receipts := s.imports(func(commit func(string, string, ...string)) {
		for i := range runs {
			commit("refs/kstrl/receipts/benchbenchbe", copyOf(i, ledger), "receipt.json", copyOf(i, receipt))
		}
	})
	s.imports(func(commit func(string, string, ...string)) {
		for i := range runs {
			id, step := idOf(i), madeUp("commit", i)
			commit("refs/kstrl/log/benchbenchbe", id, fmt.Sprintf("runs/%s/%s/%s/%s.json", id[:6], id[6:8], id[9:11], id), strings.Replace(copyOf(i, summary), decision.Object, receipts[i], 1))
			commit("refs/notes/copies", id, step[:2]+"/"+step[2:], id)
		}
		batch, _ := json.Marshal(record.Event{Header: record.Current, Kind: record.RunStarted, Start: &record.Start{Run: longRun, Components: []record.Component{{ID: "main"}}}})
		for i := 1; i <= events; i++ {
			line, _ := json.Marshal(record.Event{Header: record.Current, Time: time.Now(), Kind: record.TurnStarted, Component: "main", Attempt: i, Stories: []string{"US-001"}, Text: "A story's title"})
			if batch = fmt.Appendf(batch, "\n%s", line); i%100 == 0 {
				commit("refs/kstrl/live/benchbenchbe/"+longRun, "events\n\n"+strings.TrimSpace(string(batch))+"\n")
				batch = nil
			}
		}
	})
	if runs > 0 {
		s.output("git -c user.name=b -c user.email=b@example.com notes --ref=kstrl merge -q copies; git update-ref -d refs/notes/copies")
	}
	s.output("git gc -q")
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
	s.reportTime()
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
	b.Run("status of a live run of 100000 events", func(b *testing.B) { stored(b, 0, 100_000).time("status", longRun) })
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
