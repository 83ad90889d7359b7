package agent

// The contract that every adapter keeps. Its eight properties are the tests
// named TestContract…, in the order of docs/agents.md.

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-kstrl/git-kstrl/policy"
)

const claim = "All done.\n" + DoneMarker

// facts are what each recording comes to. A cost of 0 is one that is unknown, unless it is free.
var facts = map[string]struct {
	tokens   int64
	cost     float64
	free     bool
	fault    FaultKind
	refusals int
}{
	"claude/background":          {tokens: 4050, cost: 0.0078},
	"claude/denied":              {tokens: 4050, cost: 0.0078, refusals: 2},
	"claude/denied_rule":         {tokens: 8100, cost: 0.0156, refusals: 3},
	"claude/engineer":            {tokens: 4050, cost: 0.0039},
	"claude/err400_credit":       {free: true, fault: Permanent},
	"claude/err400_too_long":     {free: true, fault: Permanent},
	"claude/err401":              {free: true, fault: Permanent},
	"claude/err429":              {free: true, fault: Transient},
	"claude/err429_usage_limit":  {free: true, fault: Limited},
	"claude/err529":              {free: true, fault: Transient},
	"claude/max_budget":          {tokens: 2700, cost: 0.0052},
	"claude/max_turns":           {tokens: 2700, cost: 0.0052},
	"claude/no_key":              {free: true, fault: Permanent},
	"claude/partial_messages":    {fault: Transient},
	"claude/resume":              {tokens: 5400, cost: 0.0104},
	"claude/retry_then_ok":       {tokens: 1350, cost: 0.0026},
	"claude/schema":              {tokens: 1350, cost: 0.0026},
	"claude/schema_never_called": {tokens: 2700, cost: 0.0052},
	"claude/sigint":              {tokens: 2651, cost: 0.00422},
	"claude/sigterm":             {fault: Transient},
	"claude/subagent":            {tokens: 5400, cost: 0.0104},
	"claude/success":             {tokens: 4050, cost: 0.0078},
	"codex/denied":               {tokens: 6750}, // its refusals are on stderr
	"codex/engineer":             {tokens: 5400},
	"codex/err401":               {fault: Permanent},
	"codex/err429":               {fault: Transient},
	"codex/err429_quota":         {fault: Permanent},
	"codex/err429_usage_limit":   {fault: Limited},
	"codex/err500":               {fault: Transient},
	"codex/err_context":          {fault: Permanent},
	"codex/no_key":               {fault: Permanent},
	"codex/resume":               {tokens: 5400},
	"codex/retry_then_ok":        {tokens: 1350},
	"codex/schema":               {tokens: 1350},
	"codex/schema_invalid":       {tokens: 1350},
	"codex/sigterm":              {fault: Transient},
	"codex/success":              {tokens: 4050},
	"gemini/denied":              {tokens: 4110, refusals: 2},
	"gemini/err401":              {fault: Permanent},
	"gemini/err500":              {fault: Transient},
	"gemini/sigterm":             {tokens: 1370, fault: Transient},
	"gemini/success":             {tokens: 4110},
	"opencode/denied":            {tokens: 2700, cost: 0.0042, refusals: 1},
	"opencode/denied_rule":       {tokens: 4050, cost: 0.0063, refusals: 1},
	"opencode/err401":            {fault: Permanent},
	"opencode/iso_project_off":   {tokens: 2700, cost: 0.0042},
	"opencode/success":           {tokens: 4050, cost: 0.0063},
	"prime-agent/err401":         {fault: Permanent},
	"prime-agent/success":        {tokens: 2700, cost: 0.004},
}

func TestEveryRecording(t *testing.T) {
	all := recordings(t)
	require.Len(t, all, len(facts))
	for _, rec := range all {
		t.Run(rec.name, func(t *testing.T) {
			require.Contains(t, facts, rec.name)
			r, want := replaying(t, rec.program, rec.stream, rec.exit), facts[rec.name]
			got := r.run()
			assert.Equal(t, want.tokens, got.Usage.Tokens)
			assert.InDelta(t, want.cost, got.Usage.CostUSD, 1e-9)
			assert.Equal(t, want.cost == 0 && !want.free, got.Usage.LowerBound)
			assert.Equal(t, want.fault, got.Fault.Kind, got.Fault.Reason)
			assert.Equal(t, want.fault == Limited, !got.Fault.Until.IsZero())
			assert.Len(t, got.Refusals, want.refusals)
			assert.False(t, got.Done)
			assert.NotContains(t, r.transcript(), "Planning.", "reasoning is dropped")
		})
	}
}

func TestContractRefusalSurvivesCompletion(t *testing.T) {
	for _, rec := range recordings(t) {
		if refusals := facts[rec.name].refusals; refusals > 0 {
			got := replaying(t, rec.program, saying(rec.stream, claim), 0).run()
			assert.Equal(t, strings.Contains(rec.stream, `"Done."`), got.Done, rec.name)
			assert.Len(t, got.Refusals, refusals, rec.name)
		}
	}
	r := newRig(t, "codex", `echo 'ERROR codex_core::tools::router: error=patch rejected: outside the project' >&2; cat "$HOME/stream"`)
	r.write("stream", success(t, "codex", claim))
	got := r.run()
	assert.True(t, got.Done)
	assert.Equal(t, []string{"patch rejected: outside the project"}, got.Refusals)
}

