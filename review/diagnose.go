package review

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

//go:embed diagnose.md
var diagnoseInstructions string

const diagnoseSchema = `{"type": "object", "additionalProperties": false, "required": ["nonce", "diagnosis"],
	"properties": {"nonce": {"type": "string"}, "diagnosis": {"type": "string"}}}`

// Diagnose asks why work is rejected again and again. It is advice, so of a
// large diff the first part is enough.
func Diagnose(ctx context.Context, asker Asker, stories []plan.Story, checks []record.Check, diff []*gitdiff.File) (string, error) {
	type diagnosis struct{ Diagnosis string }
	doctor := judge[diagnosis]{role: "diagnostician", instructions: diagnoseInstructions, schema: []byte(diagnoseSchema), tries: 1}
	reply, err := doctor.ask(ctx, asker, func(nonce string) string {
		return fmt.Sprintf("# Stories\n\n%s\n# Findings and diff\n\nBEGIN DATA %s\n%s\n%sEND DATA %[2]s\n\nNonce: %[2]s\n", listed(stories), nonce, failures(checks), split(diff, partSize)[0])
	}, func(diagnosis) error { return nil })
	return record.Clip(reply.Diagnosis, 4000), err
}

func listed(stories []plan.Story) string {
	var b strings.Builder
	for _, s := range stories {
		fmt.Fprintf(&b, "%s: %s\n%s", s.ID, s.Title, record.Indent(strings.Join(s.Criteria, "\n"), "  - "))
	}
	return b.String()
}

func failures(checks []record.Check) string {
	var b strings.Builder
	for _, check := range checks {
		if check.Blocks() {
			fmt.Fprintf(&b, "%s: %s\n", check.Name, check.Summary())
			for _, f := range check.Findings {
				b.WriteString(f.String())
			}
		}
	}
	return record.Clip(b.String(), 24<<10) + "\n"
}
