package report

import (
	"regexp"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

var (
	mochaCount   = regexp.MustCompile(`^ +\d+ failing$`)
	mochaHeading = regexp.MustCompile(`^  \d+\) (.+)`)
)

// mocha reads the list of failures that follows their count. A heading has one
// line for each title, and ends in a colon.
type mocha struct {
	failures
	listing bool
	titles  []string
}

func (m *mocha) line(text string) {
	if !m.listing {
		m.listing = strings.HasSuffix(text, " failing") && mochaCount.MatchString(text)
		return
	}
	if heading := mochaHeading.FindStringSubmatch(text); heading != nil {
		m.end()
		m.titles, text = []string{}, heading[1]
	}
	if m.titles == nil {
		m.account(strings.TrimSpace(text))
		return
	}
	title, last := strings.CutSuffix(strings.TrimSpace(text), ":")
	if m.titles = append(m.titles, title); last || len(m.titles) > 20 {
		m.current, m.titles = &record.Finding{Rule: strings.Join(m.titles, " > "), Hint: testHint}, nil
	}
}
