package review

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/git-kstrl/git-kstrl/policy/plan"
)

//go:embed distil.md
var distilInstructions string

const distilSchema = `{"type": "object", "additionalProperties": false, "required": ["nonce", "facts"], "properties": {
	"nonce": {"type": "string"},
	"facts": {"type": "array", "items": {"type": "object", "additionalProperties": false, "properties": {
		"id": {"type": "string"}, "claim": {"type": "string"}, "scope": {"type": "string"}, "confidence": {"type": "string"},
		"evidence": {"type": "array", "items": {"type": "string"}}, "tags": {"type": "array", "items": {"type": "string"}}}}}}}`

// DistillerName is that judge's role.
const DistillerName = "distiller"

// A Claim is a fact as the distiller gives it. None of it has been checked.
type Claim struct {
	Claim, Scope, Confidence string
	Evidence, Tags           []string
}

// Distil asks what others should know of a change. Of a large diff, the first part is enough.
func Distil(ctx context.Context, asker Asker, stories []plan.Story, diff []*gitdiff.File) ([]Claim, error) {
	type claims struct{ Facts []Claim }
	distiller := judge[claims]{role: DistillerName, instructions: distilInstructions, schema: []byte(distilSchema), tries: 1}
	reply, err := distiller.ask(ctx, asker, func(nonce string) string {
		return fmt.Sprintf("# Stories\n\n%s\n# Change\n\nBEGIN DATA %s\n%sEND DATA %[2]s\n\nNonce: %[2]s\n", listed(stories), nonce, split(diff, partSize)[0])
	}, func(claims) error { return nil })
	return reply.Facts, err
}
