package agent

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// probe asks a program about itself, in an empty folder, and returns the start of its answer.
func probe(ctx context.Context, env []string, args ...string) (answer string, exit proc.Exit, err error) {
	dir, err := os.MkdirTemp("", "kstrl-")
	if err != nil {
		return "", exit, err
	}
	defer os.RemoveAll(dir)
	keep := func(p []byte) (int, error) {
		answer = record.Clip(answer+string(p), 1000)
		return len(p), nil
	}
	drop := func(p []byte) (int, error) { return len(p), nil }
	exit, err = proc.Run(ctx, proc.Command{Args: args, Dir: dir, Env: env, Stdout: writer(keep), Stderr: writer(drop), Timeout: 30 * time.Second})
	return answer, exit, err
}

// succeeds makes a test for a login out of a program's arguments.
func succeeds(args ...string) func(context.Context, string, []string) bool {
	return func(ctx context.Context, path string, env []string) bool {
		_, exit, err := probe(ctx, env, append([]string{path}, args...)...)
		return err == nil && exit.Code == 0 && !exit.TimedOut
	}
}

// version returns a program's version, or "". Some take seconds to say, so the
// answer is kept until the file changes, or for a day: a version manager's shim never does.
func version(path string, env []string) string {
	kept := versionFile(path)
	if info, err := os.Stat(kept); err == nil && time.Since(info.ModTime()) < 24*time.Hour {
		if data, err := os.ReadFile(kept); err == nil {
			return record.Line(string(data), 60)
		}
	}
	answer, exit, err := probe(context.Background(), env, path, "--version")
	if err != nil || exit.Code != 0 || exit.TimedOut {
		return ""
	}
	found := record.Line(regexp.MustCompile(`\d+\.\d+\.\d+[\w.+-]*`).FindString(answer), 60)
	if kept != "" && os.MkdirAll(filepath.Dir(kept), 0o700) == nil {
		_ = os.WriteFile(kept, []byte(found), 0o600) // or it is asked again
	}
	return found
}

func versionFile(path string) string {
	cache := git.CacheDir()
	info, err := os.Stat(path)
	if err != nil || cache == "" {
		return ""
	}
	return filepath.Join(cache, "versions", record.Digest([]any{path, info.Size(), info.ModTime().UnixNano()}))
}
