package agent

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/policy"
)

// An adapter is what kstrl knows of one program.
type adapter struct {
	program string // all that it needs on PATH
	tested  string // the version that `make test-agents` runs, if any
	stream  string
	can     []string // capabilities, beside writing the workspace
	command func(*call)

	key      string   // a variable that has it bill another account than its login's
	gateway  string   // a variable that sends it where only the key is of use
	routes   []string // variables that nobody sets but to choose an account
	loggedIn func(ctx context.Context, path string, env []string) bool
}

// A program is an agent that runs as a process.
type program struct {
	adapter
	spec policy.Declaration
	path string
	env  []string

	required, degraded []string
	budgetUSD          float64 // of an engineer's turn
	mayBeSilent        bool    // so that its silence does not show it idle

	once     sync.Once
	profile  Profile
	withheld bool // the key
}

func (p *program) Profile() Profile {
	p.once.Do(func() {
		p.profile = Profile{Name: cmp.Or(p.spec.Name, p.spec.Type), Model: p.spec.Model, Command: p.spec.Command}
		if p.profile.Degraded = p.degraded; p.spec.Command == "" {
			p.profile.Version, p.profile.Unpriced = version(p.path, p.env), !slices.Contains(p.can, policy.CostReport)
			p.profile.Qualified = p.tested != "" && p.profile.Version == p.tested
			p.profile.Billing, p.withheld = p.billing()
		}
	})
	profile := p.profile
	profile.Degraded = slices.Clip(profile.Degraded)
	return profile
}

func (p *program) isSet(variable string) bool {
	return variable != "" && proc.Getenv(p.env, variable) != ""
}

// billing says who pays. A key that merely came with the shell is withheld from
// an agent that has a login, since it would silently win.
func (p *program) billing() (route string, withhold bool) {
	switch i := slices.IndexFunc(p.routes, p.isSet); {
	case i >= 0:
		return "$" + p.routes[i], false
	case p.loggedIn == nil:
		return "its own configuration", false
	case !p.isSet(p.key):
		return "its own login", false
	case p.spec.Billing == policy.BillKey || p.isSet(p.gateway) || !p.loggedIn(context.Background(), p.path, without(p.env, p.key)):
		return "$" + p.key, false
	}
	return "its own login, not $" + p.key, true
}

func without(env []string, variable string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return startsWithAny(entry, variable+"=") })
}

func (p *program) Login(ctx context.Context) Login {
	switch {
	case p.loggedIn == nil:
		return LoginUnknown
	case p.isSet(p.key) || slices.ContainsFunc(p.routes, p.isSet) || p.loggedIn(ctx, p.path, p.env):
		return LoggedIn
	}
	return LoggedOut
}

func (p *program) Run(ctx context.Context, req Request) (_ Result, err error) {
	if p.Profile(); p.withheld {
		req.Env = without(req.Env, p.key)
	}
	if req.Role == Engineer && p.budgetUSD > 0 && (req.BudgetUSD <= 0 || p.budgetUSD < req.BudgetUSD) {
		req.BudgetUSD = p.budgetUSD
	}
	if p.mayBeSilent {
		req.Idle = 0
	}
	c := newCall(req, p.spec)
	if c.scratch, err = os.MkdirTemp("", "kstrl-"); err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(c.scratch)
	c.cmd = proc.Command{Args: []string{p.path}, Dir: req.Dir, Env: slices.Clone(req.Env), Stdin: req.Prompt, Timeout: req.Timeout, Cell: req.Cell.With(c.scratch)}
	if c.judging() && p.spec.Command == "" { // in a checkout, a diff could name files and skills into the prompt
		c.cmd.Dir, c.cmd.Stdin = c.folder("empty"), req.briefing()+req.Prompt
	}
	if req.Hooks != "" {
		c.setenv("KSTRL_HOOKS="+req.Hooks, "KSTRL_ACK="+filepath.Join(c.scratch, "ack"))
	}
	if p.command(c); c.err != nil {
		return Result{}, c.err
	}

	s := streams[p.stream](c)
	if p.spec.Command != "" {
		s = customStream{s, c}
	}
	if err := c.launch(ctx, s); err != nil {
		return c.Result, err
	}
	c.conclude(s)
	c.Acknowledged = req.Hooks != "" && string(bytes.TrimSpace(c.left("ack"))) == req.Hooks
	p.holdToClaims(c)
	return c.Result, nil
}

// holdToClaims compares a whole turn with the capabilities that the agent was chosen for.
func (p *program) holdToClaims(c *call) {
	if c.judging() || c.Fault.Kind != "" || c.Exit.Stopped || c.Exit.TimedOut {
		return
	}
	for _, capability := range p.can {
		unmet := capability == policy.CostReport && c.Usage.LowerBound || capability == policy.HookEnforcement && c.req.Hooks != "" && !c.Acknowledged
		if problem := fmt.Sprintf("it showed no %s, although it claims to", capability); unmet && slices.Contains(p.required, capability) {
			c.Fault, c.Done = newFault(Permanent, problem+" (agent.require)"), false
		} else if unmet {
			c.Degraded = append(c.Degraded, problem)
		}
	}
}
