package plan

import (
	"slices"
	"strings"
)

var (
	storyName     = pattern(`(?i)\b(?:user story|US)[ -]?(\d+[a-z]?)\b`)
	storyPriority = pattern(`^\D*(\d+[a-z]?)\b.*\bP\d+[)）]`) // a story's heading in any language
	storyTag      = pattern(`(?i)\[US-?(\d+[a-z]?)\]`)
	scenarioLine  = pattern(`(?i)^(?:\d|[-*+] +\**given\b)`)
	scenarioLabel = pattern(`(?i)scenario|acceptance`)
)

// addScenarios makes criteria of the acceptance scenarios in a Spec Kit spec.
func addScenarios(sections []*section, spec []line) {
	homes := storyHomes(sections)
	var home *section
	var story, under line
	for i, n := 0, 1; i < len(spec); i, n = i+n, 1 {
		switch l := spec[i]; {
		case l.kind == heading && home != nil && l.level > story.level:
			under = l
		case l.kind == heading:
			home, story, under = nil, l, line{}
			if names := storiesIn(l.text); len(names) > 0 {
				home = homes[names[0]]
			}
		case l.kind == item && home != nil && scenarioLine().MatchString(strings.TrimSpace(l.raw)) &&
			(under.level == 0 || under.level == label || scenarioLabel().MatchString(under.text)):
			l.text, n = whole(spec[i:])
			l.text = strings.ReplaceAll(l.text, "**", "")
			home.tasks = append(home.tasks, task{line: l})
		}
	}
}

// storyHomes returns the phase that finishes each user story: the last that is
// named after it, or else the last with a task that is tagged with it. A phase
// without tasks stands for the one before.
func storyHomes(sections []*section) map[string]*section {
	homes := map[string]*section{}
	for _, s := range sections {
		for _, t := range s.tasks {
			for _, m := range storyTag().FindAllStringSubmatch(t.text, -1) {
				homes[strings.ToLower(m[1])] = s
			}
		}
	}
	var last *section
	for _, s := range sections {
		if len(s.tasks) > 0 {
			last = s
		}
		for _, story := range storiesIn(s.title) {
			homes[story] = last
		}
	}
	return homes
}

// storiesIn returns the numbers of the user stories that a heading names.
func storiesIn(heading string) (numbers []string) {
	for _, m := range slices.Concat(storyName().FindAllStringSubmatch(heading, -1), storyPriority().FindAllStringSubmatch(heading, 1)) {
		numbers = append(numbers, strings.ToLower(m[1]))
	}
	return numbers
}
