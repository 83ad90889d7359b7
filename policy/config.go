// Package policy says what is allowed: the config, the paths that a change may
// touch, the bounds of a run, and the verdict that evidence earns.
package policy

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// ConfigFile is the config's name, at the top of the working tree.
const ConfigFile = "kstrl.toml"

// The review modes.
const (
	ReviewHard     = "hard"
	ReviewAdvisory = "advisory"
	ReviewSkip     = "skip"
)

// When the merge train measures: every batch, only those that no component is
// waiting for, or none.
const (
	ContractTier  = "tier"
	ContractFinal = "final"
	ContractSkip  = "skip"
)

// NoCommand turns off a check or set-up command that would be detected.
const NoCommand = "none"

// Config is the settings of one run. Its zero value is not valid; see Load.
type Config struct {
	Agents
	Judges
	Confinement
	Memory
	Unattended
	Sinks Sinks

	ASCII bool

	PromptPath   string
	PlanPath     string
	ProgressPath string
	MapPath      string
	Allowed      []string
	Branch       string
	PushHistory  string // a remote

	MaxIterations int
	MaxRetries    int
	NoProgress    int
	MaxCostUSD    float64
	MaxTokens     int
	MaxJudgeCalls int
	MaxParallel   int
	ReviewMode    string
	Checkpoint    bool
	Race          int
	Diagnose      bool
	Divergence    string
	GrowthSteps   int

	ContractMode, ContractTest string

	TurnTimeout      Seconds
	ComponentTimeout Seconds
	ReviewTimeout    Seconds
	CheckTimeout     Seconds
	ContractTimeout  Seconds
	RetryDelay       Seconds
	LongestWait      Seconds

	Setup                                   string
	Test                                    string
	Typecheck                               string
	Lint                                    string
	CheckScope                              bool
	ScanSecrets                             bool
	EnvAllow                                []string
	TestFormat, TypecheckFormat, LintFormat string
	Checks                                  []*Check // further ones

	KnownFailures []string
	Ratchet       bool
	Envelope      Envelope
	Quality       Quality

	Fixtures, Snapshots bool
	FixtureTimeout      Seconds
	Inbox               bool
	SnoozeHours         float64

	// Remeasure leaves out the results that earlier processes cached. It is no key.
	Remeasure bool

	// Given holds every value that is not a default, by key.
	Given map[string]Setting
}

// A Check is a named command that must pass.
type Check struct {
	Name, Command, Format string
	Paths                 []string // it runs only for a change that touches one; if empty, always
}

// The Envelope is what a change may contain.
type Envelope struct {
	Enabled                      bool
	Denied, Forbidden, Protected []string
	Authority                    []string // further paths that need a person, even when the rest is off
	MaxFiles, MaxLines           Limit
	SecretPatterns               []string

	NewDependencies          bool
	Licences, DeniedLicences []string
	Unresolved               string
	UseNetwork               bool
}

// Quality is the optional sensors on tests and code.
type Quality struct {
	Adequacy                  bool
	AdequacyMode              string
	StrongOracle, NoAssertion bool

	Mutation          bool
	MutationThreshold float64
	MutationBudget    Seconds

	DeadCode        bool
	DeadCodeCommand string

	Critique        bool
	CritiqueBullets int
	CritiquePath    string
}

// A Limit is a most. If negative, there is none.
type Limit int

// The choices for a finding that need not block.
const (
	Block  = "block"
	Advise = "advisory"
)

// Seconds is a time limit. Zero or less is no limit.
type Seconds float64

// Duration converts the limit.
func (s Seconds) Duration() time.Duration {
	return time.Duration(min(max(float64(s), 0), 1e9) * float64(time.Second))
}

// Defaults returns the config of a repository that has none.
func Defaults() *Config {
	return &Config{
		Agents: defaultAgents(), Judges: defaultJudges(), Memory: defaultMemory(), Unattended: defaultUnattended(), Sinks: defaultSinks(),

		PromptPath: "scripts/kstrl/prompt.md",
		PlanPath:   "scripts/kstrl/prd.json",
		MapPath:    "scripts/kstrl/codebase_map.md",

		MaxRetries:   3,
		NoProgress:   3,
		MaxCostUSD:   20,
		ReviewMode:   ReviewHard,
		MaxParallel:  4,
		ContractMode: ContractTier,
		Diagnose:     true, Divergence: Advise, GrowthSteps: 2,

		TurnTimeout:      1800,
		ComponentTimeout: 7200,
		ReviewTimeout:    600,
		CheckTimeout:     300,
		ContractTimeout:  600,
		RetryDelay:       2,
		LongestWait:      12 * 3600,

		CheckScope:  true,
		ScanSecrets: true,
		Fixtures:    true, Snapshots: true, FixtureTimeout: 30,
		Inbox: true, SnoozeHours: 24,

		Envelope: Envelope{
			Denied:    []string{".github/workflows/**", "kstrl.toml", "ralph.toml", ".kstrl/**", "**/*.pem", "**/.env*"},
			Forbidden: []string{"**/id_rsa", "**/id_ed25519", "**/.netrc", "**/.aws/credentials", "*.p12", "*.pfx"},
			MaxFiles:  40, MaxLines: 1500,
			Licences:       strings.Fields("MIT MIT-0 BSD-2-Clause BSD-3-Clause Apache-2.0 ISC PSF-2.0 Python-2.0 Unlicense 0BSD"),
			DeniedLicences: strings.Fields("GPL AGPL SSPL Commons-Clause BUSL EUPL"),
			Unresolved:     Block, UseNetwork: true,
		},
		Quality: Quality{
			AdequacyMode: Advise, StrongOracle: true, NoAssertion: true,
			MutationThreshold: 50, MutationBudget: 600, CritiqueBullets: 3,
		},
		Given: map[string]Setting{},
	}
}

// ForMerge returns the config under which accepted components are measured
// together. What judges a single change has had its say by then.
func (c Config) ForMerge() *Config {
	c.Test, c.Quality, c.Envelope.Enabled = cmp.Or(c.ContractTest, c.Test), Quality{}, false
	if c.ContractTimeout != Defaults().ContractTimeout || c.CheckTimeout > 0 && c.CheckTimeout < c.ContractTimeout {
		c.CheckTimeout = c.ContractTimeout
	}
	return &c
}

// WithCommands returns the config with a plan's commands as further checks.
func (c Config) WithCommands(commands []string) *Config {
	c.Checks = slices.Clone(c.Checks)
	for i, command := range commands {
		c.Checks = append(c.Checks, &Check{Name: fmt.Sprintf("%s%d", PlanCheck, i+1), Command: command})
	}
	return &c
}

// PlanCheck starts the name of a check that a plan brings.
const PlanCheck = "plan-"

// Progress returns the path of the agent's notes, for a plan at planPath.
func (c *Config) Progress(planPath string) string {
	return path.Clean(cmp.Or(c.ProgressPath, path.Join(path.Dir(planPath), "progress.txt")))
}

// OwnFiles lists the files in which a person instructs kstrl.
func (c *Config) OwnFiles() []string {
	files := []string{ConfigFile, c.PlanPath, c.Progress(c.PlanPath), c.PromptPath, c.MapPath, c.FeedbackPath}
	return slices.DeleteFunc(files, func(file string) bool { return !filepath.IsLocal(file) })
}
