package policy

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy/input"
)

// Agents says who fills each role, and what an engineer's workspace is given.
type Agents struct {
	Engineer, Reviewer                            AgentChoice
	securityAgent, architectAgent, distillerAgent AgentChoice
	Declared                                      []*Declaration

	// Further engineers, by the names that Agent takes.
	Fallback, Ladder, Racers []string

	Require, Prefer []string // capabilities of an engineer
	Billing         string
	TurnBudgetUSD   float64
	IdleTimeout     Seconds

	Preparation []*Preparation
	Plugins     []string // what an engineer may ask for
	Installer   string   // the command that installs them
}

// AgentChoice says who fills a role. Empty fields are chosen by kstrl.
type AgentChoice struct {
	Type, Command, Model, Effort string
}

// A Declaration is all that the config says of one agent. As Role and Agent
// return it, its Type is a built-in agent, Custom or, if kstrl is to choose, "".
type Declaration struct {
	Name string // of its section, if it has one
	AgentChoice
	Stream       string   // the format of a command's output
	Capabilities []string // that a command claims
	URL, KeyEnv  string   // of an API
	Billing      string
}

// A Preparation is one operation on an engineer's workspace.
type Preparation struct {
	Name, Op, Path, From, Text string
	Executable                 bool
}

// Custom is the type of an agent that is a shell command.
const Custom = "custom"

// Who pays an agent that has both a login and a key in the environment.
const (
	BillLogin = "login"
	BillKey   = "key"
)

// The capabilities.
const (
	WorkspaceWrite     = "workspace-write"
	CostReport         = "cost-report"
	StructuredRefusals = "structured-refusals"
	ToolAllowlist      = "tool-allowlist"
	TurnLimit          = "turn-limit"
	HookEnforcement    = "hook-enforcement"
)

// The operations that prepare a workspace.
const (
	OpCopy       = "copy"
	OpFile       = "file"
	OpJSONUpsert = "json-upsert"
	OpEnsureLine = "ensure-line"
	OpGitExclude = "git-exclude"
)

var (
	builtIn      = []string{"claude-code", "codex", "gemini", "opencode", "dsh", "prime", "anthropic", "openai", Custom}
	aliases      = map[string]string{"claude": "claude-code", "claude-sdk": "claude-code", "auto": ""}
	capabilities = []string{WorkspaceWrite, CostReport, StructuredRefusals, ToolAllowlist, TurnLimit, HookEnforcement}

	primeVariant = regexp.MustCompile(`^prime:\w[\w.-]*$`)
	pinnedPlugin = regexp.MustCompile(`^(@\w[\w.-]*/)?\w[\w./-]*(@v?|==)\d+\.\d+\.\d+([-+][\w.+-]+)?$`)
)

func defaultAgents() Agents { return Agents{Billing: BillLogin, IdleTimeout: 1200} }

func (c *Agents) keys() []key {
	keys := []key{
		{name: "agent.type", field: &c.Engineer.Type},
		{name: "agent.command", field: &c.Engineer.Command},
		{name: "agent.model", field: &c.Engineer.Model},
		{name: "agent.reasoning_effort", field: &c.Engineer.Effort},
		{name: "agent.budget_usd", field: &c.TurnBudgetUSD},
		{name: "agent.billing", field: &c.Billing, choices: []string{BillLogin, BillKey}},
		{name: "agent.require", field: &c.Require, choices: capabilities},
		{name: "agent.prefer", field: &c.Prefer, choices: capabilities},
		{name: "agent.fallback", field: &c.Fallback},
		{name: "agent.ladder", field: &c.Ladder},
		{name: "agent.race", field: &c.Racers},
		{name: "timeout.agent_idle", field: &c.IdleTimeout},
		{name: "plugins.allow", field: &c.Plugins},
		{name: "plugins.install_command", field: &c.Installer},
		{name: "knowledge.distill_model", field: &c.distillerAgent.Model},
		{name: "knowledge.agent_type", field: &c.distillerAgent.Type},
		{name: "knowledge.agent_cmd", field: &c.distillerAgent.Command},
	}
	keys = slices.Concat(keys, c.Reviewer.keys("review"), c.securityAgent.keys("security"), c.architectAgent.keys("architect"))
	for _, d := range c.Declared {
		keys = append(keys, d.keys()...)
	}
	for _, p := range c.Preparation {
		keys = append(keys, p.keys()...)
	}
	return keys
}

func (a *AgentChoice) keys(section string) []key {
	return []key{{name: section + ".agent_type", field: &a.Type}, {name: section + ".agent_cmd", field: &a.Command}, {name: section + ".model", field: &a.Model}}
}

func (d *Declaration) keys() []key {
	prefix := "agents." + d.Name
	return []key{
		{name: prefix + ".type", field: &d.Type},
		{name: prefix + ".command", field: &d.Command},
		{name: prefix + ".model", field: &d.Model},
		{name: prefix + ".effort", field: &d.Effort},
		{name: prefix + ".stream", field: &d.Stream},
		{name: prefix + ".capabilities", field: &d.Capabilities, choices: capabilities},
		{name: prefix + ".url", field: &d.URL},
		{name: prefix + ".key_env", field: &d.KeyEnv},
		{name: prefix + ".billing", field: &d.Billing, choices: []string{BillLogin, BillKey}},
	}
}

func (p *Preparation) keys() []key {
	prefix := "prepare." + p.Name
	return []key{
		{name: prefix + ".op", field: &p.Op, choices: []string{OpCopy, OpFile, OpJSONUpsert, OpEnsureLine, OpGitExclude}},
		{name: prefix + ".path", field: &p.Path},
		{name: prefix + ".from", field: &p.From},
		{name: prefix + ".text", field: (*verbatim)(&p.Text)},
		{name: prefix + ".executable", field: &p.Executable},
	}
}

