package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// The exit codes by which a command says that it failed, and not the work.
const exitRefused, exitFault = 2, 4

// command runs a command line while the console goes on. If it is refused, the
// dialog that asked for it comes back with the reason. Then may be nil.
func (c *console) command(from *dialog, doing string, then func(output string), args ...string) {
	c.say(busy.of(doing + "…"))
	c.background(func() func() {
		output, exit := c.Commands.Run(args...)
		return func() {
			c.flash = nil
			if exit != exitRefused && exit != exitFault && then != nil {
				then(output)
			} else if exit == exitRefused || exit == exitFault {
				c.failed(from, exit, output)
			}
			c.refresh()
		}
	})
}

func (c *console) failed(from *dialog, exit int, output string) {
	_, problem, found := strings.CutLast(output, "git kstrl: ")
	if !found {
		problem = fmt.Sprintf("the command exited with status %d", exit)
	}
	if exit == exitFault || c.dialog != nil { // which is being typed in
		c.say(bad.of("✗ " + problem))
		return
	}
	from = cmp.Or(from, &dialog{title: "Refused"})
	from.problem = strings.ReplaceAll(problem, "\n  ", "\n")
	c.ask(from)
}

// done returns a sequel to a command, which says that it worked.
func (c *console) done(what string) func(string) {
	return func(string) { c.say(good.of("✓ " + what)) }
}

// flags gives each value that is not empty with its flag, in one argument so
// that no value can be taken for a flag.
func flags(values []string, names ...string) (args []string) {
	for i, name := range names {
		if values[i] != "" {
			args = append(args, "--"+name+"="+values[i])
		}
	}
	return args
}

// launcher is the form of a command that makes a run. Its fields are flags.
func (h *home) launcher(command, title string, names []string, fields ...field) {
	d := &dialog{title: title, verb: "start", fields: fields, about: "Fill in one of the first two. It goes on if you quit the console."}
	d.submit = func(values []string) {
		h.launched = h.now
		h.command(d, "starting", nil, append([]string{command, "--attended"}, flags(values, names...)...)...)
	}
	h.ask(d)
}

var budgetField = field{label: "Budget", example: "in USD; by default as configured"}

func (h *home) askRun() {
	h.launcher("run", "New run", []string{"task", "prd", "branch", "max-cost-usd"},
		field{label: "Task", example: "what is to be done, and how to tell that it is"},
		field{label: "Plan", example: "a file; by default scripts/kstrl/prd.json"},
		field{label: "Branch", example: "by default named after the task or plan"}, budgetField)
}

func (h *home) askFactory() {
	h.launcher("factory", "New factory", []string{"spec", "manifest", "max-cost-usd"},
		field{label: "Spec", example: "a file for the architect to divide into components"},
		field{label: "Manifest", example: "a file that has the components already"}, budgetField)
}

func stoppedShort(c record.Component) bool {
	return c.State == record.Rejected || c.State == record.Held
}

func canGoOn(run record.Run) bool {
	return run.Branch != "" && (run.State == record.Interrupted || run.State != record.Running && slices.ContainsFunc(run.Components, stoppedShort))
}

// askRetry offers to go on with a run, with a component if that stopped short.
func (c *console) askRetry(run record.Run, chosen record.Component) {
	d := &dialog{title: "Resume " + run.Title, verb: "resume", about: "No finished turn is paid for again."}
	if run.State != record.Interrupted {
		if !stoppedShort(chosen) {
			chosen = run.Components[slices.IndexFunc(run.Components, stoppedShort)]
		}
		d = &dialog{title: "Retry " + run.Title, verb: "retry", about: "It goes on from its last attempt, with new bounds.", fields: []field{{label: "Component", value: chosen.ID}}}
	}
	d.submit = func(component []string) {
		if len(component) == 0 {
			c.command(d, "resuming", nil, "resume", "--attended", run.ID)
		} else {
			c.retry(d, run.ID, component[0])
		}
		if _, atHome := c.top().(*home); atHome {
			c.push(c.newBoard(run.ID))
		}
	}
	c.ask(d)
}

func (c *console) retry(from *dialog, run, component string) {
	c.command(from, "retrying", nil, "retry", "--attended", "--run="+run, "--", component)
}

func (c *console) askStop(run record.Run) {
	c.ask(&dialog{title: "Stop " + run.Title, verb: "stop", about: "Its work so far is kept, and it can be resumed.", submit: func([]string) { c.stop(run.ID) }})
}

func (c *console) stop(run string) { c.command(nil, "stopping", c.done("stopped"), "stop", run) }

func (c *console) askSteer(run record.Run, component string) {
	d := &dialog{title: "Steer " + component, verb: "send", fields: []field{{example: "a message for its next brief"}}}
	d.submit = func(text []string) {
		c.command(d, "sending", c.done("the next brief of "+component+" will have it"), "steer", "--run="+run.ID, "--component="+component, "--", text[0])
	}
	c.ask(d)
}

func (c *console) askInit() {
	c.ask(&dialog{title: "Set up", verb: "write", about: "Detects this project's checks and writes kstrl.toml, unless there is one.", submit: func([]string) {
		c.command(nil, "detecting", func(output string) { c.push(c.newPage("init", func(d *doc) { d.text(nil, plain, output) })) }, "init")
	}})
}

// showConfig opens the settings. It does so even if they cannot be read, since
// that is when they most need editing.
func (c *console) showConfig() {
	output := ""
	p := c.newPage("config", func(d *doc) { d.settings(output) })
	read := func() {
		output, _ = c.Commands.Run("config", "show")
		p.text.stale()
	}
	p.more = []binding{{"e", "edit", "Open kstrl.toml in your editor", true, func() {
		c.suspend(func() {
			if err := c.Commands.EditConfig(); err != nil {
				c.say(bad.f("✗ the editor: %s", err))
			}
		})
		read()
	}}}
	read()
	c.push(p)
}

// settings lays out what `config show` prints. Those that were set stand out.
func (d *doc) settings(output string) {
	for row := range strings.Lines(output) {
		setting, source, _ := strings.CutLast(strings.TrimSpace(row), " # ")
		key, value, isSetting := strings.Cut(strings.TrimSpace(setting), " = ")
		switch {
		case !isSetting:
			d.text(nil, bad, row)
		case strings.HasPrefix(source, "default"):
			d.hang(plain.of(key).fit(max(36, len(key)+1)), faint.of(value))
		default:
			d.hang(strong.of(key).fit(max(36, len(key)+1)), cat(accent.of(value), faint.of("  "+source)))
		}
	}
}
