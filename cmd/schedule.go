package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/loop/setup"
	"github.com/git-kstrl/git-kstrl/policy"
)

type scheduleCmd struct {
	Action string `arg:"" enum:"show,write,remove" help:"show, write or remove."`
	Engine string `arg:"" enum:"systemd,launchd,cron,github,kubernetes" help:"systemd, launchd, cron, github or kubernetes."`

	At      string        `xor:"when" placeholder:"HH:MM" help:"Start a worker at this time of day; by default 02:00."`
	Every   time.Duration `xor:"when" placeholder:"30m" help:"Or this often."`
	Remote  string        `placeholder:"NAME" help:"The remote whose queue it serves."`
	Workers uint16        `default:"2" placeholder:"N" help:"How many pods."`
}

func (scheduleCmd) Help() string {
	return `The first three start a worker on this machine. The workflow runs when an issue is labelled, and the pods all the time. Examples:

    git kstrl schedule write systemd --at 02:00 --remote origin
    git kstrl schedule show github`
}

func (c scheduleCmd) Run(repo *git.Repo, out *output) error {
	s, err := c.schedule(repo)
	if err != nil {
		return err
	}
	files, next, err := s.Files(c.Engine)
	if err != nil {
		return err
	}
	if c.Action == "show" {
		out.result(files, func(p *page) {
			for _, file := range files {
				out.say("# %s (%s)\n", file.Path, file.State())
				p.WriteString(file.Text)
			}
		})
		return nil
	}
	mode, cronLine := setup.Upgrade, files[0].Text
	if c.Action == "remove" {
		mode, cronLine = setup.Remove, ""
	}
	changes, err := setup.Manage(files, mode, false)
	if c.Engine == "cron" && err == nil {
		err = s.SetCrontab(cronLine)
	}
	if err != nil {
		return fault{err}
	}
	out.result(changes, func(p *page) {
		if p.changes(changes); c.Action == "write" && next != "" {
			p.printf("Next: %s\n", next)
		}
	})
	return findingUnless(!slices.ContainsFunc(changes, withheld))
}

func (c scheduleCmd) schedule(repo *git.Repo) (s setup.Schedule, err error) {
	at, err := time.Parse("15:04", cmp.Or(c.At, "02:00"))
	if err != nil || c.Every != 0 && (c.Every < time.Minute || c.Every >= 24*time.Hour) {
		return s, errors.New("that is no schedule\nGive --at a time such as 02:00, or --every from 1m to 23h")
	}
	config, err := policy.Load(repo.Root, os.Environ(), nil)
	if err != nil {
		return s, err
	}
	s = setup.Schedule{Root: repo.Root, Path: os.Getenv("PATH"), Remote: c.Remote, Label: config.Intake.Label, Version: "latest", Hour: at.Hour(), Minute: at.Minute(), Every: c.Every, Workers: int(c.Workers)}
	if regexp.MustCompile(`^v[\w.-]+$`).MatchString(version()) { // and not built from edited files
		s.Version = version()
	}
	s.URL = repo.Config("--", "remote."+cmp.Or(c.Remote, repo.DefaultRemote())+".url")
	if address, err := url.Parse(s.URL); err == nil && address.Scheme != "ssh" && address.User != nil {
		address.User = nil
		s.URL = address.String()
	} else if s.URL == "" && (c.Remote != "" || c.Engine == "kubernetes") {
		return s, fmt.Errorf("there is no remote named %s\nSee `git remote -v`", cmp.Or(c.Remote, "origin"))
	}
	if s.Home, err = os.UserHomeDir(); err == nil {
		s.Program, err = os.Executable()
	}
	return s, err
}

func withheld(c setup.Change) bool { return c.State == setup.Drifted || c.State == setup.Foreign }

func (p *page) changes(changes []setup.Change) {
	var rows [][]string
	for _, c := range changes {
		rows = append(rows, []string{c.Action, c.Path, map[string]string{
			setup.Drifted: "you have edited it", setup.Foreign: "kstrl did not write it", setup.Outdated: "it was out of date", setup.Present: "it is up to date",
		}[c.State]})
	}
	p.table("", rows)
}