func (c *Agents) choices() map[string]AgentChoice {
	return map[string]AgentChoice{"engineer": c.Engineer, "reviewer": c.Reviewer, "security": c.securityAgent, "architect": c.architectAgent, "distiller": c.distillerAgent}
}

// Named reports whether the choice says who, and not only which model.
func (a AgentChoice) Named() bool {
	return a.Command != "" || a.Type != "" && !strings.EqualFold(a.Type, "auto")
}

// Role returns the agent of a role. One that names none gets the engineer's.
func (c *Agents) Role(role string) (Declaration, error) {
	choice := c.choices()[role]
	if !choice.Named() {
		model := cmp.Or(choice.Model, c.Engineer.Model)
		choice = c.Engineer
		choice.Model = model
	}
	if choice.Command != "" {
		choice.Type = Custom
		return Declaration{AgentChoice: choice}, nil
	}
	d, err := c.Agent(choice.Type)
	d.Model, d.Effort = cmp.Or(choice.Model, d.Model), cmp.Or(choice.Effort, d.Effort)
	return d, err
}

// Agent returns a declared or built-in agent. What follows a slash in the name
// is its model, as in claude/opus.
func (c *Agents) Agent(name string) (d Declaration, err error) {
	name, model, _ := strings.Cut(name, "/")
	names := slices.Clone(builtIn)
	d.Type = name
	for _, declared := range c.Declared {
		if names = append(names, declared.Name); strings.EqualFold(declared.Name, name) {
			d = *declared
			d.Type = cmp.Or(d.Type, d.Name) // [agents.codex] adjusts the built-in one
		}
	}
	d.Model, d.Billing = cmp.Or(model, d.Model), cmp.Or(d.Billing, c.Billing)
	if d.Type = strings.ToLower(d.Type); d.Command != "" {
		d.Type = Custom
	}
	if other, ok := aliases[d.Type]; ok {
		d.Type = other
	}
	if d.Type != "" && !slices.Contains(builtIn, d.Type) && !primeVariant.MatchString(d.Type) {
		err = fmt.Errorf("no agent is named %s\nThe nearest is %s; a section [agents.NAME] declares another, with a command or a built-in type",
			record.Line(d.Type, 60), input.Nearest(d.Type, slices.DeleteFunc(names, func(n string) bool { return n == d.Name })))
	}
	return d, err
}

// Understudies names the further engineers, each once.
func (c *Agents) Understudies() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Fallback, c.Ladder, c.Racers))))
}

// commands lists the shell commands that stand for agents.
func (c *Agents) commands() []string {
	var commands []string
	for _, choice := range c.choices() {
		commands = append(commands, choice.Command)
	}
	for _, d := range c.Declared {
		commands = append(commands, d.Command)
	}
	slices.Sort(commands)
	return commands
}

func (c *Config) validateAgents() error {
	for _, d := range c.Declared {
		at := c.Section("agents." + d.Name)
		if d.Command == "" && (d.Stream != "" || d.Capabilities != nil) {
			return fmt.Errorf("%s has a stream or capabilities, but no command\nGive it one: a built-in agent has its own", at)
		} else if _, err := c.Agent(d.Name); err != nil {
			return fmt.Errorf("%s: %w", at, err)
		}
	}
	for _, list := range []struct {
		key   string
		names []string
	}{
		{"agent.type", []string{c.Engineer.Type}}, {"review.agent_type", []string{c.Reviewer.Type}},
		{"security.agent_type", []string{c.securityAgent.Type}}, {"architect.agent_type", []string{c.architectAgent.Type}},
		{"knowledge.agent_type", []string{c.distillerAgent.Type}},
		{"agent.fallback", c.Fallback}, {"agent.ladder", c.Ladder}, {"agent.race", c.Racers},
	} {
		for _, name := range list.names {
			if _, err := c.Agent(name); err != nil {
				return fmt.Errorf("%s: %s: %w", c.Given[list.key].Source, list.key, err)
			}
		}
	}
	for _, plugin := range c.Plugins {
		if !pinnedPlugin.MatchString(plugin) {
			return fmt.Errorf("%s: plugins.allow: %s is not pinned\nWrite name@1.2.3 or name==1.2.3, with no range, tag, path or address", c.Given["plugins.allow"].Source, record.Line(plugin, 80))
		}
	}
	if engineer, _ := c.Role("engineer"); engineer.Type == "dsh" {
		c.Installer = cmp.Or(c.Installer, "dsh plugin --profile headless add --save-exact")
	}
	if len(c.Plugins) > 0 && c.Installer == "" {
		return fmt.Errorf("%s: nothing installs what plugins.allow lists\nSet plugins.install_command, such as \"npm install --prefix . --save-exact\"", c.Given["plugins.allow"].Source)
	}
	for _, p := range c.Preparation {
		if problem := p.problem(); problem != "" {
			return fmt.Errorf("%s %s", c.Section("prepare."+p.Name), problem)
		}
	}
	return nil
}

func (p *Preparation) problem() string {
	switch {
	case p.Op == "" || p.Path == "":
		return "needs an op and a path\nThe op is copy, file, json-upsert, ensure-line or git-exclude"
	case (p.Op == OpCopy) != (p.From != ""):
		return "has op = \"copy\" without from, or the reverse\nOnly a copy has a source"
	case p.Op == OpEnsureLine && (p.Text == "" || strings.Contains(p.Text, "\n")):
		return "needs one line of text\nUse a section for each line"
	}
	return ""
}
