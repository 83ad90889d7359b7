package policy

// Memory is the settings of context, knowledge and lessons.
type Memory struct {
	Context      Context
	Knowledge    Knowledge
	Evolution    Evolution
	FeedbackPath string
}

// Context is what a brief says of the code that its story is about.
type Context struct {
	Enabled                                     bool
	ModuleMap, Interfaces, Imports, Conventions bool
	Tokens                                      int
}

// Knowledge is how facts are distilled, and how many reach a brief.
type Knowledge struct {
	Enabled                                     bool
	Distil                                      string
	CoreTokens, DependencyTokens, SiblingTokens int
	Timeout                                     Seconds
	MaxFacts                                    int
	Dependencies                                string
}

// The choices of which components are distilled, and of which count as dependencies.
const (
	DistilNeeded = "needed" // those after which another has yet to begin
	DistilAlways = "always"

	Direct     = "direct"
	Transitive = "transitive"
)

// Evolution is how failures become lessons.
type Evolution struct {
	Enabled                bool
	MinFrequency, Lookback int
	Propose, Apply         bool
}

func defaultMemory() Memory {
	return Memory{
		Context: Context{Enabled: true, ModuleMap: true, Interfaces: true, Imports: true, Conventions: true, Tokens: 4000},
		Knowledge: Knowledge{
			Enabled: true, Distil: DistilNeeded, CoreTokens: 2000, DependencyTokens: 1000, SiblingTokens: 500,
			Timeout: 300, MaxFacts: 7, Dependencies: Direct,
		},
		Evolution:    Evolution{Enabled: true, MinFrequency: 2, Lookback: 10, Propose: true},
		FeedbackPath: "scripts/kstrl/feedback.md",
	}
}

func (m *Memory) keys() []key {
	c, k, e := &m.Context, &m.Knowledge, &m.Evolution
	return []key{
		{name: "paths.feedback", field: &m.FeedbackPath},
		{name: "knowledge.enabled", field: &k.Enabled},
		{name: "knowledge.distill", field: &k.Distil, choices: []string{DistilNeeded, DistilAlways}},
		{name: "knowledge.max_core_tokens", field: &k.CoreTokens},
		{name: "knowledge.max_dependency_tokens", field: &k.DependencyTokens},
		{name: "knowledge.max_sibling_tokens", field: &k.SiblingTokens},
		{name: "knowledge.distill_timeout_seconds", field: &k.Timeout},
		{name: "knowledge.max_facts_per_distill", field: &k.MaxFacts},
		{name: "knowledge.dependency_scope", field: &k.Dependencies, choices: []string{Direct, Transitive}},
		{name: "evolution.enabled", field: &e.Enabled},
		{name: "evolution.min_pattern_frequency", field: &e.MinFrequency},
		{name: "evolution.lookback_runs", field: &e.Lookback},
		{name: "evolution.auto_propose", field: &e.Propose},
		{name: "evolution.auto_apply_computational", field: &e.Apply},
		{name: "feedforward.enabled", field: &c.Enabled},
		{name: "feedforward.module_map", field: &c.ModuleMap},
		{name: "feedforward.public_interfaces", field: &c.Interfaces},
		{name: "feedforward.dependency_graph", field: &c.Imports},
		{name: "feedforward.conventions", field: &c.Conventions},
		{name: "feedforward.max_context_tokens", field: &c.Tokens},
	}
}
