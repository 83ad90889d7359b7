package cmd

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/audit"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/input"
)

type evolveCmd struct {
	Status evolveStatusCmd `cmd:"" default:"withargs" help:"Propose lessons for failures that recur, and show how the applied ones are doing."`
	Apply  evolveApplyCmd  `cmd:"" help:"Put a proposed or retired lesson in every brief."`
	Retire evolveRetireCmd `cmd:"" help:"Take one out."`
	Export evolveExportCmd `cmd:"" help:"Print the lessons that are in use, for another repository."`
	Import evolveImportCmd `cmd:"" help:"Apply the lessons in such a file."`
	Replay evolveReplayCmd `cmd:"" help:"Do recorded tasks again under other settings, and compare. It calls the agents, and delivers nothing."`
}

func (evolveCmd) Help() string {
	return `Examples:

    git kstrl evolve apply 3fa8 --text "Wrap every error with the action that failed."
    git kstrl evolve replay -n 20 --set feedforward.enabled=false`
}

// BeforeApply gives every subcommand the proposals and the lessons.
func (evolveCmd) BeforeApply(parsed *kong.Context) error {
	return parsed.BindSingletonProvider(func(repo *git.Repo, store *gitstore.Store) (e evolution, err error) {
		config, err := policy.Load(repo.Root, os.Environ(), nil)
		if err == nil {
			e.Proposals, err = audit.Propose(store, config.Evolution)
		}
		if err == nil {
			e.Lessons, err = audit.Lessons(store)
		}
		return e, err
	})
}

type evolution struct {
	Proposals []record.Lesson `json:"proposals"`
	Lessons   []audit.Trial   `json:"lessons"`
}

type evolveStatusCmd struct {
	Status bool `hidden:""` // the Python kstrl's name for this
}

func (evolveStatusCmd) Run(e evolution, out *output) error {
	out.result(e, func(p *page) {
		for _, t := range e.Lessons {
			p.printf("%s  %s: %d of %d before, %d of %d since; %s\n  %s\n", t.ID, t.Signature, t.Before.Had, t.Before.Of, t.After.Had, t.After.Of, t.Status, t.Text)
		}
		for _, l := range e.Proposals {
			p.printf("%s  %s: in %d of the last %d pieces of work; proposed\n  %s\n", l.ID, l.Signature, l.Before.Had, l.Before.Of, l.Text)
		}
		if len(e.Proposals) > 0 {
			p.printf("\nNext: git kstrl evolve apply %s\n", e.Proposals[0].ID)
		} else {
			p.printf("No further failure recurs often enough to tell.\n")
		}
	})
	return nil
}

type lessonArg struct {
	ID string `arg:"" name:"lesson" help:"A lesson's id or its start, or its signature."`
}

func (a lessonArg) change(e evolution, store *gitstore.Store, out *output, edit func(*record.Lesson)) error {
	found := e.Proposals
	for _, t := range e.Lessons {
		found = append(found, t.Lesson)
	}
	if found = slices.DeleteFunc(found, func(l record.Lesson) bool { return !strings.HasPrefix(l.ID, a.ID) && l.Signature != a.ID }); len(found) != 1 {
		return fmt.Errorf("%q names %s\nList them with `git kstrl evolve`", a.ID, record.Count(len(found), "lesson"))
	}
	edit(&found[0])
	return out.apply(store, found)
}

func (o *output) apply(store *gitstore.Store, lessons []record.Lesson) error {
	if err := audit.Apply(store, redact, lessons...); err != nil {
		return fault{err}
	}
	o.result(lessons, func(p *page) {
		for _, l := range lessons {
			if l.Withdrawn {
				p.printf("%s is retired\n", l.Signature)
			} else {
				p.printf("%s is in every brief: %s\n", l.Signature, l.Text)
			}
		}
	})
	return nil
}

type evolveApplyCmd struct {
	lessonArg `embed:""`
	Text      string `help:"Your own words for it."`
}

func (c evolveApplyCmd) Run(e evolution, store *gitstore.Store, out *output) error {
	return c.change(e, store, out, func(l *record.Lesson) { l.Text, l.Withdrawn = cmp.Or(c.Text, l.Text), false })
}

type evolveRetireCmd struct {
	lessonArg `embed:""`
}

func (c evolveRetireCmd) Run(e evolution, store *gitstore.Store, out *output) error {
	return c.change(e, store, out, func(l *record.Lesson) { l.Withdrawn = true })
}

type evolveExportCmd struct{}

func (evolveExportCmd) Run(e evolution, out *output) error {
	out.json = true
	out.result(slices.DeleteFunc(e.Lessons, func(t audit.Trial) bool { return t.Status == audit.Retired }), nil)
	return nil
}

type evolveImportCmd struct {
	File string `arg:"" type:"path" help:"What evolve export printed. Read it first: its text reaches your agents."`
}

func (c evolveImportCmd) Run(e evolution, store *gitstore.Store, out *output) error {
	lessons, err := readLessons(c.File)
	if err != nil {
		return err
	}
	lessons = slices.DeleteFunc(lessons, func(l record.Lesson) bool { // this repository's own experience stands
		return slices.ContainsFunc(e.Lessons, func(t audit.Trial) bool { return t.Signature == l.Signature })
	})
	for i, l := range lessons {
		if j := slices.IndexFunc(e.Proposals, func(p record.Lesson) bool { return p.Signature == l.Signature }); j >= 0 {
			lessons[i].Before = e.Proposals[j].Before
		}
	}
	return out.apply(store, lessons)
}

func readLessons(file string) (lessons []record.Lesson, err error) {
	const remedy = "Make the file with `git kstrl evolve export`"
	data, err := input.Read(file)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &lessons); err != nil {
		offset := int64(0)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			offset = syntax.Offset
		} else if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			offset = mismatch.Offset
		}
		return nil, fmt.Errorf("%s:%d: this is not a list of lessons in JSON\n%s", file, input.Line(data, max(int(offset)-1, 0)), remedy)
	}
	if i := slices.IndexFunc(lessons, func(l record.Lesson) bool { return l.Text == "" || !strings.Contains(l.Signature, ":") }); i >= 0 {
		return nil, fmt.Errorf("%s: lesson %d needs a text, and a signature such as lint:E501\n%s", file, i+1, remedy)
	}
	return lessons, nil
}
