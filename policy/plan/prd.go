package plan

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

const unranked = math.MaxInt32 // the priority of a story that has none

// ParsePRD reads a prd.json in the dialect of kstrl, Ralph or ralph-tui. Errors
// start with name and the line. Ralph has no schema, so where a plan has Ralph's
// top-level keys, further keys are kept as part of the descriptions.
func ParsePRD(name string, data []byte) (Plan, error) {
	d := newDocument(name, data)
	var ralph struct{ Project, Name, Title, Description json.RawMessage }
	d.schemaless = json.Unmarshal(data, &ralph) == nil && len(ralph.Project)+len(ralph.Name)+len(ralph.Title)+len(ralph.Description) > 0
	var c Component
	var title, branch string
	var everywhere, commands []string
	var extras strings.Builder
	starts := map[string]int{} // of the last story with each id
	listed := false
	stories := func(key string) {
		listed = true
		d.list(key, func() { c.Stories = append(c.Stories, readStory(d, starts)) })
	}

	d.object("the plan",
		field{"validationCommands", d.texts(&commands)},
		field{"project", d.text(&title)},
		field{"name", d.text(&title)},
		field{"title", d.text(&title)},
		field{"branchName", d.text(&branch)},
		field{"description", d.text(&c.Description)},
		field{"allowedPaths", d.texts(&c.AllowedPaths)},
		field{"mayChangeTests", d.texts(&everywhere)},
		field{"fixtures", func(key string) { d.list(key, func() { c.Fixtures = append(c.Fixtures, readFixture(d)) }) }},
		field{"metadata", d.skip},
		field{"userStories", stories},
		field{"stories", stories},
		field{extraKey, d.extra(&extras)},
	)
	c.Description = strings.TrimSpace(c.Description + extras.String())
	if !listed {
		d.failAt(0, "the plan has no userStories\nAdd a list of stories, each with an id, a title and acceptanceCriteria")
	}
	slices.SortStableFunc(c.Stories, func(a, b Story) int { return cmp.Compare(a.Priority, b.Priority) })
	ordered, flaw := orderStories(c.Stories)
	if flaw != nil {
		d.failAt(starts[c.Stories[flaw.index].ID], "%v", flaw)
	}
	c.Stories = ordered
	for i := range c.Stories {
		c.Stories[i].Commands = append(slices.Clip(commands), c.Stories[i].Commands...)
		c.Stories[i].MayChangeTests = slices.Concat(everywhere, c.Stories[i].MayChangeTests)
	}
	if title == "" && len(c.Stories) == 1 {
		title = c.Stories[0].Title
	}
	p := single(record.Line(cmp.Or(title, record.Count(len(c.Stories), "story")), 200), strings.TrimSpace(branch), c)
	p.Format = "prd"
	return p, d.err
}

func readStory(d *document, starts map[string]int) Story {
	s := Story{Priority: unranked}
	var extras strings.Builder
	start := 0
	d.object("a story",
		field{"id", func(key string) { start = d.offset(); d.text(&s.ID)(key) }},
		field{"title", d.text(&s.Title)},
		field{"description", d.text(&s.Description)},
		field{"acceptanceCriteria", d.texts(&s.Criteria)},
		field{"priority", d.whole(&s.Priority)},
		field{"passes", d.flag(&s.Done)},
		field{"notes", d.text(&s.Notes)},
		field{"dependsOn", d.texts(&s.DependsOn)},
		field{"mayChangeTests", d.texts(&s.MayChangeTests)},
		field{"validationCommands", d.texts(&s.Commands)},
		field{"tasks", d.texts(&s.Tasks)},
		field{"ticked", d.texts(&s.Ticked)},
		field{"labels", d.skip},
		field{extraKey, d.extra(&extras)},
	)
	s.Description = strings.TrimSpace(s.Description + extras.String())
	s.ID = strings.TrimSpace(s.ID)
	switch {
	case s.ID == "" || strings.TrimSpace(s.Title) == "":
		d.fail("the story that ends here lacks an id or a title\nGive it both")
	case len(s.Criteria) == 0 && extras.Len() > 0:
		d.failAt(start, "%s has keys that kstrl does not know, and no acceptanceCriteria\nList its criteria under that key", record.Line(s.ID, 100))
	case s.ID != record.Line(s.ID, 100):
		d.failAt(start, "a story's id must be one short line\nUse one such as US-001")
	}
	starts[s.ID] = start
	if len(s.Criteria) == 0 {
		s.Criteria = []string{s.Title}
	}
	if len(s.Unticked()) == 0 {
		d.failAt(start, "every criterion of %s is ticked, which leaves nothing to judge\nSet its passes instead", s.ID)
	}
	return s
}

// prd is a component as its agent sees it.
type prd struct {
	Branch       string    `json:"branchName"`
	Description  string    `json:"description,omitempty"`
	AllowedPaths []string  `json:"allowedPaths,omitempty"`
	Fixtures     []Fixture `json:"fixtures,omitempty"`
	Stories      []Story   `json:"userStories"`
}

// PRD returns the component as a prd.json.
func (c Component) PRD(branch string) []byte {
	return indented(prd{branch, c.Description, c.AllowedPaths, c.Fixtures, c.Stories})
}

// ReadBack takes from an agent's copy of the PRD what the agent may write: it
// keeps the notes, and returns the open stories that are flagged as passing.
// Any other change to the stories is ignored, and reported as edited.
func (c *Component) ReadBack(data []byte) (flagged []string, edited bool) {
	var theirs prd
	if json.Unmarshal(data, &theirs) != nil {
		return nil, true
	}
	byID := map[string]Story{}
	for _, s := range theirs.Stories {
		byID[s.ID] = s
	}
	edited = len(theirs.Stories) != len(c.Stories) || !slices.Equal(theirs.AllowedPaths, c.AllowedPaths)
	for i := range c.Stories {
		ours := &c.Stories[i]
		s, kept := byID[ours.ID]
		edited = edited || !slices.Equal(s.Criteria, ours.Criteria)
		if kept {
			ours.Notes = s.Notes
		}
		if s.Done && !ours.Done {
			flagged = append(flagged, s.ID)
		}
	}
	return flagged, edited
}
