package plan

import (
	"fmt"
	"path"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// Errand is the format of a plan that kstrl makes for one command. Like a task,
// it gets a fresh branch.
const Errand = "errand"

func errand(title, branch string, c Component) Plan {
	p := single(record.Line(title, 200), branch, c)
	p.Format = Errand
	return p
}

// Understand returns the plan that writes the codebase map, and may write nothing else.
func Understand(mapPath string) Plan {
	return errand("Map the codebase", "kstrl/understand", Component{AllowedPaths: []string{mapPath}, Stories: []Story{{
		ID: "US-001", Title: "Map the codebase", Priority: 1,
		Description: "Read the repository and write " + mapPath + " for an engineer who is new to it. If it exists, correct and extend it. Change no other file.",
		Criteria: []string{
			mapPath + " says what the project does, where it starts, and what each main folder is for",
			"It says how to build and test, and names the conventions and pitfalls that a change must respect",
			"Its statements cite the files that they rest on",
		},
	}}})
}

// Pursue returns the plan for a goal, which has no story yet.
func Pursue(goal Goal, public string) Plan {
	p := errand(public, "kstrl/"+Slug(public), Component{Description: "Each story is one step towards this goal: " + goal.Text, Stories: []Story{}})
	p.Goal = &goal
	return p
}

// ForIssue returns the plan of one story that resolves an issue.
func ForIssue(number int, title, body string) Plan {
	title = record.Line(title, 200)
	story := Story{ID: fmt.Sprint("issue-", number), Title: title, Description: record.Clip(body, 64<<10), Criteria: []string{"What the issue asks for is done: " + title}, Priority: 1}
	p := single(title, fmt.Sprint("kstrl/issue-", number), Component{Stories: []Story{story}})
	p.Issue = number
	return p
}

// Repair returns the plan of the nth story that mends what was found in a branch's pull request.
func Repair(branch string, n int, criteria []string, details string) Plan {
	story := Story{ID: fmt.Sprint("repair-", n), Title: "Mend what the pull request's checks and reviewers found", Description: details, Criteria: criteria, Priority: 1}
	return single("Repair "+branch, branch, Component{Stories: []Story{story}})
}

// Feature returns a plan with a study of the code before all its work. If gated,
// a person reads the study first.
func Feature(p Plan, gated bool) (Plan, error) {
	notes := path.Join("scripts/kstrl/feature", Slug(p.Title), "understand.md")
	story := Story{
		ID: "US-000", Title: "Understand " + p.Title, Priority: 1,
		Description: "Implement nothing yet. Study the code that this feature will touch, and write " + notes + " for whoever builds it:\n",
		Criteria: []string{
			notes + " names the files and interfaces that the feature touches, and the tests that cover them",
			"It proposes an approach, and lists the risks and the open questions",
		},
	}
	p.Components = slices.Clone(p.Components)
	for i := range p.Components {
		c := &p.Components[i]
		for _, s := range c.Stories {
			story.Description += fmt.Sprintf("\n%s: %s %q", s.ID, s.Title, s.Criteria)
		}
		c.DependsOn, c.Description = append(slices.Clip(c.DependsOn), "understand"), "Read "+notes+" first.\n\n"+c.Description
	}
	study := Component{ID: "understand", AllowedPaths: []string{notes}, Checkpoint: gated, Stories: []Story{story}}
	var err error
	p.Components, err = Order(append([]Component{study}, p.Components...))
	return p, err
}

// Whole returns all of a plan as one component, with no story done.
func (p Plan) Whole() Component {
	whole, anywhere := Component{ID: "main"}, false
	for _, c := range p.Components {
		anywhere = anywhere || len(c.AllowedPaths) == 0
		whole.AllowedPaths, whole.Fixtures = append(whole.AllowedPaths, c.AllowedPaths...), append(whole.Fixtures, c.Fixtures...)
		for _, story := range c.Stories {
			if story.Done = false; len(p.Components) > 1 {
				story.ID = c.ID + "/" + story.ID
			}
			whole.Stories = append(whole.Stories, story)
		}
	}
	if anywhere {
		whole.AllowedPaths = nil
	}
	return whole
}

// Commands returns the validation commands of a component's stories, each once.
func (c Component) Commands() (commands []string) {
	for _, story := range c.Stories {
		for _, command := range story.Commands {
			if !slices.Contains(commands, command) {
				commands = append(commands, command)
			}
		}
	}
	return commands
}

// Commands returns every command line that running the plan would start.
func (p Plan) Commands() (commands []string) {
	if p.Goal != nil {
		commands = append(commands, p.Goal.Command)
	}
	for _, c := range p.Components {
		commands = append(append(commands, c.Scaffold), c.Commands()...)
		for _, fixture := range c.Fixtures {
			commands = append(commands, fixture.Input.Command)
		}
	}
	return slices.DeleteFunc(commands, func(command string) bool { return command == "" })
}
