package cmd

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/audit"
	"github.com/git-kstrl/git-kstrl/policy"
)

type autonomyCmd struct {
	Status  autonomyStatusCmd  `cmd:"" default:"1" help:"Show the level, what it grants, and what the next one needs."`
	Promote autonomyPromoteCmd `cmd:"" help:"Raise the level by one. It needs the evidence, and you at a terminal."`
	Demote  autonomyDemoteCmd  `cmd:"" help:"Drop the level by one, and start the cool-down."`
	History autonomyHistoryCmd `cmd:"" help:"List every change of level."`
	Replay  autonomyReplayCmd  `cmd:"" help:"List the changes as they would be had every promotion been made when earned."`
}

func (autonomyCmd) Help() string {
	return `Example:

    git kstrl autonomy promote --ack "I have read the last five merges"`
}

func climb(repo *git.Repo, store *gitstore.Store, eager bool) (policy.Ladder, error) {
	happenings, err := audit.Happenings(repo, store)
	if err != nil {
		err = fault{err}
	}
	return policy.Climb(happenings, eager), err
}

type autonomyStatusCmd struct{}

func (autonomyStatusCmd) Run(repo *git.Repo, store *gitstore.Store, out *output) error {
	config, err := policy.Load(repo.Root, os.Environ(), nil)
	if err != nil {
		return err
	}
	ladder, err := climb(repo, store, false)
	if err != nil {
		return err
	}
	level := config.Level(ladder.Level)
	out.result(struct {
		policy.Ladder
		Enabled bool     `json:"enabled"`
		InForce int      `json:"level_in_force"`
		Lacks   []string `json:"lacks"`
	}{ladder, config.Autonomy, level, append([]string{}, ladder.Lacks()...)}, func(p *page) {
		p.printf("level %d: %s\n", level, policy.Grants[level])
		if level < ladder.Level {
			p.printf("Level %d is earned, but autonomy.max_level or the lack of policy.enabled holds it down.\n", ladder.Level)
		}
		if !config.Autonomy {
			p.printf("It has no effect until autonomy.enabled is set.\n")
		}
		if lacks := ladder.Lacks(); lacks == nil {
			p.printf("Next: git kstrl autonomy promote --ack \"...\"\n")
		} else if ladder.Level < policy.TopLevel {
			p.printf("Level %d needs %s.\n", ladder.Level+1, strings.Join(lacks, " and "))
		}
	})
	return nil
}

type autonomyPromoteCmd struct {
	Ack   string `required:"" placeholder:"TEXT" help:"What you have looked at, for the record."`
	Force bool   `help:"Without the evidence. That is recorded too."`
}

func (c autonomyPromoteCmd) Run(repo *git.Repo, store *gitstore.Store, out *output) error {
	ladder, err := climb(repo, store, false)
	switch lacks := ladder.Lacks(); {
	case err != nil:
		return err
	case !term.IsTerminal(syscall.Stdin) || strings.TrimSpace(c.Ack) == "":
		return errors.New("a promotion needs a person\nRun it at a terminal, and say in --ack what you have looked at")
	case ladder.Level == policy.TopLevel:
		return errors.New("there is no higher level")
	case lacks != nil && !c.Force:
		return fmt.Errorf("level %d needs %s\nWait for the evidence, or give --force", ladder.Level+1, strings.Join(lacks, " and "))
	}
	return transit(repo, store, out, record.Transition{To: ladder.Level + 1, Trigger: "promotion", Reason: c.Ack, Forced: ladder.Lacks() != nil})
}

type autonomyDemoteCmd struct {
	reasonFlag `embed:""`
}

func (c autonomyDemoteCmd) Run(repo *git.Repo, store *gitstore.Store, out *output) error {
	ladder, err := climb(repo, store, false)
	if err != nil {
		return err
	}
	return transit(repo, store, out, record.Transition{To: ladder.Level - 1, Trigger: "manual", Reason: c.Reason})
}

func transit(repo *git.Repo, store *gitstore.Store, out *output, t record.Transition) error {
	t.Header, t.Time, t.By, t.Reason = record.Current, time.Now().UTC(), repo.Operator(), record.Line(t.Reason, 500)
	if err := store.File(gitstore.Transitions, map[string]record.Transition{record.NewRunID(t.Time): t}, redact); err != nil {
		return fault{err}
	}
	return autonomyStatusCmd{}.Run(repo, store, out)
}

type autonomyHistoryCmd struct{}

func (autonomyHistoryCmd) Run(repo *git.Repo, store *gitstore.Store, out *output) error {
	return out.transitions(climb(repo, store, false))
}

type autonomyReplayCmd struct{}

func (autonomyReplayCmd) Run(repo *git.Repo, store *gitstore.Store, out *output) error {
	return out.transitions(climb(repo, store, true))
}

func (o *output) transitions(ladder policy.Ladder, err error) error {
	if err == nil {
		o.result(ladder.History, func(p *page) {
			var rows [][]string
			for _, t := range ladder.History {
				if t.Forced {
					t.Trigger += ", forced"
				}
				rows = append(rows, []string{t.Time.Local().Format(time.DateTime), fmt.Sprint("level ", t.To), t.Trigger, t.By, t.Reason})
			}
			p.table("", rows)
			p.printf("That leaves level %d.\n", ladder.Level)
		})
	}
	return err
}
