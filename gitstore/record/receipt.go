package record

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// State is where a run or component stands. Accepted, Rejected and Held are
// also the verdicts on a candidate.
type State string

// The states.
const (
	Running     State = "running"
	Accepted    State = "accepted"
	Rejected    State = "rejected"
	Held        State = "held"
	Interrupted State = "interrupted"

	Pending State = "pending" // a component that has not started
	Blocked State = "skipped" // one that cannot, because a dependency was not accepted
)

// ReceiptTrailer ties a delivered commit to its receipt.
const ReceiptTrailer = "Kstrl-Receipt"

// A Receipt records one verdict: a fact about a tree, given a base, a plan and
// a config.
type Receipt struct {
	Header
	ID        string    `json:"id"` // the run's id, a dot, and a count within the run
	Run       string    `json:"run"`
	Component string    `json:"component"`
	Attempt   int       `json:"attempt"`
	Time      time.Time `json:"time"`
	Verdict   State     `json:"verdict"`
	Reason    string    `json:"reason"`
	Stories   []Story   `json:"stories"`
	Title     string    `json:"title,omitempty"` // of a merge, or a commit that was judged without a plan

	Base     string   `json:"base"` // the commit that the change was made on
	BaseTree string   `json:"base_tree"`
	Tree     string   `json:"tree"`
	Patch    string   `json:"patch"`            // digest of the added and removed lines
	Branch   string   `json:"branch"`           // "" for a commit that was judged as it is
	Commit   string   `json:"commit,omitempty"` // the step, if accepted; or the commit that was judged as it is
	Origin   string   `json:"origin,omitempty"` // at a checkpoint: the commit at which the component began
	Merged   []Merged `json:"merged,omitempty"` // for a merge: its parents after Base
	Pins

	Gates     Gates             `json:"gates"`
	Checks    []Check           `json:"checks"`
	Runs      []SuiteRun        `json:"suite_runs,omitempty"`
	Snapshots map[string]string `json:"snapshots,omitempty"` // digests of fixtures' output, by digest of the fixture
	Contested []string          `json:"contested,omitempty"` // the files that a held verdict is about
	Approval  *Approval         `json:"approval,omitempty"`
	Engineer  Agent             `json:"engineer,omitzero"`
	Refusals  int               `json:"refusals,omitempty"` // the engineer's, in all the component's turns
	Review    *Review           `json:"review,omitempty"`
	Security  Agent             `json:"security_reviewer,omitzero"`
	Uptake    []Uptake          `json:"uptake,omitempty"`
	Lessons   []string          `json:"lessons,omitempty"` // the ids of those in the brief
	Usage     Usage             `json:"usage"`             // since the previous receipt
}

// Merged is one component's part in a merge.
type Merged struct {
	Component string `json:"component"`
	Branch    string `json:"branch"`
	Commit    string `json:"commit"`
}

// Waivers returns those under which the receipt's checks passed.
func (r Receipt) Waivers() []Waiver {
	switch {
	case r.Approval != nil:
		return []Waiver{ByReviewer, ByPerson}
	case r.Review != nil && r.Review.TestChanges != nil:
		return []Waiver{ByReviewer}
	}
	return r.Gates.Waivers
}

// Allowances returns the test files that some steps could change, and the
// waivers under which they passed.
func Allowances(steps []Receipt) (mayChangeTests []string, waivers []Waiver) {
	for _, step := range steps {
		mayChangeTests, waivers = append(mayChangeTests, step.Gates.MayChangeTests...), append(waivers, step.Waivers()...)
	}
	slices.Sort(mayChangeTests)
	slices.Sort(waivers)
	return slices.Compact(mayChangeTests), slices.Compact(waivers)
}

// Approved returns the receipt that a person's approval makes of a held one.
func (r Receipt) Approved(item, by, reason string) Receipt {
	r.Approval = &Approval{Item: item, Receipt: r.ID, By: by, Reason: reason}
	r.Verdict, r.Reason, r.Usage, r.Runs = Accepted, "approved by "+by, Usage{}, nil
	r.Checks = Waived(r.Checks, r.Reason, ByReviewer, ByPerson)
	for i, c := range r.Checks {
		if c.Status == Unknown { // a review, for which the person stands in
			r.Checks[i].Status = Skipped
		}
	}
	return r
}

// Pins names what a run fixed at its start.
type Pins struct {
	Plan   string `json:"plan"`   // digest
	Config string `json:"config"` // digest
	Tool   string `json:"tool"`   // the version of git-kstrl
}

// Gates are the conditions of a verdict that its checks do not show.
type Gates struct {
	ReviewMode     string       `json:"review_mode"`
	Config         string       `json:"config,omitempty"`        // the settings that bear on a verdict, as TOML
	AllowedPaths   [][]string   `json:"allowed_paths,omitempty"` // a path must be in every list
	Setup          string       `json:"setup,omitempty"`
	Included       []string     `json:"included,omitempty"`  // files from outside the tree that checks saw
	Overrides      []string     `json:"overrides,omitempty"` // keys set by a flag or the environment
	Waivers        []Waiver     `json:"waivers,omitempty"`   // for a merge: what was allowed in its parts
	Ratchet        bool         `json:"ratchet,omitempty"`
	KnownFailures  []string     `json:"known_failures,omitempty"`
	MayChangeTests []string     `json:"may_change_tests,omitempty"`
	Protections    []Protection `json:"protections"`
	Confinement    string       `json:"confinement"`
}

