package review

import (
	"context"
	_ "embed"
	"errors"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
)

// SecurityName is the security reviewer's role, and the name of its check.
const SecurityName = "security"

var (
	//go:embed security.md
	securityInstructions string
	//go:embed security.schema.json
	securitySchema []byte
)

type securityReply struct {
	Findings []struct{ Category, Severity, Location, Explanation, Suggestion string }
}

// Security has a diff searched for weaknesses. Each finding's message starts with
// its severity, and it blocks from the threshold up. With no threshold, nothing
// blocks, not even the lack of a reply.
func Security(ctx context.Context, asker Asker, req Request, threshold string) (record.Check, error) {
	guard := judge[securityReply]{role: SecurityName, instructions: securityInstructions, schema: securitySchema}
	replies, err := guard.read(ctx, asker, req, func() string { return "# What the change is for\n\n" + listed(req.Stories) }, func(securityReply) error { return nil })
	if errors.Is(err, ErrNoAnswer) && threshold == "" {
		return unavailable(SecurityName, record.Skipped, err), nil
	} else if errors.Is(err, ErrNoAnswer) {
		return unavailable(SecurityName, record.Unknown, err), nil
	}
	var findings []record.Finding
	for _, reply := range replies {
		for _, f := range reply.Findings {
			findings = append(findings, req.cite(f.Location, record.Finding{
				Rule: f.Category, Message: f.Severity + ": " + f.Explanation, Hint: f.Suggestion,
				Advisory: slices.Index(policy.Severities, f.Severity) > slices.Index(policy.Severities, threshold),
			}))
		}
	}
	return record.Judged(SecurityName, findings), err
}
