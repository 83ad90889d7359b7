package policy

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

func happen(kinds ...[]string) (all []Happening) {
	for i, kind := range slices.Concat(kinds...) {
		h := Happening{Time: time.Unix(int64(i), 0), Kind: kind}
		if kind == "force" {
			h.Decision = &record.Transition{To: TopLevel}
		}
		all = append(all, h)
	}
	return all
}

func times(n int, kinds ...string) []string { return slices.Repeat(kinds, n) }

func TestLadder(t *testing.T) {
	third := times(2, "force") // a level at a time, whatever the record says
	for name, c := range map[string]struct {
		happenings []Happening
		eager      bool
		level      int
	}{
		"evidence alone promotes nobody": {happen(times(50, RunAccepted, Merged)), false, 1},
		"merges without runs":            {happen(times(9, Merged)), true, 1},
		"every level in turn":            {happen(times(8+15+30, Merged, RunAccepted)), true, 4},
		"an edit breaks the row":         {happen(times(8+14, Merged, RunAccepted), times(1, Edited), times(14, Merged)), true, 2},
		"a violation":                    {happen(third, times(1, Violation)), false, 2},
		"a regression":                   {happen(third, times(1, Regression)), false, 2},
		"a revert":                       {happen(third, times(2, Reverted)), false, 2},
		"ill health":                     {happen(third, times(5, RunRejected)), false, 2},
		"mixed health":                   {happen(third, times(5, RunRejected, RunAccepted)), false, 3},
		"the cool-down":                  {happen(times(1, Violation), times(9, Merged, RunAccepted)), true, 1},
	} {
		assert.Equal(t, c.level, Climb(c.happenings, c.eager).Level, name)
	}
}

func TestRoute(t *testing.T) {
	green := record.Receipt{Checks: []record.Check{{Command: "test", Status: record.Pass}}}
	for want, changes := range map[string][]func(*Config, *Proposal){
		ByPush:  {func(*Config, *Proposal) {}},
		ByMerge: {func(_ *Config, p *Proposal) { p.Lines = 151 }, func(c *Config, p *Proposal) { c.Autonomy, p.Level = true, 3 }},
		ByPull: {
			func(c *Config, _ *Proposal) { c.Publish = Defaults().Publish },
			func(c *Config, p *Proposal) { c.Autonomy, p.Level = true, 2 },
			func(_ *Config, p *Proposal) { p.Manual = true },
			func(_ *Config, p *Proposal) { p.Behind = true },
			func(_ *Config, p *Proposal) { p.Steps = nil },
			func(_ *Config, p *Proposal) { p.Steps[0].Checks = nil },
			func(_ *Config, p *Proposal) { p.Steps[0].Refusals = 1 },
			func(_ *Config, p *Proposal) { p.Steps[0].Approval = &record.Approval{} },
			func(_ *Config, p *Proposal) { p.Paths = []string{".github/workflows/ci.yml"} },
		},
	} {
		for i, change := range changes {
			config, p := Defaults(), Proposal{Steps: []record.Receipt{green}, Paths: []string{"a"}}
			config.Publish.Mode = ByPush
			change(config, &p)
			got, _ := config.Route(p)
			assert.Equal(t, want, got, "case %d", i)
		}
	}
}
