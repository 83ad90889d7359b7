package audit

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/brief"
	"github.com/git-kstrl/git-kstrl/policy"
)

// maxSignatures is how many of one check's failures count.
const maxSignatures = 5

var (
	particulars = regexp.MustCompile(`\S*[/\\]\S*|\b\d+\b|"[^"]*"|` + "`[^`]*`")
	notWord     = regexp.MustCompile(`[^\w.@-]+`)
)

// signatures returns the kinds of failure in a verdict, as check:code, each with an example.
func signatures(r record.Receipt) map[string]record.Finding {
	found := map[string]record.Finding{}
	for _, check := range r.Checks {
		count := 0
		for _, f := range check.Findings {
			code := cmp.Or(f.Rule, particulars.ReplaceAllString(f.Message, ""))
			if slices.ContainsFunc(r.Stories, func(s record.Story) bool { return s.ID == f.Rule }) {
				code = "criterion"
			}
			code = strings.Trim(notWord.ReplaceAllString(code, "-"), "-")
			signature := record.Line(check.Name, 40) + ":" + code[:min(len(code), 60)]
			if _, known := found[signature]; !known && check.Blocks() && !f.Advisory && count < maxSignatures {
				found[signature], count = f, count+1
			}
		}
	}
	return found
}

// work groups receipts into pieces of work: one component in one run. It gives each piece's failures.
func work(receipts []record.Receipt) map[string]map[string]record.Finding {
	pieces := map[string]map[string]record.Finding{}
	for _, r := range receipts {
		if key := r.Run + " " + r.Component; r.Engineer.Name != "" && r.Approval == nil {
			found := signatures(r)
			maps.Copy(found, pieces[key])
			pieces[key] = found
		}
	}
	return pieces
}

// Propose returns a lesson for each failure that recurs in the latest runs and has none, the commonest first.
func Propose(store *gitstore.Store, settings policy.Evolution) ([]record.Lesson, error) {
	runs, err := store.Runs(settings.Lookback)
	known, lessonsErr := store.Filed[record.Lesson](gitstore.Lessons, gitstore.Own)
	var receipts []record.Receipt
	for _, run := range runs {
		receipts = append(receipts, store.ReceiptsOf(run)...)
	}
	pieces, byID := work(receipts), map[string]record.Lesson{}
	for _, key := range slices.Sorted(maps.Keys(pieces)) {
		for signature, example := range pieces[key] {
			id := record.Key(signature)[:8]
			byID[id] = record.Lesson{Header: record.Current, ID: id, Signature: signature, Text: warning(signature, example), Before: record.Rate{Had: byID[id].Before.Had + 1, Of: len(pieces)}}
		}
	}
	for _, lesson := range known {
		delete(byID, lesson.ID)
	}
	proposals := slices.DeleteFunc(slices.AppendSeq([]record.Lesson{}, maps.Values(byID)), func(l record.Lesson) bool { return l.Before.Had < settings.MinFrequency })
	slices.SortFunc(proposals, func(a, b record.Lesson) int {
		return cmp.Or(b.Before.Had-a.Before.Had, cmp.Compare(a.Signature, b.Signature))
	})
	return proposals, cmp.Or(err, lessonsErr)
}

func warning(signature string, example record.Finding) string {
	check, code, _ := strings.Cut(signature, ":")
	text := fmt.Sprintf("The %s check has often rejected work here for %s. Look for that before you claim.", check, code)
	if message := record.Line(example.Message, 200); !brief.Instructs(message) {
		text += fmt.Sprintf(" It last said: %q", message)
	}
	return text
}

// Mechanical reports whether a lesson is about a check that calls no model.
func Mechanical(l record.Lesson) bool {
	return !strings.HasPrefix(l.Signature, "review:") && !strings.HasPrefix(l.Signature, "security:")
}

// Apply files lessons. Only this clone's reach a brief: they are orders, and anyone who can push could write one.
func Apply(store *gitstore.Store, redact gitstore.Redactor, lessons ...record.Lesson) error {
	files := map[string]record.Lesson{}
	for _, l := range lessons {
		l.Header, l.Time, l.ID, l.Text = record.Current, time.Now().UTC(), record.Key(l.Signature)[:8], record.Line(l.Text, 1000)
		files[l.ID] = l
	}
	return store.File(gitstore.Lessons, files, redact)
}

// What is known of a lesson.
const (
	TooEarly = "too few runs to tell"
	Unclear  = "rarer, but it may be chance"
	Helps    = "helps"
	Retired  = "retired"
)

// fairTrial is how many pieces of work a lesson gets before it can be retired.
const fairTrial = 8

// A Trial is a lesson, and how often its failure has occurred in work whose briefs had it.
type Trial struct {
	record.Lesson
	After  record.Rate `json:"after"`
	Status string      `json:"status"`
}

// Lessons returns those that were applied. One is retired when, after a fair
// trial, its failure is as common as before. It then gathers no more evidence, and so stays retired.
func Lessons(store *gitstore.Store) ([]Trial, error) {
	lessons, err := store.Filed[record.Lesson](gitstore.Lessons, gitstore.Own)
	trials, ids := []Trial{}, []string{}
	for _, l := range lessons {
		trials, ids = append(trials, Trial{Lesson: l}), append(ids, l.ID)
	}
	if err != nil || len(lessons) == 0 {
		return trials, err
	}
	stored, err := store.Receipts(ids...)
	for i := range trials {
		t := &trials[i]
		var receipts []record.Receipt
		for _, r := range stored {
			if slices.Contains(r.Lessons, t.ID) && !r.Time.Before(t.Time.Truncate(time.Second)) {
				receipts = append(receipts, r.Receipt)
			}
		}
		for _, failures := range work(receipts) {
			if _, had := failures[t.Signature]; had {
				t.After.Had++
			}
			t.After.Of++
		}
		_, most := Wilson(t.After)
		switch least, _ := Wilson(t.Before); {
		case t.Withdrawn, t.After.Of >= fairTrial && t.After.Had > 0 && t.After.Share() >= t.Before.Share():
			t.Status = Retired
		case t.After.Of < fairTrial:
			t.Status = TooEarly
		case most < least:
			t.Status = Helps
		default:
			t.Status = Unclear
		}
	}
	return trials, err
}

// Wilson returns the 95% interval of a rate.
func Wilson(r record.Rate) (least, most float64) {
	const z = 1.96
	n, p := float64(r.Of), r.Share()
	spread := z * math.Sqrt(n*p*(1-p)+z*z/4)
	return max((n*p+z*z/2-spread)/(n+z*z), 0), min((n*p+z*z/2+spread)/(n+z*z), 1)
}