// A Protection says how one sensor works, and what it leaves open.
type Protection struct {
	Name      string `json:"name"`
	Mechanism string `json:"mechanism"`
	Limit     string `json:"limit"`
}

// An Approval is a person's decision to accept one held tree.
type Approval struct {
	Item    string `json:"item"`
	Receipt string `json:"receipt"` // the held one
	By      string `json:"by"`
	Reason  string `json:"reason,omitempty"`
}

// Story names a story and binds its criteria.
type Story struct {
	ID       string `json:"id"`
	Title    string `json:"title"`
	Criteria string `json:"criteria"`        // digest
	Tasks    string `json:"tasks,omitempty"` // the ids of the plan's own tasks in it, separated by spaces
}

// A Review is the reviewer's answer for each criterion. Its findings are in
// the check named "review".
type Review struct {
	Reviewer    Agent    `json:"reviewer"`
	Choice      string   `json:"choice"` // why this reviewer
	Parts       int      `json:"parts"`  // how many pieces the diff was read in
	Rulings     []Ruling `json:"rulings"`
	TestChanges []Tie    `json:"test_changes,omitempty"`
}

// A Tie is the reviewer's word that a criterion calls for a change to a test.
type Tie struct {
	Test      string `json:"test"`
	Criterion string `json:"criterion"`
}

// A Ruling is the verdict on one criterion: pass, advisory or fail.
type Ruling struct {
	Story     string `json:"story"`
	Criterion string `json:"criterion"`
	Verdict   string `json:"verdict"`
}

// Subject names the receipt's stories in one line.
func (r Receipt) Subject() string {
	names := make([]string, len(r.Stories))
	for i, s := range r.Stories {
		names[i] = s.ID
	}
	if len(r.Stories) == 0 {
		return Line(r.Title, 72)
	}
	if len(r.Stories) == 1 {
		return Line(names[0]+": "+r.Stories[0].Title, 72)
	}
	return Line(strings.Join(names, ", "), 72)
}

// Facts lists the receipt's main points, each as a label and a value.
func (r Receipt) Facts() [][]string {
	var engineer, approval string
	if r.Engineer.Name != "" {
		engineer = fmt.Sprintf("%s, attempt %d", r.Engineer, r.Attempt)
	}
	if a := r.Approval; a != nil {
		approval = strings.TrimSuffix(fmt.Sprintf("%s, item %s: %s", a.By, a.Item, a.Reason), ": ")
	}
	return slices.DeleteFunc([][]string{
		{"Reason:", r.Reason},
		{"Branch:", r.Branch},
		{"Base:", r.Base},
		{"Tree:", r.Tree},
		{"Commit:", r.Commit},
		{"Engineer:", engineer},
		{"Standing:", r.Engineer.Summary()},
		{"Reviewer:", r.reviewer()},
		{"Security:", r.Security.String()},
		{"Approved:", approval},
		{"Lessons:", strings.Join(r.Lessons, " ")},
		{"Cost:", r.Usage.String()},
	}, func(fact []string) bool { return fact[1] == "" })
}

// Ledger gives the receipt as its commit message.
func (r Receipt) Ledger() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s %s\n\n", r.Verdict, r.Subject())
	for _, fact := range r.Facts() {
		fmt.Fprintf(&b, "%-9s %s\n", fact[0], Line(fact[1], 400))
	}
	b.WriteString("Checks:\n")
	for _, c := range r.Checks {
		fmt.Fprintf(&b, "  %-10s %s\n", c.Name, c.Summary())
		for _, line := range c.Ledger.Lines() {
			fmt.Fprintf(&b, "    %s\n", Clip(line, 200))
		}
		for _, f := range c.Findings[:min(len(c.Findings), 3)] {
			fmt.Fprintf(&b, "    %s\n", Clip(f.Headline(), 200))
		}
	}
	fmt.Fprintf(&b, "\n%s: %s\n", ReceiptTrailer, r.ID)
	return b.String()
}

// LedgerNames returns the tree and the commit that a ledger entry is about.
func LedgerNames(entry string) (ids []string) {
	for line := range strings.Lines(entry) {
		if label, id, _ := strings.Cut(line, " "); label == "Tree:" || label == "Commit:" {
			ids = append(ids, strings.TrimSpace(id))
		}
	}
	return ids
}

// Note gives the receipt as a note on its commit. It is one line, so that the
// notes of two clones can be merged as a set of lines.
func (r Receipt) Note() string {
	return Line(fmt.Sprintf("%s %s; %s; reviewer %s; %s; receipt %s",
		r.Verdict, r.Subject(), Statuses(r.Checks), r.reviewer(), r.Usage.Cost(), r.ID), 1000) + "\n"
}

// CommitMessage gives the message of the step that the receipt accepts.
func (r Receipt) CommitMessage() string {
	var b strings.Builder
	b.WriteString(r.Subject() + "\n\n")
	if len(r.Stories) > 1 {
		for _, s := range r.Stories {
			fmt.Fprintf(&b, "* %s\n", Line(s.ID+": "+s.Title, 200))
		}
		b.WriteString("\n")
	}
	fmt.Fprintf(&b, "Checked: %s.\n\n%s: %s\n", Statuses(r.Checks), ReceiptTrailer, r.ID)
	return b.String()
}

func (r Receipt) reviewer() string {
	if r.Review == nil {
		return "none"
	}
	return r.Review.Reviewer.String() + ", " + r.Review.Choice
}
