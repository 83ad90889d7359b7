package sensors

import (
	"path"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// protections is the short form of docs/protections.md.
var protections = []record.Protection{
	{Name: "secrets", Mechanism: "rules and known values, on added lines", Limit: "a secret of no known shape"},
	{Name: "authority", Mechanism: "protected paths need a person", Limit: "files that those call"},
	{Name: "census", Mechanism: "as many distinct tests must run as on the base", Limit: "code that forges results in-process"},
	{Name: "base-tests", Mechanism: "the base's tests and runner configuration judge the code", Limit: "a gutted test that still passes; doctests"},
	{Name: "canary", Mechanism: "a planted test must fail the command", Limit: "code that spots it"},
	{Name: "red-green", Mechanism: "new tests are tried on the base", Limit: "it only informs"},
	{Name: "holdout", Mechanism: "hidden tests in a checkout that is then deleted", Limit: "the code under test can read them"},
	{Name: "fixtures", Mechanism: "results compared outside the process", Limit: "answers fitted to them"},
	{Name: "mutation", Mechanism: "changed operators and constants must fail a test", Limit: "a sample, within its time"},
	{Name: "review", Mechanism: "a model rules on each criterion", Limit: "it can be wrong or persuaded"},
}

// Protections describes, for a receipt, those that had a part in some checks.
func Protections(checks []record.Check) []record.Protection {
	return filter(protections, func(p record.Protection) bool {
		return slices.ContainsFunc(checks, func(c record.Check) bool { return path.Base(c.Name) == p.Name && c.Status != record.Skipped })
	})
}
