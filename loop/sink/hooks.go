package sink

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
)

// hooks runs the operator's commands, each once in a run. All text reaches them as variables.
type hooks struct {
	config policy.Sinks
	place  Place
	fired  map[string]bool
}

func (h *hooks) Send(ctx context.Context, notes []Note) (sent int, err error) {
	for _, n := range notes {
		var event, command string
		switch {
		case n.Kind == record.RunEnded:
			event, command = "run_complete", h.config.OnComplete
		case n.Kind == record.ComponentEnded && n.State == record.Rejected:
			event, command = "first_failure", h.config.OnFailure
		case n.Kind == record.Decided && n.State == record.Held:
			event, command = "inbox_item", h.config.OnItem
		}
		if command == "" || h.fired[event] {
			continue
		}
		h.fired[event], sent = true, sent+1
		exit, runErr := proc.Run(ctx, proc.Command{
			Args: proc.Shell(command), Dir: h.place.Dir, Stdout: io.Discard, Timeout: h.config.HookTimeout.Duration(),
			Env: append(slices.Clip(h.place.Env), "KSTRL_NOTIFY_EVENT="+event, "KSTRL_NOTIFY_RUN_ID="+n.Run.ID, "KSTRL_NOTIFY_PROJECT="+record.Line(n.Run.Title, 200),
				"KSTRL_NOTIFY_COMPONENT="+n.Component, "KSTRL_NOTIFY_STATE="+string(n.State), "KSTRL_NOTIFY_DETAIL="+record.Line(n.Text, 1000)),
		})
		if err = errors.Join(err, runErr); exit.Code != 0 {
			err = errors.Join(err, fmt.Errorf("the hook for %s ended with status %d", event, exit.Code))
		}
	}
	return sent, err
}
