package cmd

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/alecthomas/kong"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/serve"
	"github.com/git-kstrl/git-kstrl/loop/setup"
)

type fleetCmd struct {
	Ls     fleetLsCmd     `cmd:"" default:"1" aliases:"status" help:"Show each repository's queue, inbox and latest run."`
	Add    fleetAddCmd    `cmd:"" help:"Register repositories. That gives no consent: arm each one."`
	Rm     fleetRmCmd     `cmd:"" help:"Forget repositories."`
	Doctor fleetDoctorCmd `cmd:"" help:"Run doctor in each."`
	Serve  fleetServeCmd  `cmd:"" help:"Serve each in turn, an item at a time."`
}

func (fleetCmd) Help() string {
	return `Example:

    git kstrl fleet add ~/src/shop ~/src/site && git kstrl fleet serve --drain`
}

// BeforeApply gives every subcommand the fleet.
func (fleetCmd) BeforeApply(parsed *kong.Context) error {
	return parsed.BindSingletonProvider(setup.OpenFleet)
}

type fleetLsCmd struct{}

// A ship is where one repository of the fleet stands.
type ship struct {
	Root    string       `json:"root"`
	Armed   bool         `json:"armed"`
	Queued  int          `json:"queued"`
	Inbox   int          `json:"inbox"`
	Latest  record.State `json:"latest_run,omitempty"`
	Problem string       `json:"problem,omitempty"`
}

func survey(root string) ship {
	repo, err := git.Open(root)
	if err != nil {
		return ship{Root: root, Problem: record.Line(err.Error(), 100)}
	}
	defer repo.Close()
	s, store := ship{Root: root}, gitstore.Open(repo)
	_, s.Armed = store.Consent()
	queue, queueErr := store.Queue()
	items, inboxErr := store.Inbox()
	latest, _ := store.Run("") // it may have none
	s.Queued, s.Latest = len(queue.Entries(func(e *record.Entry) bool { return e.State.Pending() })), latest.State
	for _, item := range items {
		if item.State == record.Open {
			s.Inbox++
		}
	}
	if err := errors.Join(queueErr, inboxErr); err != nil {
		s.Problem = record.Line(err.Error(), 100)
	}
	return s
}

func (fleetLsCmd) Run(fleet setup.Fleet, out *output) error {
	roots, err := fleet.Roots()
	if err != nil {
		return err
	}
	ships, rows := []ship{}, [][]string{{"REPOSITORY", "ARMED", "QUEUED", "INBOX", "LATEST RUN"}}
	for _, root := range roots {
		s := survey(root)
		ships, rows = append(ships, s), append(rows, []string{root, strconv.FormatBool(s.Armed), strconv.Itoa(s.Queued), strconv.Itoa(s.Inbox), string(s.Latest) + s.Problem})
	}
	out.result(ships, func(p *page) { p.table("", rows) })
	return nil
}

type fleetAddCmd struct {
	Dirs []string `arg:"" default:"." help:"Folders of the repositories."`
}

func (c fleetAddCmd) Run(fleet setup.Fleet, out *output) error {
	for i, dir := range c.Dirs {
		repo, err := git.Open(dir)
		if err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
		c.Dirs[i] = repo.Root
	}
	if err := fleet.Change(c.Dirs, nil); err != nil {
		return fault{err}
	}
	return fleetLsCmd{}.Run(fleet, out)
}

type fleetRmCmd struct {
	Dirs []string `arg:"" type:"path" help:"Their top folders."`
}

func (c fleetRmCmd) Run(fleet setup.Fleet, out *output) error {
	for _, dir := range c.Dirs {
		resolved, _ := filepath.EvalSymlinks(dir) // it may be gone
		c.Dirs = append(c.Dirs, resolved)
	}
	if err := fleet.Change(nil, c.Dirs); err != nil {
		return fault{err}
	}
	return fleetLsCmd{}.Run(fleet, out)
}

// A visit is a command's outcome in one repository of the fleet.
type visit struct {
	Root   string          `json:"root"`
	Exit   int             `json:"exit_code"`
	Result json.RawMessage `json:"result"`
}

// call runs a command in a repository, as a process of its own, so that one's failure is not the others'.
func call(ctx context.Context, out *output, root string, asJSON bool, args ...string) visit {
	var result bytes.Buffer
	cmd := self(root, args...)
	if cmd.Stdout, cmd.Stderr = out.stdout, out.stderr; asJSON {
		cmd.Args, cmd.Stdout = append(cmd.Args, "--json"), &result
	}
	out.say("== %s\n", root)
	if cmd.Start() == nil {
		defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(os.Interrupt) })()
		_ = cmd.Wait()
	}
	if !json.Valid(result.Bytes()) {
		return visit{root, cmd.ProcessState.ExitCode(), nil}
	}
	return visit{root, cmd.ProcessState.ExitCode(), result.Bytes()}
}

type fleetDoctorCmd struct{}

func (fleetDoctorCmd) Run(ctx context.Context, fleet setup.Fleet, out *output) error {
	roots, err := fleet.Roots()
	if err != nil {
		return err
	}
	visits, healthy := []visit{}, true
	for _, root := range roots {
		v := call(ctx, out, root, out.json, "doctor")
		visits, healthy = append(visits, v), healthy && v.Exit == exitDone
	}
	out.result(visits, func(*page) {})
	return findingUnless(healthy)
}

type fleetServeCmd struct {
	Remote string `placeholder:"NAME" help:"Serve each through its remote of this name."`
	Drain  bool   `help:"Exit when none has anything left to claim."`
}

func (c fleetServeCmd) Run(ctx context.Context, fleet setup.Fleet, out *output) error {
	visits, healthy := []visit{}, true
	for worked := true; (worked || !c.Drain) && ctx.Err() == nil; {
		if !worked {
			select {
			case <-ctx.Done():
			case <-time.After(time.Minute):
			}
		}
		roots, err := fleet.Roots()
		if worked, healthy = false, true; err != nil {
			return err
		}
		for _, root := range roots {
			var shift serve.Shift
			if ctx.Err() == nil {
				v := call(ctx, out, root, true, "serve", "--once", "--remote="+c.Remote)
				_ = json.Unmarshal(v.Result, &shift) // a failure has said what it was
				if healthy = healthy && v.Exit == exitDone; len(shift.Items) > 0 {
					worked, visits = true, append(visits, v)
				}
			}
		}
	}
	out.result(visits, func(p *page) { p.printf("Worked on %s.\n", record.Count(len(visits), "item")) })
	if ctx.Err() != nil {
		return exit(exitSignalled)
	}
	return findingUnless(healthy)
}
