package cmd

import (
	"encoding/json"
	"fmt"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

type eventsCmd struct {
	runArg `embed:""`
	Follow bool `short:"f" help:"Go on printing them until the run ends."`
}

func (eventsCmd) Help() string {
	return `Example:

    git kstrl events -f`
}

func (c eventsCmd) Run(store *gitstore.Store, out *output) error {
	run, err := c.find(store)
	if err != nil {
		return err
	}
	var told record.Run
	tell := func(p *page, events []record.Event) {
		for _, e := range events {
			told.Apply(e)
			if text := narrate(e, told); text != "" {
				p.WriteString(stamped(e.Time.Sub(told.Started), text))
			}
		}
	}
	if !c.Follow {
		events, err := store.Events(run)
		if err != nil {
			return fault{err}
		}
		out.result(events, func(p *page) { tell(p, events) })
		return nil
	}

	// The JSON is one array all the same, with a line for each event as it comes.
	seen, opening := 0, "["
	out.paged = false
	err = follow(store, run.ID, func(run record.Run) error {
		events, err := store.EventsAfter(run, seen)
		if seen = run.Length; !out.json {
			out.result(nil, func(p *page) {
				if tell(p, events); told.State != run.State { // no event says that it died
					p.printf("run %s: %s\n", run.State, run.Reason)
				}
			})
			return err
		}
		for _, e := range events {
			line, _ := json.Marshal(e) // it was just decoded
			_, _ = fmt.Fprintf(out.stdout, "%s%s\n", opening, line)
			opening = ","
		}
		return err
	})
	if opening != "[" {
		_, _ = fmt.Fprintln(out.stdout, "]")
		out.json = false // a failure must not add a second document
	}
	return err
}
