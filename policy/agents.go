package policy

// Agents says who fills each role.
type Agents struct {
	Engineer, Reviewer AgentChoice
}

// AgentChoice says who fills a role. Empty fields are chosen by kstrl.
type AgentChoice struct {
	Type, Command, Model, Effort string
}

func defaultAgents() Agents { return Agents{} }

func (c *Agents) keys() []key {
	agents := []string{"", "auto", "claude-code", "claude", "claude-sdk", "codex", "custom"}
	return []key{
		{name: "agent.type", field: &c.Engineer.Type, choices: agents},
		{name: "agent.command", field: &c.Engineer.Command},
		{name: "agent.model", field: &c.Engineer.Model},
		{name: "agent.reasoning_effort", field: &c.Engineer.Effort},
		{name: "review.agent_type", field: &c.Reviewer.Type, choices: agents},
		{name: "review.agent_cmd", field: &c.Reviewer.Command},
		{name: "review.model", field: &c.Reviewer.Model},
	}
}
