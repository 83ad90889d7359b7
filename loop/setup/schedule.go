package setup

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

//go:embed engines
var engines embed.FS

const workflowPath, deployPath = ".github/workflows/kstrl.yml", "deploy/kstrl"

// A Schedule is when and how an engine is to start a worker.
type Schedule struct {
	Root, Home, Program, Path string // the last is $PATH, which an engine does not pass on
	Remote, URL               string
	Label                     string
	Version                   string // of git-kstrl, for a machine that has to install it
	Hour, Minute              int
	Every                     time.Duration // in the place of a time of day
	Workers                   int
}

// Name is the same for every schedule of a clone, and for no other clone's.
func (s Schedule) Name() string { return "kstrl-" + record.Key(s.Root)[:8] }

// Command is the worker's command line.
func (s Schedule) Command() []string {
	command := []string{s.Program, "--root", s.Root, "serve", "--drain"}
	if s.Remote != "" {
		command = append(command, "--remote="+s.Remote)
	}
	return command
}

// Cron is the time, as cron has it.
func (s Schedule) Cron() string {
	switch minutes := int(s.Every.Minutes()); {
	case minutes >= 60:
		return fmt.Sprintf("0 */%d * * *", minutes/60)
	case minutes > 0:
		return fmt.Sprintf("*/%d * * * *", minutes)
	}
	return fmt.Sprintf("%d %d * * *", s.Minute, s.Hour)
}

// Files returns what an engine needs, and the command that puts it to work.
func (s Schedule) Files(engine string) (files []Managed, next string, err error) {
	if strings.ContainsAny(strings.Join(s.Command(), "")+s.Path, "\n\r") {
		return nil, "", errors.New("a path has a line break, which no engine can take\nRename it")
	}
	units := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(s.Home, ".config")), "systemd/user", s.Name())
	job, line := filepath.Join(s.Home, "Library/LaunchAgents", s.Name()+".plist"), filepath.Join(s.Home, ".config/kstrl", s.Name()+".cron")
	var places [][2]string // a template, and where it goes
	switch engine {
	case "systemd":
		places, next = [][2]string{{"systemd.service", units + ".service"}, {"systemd.timer", units + ".timer"}}, "systemctl --user enable --now "+s.Name()+".timer"
	case "launchd":
		places, next = [][2]string{{"launchd.plist", job}}, "launchctl load "+proc.Quote(job)
	case "cron":
		places = [][2]string{{"cron", line}}
	case "github":
		places, next = [][2]string{{"workflow.yml", filepath.Join(s.Root, workflowPath)}}, "gh secret set ANTHROPIC_API_KEY   # and commit the workflow"
	default:
		folder := filepath.Join(s.Root, deployPath)
		places, next = [][2]string{{"Dockerfile", folder + "/Dockerfile"}, {"worker.yaml", folder + "/worker.yaml"}}, "kubectl apply -f deploy/kstrl/worker.yaml   # once the image and the secret that it names exist"
	}
	quoted := template.FuncMap{
		"json":       func(text string) string { data, _ := json.Marshal(text); return string(data) },
		"unit":       strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace,
		"expression": strings.NewReplacer("'", "''").Replace,
		"word":       func(text string) string { return strings.ReplaceAll(text, "$", "$$") },
		"cron":       func(text string) string { return strings.ReplaceAll(proc.Quote(text), "%", `\%`) },
	}
	for _, place := range places {
		var text strings.Builder
		t := template.Must(template.New(place[0]).Delims("[[", "]]").Funcs(quoted).ParseFS(engines, "engines/"+place[0]))
		err = errors.Join(err, t.Execute(&text, s))
		files = append(files, Managed{place[1], text.String()})
	}
	return files, next, err
}

// SetCrontab makes the user's crontab have these lines for the schedule, and no others of it.
func (s Schedule) SetCrontab(lines string) error {
	table, err := exec.Command("crontab", "-l").Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || !strings.Contains(string(failed.Stderr), "no crontab")) {
		return fmt.Errorf("read your crontab: %w\nAdd the line that `git kstrl schedule show cron` prints by hand", err)
	}
	kept := slices.DeleteFunc(slices.Collect(strings.Lines(string(table))), func(line string) bool { return strings.HasSuffix(strings.TrimSpace(line), "# "+s.Name()) })
	write := exec.Command("crontab", "-")
	write.Stdin = strings.NewReader(strings.Join(kept, "") + lines)
	if out, err := write.CombinedOutput(); err != nil {
		return fmt.Errorf("write your crontab: %w: %s", err, out)
	}
	return nil
}
