// Package policy says what is allowed: the config, the paths that a change may
// touch, the bounds of a run, and the verdict that evidence earns.
package policy

import (
	"cmp"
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

// NoCommand turns off a check or set-up command that would be detected.
const NoCommand = "none"

// Config is the settings of one run. Its zero value is not valid; see Load.
type Config struct {
	Engineer AgentChoice
	Reviewer AgentChoice

	PromptPath   string
	PlanPath     string
	ProgressPath string
	MapPath      string
	Allowed      []string
	Branch       string

	MaxIterations int
	MaxRetries    int
	NoProgress    int
	MaxCostUSD    float64
	ReviewMode    string

	TurnTimeout      Seconds
	ComponentTimeout Seconds
	ReviewTimeout    Seconds
	CheckTimeout     Seconds

	Setup       string
	Test        string
	Typecheck   string
	Lint        string
	CheckScope  bool
	ScanSecrets bool
	EnvAllow    []string

	// Given holds every value that is not a default, by key.
	Given map[string]Setting
}

// AgentChoice says who fills a role. Empty fields are chosen by kstrl.
type AgentChoice struct {
	Type, Command, Model, Effort string
}

// Seconds is a time limit. Zero or less is no limit.
type Seconds float64

// Duration converts the limit.
func (s Seconds) Duration() time.Duration {
	return time.Duration(min(max(float64(s), 0), 1e9) * float64(time.Second))
}

// Defaults returns the config of a repository that has none.
func Defaults() *Config {
	return &Config{
		PromptPath: "scripts/kstrl/prompt.md",
		PlanPath:   "scripts/kstrl/prd.json",
		MapPath:    "scripts/kstrl/codebase_map.md",

		MaxRetries: 3,
		NoProgress: 3,
		MaxCostUSD: 20,
		ReviewMode: ReviewHard,

		TurnTimeout:      1800,
		ComponentTimeout: 7200,
		ReviewTimeout:    600,
		CheckTimeout:     300,

		CheckScope:  true,
		ScanSecrets: true,
		Given:       map[string]Setting{},
	}
}

// Progress returns the path of the agent's notes, for a plan at planPath.
func (c *Config) Progress(planPath string) string {
	return path.Clean(cmp.Or(c.ProgressPath, path.Join(path.Dir(planPath), "progress.txt")))
}

// OwnFiles lists the files in which a person instructs kstrl.
func (c *Config) OwnFiles() []string {
	files := []string{ConfigFile, c.PlanPath, c.Progress(c.PlanPath), c.PromptPath, c.MapPath}
	return slices.DeleteFunc(files, func(file string) bool { return !filepath.IsLocal(file) })
}

// A key binds a name in the config to a field.
type key struct {
	name    string
	field   any // a pointer, or nil for a key that has no effect
	choices []string
	note    string
}

func (c *Config) keys() []key {
	agents := []string{"", "auto", "claude-code", "claude", "claude-sdk", "codex", "custom"}
	keys := []key{
		{name: "agent.type", field: &c.Engineer.Type, choices: agents},
		{name: "agent.command", field: &c.Engineer.Command},
		{name: "agent.model", field: &c.Engineer.Model},
		{name: "agent.reasoning_effort", field: &c.Engineer.Effort},
		{name: "review.agent_type", field: &c.Reviewer.Type, choices: agents},
		{name: "review.agent_cmd", field: &c.Reviewer.Command},
		{name: "review.model", field: &c.Reviewer.Model},
		{name: "run.max_iterations", field: &c.MaxIterations},
		{name: "paths.prompt", field: &c.PromptPath},
		{name: "paths.prd", field: &c.PlanPath},
		{name: "paths.progress", field: &c.ProgressPath},
		{name: "paths.codebase_map", field: &c.MapPath},
		{name: "paths.allowed", field: &c.Allowed},
		{name: "git.branch", field: &c.Branch},
		{name: "timeout.agent_iteration", field: &c.TurnTimeout},
		{name: "timeout.component_total", field: &c.ComponentTimeout},
		{name: "timeout.review_agent", field: &c.ReviewTimeout},
		{name: "timeout.verification_check", field: &c.CheckTimeout},
		{name: "factory.max_retries", field: &c.MaxRetries},
		{name: "factory.max_cost_usd", field: &c.MaxCostUSD},
		{name: "factory.review_mode", field: &c.ReviewMode, choices: []string{ReviewHard, ReviewAdvisory, ReviewSkip}},
		{name: "breaker.no_progress_iterations", field: &c.NoProgress},
		{name: "verify.setup_command", field: &c.Setup},
		{name: "verify.test_command", field: &c.Test},
		{name: "verify.typecheck_command", field: &c.Typecheck},
		{name: "verify.lint_command", field: &c.Lint},
		{name: "verify.subprocess_timeout", field: &c.CheckTimeout, note: "another name for timeout.verification_check"},
		{name: "verify.check_diff_scope", field: &c.CheckScope},
		{name: "verify.check_bad_patterns", field: &c.ScanSecrets},
		{name: "verify.env_allow", field: &c.EnvAllow},
	}
	for _, idle := range []struct{ note, table string }{{Unused, unusedKeys}, {Meaningless, meaninglessKeys}} {
		for line := range strings.Lines(strings.TrimSpace(idle.table)) {
			words := strings.Fields(line)
			for _, name := range words[1:] {
				keys = append(keys, key{name: words[0] + "." + name, note: idle.note})
			}
		}
	}
	return keys
}

// Why a key that is accepted has no effect.
const (
	Unused      = "no effect in this version"
	Meaningless = "means nothing in git kstrl"
)

// The keys of the Python kstrl that change nothing here. Each line is a section
// and some of its keys.
const (
	unusedKeys = `
agent         budget_usd
ui            ascii
timeout       contract_test
factory       max_parallel single_pr create_prs setpoint_agreement merge_timeout max_adversarial_calls
factory       max_total_tokens pause_before_pr_merge
sandbox       enabled allow_network
verify        known_failures dead_code_cleanup dead_code_command mutation_testing mutation_threshold mutation_timeout
verify        require_self_critique self_critique_min_bullets progress_file_path
fixtures      enabled snapshot_on_success timeout
policy        enabled paths_deny max_files_changed max_lines_changed deps_allow_new secret_patterns
policy        enforcement_paths_extra license_allow license_deny_partial license_unresolved license_use_network deploy
autonomy      enabled max_level
inbox         enabled open_item_cap snooze_hours notify_action_required
intake_github enabled repo queued_label label_prefix max_items_per_sync default_priority comment_on_result dry_run
intake_github timeout_seconds
serve         poll_interval_seconds daily_budget_usd max_consecutive_poison caffeinate factory_timeout_seconds
serve         allow_uncovered_cost
queue         max_attempts lease_ttl_seconds
divergence    mode growth_steps
adequacy      enabled layer0 require_strong_oracle flag_assertionless_tests
security      mode agent_cmd agent_type model timeout_seconds fail_threshold
contract      mode test_command timeout
feedforward   enabled module_map public_interfaces dependency_graph conventions max_context_tokens
knowledge     enabled max_core_tokens max_dependency_tokens max_sibling_tokens distill_timeout_seconds distill_model
knowledge     max_facts_per_distill dependency_scope
evolution     enabled min_pattern_frequency lookback_runs auto_propose auto_apply_computational
notify        on_complete on_first_failure on_inbox_item hook_timeout
linear        enabled team_id token_env auth_mode api_url dry_run timeout_seconds min_request_interval`

	meaninglessKeys = `
run       sleep_seconds interactive
git       auto_checkout
timeout   git_operation subprocess_default scheduler_backstop_margin
factory   retry_delay use_worktrees progress_log_enabled keep_worktrees_on_failure
breaker   test_command test_timeout
verify    test_tool typecheck_tool lint_tool
fixtures  snapshot_dir
evolution journal_path experiments_path`
)