func TestContractMissingCapabilityLaunchesNothing(t *testing.T) {
	eachAdapter(t, func(t *testing.T, name string) {
		r := replaying(t, name, "", 0)
		can := r.agent().(*program).can
		for _, capability := range []string{policy.CostReport, policy.StructuredRefusals, policy.ToolAllowlist, policy.TurnLimit, policy.HookEnforcement} {
			r.config.Require, r.config.Prefer = []string{capability}, nil
			_, err := ForRole(r.config, Engineer, r.env)
			r.config.Require, r.config.Prefer = nil, []string{capability}
			if degraded := r.agent().Profile().Degraded; slices.Contains(can, capability) {
				require.NoError(t, err)
				assert.Empty(t, degraded)
			} else {
				require.ErrorContains(t, err, "lacks "+capability)
				assert.Equal(t, []string{"it lacks " + capability}, degraded)
			}
		}
		assert.NoFileExists(t, filepath.Join(r.dir, "launched"))
	})
}

func TestContractDeadlineKillsDescendants(t *testing.T) {
	eachAdapter(t, func(t *testing.T, program string) {
		r := newRig(t, program, `sleep 300 & echo $! >"$HOME/pid"; wait`)
		var got Result
		for r.req.Timeout = 100 * time.Millisecond; ; r.req.Timeout *= 2 { // until it has had the time to start
			r.write("pid", "")
			if got = r.run(); r.read("pid") != "" {
				break
			}
		}
		assert.True(t, got.Exit.TimedOut)
		assert.Zero(t, got.Fault)
		state, _ := exec.Command("ps", "-o", "stat=", "-p", strings.TrimSpace(r.read("pid"))).Output()
		assert.Regexp(t, `^\s*(Z.*)?\s*$`, string(state))
	})
}

func TestContractMalformedStreamNeverSucceeds(t *testing.T) {
	eachAdapter(t, func(t *testing.T, program string) {
		whole := success(t, program, claim)
		broken := []string{"", "\x00\xff{[", `{"type": "unheard of", "text": ` + encode(claim) + "}\n"}
		if strings.HasPrefix(whole, "{") {
			last := strings.LastIndex(strings.TrimSpace(whole), "\n") + 1
			broken = append(broken, whole[:last], whole[:last+20], claim)
		}
		for _, stream := range broken {
			r := replaying(t, program, stream, 0)
			assert.False(t, r.run().Done, stream)
			if r.req.Role = "reviewer"; strings.HasPrefix(whole, "{") { // text is for the judge's parser to refuse
				assert.Nil(t, r.run().Reply, stream)
			}
		}
	})
}

var costField = regexp.MustCompile(`"(total_cost_usd|cost)"`)

func TestContractAbsentCostIsUnknown(t *testing.T) {
	eachAdapter(t, func(t *testing.T, program string) {
		got := replaying(t, program, costField.ReplaceAllString(success(t, program, claim), `"other"`), 0).run()
		assert.True(t, got.Done)
		assert.True(t, got.Usage.LowerBound)
	})
}

func TestContractFalseClaimsFail(t *testing.T) {
	eachAdapter(t, func(t *testing.T, name string) {
		r := replaying(t, name, costField.ReplaceAllString(success(t, name, claim), `"other"`), 0)
		if name == "custom" {
			r.config.Declared = []*policy.Declaration{{Name: "mine", AgentChoice: r.config.Engineer, Capabilities: []string{policy.CostReport}}}
			r.config.Engineer = policy.AgentChoice{Type: "mine"}
		}
		if !slices.Contains(r.agent().(*program).can, policy.CostReport) {
			assert.True(t, r.agent().Profile().Unpriced)
			return
		}
		assert.Equal(t, []string{"it showed no cost-report, although it claims to"}, r.run().Degraded)
		r.config.Require = []string{policy.CostReport}
		got := r.run()
		assert.Equal(t, Permanent, got.Fault.Kind)
		assert.False(t, got.Done)
	})
}

func TestContractRecordsMatchAcrossAdapters(t *testing.T) {
	const limit = "You've hit your usage limit · resets 5pm (Europe/Vilnius)"
	eachAdapter(t, func(t *testing.T, program string) {
		stream := success(t, program, limit+"\n"+claim)
		r := replaying(t, program, regexp.MustCompile(`"hi(\\n)?"`).ReplaceAllString(stream, encode(limit)), 0)
		got := r.run()
		assert.True(t, got.Done)
		assert.Zero(t, got.Fault, "a limit that is only quoted")
		assert.True(t, strings.HasSuffix(got.Said, "All done."), got.Said)
		assert.Equal(t, types[program], r.agent().Profile().Name)

		got = replaying(t, program, success(t, program, BlockedMarker+" no database"), 0).run()
		assert.Equal(t, "no database", got.Blocked)
		if strings.HasPrefix(stream, "{") {
			assert.Regexp(t, `\[tool\] .*cat hello.txt && touch ran.txt'?\n\[result\] You've`, r.transcript())
			quoted := regexp.MustCompile(`"hi(\\n)?"|"Do the task."`).ReplaceAllString(success(t, program, "Done."), encode(claim))
			assert.False(t, replaying(t, program, quoted, 0).run().Done, "a marker from a tool, or an echo of the prompt")
		}
	})
}

// Each of these runs has had only its program on PATH, which shows that it needs no other.
func TestContractNeededCommandsAreDeclared(t *testing.T) {
	eachAdapter(t, func(t *testing.T, program string) {
		r := replaying(t, program, success(t, program, claim), 0)
		assert.True(t, r.run().Done)
		if program != "custom" { // whose command line the preflight reads
			_, err := ForRole(r.config, Engineer, []string{"PATH=" + t.TempDir()})
			assert.ErrorContains(t, err, "needs "+program+", which is not on PATH")
		}
	})
}
