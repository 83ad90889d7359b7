package plan

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A format is one tool's way to write a plan in Markdown.
type format struct {
	name         string
	headings     func() *regexp.Regexp // of stories; the groups are a word, a number and a title
	ids          func() *regexp.Regexp // of tasks
	countsHidden bool                  // a checkbox in code or in a comment is a task too
	design       func(file) []Document
}

const (
	headingNumber = `(\d+(?:\.\d+)*[a-z]?)\b`
	headingTitle  = `[ .:：)–—-]*(.*)`
)

var (
	phaseHeading = pattern(`(?i)^[^\pL\pN]*(phase) ` + headingNumber + headingTitle)
	taskHeading  = pattern(`(?i)^(?:\[.\]|[^\pL\pN])*(task |iteration |T-?)(\d[\w.]*|[\w.-]+:)` + headingTitle)
	anyHeading   = pattern(`(?i)^[^\pL\pN]*(?:(phase|task|step|milestone) )?` + headingNumber + headingTitle)
	serialID     = pattern(`(?i)^(?:\[\w+\] ?)*?[*\x60[]*(T-?\d+(?:\.\d+)*[a-z]?(?:-\w+)?)\b`)
	dottedID     = pattern(`(?i)^\**(\d+(?:\.\d+[a-z]?)+)[*.:)]* `)
	headingMark  = pattern(`\[[ xX]\]|✅`)
	quotedBox    = pattern(`\[[ xX]\]`)
)

var (
	specKit    = format{name: "speckit", headings: phaseHeading, ids: serialID, design: specKitDesign}
	openSpec   = format{name: "openspec", headings: anyHeading, ids: dottedID, design: openSpecDesign, countsHidden: true}
	specstride = format{name: "specstride", headings: phaseHeading}
	ralphex    = format{name: "ralphex", headings: taskHeading}
	checklist  = format{name: "checklist", headings: anyHeading}
)

// detect tells the format by the file's place, and then by its text. A spec may
// have checkboxes too, so by themselves they make a plan only if they are most
// of it, or if it is named as one.
func (f file) detect(lines []line) (format, bool) {
	hasIDs := func(format format) bool {
		return slices.ContainsFunc(lines, func(l line) bool { return l.kind == box && format.taskID(l.text) != "" })
	}
	hasHeadings := func(format format) bool {
		return slices.ContainsFunc(lines, func(l line) bool { return l.level > 1 && format.section(l) != nil })
	}
	name := "/" + strings.ToLower(f.name)
	boxes := count(lines, func(l line) bool { return l.kind == box })
	switch {
	case boxes > 0 && strings.Contains(name, "/openspec/changes/") && filepath.Base(name) == "tasks.md":
		return openSpec, true
	case hasIDs(specKit):
		return specKit, true
	case hasHeadings(ralphex):
		return ralphex, true
	case hasHeadings(specstride) && count(lines, func(l line) bool { return l.kind == heading && criteriaHeading().MatchString(l.text) }) > 0:
		return specstride, true
	case hasIDs(openSpec):
		return openSpec, true
	}
	words := count(lines, func(l line) bool { return (l.kind == prose || l.kind == item) && l.text != "" })
	named := filepath.Base(name) == "tasks.md" || strings.Contains(name, "/plans/")
	return checklist, boxes > 0 && (named || boxes >= words || hasHeadings(specstride))
}

// section returns the story that a heading opens, if it opens one.
func (m format) section(l line) *section {
	if l.kind != heading || l.level == label {
		return nil
	}
	match := m.headings().FindStringSubmatch(l.text)
	if match == nil {
		return nil
	}
	word, number := strings.ToLower(strings.TrimSpace(match[1])), strings.ToLower(strings.TrimRight(match[2], ":."))
	s := &section{heading: l, id: strings.TrimPrefix(word+"-"+number, "-"), title: match[3]}
	serial := word == "t" || word == "t-"
	if serial {
		s.id = strings.ToUpper(word) + number
	}
	if !fitsRef(s.id) || serial && !serialID().MatchString(s.id) {
		return nil
	}
	return s
}

func (m format) taskID(text string) string {
	if m.ids == nil {
		return ""
	}
	match := m.ids().FindStringSubmatch(text)
	if match == nil {
		return ""
	}
	return strings.ToUpper(match[1][:1]) + strings.ToLower(match[1][1:])
}

// isTask says which lines are criteria, given whether they stand in a story,
// and under a heading of acceptance criteria.
func (m format) isTask(t task, inStory, listed bool) bool {
	switch m.name {
	case specstride.name, ralphex.name:
		return inStory && (t.kind == box || t.kind == item && listed)
	case specKit.name:
		return t.kind == box && (inStory || t.id != "")
	}
	return t.kind == box
}

// isExample reports a task that ralphex never waits for.
func (m format) isExample(t task) bool {
	return m.name == ralphex.name && quotedBox().MatchString(t.text)
}

// finish deals with the sections that have no tasks, and adds the criteria that
// are kept in other files.
func (m format) finish(f file, sections []*section) ([]*section, error) {
	for _, s := range sections {
		switch {
		case len(s.tasks) > 0:
		case m.name == specstride.name:
			return nil, f.errorAt(s.heading, "%s has no acceptance criteria\nList them as `- [ ] text` under `### Acceptance criteria`", s.id)
		case m.name == ralphex.name:
			s.title = strings.TrimSpace(headingMark().ReplaceAllString(cmp.Or(s.title, s.heading.text), ""))
			mark := headingMark().FindString(s.heading.text)
			s.tasks = []task{{kind: box, text: cmp.Or(s.title, s.id), ticked: mark != "" && mark != "[ ]"}}
		}
	}
	if m.name == specKit.name {
		for _, spec := range f.documents(f.beside("spec.md")) {
			lines, err := file{name: spec.Path, data: []byte(spec.Text)}.outline()
			if err != nil {
				return nil, err
			}
			addScenarios(sections, lines)
		}
	}
	return slices.DeleteFunc(sections, func(s *section) bool { return len(s.tasks) == 0 }), nil
}

func specKitDesign(f file) []Document {
	return f.documents(f.beside("../../.specify/memory/constitution.md"), f.beside("spec.md"), f.beside("plan.md"), f.beside("contracts"),
		f.beside("data-model.md"), f.beside("research.md"), f.beside("quickstart.md"), f.beside("checklists"))
}

// openSpecDesign ends with the current spec of each capability that changes.
func openSpecDesign(f file) []Document {
	deltas := f.documents(f.beside("specs"))
	var current []string
	for _, delta := range deltas {
		current = append(current, f.beside(filepath.Join("../../specs", strings.TrimPrefix(delta.Path, f.beside("specs")))))
	}
	return slices.Concat(f.documents(f.beside("proposal.md")), deltas, f.documents(f.beside("design.md")), f.documents(current...))
}
