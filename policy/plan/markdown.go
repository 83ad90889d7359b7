package plan

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// A section is a heading that becomes a story, with what stands under it.
type section struct {
	heading  line
	id       string
	title    string
	tasks    []task
	commands []string
	rest     []line
}

// A task is a checkbox, which becomes a criterion.
type task struct {
	line
	id      string
	section *section
}

var (
	criteriaHeading = pattern(`(?i)^\PL*acceptance criteria\b`)
	dependsOn       = pattern(`(?i)\(depends on:? (T\d+[a-z]?(?:(?:,| and|, and) ?T\d+[a-z]?)*)\)`)
	titlePrefix     = pattern(`(?i)^(?:implementation )?(?:tasks|plan)(?:$|:| [-–—] ) *`)
)

// markdown reads a plan in any of the Markdown formats, as one component.
func (f file) markdown() (Plan, error) {
	lines, err := f.outline()
	if err != nil {
		return Plan{}, err
	}
	format, ok := f.detect(lines)
	if !ok {
		return Plan{}, fmt.Errorf("%s: %w: it has no list of tasks\nWrite each as `- [ ] text` under a heading such as `## Phase 1`, or give a spec to factory --spec", f.name, ErrNotAPlan)
	}
	front, sections, err := f.sections(format, lines)
	if err != nil {
		return Plan{}, err
	}
	if err := f.declaredCommands(sections); err != nil {
		return Plan{}, err
	}
	stories, err := f.stories(sections, front.commands)
	if err != nil {
		return Plan{}, err
	}
	title := record.Line(titlePrefix().ReplaceAllString(front.title, ""), 200)
	name := f.feature(title)
	p := single(cmp.Or(title, name), BranchFor(name), Component{Stories: stories})
	p.Format = format.name
	if format.design != nil {
		p.Documents = format.design(f)
	}
	if overview := narrative(front.rest); overview != "" {
		p.Documents = append(p.Documents, Document{f.name, overview})
	}
	p.Documents = fit(p.Documents)
	return p, nil
}

// feature returns the name of what the plan is for.
func (f file) feature(title string) string {
	name := strings.TrimSuffix(filepath.Base(f.name), filepath.Ext(f.name))
	if !strings.EqualFold(name, "tasks") && !strings.EqualFold(name, "specs") {
		return name
	}
	if folder := filepath.Dir(f.name); folder != "." {
		return filepath.Base(folder)
	}
	return cmp.Or(title, strings.ToLower(name))
}

// sections divides a plan. What belongs to no story is left in front.
func (f file) sections(format format, lines []line) (front *section, sections []*section, err error) {
	front = &section{}
	manyAtTop := count(lines, func(l line) bool { return l.level == 1 && format.section(l) != nil }) > 1
	current, numbered := front, false
	var under, nearest line // the last heading, with labels and without
	for i, n := 0, 1; i < len(lines); i, n = i+n, 1 {
		l := lines[i]
		if format.countsHidden && (l.kind == code || l.kind == comment) {
			if bare := classify(l.raw); bare.kind == box {
				l.kind, l.text = box, bare.text
			}
		}
		switch {
		case l.kind == heading:
			if under = l; l.level == label {
				break
			}
			if nearest = l; !numbered || l.level <= current.heading.level {
				current, numbered = front, false
			}
			if s := format.section(l); s != nil && !numbered && (l.level > 1 || manyAtTop) {
				current, numbered, sections = s, true, append(sections, s)
				continue
			}
			if l.level == 1 && front.title == "" {
				front.title = l.text
				continue
			}
		case commandsHeading().MatchString(under.text):
			var command string
			if command, n, err = f.command(lines[i:]); err != nil {
				return nil, nil, err
			} else if command != "" {
				current.commands = append(current.commands, command)
				continue
			}
		}
		listed := criteriaHeading().MatchString(under.text)
		t := task{line: l, id: format.taskID(l.text)}
		if !format.isTask(t, numbered, listed) {
			current.rest = append(current.rest, l)
			continue
		}
		if current == front {
			current = &section{heading: cmp.Or(nearest, l), title: cmp.Or(nearest.text, "Tasks")}
			sections = append(sections, current)
		}
		t.text, n = whole(lines[i:])
		t.section, t.ticked = current, t.ticked || format.isExample(t)
		current.tasks = append(current.tasks, t)
	}
	sections, err = format.finish(f, sections)
	return front, sections, err
}

// stories makes a story of each section, and puts them in order.
func (f file) stories(sections []*section, everywhere []string) ([]Story, error) {
	var tasks []task
	taken := map[string]int{}
	for _, s := range sections {
		if s.id == "" { // a heading with no number may well be repeated
			name := Slug(s.title)
			if s.id = name; taken[name] > 0 {
				s.id = fmt.Sprintf("%s-%d", name, taken[name]+1)
			}
			taken[name]++
		}
		tasks = append(tasks, slices.DeleteFunc(slices.Clone(s.tasks), func(t task) bool { return t.id == "" })...)
	}
	if _, flaw := arrange(tasks, "task", 10*maxStories, func(t task) (string, []string) { return t.id, t.needs() }); flaw != nil {
		return nil, f.errorAt(tasks[flaw.index].line, "%v", flaw)
	}
	homes := map[string]*section{}
	for _, t := range tasks {
		homes[strings.ToLower(t.id)] = t.section
	}
	stories := make([]Story, len(sections))
	for i, s := range sections {
		stories[i] = s.story(homes)
		stories[i].Commands = append(slices.Clip(everywhere), s.commands...)
	}
	stories, flaw := orderStories(stories)
	if flaw != nil {
		return nil, f.errorAt(sections[flaw.index].heading, "%v", flaw)
	}
	return stories, nil
}

// needs returns the ids of the tasks that a task says it depends on.
func (t task) needs() []string {
	m := dependsOn().FindStringSubmatch(t.text)
	if m == nil || t.id == "" || t.id[0] != 'T' {
		return nil
	}
	return strings.Fields(strings.NewReplacer(",", " ", " and", " ").Replace(strings.ToLower(m[1])))
}

// story is done when all its boxes are ticked. Ticks never change its criteria.
func (s *section) story(homes map[string]*section) Story {
	story := Story{ID: s.id, Title: record.Line(cmp.Or(s.title, s.heading.text), 200), Description: narrative(s.rest)}
	open := map[string]bool{}
	for _, t := range s.tasks {
		if t.kind == box {
			open[t.text] = open[t.text] || !t.ticked
		}
	}
	var ticked []string
	story.Done = len(open) > 0
	for _, t := range s.tasks {
		story.Criteria = append(story.Criteria, t.text)
		if open[t.text] {
			story.Done = false
		} else if t.kind == box {
			story.Ticked, ticked = append(story.Ticked, t.text), append(ticked, cmp.Or(t.id, record.Line(t.text, 80)))
		}
		if t.id != "" {
			story.Tasks = append(story.Tasks, t.id)
		}
		for _, need := range t.needs() {
			if home := homes[need]; home != s && !slices.Contains(story.DependsOn, home.id) {
				story.DependsOn = append(story.DependsOn, home.id)
			}
		}
	}
	if story.Done {
		story.Ticked = nil
	} else if len(ticked) > 0 {
		story.Description = strings.TrimSpace(story.Description + "\n\nThe plan marks these as done already: " + strings.Join(ticked, "; "))
	}
	return story
}

func (f file) errorAt(l line, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", f.name, l.number, fmt.Sprintf(format, args...))
}
