package setup

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
)

//go:embed demo
var demo embed.FS

// DemoRepo makes, in a new temporary folder, a repository with a small shell
// project, a plan, and a scripted agent that fails before it succeeds.
func DemoRepo() (string, error) {
	top, err := os.MkdirTemp("", "kstrl-demo-")
	if err != nil {
		return "", err
	}
	dir := filepath.Join(top, "shop")
	project, _ := fs.Sub(demo, "demo") // it is embedded
	if err := os.CopyFS(dir, project); err != nil {
		return "", err
	}
	for _, args := range [][]string{
		{"init", "--initial-branch=main", "--object-format=sha1"},
		{"config", "user.name", "kstrl demo"},
		{"config", "user.email", "demo@example.com"},
		{"config", "core.autocrlf", "false"},
		{"add", "--all"},
		{"commit", "--message=Add prices"},
	} {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = dir, append(git.Unbound(os.Environ()), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1")
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("make the demo's repository: git %s: %w: %s", args[0], err, out)
		}
	}
	return dir, nil
}
