package agent

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/git-kstrl/git-kstrl/policy"
)

// A rig stands a shell script in for an adapter's program, alone on PATH.
type rig struct {
	*testing.T
	dir    string
	config *policy.Config
	env    []string
	req    Request
	events []Event
}

// types gives the agent's type for each program.
var types = map[string]string{
	"claude": "claude-code", "codex": "codex", "gemini": "gemini", "opencode": "opencode", "dsh": "dsh", "prime-agent": "prime", "prime": "prime:sol", "custom": "custom",
}

func newRig(t *testing.T, program, script string) *rig {
	t.Helper()
	r := &rig{T: t, dir: t.TempDir(), config: policy.Defaults()}
	t.Setenv("HOME", r.dir)
	t.Setenv("XDG_CACHE_HOME", r.dir)
	r.env = []string{"PATH=" + r.dir, "HOME=" + r.dir}
	r.req = Request{Role: Engineer, Attempt: 2, Dir: r.dir, Prompt: "Do the task."}
	r.write(program, "#!/bin/sh\nPATH=/usr/bin:/bin\n[ \"$1\" != --version ] || exec echo \"tool ${VERSION:-0.0.1}\"\n"+script)
	if r.config.Engineer.Type = types[program]; program == "custom" {
		r.config.Engineer.Command = filepath.Join(r.dir, program)
	}
	return r
}

// replaying returns a rig whose program prints a stream and exits.
func replaying(t *testing.T, program, stream string, exit int) *rig {
	t.Helper()
	r := newRig(t, program, "touch \"$HOME/launched\"; cat \"$HOME/stream\"; exit "+strconv.Itoa(exit))
	r.write("stream", stream)
	return r
}

func (r *rig) write(name, text string) {
	path := filepath.Join(r.dir, name)
	require.NoError(r, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(r, os.WriteFile(path, []byte(text), 0o700))
}

func (r *rig) read(name string) string {
	data, err := os.ReadFile(filepath.Join(r.dir, name))
	require.NoError(r, err)
	return string(data)
}

func (r *rig) agent() Agent {
	a, err := ForRole(r.config, r.req.Role, r.env)
	require.NoError(r, err)
	return a
}

func (r *rig) run() Result {
	r.events, r.req.Env, r.req.Observe = nil, r.env, func(e Event) { r.events = append(r.events, e) }
	result, err := r.agent().Run(r.Context(), r.req)
	require.NoError(r, err)
	return result
}

func (r *rig) transcript() string {
	var text strings.Builder
	for _, e := range r.events {
		text.WriteString(e.String())
	}
	return text.String()
}

// A recording is one file of testdata.
type recording struct {
	program, name, stream string
	exit                  int
}

func recordings(tb testing.TB) (all []recording) {
	tb.Helper()
	paths, err := filepath.Glob("testdata/*/*.jsonl")
	require.NoError(tb, err)
	for _, path := range paths {
		dir, name := filepath.Dir(path), strings.TrimSuffix(filepath.Base(path), ".jsonl")
		stream, err := os.ReadFile(path)
		require.NoError(tb, err)
		exits, err := os.ReadFile(filepath.Join(dir, "exits.tsv"))
		require.NoError(tb, err)
		_, rest, _ := strings.Cut(string(exits), "\n"+name+"\t")
		exit, err := strconv.Atoi(strings.SplitN(rest, "\n", 2)[0])
		require.NoError(tb, err, path)
		all = append(all, recording{filepath.Base(dir), filepath.Base(dir) + "/" + name, string(stream), exit})
	}
	return all
}

// success returns what a program prints of a turn that ends with the given words.
func success(t *testing.T, program, words string) string {
	t.Helper()
	switch program {
	case "dsh", "custom":
		return words + "\n"
	case "prime":
		program = "prime-agent"
	}
	stream, err := os.ReadFile("testdata/" + program + "/success.jsonl")
	require.NoError(t, err)
	return saying(string(stream), words)
}

func saying(stream, words string) string { return strings.ReplaceAll(stream, `"Done."`, encode(words)) }

func eachAdapter(t *testing.T, test func(t *testing.T, program string)) {
	for program := range types {
		t.Run(program, func(t *testing.T) { test(t, program) })
	}
}
