package cmd

import (
	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

type eventsCmd struct {
	runArg `embed:""`
}

func (c eventsCmd) Run(store *gitstore.Store, out *output) error {
	run, err := c.find(store)
	if err != nil {
		return err
	}
	events, err := store.Events(run)
	if err != nil {
		return fault{err}
	}
	out.result(events, func(p *page) {
		var replay record.Run
		for _, e := range events {
			replay.Apply(e)
			if text := narrate(e, replay); text != "" {
				p.WriteString(stamped(e.Time.Sub(replay.Started), text))
			}
		}
	})
	return nil
}
