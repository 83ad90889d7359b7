package audit

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// How many rows a report's lists have.
const (
	topFindings = 10
	lastDays    = 30
)

// A Report sums up the runs in which an agent worked.
type Report struct {
	Runs           int          `json:"runs"`
	Accepted       int          `json:"accepted"`
	AcceptanceRate float64      `json:"acceptance_rate"`
	Attempts       int          `json:"attempts"`
	Changes        int          `json:"accepted_changes"` // steps
	Usage          record.Usage `json:"usage"`
	PerChange      record.Usage `json:"per_accepted_change"`
	States         []Count      `json:"states"`
	Findings       []Count      `json:"findings"` // by the number of verdicts that had each
	Days           []Day        `json:"days"`
}

// A Count is one bar of a chart.
type Count struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

// A Day is the runs that began on one date, in UTC.
type Day struct {
	Date     string `json:"date"`
	Runs     int    `json:"runs"`
	Accepted int    `json:"accepted"`
}

// Summarize reads the whole history.
func Summarize(store *gitstore.Store) (Report, error) {
	runs, err := store.Runs(-1)
	receipts, receiptsErr := store.Receipts()
	if err = cmp.Or(err, receiptsErr); err != nil {
		return Report{}, err
	}
	r, states, findings, approved := Report{Days: []Day{}}, map[string]int{}, map[string]int{}, map[string]bool{}
	for _, receipt := range receipts {
		if receipt.Engineer.Name == "" {
			continue
		}
		if receipt.Verdict == record.Accepted {
			if r.Changes++; receipt.Approval != nil {
				approved[strings.Split(receipt.Approval.Receipt, ".")[0]] = true
			}
		}
		kinds := map[string]bool{}
		for _, check := range receipt.Checks {
			for _, f := range check.Findings {
				if check.Blocks() && !f.Advisory {
					kinds[record.Line(check.Name+": "+f.Rule, 80)] = true
				}
			}
		}
		for kind := range kinds {
			findings[kind]++
		}
	}
	for _, run := range slices.Backward(runs) {
		if run.Attempts() == 0 {
			continue
		}
		if run.State == record.Held && approved[run.ID] {
			run.State = record.Accepted
		}
		date := run.Started.UTC().Format(time.DateOnly)
		if len(r.Days) == 0 || r.Days[len(r.Days)-1].Date != date {
			r.Days = append(r.Days, Day{Date: date})
		}
		day := &r.Days[len(r.Days)-1]
		r.Runs, r.Attempts, day.Runs = r.Runs+1, r.Attempts+run.Attempts(), day.Runs+1
		r.Usage.Add(run.Usage)
		if states[record.Line(string(run.State), 20)]++; run.State == record.Accepted {
			r.Accepted, day.Accepted = r.Accepted+1, day.Accepted+1
		}
	}
	r.AcceptanceRate = float64(r.Accepted) / float64(max(r.Runs, 1))
	if r.Changes > 0 {
		r.PerChange = record.Usage{Tokens: r.Usage.Tokens / int64(r.Changes), CostUSD: r.Usage.CostUSD / float64(r.Changes), LowerBound: r.Usage.LowerBound}
	}
	r.States, r.Findings, r.Days = commonest(states), commonest(findings), r.Days[max(len(r.Days)-lastDays, 0):]
	return r, nil
}

func commonest(counts map[string]int) []Count {
	list := []Count{}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		list = append(list, Count{name, counts[name]})
	}
	slices.SortStableFunc(list, func(a, b Count) int { return b.Count - a.Count })
	return list[:min(len(list), topFindings)]
}

// Figures lists the headline numbers, each as a label and a value.
func (r Report) Figures() [][]string {
	attempts, cost := "none accepted", "none accepted"
	if r.Changes > 0 {
		attempts, cost = fmt.Sprintf("%.1f", float64(r.Attempts)/float64(r.Changes)), r.PerChange.Cost()
	}
	return [][]string{
		{"Runs", fmt.Sprint(r.Runs)},
		{"Accepted", fmt.Sprintf("%.0f%%", 100*r.AcceptanceRate)},
		{"Accepted changes", fmt.Sprint(r.Changes)},
		{"Attempts per change", attempts},
		{"Cost per change", cost},
		{"Cost in all", r.Usage.Cost()},
	}
}

// Markdown gives the report as tables.
func (r Report) Markdown() string {
	var b strings.Builder
	b.WriteString("# kstrl report\n\n| | |\n|---|--:|\n")
	for _, figure := range r.Figures() {
		fmt.Fprintf(&b, "| %s | %s |\n", figure[0], figure[1])
	}
	asCode := strings.NewReplacer("`", "'", "|", `\|`) // so that it stays text
	for _, table := range []struct {
		heading string
		rows    []Count
	}{{"How runs ended | Runs", r.States}, {"Commonest findings | Verdicts", r.Findings}} {
		fmt.Fprintf(&b, "\n| %s |\n|---|--:|\n", table.heading)
		for _, row := range table.rows {
			fmt.Fprintf(&b, "| `%s` | %d |\n", asCode.Replace(row.Name), row.Count)
		}
	}
	return b.String()
}

//go:embed report.html
var page string

// HTML writes the report as one page that needs nothing else.
func (r Report) HTML(w io.Writer) error {
	busiest := 1
	for _, day := range r.Days {
		busiest = max(busiest, day.Runs)
	}
	return template.Must(template.New("").Funcs(template.FuncMap{
		"percent": func(n, of int) int { return 100 * n / max(of, 1) },
		"busiest": func() int { return busiest },
	}).Parse(page)).Execute(w, r)
}
