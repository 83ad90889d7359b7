package atlas

import (
	"encoding/binary"
	"strings"
)

const (
	maxHistory = 1500 // commits
	maxTouched = 40   // a commit that changes more files says little of any
)

// A change is an earlier commit.
type change struct {
	terms bag    // of its message
	paths string // with a NUL between them
	files []int  // those of them that the chart has
}

// readHistory returns what it can: a shallow or partial clone has less.
func (a *Atlas) readHistory(commit string) []change {
	ids, _ := a.repo.Ancestors(commit, maxHistory)
	var missing []string
	for _, id := range ids {
		if a.cache.get("c"+id) == nil {
			missing = append(missing, id)
		}
	}
	touches, _ := a.repo.Touches(missing)
	for _, touch := range touches {
		counts := tally{}
		if len(touch.Paths) > maxTouched {
			touch.Paths = nil
		}
		counts.add([]byte(touch.Message[:min(len(touch.Message), 600)]), false)
		terms := counts.bag()
		encoded := append(binary.LittleEndian.AppendUint16(nil, uint16(len(terms))), terms...)
		a.cache.put("c"+touch.Commit, append(encoded, strings.Join(touch.Paths, "\x00")...))
	}
	var history []change
	for _, id := range ids {
		if data := a.cache.get("c" + id); len(data) >= 2 {
			end := min(2+int(binary.LittleEndian.Uint16(data)), len(data))
			history = append(history, change{terms: data[2:end], paths: string(data[end:])})
		}
	}
	return history
}

func (c *Chart) placeHistory() {
	for i := range c.history {
		change := &c.history[i]
		for path := range strings.SplitSeq(change.paths, "\x00") {
			if f, ok := c.byPath[path]; ok {
				change.files = append(change.files, f)
			}
		}
	}
}
