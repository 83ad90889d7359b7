package cmd

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy/confine"
	"github.com/git-kstrl/git-kstrl/sensors/secret"
)

// output is where a command speaks: results on stdout, the rest on stderr.
// Nothing that a terminal would act on gets through it.
type output struct {
	stdout, stderr io.Writer
	json           bool
	console        consoleFlags
	root           string
	paged          bool

	asked   sync.Once
	verdict *regexp.Regexp // nil unless there is to be colour
}

// result prints value as JSON, or the page that describe writes.
func (o *output) result(value any, describe func(p *page)) {
	if o.json {
		encoder := json.NewEncoder(o.stdout)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		_ = encoder.Encode(value) // a closed pipe has nobody to tell
		return
	}
	var p page
	describe(&p)
	o.page(o.paint(o.stdout, record.Plain(p.String())))
}

func (o *output) say(format string, args ...any) {
	_, _ = io.WriteString(o.stderr, o.paint(o.stderr, record.Plain(fmt.Sprintf(format, args...))))
}

// fail reports an error, and returns the code.
func (o *output) fail(err error, code int) int {
	problem, next := splitError(err)
	o.say("git kstrl: %s\n%s", problem, record.Indent(next, "  "))
	if o.json {
		o.result(struct {
			Error    string `json:"error"`
			Hint     string `json:"hint"`
			ExitCode int    `json:"exit_code"`
		}{problem, next, code}, nil)
	}
	return code
}

// A page is text for people.
type page struct{ strings.Builder }

func (p *page) printf(format string, args ...any) { fmt.Fprintf(&p.Builder, format, args...) }

// table aligns the cells of rows.
func (p *page) table(indent string, rows [][]string) {
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		if len(row) == 2 && row[1] == "" { // a label with nothing to say
			continue
		}
		for _, cell := range row {
			_, _ = io.WriteString(w, strings.Join(strings.Fields(record.Plain(cell)), " ")+"\t")
		}
		_, _ = io.WriteString(w, "\n")
	}
	_ = w.Flush() // to memory
	p.WriteString(record.Indent(aligned.String(), indent))
}

// checks lists checks with up to most findings each, in full.
func (p *page) checks(indent string, checks []record.Check, most int) {
	for _, c := range checks {
		p.printf("%s%-10s %s\n", indent, c.Name, c.Summary())
		p.WriteString(record.Indent(strings.Join(c.Ledger.Lines(), "\n"), indent+"  "))
		for _, f := range c.Findings[:min(len(c.Findings), most)] {
			p.WriteString(record.Indent(f.String(), indent+"  "))
		}
		if more := len(c.Findings) - most; more > 0 {
			p.printf("%s  and %d more\n", indent, more)
		}
	}
}

// redact takes out of a text the secrets of this environment, and whatever looks like one.
func redact(text string) string { return secret.New(confine.Secrets(os.Environ())).Redact(text) }
