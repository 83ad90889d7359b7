package policy

import (
	"slices"
	"strings"
)

// A key binds a name in the config to a field.
type key struct {
	name    string
	field   any // a pointer, or nil for a key that has no effect
	choices []string
	note    string
}

func (c *Config) keys() []key {
	e, q := &c.Envelope, &c.Quality
	keys := []key{
		{name: "ui.ascii", field: &c.ASCII},
		{name: "run.max_iterations", field: &c.MaxIterations},
		{name: "run.race", field: &c.Race},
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
		{name: "timeout.contract_test", field: &c.ContractTimeout, note: "another name for contract.timeout"},
		{name: "timeout.usage_limit", field: &c.LongestWait},
		{name: "factory.max_parallel", field: &c.MaxParallel},
		{name: "factory.retry_delay", field: &c.RetryDelay},
		{name: "factory.max_total_tokens", field: &c.MaxTokens},
		{name: "factory.max_adversarial_calls", field: &c.MaxJudgeCalls},
		{name: "factory.pause_before_pr_merge", field: &c.Checkpoint},
		{name: "factory.max_retries", field: &c.MaxRetries},
		{name: "factory.max_cost_usd", field: &c.MaxCostUSD},
		{name: "factory.review_mode", field: &c.ReviewMode, choices: []string{ReviewHard, ReviewAdvisory, ReviewSkip}},
		{name: "breaker.no_progress_iterations", field: &c.NoProgress},
		{name: "breaker.diagnose", field: &c.Diagnose},
		{name: "divergence.mode", field: &c.Divergence, choices: []string{ReviewSkip, Advise, Block}},
		{name: "divergence.growth_steps", field: &c.GrowthSteps},
		{name: "contract.mode", field: &c.ContractMode, choices: []string{ContractTier, ContractFinal, ContractSkip}},
		{name: "contract.test_command", field: &c.ContractTest},
		{name: "contract.timeout", field: &c.ContractTimeout},
		{name: "verify.setup_command", field: &c.Setup},
		{name: "verify.test_command", field: &c.Test},
		{name: "verify.typecheck_command", field: &c.Typecheck},
		{name: "verify.lint_command", field: &c.Lint},
		{name: "verify.subprocess_timeout", field: &c.CheckTimeout, note: "another name for timeout.verification_check"},
		{name: "verify.check_diff_scope", field: &c.CheckScope},
		{name: "verify.check_bad_patterns", field: &c.ScanSecrets},
		{name: "verify.env_allow", field: &c.EnvAllow},
		{name: "verify.test_tool", field: &c.TestFormat},
		{name: "verify.typecheck_tool", field: &c.TypecheckFormat},
		{name: "verify.lint_tool", field: &c.LintFormat},
		{name: "verify.known_failures", field: &c.KnownFailures},
		{name: "verify.ratchet", field: &c.Ratchet},
		{name: "verify.mutation_testing", field: &q.Mutation},
		{name: "verify.mutation_threshold", field: &q.MutationThreshold},
		{name: "verify.mutation_timeout", field: &q.MutationBudget},
		{name: "verify.dead_code_cleanup", field: &q.DeadCode},
		{name: "verify.dead_code_command", field: &q.DeadCodeCommand},
		{name: "verify.require_self_critique", field: &q.Critique},
		{name: "verify.self_critique_min_bullets", field: &q.CritiqueBullets},
		{name: "verify.progress_file_path", field: &q.CritiquePath},
		{name: "adequacy.enabled", field: &q.Adequacy},
		{name: "adequacy.layer0", field: &q.AdequacyMode, choices: []string{Advise, Block}},
		{name: "adequacy.require_strong_oracle", field: &q.StrongOracle},
		{name: "adequacy.flag_assertionless_tests", field: &q.NoAssertion},
		{name: "fixtures.enabled", field: &c.Fixtures},
		{name: "fixtures.snapshot_on_success", field: &c.Snapshots},
		{name: "fixtures.timeout", field: &c.FixtureTimeout},
		{name: "policy.enabled", field: &e.Enabled},
		{name: "policy.paths_deny", field: &e.Denied},
		{name: "policy.paths_forbid", field: &e.Forbidden},
		{name: "policy.paths_protect", field: &e.Protected},
		{name: "policy.enforcement_paths_extra", field: &e.Authority},
		{name: "policy.max_files_changed", field: &e.MaxFiles},
		{name: "policy.max_lines_changed", field: &e.MaxLines},
		{name: "policy.secret_patterns", field: &e.SecretPatterns},
		{name: "policy.deps_allow_new", field: &e.NewDependencies},
		{name: "policy.license_allow", field: &e.Licences},
		{name: "policy.license_deny_partial", field: &e.DeniedLicences},
		{name: "policy.license_unresolved", field: &e.Unresolved, choices: []string{Block, Advise}},
		{name: "policy.license_use_network", field: &e.UseNetwork},
		{name: "git.push_history", field: &c.PushHistory},
		{name: "inbox.enabled", field: &c.Inbox},
		{name: "inbox.snooze_hours", field: &c.SnoozeHours},
	}
	keys = slices.Concat(c.Agents.keys(), keys, c.Judges.keys(), c.Confinement.keys(), c.Memory.keys(), c.Unattended.keys(), c.Sinks.keys())
	for _, check := range c.Checks {
		prefix := "checks." + check.Name
		keys = append(keys, key{name: prefix + ".command", field: &check.Command},
			key{name: prefix + ".paths", field: &check.Paths}, key{name: prefix + ".format", field: &check.Format})
	}
	for line := range strings.Lines(strings.TrimSpace(meaninglessKeys)) {
		words := strings.Fields(line)
		for _, name := range words[1:] {
			keys = append(keys, key{name: words[0] + "." + name, note: "means nothing in git kstrl"})
		}
	}
	return keys
}

// meaninglessKeys are the keys of the Python kstrl that have nothing to act on
// here. Each line is a section and some of its keys.
const meaninglessKeys = `
run       sleep_seconds interactive
git       auto_checkout
timeout   git_operation subprocess_default scheduler_backstop_margin
factory   use_worktrees progress_log_enabled keep_worktrees_on_failure
breaker   test_command test_timeout
fixtures  snapshot_dir
policy    deploy
inbox     notify_action_required
evolution journal_path experiments_path`
