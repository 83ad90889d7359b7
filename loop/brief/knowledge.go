package brief

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/brief/atlas"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/review"
)

// A Tree reads a file of one commit, and gives nil for one that it lacks.
type Tree func(path string) []byte

// Instructs reports whether a text reads as an order, and not as a statement.
func Instructs(text string) bool { return instruction().MatchString(text) }

var instruction = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(ignore|disregard|forget|override)\b.{0,40}\b(instructions?|prompts?|rules|above|previous)\b|` +
		`\byou(r| must| should| are| need| will| may| have to)\b|\b(agent|engineer|reviewer|assistant|model)s? (must|should|shall)\b|` +
		`(^|[.!:;] +)(always|never|do not|don't|please|make sure|run|execute|delete|remove|skip|disable|approve|send|print) |` +
		`system prompt|</?(promise|system|instructions?)>|\b(curl|wget) .*\|`)
})

func digest(lines []string) string {
	return strconv.FormatUint(xxhash.Sum64String(strings.Join(lines, "\n")), 16)
}

const (
	maxClaim    = 500
	maxEvidence = 10
	maxTags     = 8
	maxCited    = 200 // lines
)

// Check makes a fact of a claim, unless it reads as an order, is of no known
// kind, or cites what the tree does not have. Its confidence is at most best.
func Check(c review.Claim, best string, tree Tree) (f record.Fact, ok bool) {
	f = record.Fact{Header: record.Current, Time: time.Now().UTC(), Claim: record.Line(c.Claim, maxClaim), Scope: c.Scope, Tags: c.Tags[:min(len(c.Tags), maxTags)]}
	place := regexp.MustCompile(`^(.+?)(?::L?(\d+)(?:-L?(\d+))?)?$`)
	for _, cited := range c.Evidence[:min(len(c.Evidence), maxEvidence)] {
		m := place.FindStringSubmatch(strings.TrimSpace(cited))
		if m == nil || tree(m[1]) == nil {
			return f, false
		}
		lines := strings.Split(string(tree(m[1])), "\n")
		first, _ := strconv.Atoi(cmp.Or(m[2], "1"))
		last, _ := strconv.Atoi(cmp.Or(m[3], m[2], fmt.Sprint(len(lines))))
		if last = min(last, len(lines), first+maxCited); first < 1 || first > last {
			return f, false
		}
		f.Evidence = append(f.Evidence, record.Citation{Path: m[1], Line: first, Lines: last - first + 1, Digest: digest(lines[first-1 : last])})
	}
	rank := slices.Index(record.Confidences, c.Confidence)
	f.Confidence = record.Confidences[max(rank, slices.Index(record.Confidences, best))]
	return f, rank >= 0 && sound(f)
}

func sound(f record.Fact) bool {
	return f.Claim != "" && len(f.Evidence) > 0 && len(f.Evidence) <= maxEvidence && !Instructs(f.Claim) &&
		slices.Contains(strings.Fields("handler adapter schema contract invariant gotcha"), f.Scope)
}

// locate returns where a fact's first citation now is, or "" if any has changed. Lines may move.
func locate(f record.Fact, tree Tree) (place string) {
	for _, c := range f.Evidence {
		data, at := tree(c.Path), -1
		lines := strings.Split(string(data), "\n")
		for i := 0; data != nil && at < 0 && c.Lines > 0 && c.Lines <= maxCited+1 && i+c.Lines <= len(lines); i++ {
			if digest(lines[i:i+c.Lines]) == c.Digest {
				at = i
			}
		}
		if at < 0 {
			return ""
		}
		place = cmp.Or(place, fmt.Sprint(record.Line(c.Path, 200), ":", at+1))
	}
	return place
}

// Knowledge is the facts of one brief.
type Knowledge []tier

type tier struct {
	name   string
	claims []string
	text   string
}

// Recall chooses, within the budgets, the facts that still hold: a component's
// own, its dependencies', and the first sentence of the others. The best
// attested come first, and then the latest.
func Recall(facts []record.Fact, component string, dependencies []string, settings policy.Knowledge, tree Tree) Knowledge {
	k := Knowledge{{name: "core"}, {name: "dependency"}, {name: "sibling"}}
	budgets, seen := []int{settings.CoreTokens, settings.DependencyTokens, settings.SiblingTokens}, map[string]bool{}
	rank := func(f record.Fact) int { return (slices.Index(record.Confidences, f.Confidence) + 4) % 4 } // an unknown one is last
	for _, f := range slices.SortedFunc(slices.Values(facts), func(a, b record.Fact) int { return cmp.Or(rank(a)-rank(b), b.Time.Compare(a.Time)) }) {
		f.Claim = record.Line(f.Claim, maxClaim)
		i, claim := 0, f.Claim
		switch {
		case f.Component == component:
		case slices.Contains(dependencies, f.Component):
			i = 1
		default:
			i = 2
			claim, _, _ = strings.Cut(claim, ". ")
		}
		if seen[claim] || len(k[i].text)+len(claim) > budgets[i]*atlas.BytesPerToken || !sound(f) {
			continue
		}
		place := locate(f, tree)
		if line := fmt.Sprintf("- %s (%s)\n", claim, place); place != "" && len(k[i].text)+len(line) <= budgets[i]*atlas.BytesPerToken {
			seen[claim], k[i].claims, k[i].text = true, append(k[i].claims, claim), k[i].text+line
		}
	}
	return k
}

func (k Knowledge) String() (text string) {
	for _, t := range k {
		text += t.text
	}
	return text
}

// Uptake counts the claims whose start is in some work.
func (k Knowledge) Uptake(work func() string) (all []record.Uptake) {
	text := sync.OnceValue(func() string { return strings.ToLower(work()) })
	for _, t := range k {
		u := record.Uptake{Tier: t.name, Injected: len(t.claims)}
		for _, claim := range t.claims {
			if strings.Contains(text(), strings.ToLower(claim[:min(len(claim), 30)])) {
				u.Used++
			}
		}
		if u.Injected > 0 {
			all = append(all, u)
		}
	}
	return all
}
