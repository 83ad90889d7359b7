package tui

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// A shop is a real repository, in which a test writes runs as the loop would.
type shop struct {
	testing.TB
	repo  *git.Repo
	store *gitstore.Store
	base  git.Commit
}

const cart = "package shop\n\n// Total adds up a cart.\nfunc Total(prices []int) (sum int) {\n\tfor _, price := range prices {\n\t\tsum += price\n\t}\n\treturn sum\n}\n"

func newShop(t testing.TB) *shop {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("NO_COLOR", "")
	dir := t.TempDir() + "/shop"
	require.NoError(t, os.Mkdir(dir, 0o777))
	require.NoError(t, os.WriteFile(dir+"/cart.go", []byte(cart), 0o666))
	setup := exec.Command("sh", "-ec", "git init -q; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm base")
	setup.Dir, setup.Env = dir, git.Unbound(os.Environ())
	require.NoError(t, setup.Run())
	repo, err := git.Open(dir)
	require.NoError(t, err)
	t.Cleanup(repo.Close)
	base, err := repo.Head()
	require.NoError(t, err)
	return &shop{t, repo, gitstore.Open(repo), base}
}

// A job is a run that is being written. It is alive until die is called.
type job struct {
	*shop
	*gitstore.Journal
	id  string
	die func()
}

func (s *shop) begin(title string, components ...record.Component) job {
	id := record.NewRunID(time.Now())
	release, err := s.store.Hold("kstrl/"+short(id), id)
	require.NoError(s, err)
	s.Cleanup(release)
	journal, err := s.store.Begin(record.Start{
		Run: id, Title: title, Branch: "kstrl/" + short(id), Base: s.base.ID, BudgetUSD: 20, Components: components,
		Engineer: record.Agent{Name: "engineer"}, Reviewer: record.Agent{Name: "reviewer", Model: "second-opinion"},
	}, nil, func(text string) string { return strings.ReplaceAll(text, "hunter2", "[REDACTED]") }, func(record.Event) {})
	require.NoError(s, err)
	j := job{s, journal, id, release}
	j.add()
	return j
}

func part(id string, needs ...string) record.Component {
	return record.Component{ID: id, State: record.Pending, DependsOn: needs, Open: []string{"US-1"}}
}

func (j job) add(events ...record.Event) {
	for _, e := range events {
		j.Append(e)
	}
	require.NoError(j, j.Flush())
}

func started(component string, attempt int) record.Event {
	return record.Event{Kind: record.TurnStarted, Component: component, Attempt: attempt, Stories: []string{"US-1"}, Text: "Add up the " + component}
}

// attempt writes a whole one, which leaves cart.go with some text.
func (j job) attempt(component string, n int, text string, verdict record.State, checks ...record.Check) {
	batch := j.repo.Batch()
	commit := batch.Commit(batch.Tree(j.base.Tree, map[string]string{"cart.go": batch.Blob([]byte(text))}), "candidate\n", j.base.ID)
	require.NoError(j, batch.Apply())
	paid := record.Usage{Tokens: 41_000, CostUSD: 0.75}
	j.add(started(component, n),
		record.Event{Kind: record.TurnEnded, Component: component, Attempt: n, Usage: paid, Turn: &record.Turn{Took: 83_000, Files: 1, Tree: commit.Tree, Candidate: commit.ID}},
		record.Event{Kind: record.Measured, Component: component, Attempt: n, Checks: checks})
	_, err := j.Decide(record.Receipt{
		Component: component, Attempt: n, Verdict: verdict, Reason: "the reason that it is " + string(verdict), Stories: []record.Story{{ID: "US-1", Title: "Add up the " + component}},
		Base: j.base.ID, Tree: commit.Tree, Branch: "kstrl/" + short(j.id) + "-" + component, Checks: checks, Usage: paid,
		Review: &record.Review{Reviewer: record.Agent{Name: "reviewer", Model: "second-opinion"}},
	}, gitstore.Delivery{Kind: "merge_gate"})
	require.NoError(j, err)
}

var (
	overflows = strings.Replace(cart, "sum += price", "sum += price * price", 1)
	discounts = strings.Replace(cart, "return sum", "return sum * 9 / 10", 1)
	passing   = record.Check{Name: "test", Status: record.Pass, Command: "go test ./...", Tests: 12, Ledger: record.Ledger{record.Fixed: {Count: 1, IDs: []string{"TestDiscount"}}}}
	objection = record.Judged("review", []record.Finding{{File: "cart.go", Line: 6, Rule: "US-1", Message: "squares each price"}})
)

// checkout is a factory in the middle of its work.
func (s *shop) checkout() job {
	j := s.begin("Checkout", part("cart"), part("tax"), part("mail"), part("stock"), part("pages", "cart", "tax"))
	j.attempt("cart", 1, overflows, record.Rejected, passing, objection)
	j.attempt("cart", 2, discounts, record.Accepted, passing)
	j.attempt("tax", 1, overflows, record.Held, passing, objection)
	j.add(record.Event{Kind: record.ComponentEnded, Component: "cart", State: record.Accepted, Text: "every story is accepted"},
		record.Event{Kind: record.Waiting, Component: "tax", Attempt: 1, Text: "a person"},
		started("mail", 1), started("stock", 1),
		record.Event{Kind: record.Waiting, Component: "stock", Attempt: 1, Text: "a usage limit", Until: time.Date(2031, 3, 4, 15, 30, 0, 0, time.Local)})
	return j
}

// A visit is a console with no terminal. It notes the commands that it would run.
type visit struct {
	*console
	ran     [][]string
	refusal string
	left    bool
	pending []func() func()
}

func (s *shop) visit(options Options) *visit {
	v := &visit{}
	options.Repo, options.Store, options.Commands = s.repo, gitstore.Open(s.repo), v
	v.console = newConsole(options, v)
	return v
}

func (v *visit) Run(args ...string) (string, int) {
	if v.ran = append(v.ran, args); v.refusal != "" {
		return "git kstrl: " + v.refusal, exitRefused
	}
	return "", 0
}

func (v *visit) EditConfig() error             { return nil }
func (v *visit) background(work func() func()) { v.pending = append(v.pending, work) }
func (v *visit) suspend(f func())              { f() }
func (v *visit) bell()                         {}
func (v *visit) quit()                         { v.left = true }

// after presses keys, or types what follows a colon, and returns the screen at 80×24.
func (v *visit) after(keys ...string) string {
	for _, key := range keys {
		if text, typed := strings.CutPrefix(key, ":"); typed {
			v.dialog.typed(text)
		} else {
			v.press(key)
		}
		v.sees(80, 24)
	}
	return v.sees(80, 24)
}

func (v *visit) sees(width, height int) string {
	for len(v.pending) > 0 {
		work := v.pending[0]
		v.pending = slices.Delete(v.pending, 0, 1)
		work()()
	}
	v.top().tick()
	var rows []string
	for _, row := range v.frame(width, height) {
		rows = append(rows, row.String())
	}
	return strings.Join(rows, "\n")
}
