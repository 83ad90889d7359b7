package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

const (
	maxStories = 10_000
	unranked   = math.MaxInt32 // the priority of a story that has none
)

// ParsePRD reads a prd.json in the dialect of kstrl, Ralph or ralph-tui. Errors
// start with name and the line.
func ParsePRD(name string, data []byte) (Plan, error) {
	d := newDocument(name, data)
	var c Component
	var title, branch string
	var metadata json.RawMessage
	var everywhere []string
	starts := map[string]int{} // of each story, by its id in lower case
	listed := false

	d.object("the plan",
		field{"project", d.text(&title)},
		field{"name", d.text(&title)},
		field{"branchName", d.text(&branch)},
		field{"description", d.text(&c.Description)},
		field{"allowedPaths", d.texts(&c.AllowedPaths)},
		field{"mayChangeTests", d.texts(&everywhere)},
		field{"fixtures", func(key string) { d.list(key, func() { c.Fixtures = append(c.Fixtures, readFixture(d)) }) }},
		field{"metadata", d.raw(&metadata)},
		field{"userStories", func(key string) {
			listed = true
			d.list(key, func() { c.Stories = append(c.Stories, readStory(d, starts)) })
		}},
	)
	if !listed {
		d.failAt(0, "the plan has no userStories\nAdd a list of stories, each with an id, a title and acceptanceCriteria")
	}
	c.Stories = order(d, c.Stories, starts)
	for i := range c.Stories {
		c.Stories[i].Priority = i + 1
		c.Stories[i].MayChangeTests = slices.Concat(everywhere, c.Stories[i].MayChangeTests)
	}
	if title == "" && len(c.Stories) == 1 {
		title = c.Stories[0].Title
	}
	return single(record.Line(cmp.Or(title, record.Count(len(c.Stories), "story")), 200), strings.TrimSpace(branch), c), d.err
}

func readStory(d *document, starts map[string]int) Story {
	s := Story{Priority: unranked}
	var labels []string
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
		field{"labels", d.texts(&labels)},
	)
	s.ID = strings.TrimSpace(s.ID)
	_, taken := starts[strings.ToLower(s.ID)]
	switch {
	case s.ID == "" || strings.TrimSpace(s.Title) == "":
		d.fail("the story that ends here lacks an id or a title\nGive it both")
	case s.ID != record.Line(s.ID, 100):
		d.failAt(start, "a story's id must be one short line\nUse one such as US-001")
	case taken:
		d.failAt(start, "two stories have the id %s\nGive each its own", s.ID)
	case len(starts) == maxStories:
		d.failAt(start, "the plan is over the limit of %d stories\nSplit it", maxStories)
	}
	starts[strings.ToLower(s.ID)] = start
	if len(s.Criteria) == 0 {
		s.Criteria = []string{s.Title}
	}
	return s
}

// order sorts stories by priority, and moves up whatever one depends on.
func order(d *document, stories []Story, starts map[string]int) []Story {
	slices.SortStableFunc(stories, func(a, b Story) int { return cmp.Compare(a.Priority, b.Priority) })
	byID := map[string]*Story{}
	for i, s := range stories {
		byID[strings.ToLower(s.ID)] = &stories[i]
	}
	ordered := make([]Story, 0, len(stories))
	placed := map[*Story]bool{} // false while its dependencies are being placed
	var place func(*Story)
	place = func(s *Story) {
		start := starts[strings.ToLower(s.ID)]
		if done, met := placed[s]; met {
			if !done {
				d.failAt(start, "%s depends on itself, through a cycle\nRemove one dependsOn entry of the cycle", s.ID)
			}
			return
		}
		placed[s] = false
		for i, id := range s.DependsOn {
			first := byID[strings.ToLower(strings.TrimSpace(id))]
			if first == nil {
				d.failAt(start, "%s depends on %s, which is not in the plan\nCorrect its dependsOn", s.ID, record.Line(id, 80))
				return
			}
			s.DependsOn[i] = first.ID
			place(first)
		}
		placed[s] = true
		ordered = append(ordered, *s)
	}
	for i := range stories {
		place(&stories[i])
	}
	return ordered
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
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(prd{branch, c.Description, c.AllowedPaths, c.Fixtures, c.Stories}) // plain data
	return b.Bytes()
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
