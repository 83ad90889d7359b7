package policy

// Sinks is the settings of what is told about runs. All are off by default.
type Sinks struct {
	OnComplete, OnFailure, OnItem string
	HookTimeout                   Seconds
	OTLP, Loki                    string
	Linear                        Linear
}

// Linear is the settings of that mirror.
type Linear struct {
	Enabled, DryRun           bool
	Team, TokenEnv, Auth, URL string
	Timeout, Interval         Seconds
}

func defaultSinks() Sinks {
	return Sinks{HookTimeout: 30, Linear: Linear{TokenEnv: "KSTRL_LINEAR_TOKEN", Auth: "auto", URL: "https://api.linear.app/graphql", Timeout: 30, Interval: 0.5}}
}

func (s *Sinks) keys() []key {
	l := &s.Linear
	return []key{
		{name: "notify.on_complete", field: &s.OnComplete},
		{name: "notify.on_first_failure", field: &s.OnFailure},
		{name: "notify.on_inbox_item", field: &s.OnItem},
		{name: "notify.hook_timeout", field: &s.HookTimeout},
		{name: "telemetry.otlp_endpoint", field: &s.OTLP},
		{name: "telemetry.loki_url", field: &s.Loki},
		{name: "linear.enabled", field: &l.Enabled},
		{name: "linear.team_id", field: &l.Team},
		{name: "linear.token_env", field: &l.TokenEnv},
		{name: "linear.auth_mode", field: &l.Auth, choices: []string{"auto", "api_key", "oauth"}},
		{name: "linear.api_url", field: &l.URL},
		{name: "linear.dry_run", field: &l.DryRun},
		{name: "linear.timeout_seconds", field: &l.Timeout},
		{name: "linear.min_request_interval", field: &l.Interval},
	}
}
