package cmd_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkCommands times the commands in a small repository and in a large one.
func BenchmarkCommands(b *testing.B) {
	program := build(b)
	for _, size := range []struct{ files, runs int }{{20, 10}, {100_000, 10_000}} {
		b.Run(fmt.Sprintf("%d files, %d runs", size.files, size.runs), func(b *testing.B) {
			s, plans := newBench(b, program, size.files), b.TempDir()
			for _, check := range []string{"TEST", "TYPECHECK", "LINT"} {
				s.env = append(s.env, "KSTRL_VERIFY_"+check+"_COMMAND=true")
			}
			s.output(program + " run --task t; git merge -q kstrl/t")
			s.fill(size.runs, 0)
			s.output("git clone -q --bare --single-branch . ../remote; git remote add origin ../remote; " + program + " push; " + program + " arm")
			require.NoError(b, writeGraph(plans, []string{"a", "b"}))
			require.NoError(b, os.WriteFile(s.dir+"/new.txt", nil, 0o666))

			shell := s
			shell.program = "sh"
			b.Run("git status, for scale", func(b *testing.B) {
				shell.B = b
				shell.output("git status")
				shell.time("-c", "exec git status")
			})
			for _, line := range []string{
				"version", "help", "completion bash", "config show", "init --dry-run", "doctor", "schedule show cron", "fleet ls",
				"run --task t --dry-run", "run --task t", "factory --manifest " + plans + " --branch b$$", "resume",
				"sense", "accept kstrl/t --base kstrl/t^", "context file", "verify HEAD^..HEAD", "verify --rerun HEAD^..HEAD",
				"status", "runs", "runs --all", "show HEAD", "events", "why main.txt:1", "report",
				"push", "fetch", "inbox ls", "evolve", "queue ls", "serve --once", "autonomy status", "gc",
			} {
				b.Run(strings.ReplaceAll(line, plans, "PLAN"), func(b *testing.B) {
					shell.B = b
					for range 2 { // to fill the caches, and until git trusts the files' times
						shell.output("sh -c 'exec " + program + " " + line + "'")
						time.Sleep(time.Duration(size.files) * 10 * time.Microsecond)
					}
					shell.time("-c", "exec "+program+" "+line)
				})
			}
		})
	}
}
