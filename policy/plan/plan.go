// Package plan reads what a run is to do, from a file or from one task.
package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// A Plan is the work for one branch. Each component comes after those that it
// depends on.
type Plan struct {
	record.Header
	Title      string      `json:"title"`
	Branch     string      `json:"branch"`
	Base       string      `json:"baseBranch,omitempty"` // where it starts, if not at HEAD
	Source     string      `json:"source,omitempty"`     // its file, as the repository names it
	Format     string      `json:"format,omitempty"`
	Documents  []Document  `json:"documents,omitempty"` // the most important first
	Components []Component `json:"components"`
	Issue      int         `json:"issue,omitempty"`    // the one that asks for it
	Labelled   bool        `json:"labelled,omitempty"` // by a label, so that its text may be a stranger's
	Goal       *Goal       `json:"goal,omitempty"`
}

// A Goal is an end for which the steps are planned one at a time.
type Goal struct {
	Text    string `json:"text"`
	Command string `json:"command"` // passes when it is reached
	Steps   int    `json:"steps"`   // the most that it may take
}

// A Document is a part of a plan's design, which the engineer is given to read.
type Document struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// A Component is the work that one loop does. Its stories are in the order in
// which they are to be done.
type Component struct {
	ID           string    `json:"id"`
	Title        string    `json:"title,omitempty"`
	Description  string    `json:"description,omitempty"`
	DependsOn    []string  `json:"dependencies,omitempty"`
	PRDPath      string    `json:"prdPath,omitempty"`    // where a manifest has its stories
	Scaffold     string    `json:"scaffold,omitempty"`   // a command to run before the first turn
	Checkpoint   bool      `json:"checkpoint,omitempty"` // a person sees its work before it is merged
	AllowedPaths []string  `json:"allowedPaths,omitempty"`
	Fixtures     []Fixture `json:"fixtures,omitempty"`
	Stories      []Story   `json:"userStories"`
}

// A Story is one piece of work, with the criteria by which it is judged.
type Story struct {
	ID             string   `json:"id"`
	Title          string   `json:"title"`
	Description    string   `json:"description,omitempty"`
	Criteria       []string `json:"acceptanceCriteria"`
	Tasks          []string `json:"tasks,omitempty"`  // the ids that a Markdown plan gives them
	Ticked         []string `json:"ticked,omitempty"` // those that it marks as met, which are not judged
	Priority       int      `json:"priority"`
	DependsOn      []string `json:"dependsOn,omitempty"`
	MayChangeTests []string `json:"mayChangeTests,omitempty"`
	Commands       []string `json:"validationCommands,omitempty"` // checks of this story and every later one
	Done           bool     `json:"passes"`
	Notes          string   `json:"notes"`
}

// Ref returns the story as a receipt names it.
func (s Story) Ref() record.Story {
	return record.Story{ID: s.ID, Title: s.Title, Criteria: record.Digest(s.Criteria), Tasks: strings.Join(s.Tasks, " ")}
}

// Unticked returns the criteria that are still to be judged.
func (s Story) Unticked() []string {
	return slices.DeleteFunc(slices.Clone(s.Criteria), func(c string) bool { return slices.Contains(s.Ticked, c) })
}

// Open returns the stories that are not done.
func (c Component) Open() []Story {
	return slices.DeleteFunc(slices.Clone(c.Stories), func(s Story) bool { return s.Done })
}

// IDs returns the ids of stories.
func IDs(stories []Story) []string {
	ids := make([]string, len(stories))
	for i, s := range stories {
		ids[i] = s.ID
	}
	return ids
}

func single(title, branch string, c Component) Plan {
	c.ID = "main"
	return Plan{Header: record.Current, Title: title, Branch: branch, Components: []Component{c}}
}

var notSlug = pattern(`[^a-z0-9]+`)

// Slug returns a short name for a text, fit for a branch.
func Slug(text string) string {
	s := strings.Trim(notSlug().ReplaceAllString(strings.ToLower(text), "-"), "-")
	if len(s) > 40 {
		s = s[:max(strings.LastIndex(s[:41], "-"), 20)]
	}
	return cmp.Or(strings.Trim(s, "-"), "task")
}

// BranchFor returns the branch of a project or feature, whose name is kept if
// git allows it.
func BranchFor(name string) string {
	if fitsRef(name) {
		return "kstrl/" + name
	}
	return "kstrl/" + Slug(name)
}

// FromTask returns a plan of one story, whose criterion is the text. The title
// and the branch's name are taken from public, which is the text as it may be
// shown to anyone.
func FromTask(text, public string) Plan {
	firstLine, _, _ := strings.Cut(strings.TrimSpace(public), "\n")
	title := record.Line(firstLine, 200)
	story := Story{ID: "US-001", Title: title, Criteria: []string{strings.TrimSpace(text)}, Priority: 1}
	return single(title, "kstrl/"+Slug(title), Component{Stories: []Story{story}})
}
