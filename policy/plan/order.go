package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

const (
	maxStories    = 10_000
	maxComponents = 1000
)

// A flaw is a complaint about the item at an index, whose reader knows its line.
type flaw struct {
	index int
	error
}

func flawAt(index int, format string, args ...any) *flaw {
	return &flaw{index, fmt.Errorf(format, args...)}
}

// arrange keeps items in their order, but moves up whatever one depends on.
// Ids match in any letter case, and dependencies are respelled to suit.
func arrange[T any](items []T, noun string, limit int, links func(T) (id string, needs []string)) ([]T, *flaw) {
	if len(items) > limit {
		return nil, flawAt(limit, "the plan is over the limit of %s\nSplit it", record.Count(limit, noun))
	}
	index := map[string]int{}
	for i, item := range items {
		id, _ := links(item)
		if _, taken := index[strings.ToLower(id)]; taken {
			return nil, flawAt(i, "two %s have the id %s\nGive each its own", strings.TrimPrefix(record.Count(2, noun), "2 "), id)
		}
		index[strings.ToLower(id)] = i
	}
	ordered := make([]T, 0, len(items))
	met, placed := make([]bool, len(items)), make([]bool, len(items))
	var trail []string
	var place func(int) *flaw
	place = func(i int) *flaw {
		id, needs := links(items[i])
		if placed[i] {
			return nil
		}
		if trail = append(trail, id); met[i] {
			cycle := strings.Join(trail[slices.Index(trail, id):], " -> ")
			return flawAt(i, "%s depends on itself, through the cycle %s\nRemove one of those dependencies", id, record.Clip(cycle, 300))
		}
		met[i] = true
		for n, need := range needs {
			first, known := index[strings.ToLower(strings.TrimSpace(need))]
			if !known {
				return flawAt(i, "%s depends on %s, which is not in the plan\nCorrect or remove that dependency", id, record.Line(need, 80))
			}
			if spelled, _ := links(items[first]); spelled != need {
				needs[n] = spelled
			}
			if flaw := place(first); flaw != nil {
				return flaw
			}
		}
		placed[i], trail, ordered = true, trail[:len(trail)-1], append(ordered, items[i])
		return nil
	}
	for i := range items {
		if flaw := place(i); flaw != nil {
			return nil, flaw
		}
	}
	return ordered, nil
}

// orderStories arranges stories, and numbers their priorities to match.
func orderStories(stories []Story) ([]Story, *flaw) {
	ordered, flaw := arrange(stories, "story", maxStories, func(s Story) (string, []string) { return s.ID, s.DependsOn })
	for i := range ordered {
		ordered[i].Priority = i + 1
	}
	return ordered, flaw
}

// Order returns components so that each comes after those that it depends on.
// It refuses a malformed or repeated id, an unknown dependency and a cycle.
func Order(components []Component) ([]Component, error) {
	ordered, flaw := orderComponents(components)
	if flaw != nil {
		return nil, flaw.error
	}
	return ordered, nil
}

var refWord = pattern(`^[[:alnum:]][\w.-]*$`)

// fitsRef reports whether a word can stand as it is in a path and in a ref.
func fitsRef(word string) bool {
	return len(word) <= 64 && refWord().MatchString(word) &&
		!strings.Contains(word, "..") && !strings.HasSuffix(word, ".") && !strings.HasSuffix(word, ".lock")
}

func orderComponents(components []Component) ([]Component, *flaw) {
	for i, c := range components {
		if !fitsRef(c.ID) {
			return nil, flawAt(i, "%q cannot be a component's id\nUse up to 64 letters, digits, hyphens, underscores and single dots, such as auth-api", record.Line(c.ID, 80))
		}
	}
	return arrange(components, "component", maxComponents, func(c Component) (string, []string) { return c.ID, c.DependsOn })
}
