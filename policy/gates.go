package policy

import (
	"reflect"
	"slices"
	"strings"
)

func isGate(name string) bool {
	section, _, _ := strings.Cut(name, ".")
	return slices.Contains([]string{"verify", "checks", "policy", "adequacy", "fixtures", "contract"}, section) && !slices.Contains(notGates, name) ||
		slices.Contains(otherGates, name)
}

var otherGates = strings.Fields("paths.allowed factory.review_mode factory.setpoint_agreement security.mode security.fail_threshold")

var notGates = strings.Fields(`verify.subprocess_timeout verify.env_allow verify.test_tool verify.typecheck_tool verify.lint_tool
	verify.progress_file_path fixtures.timeout contract.timeout policy.license_use_network`)

// Gates gives, as a kstrl.toml, the values that bear on a verdict and are not defaults.
func (c *Config) Gates() string { return c.pinned(isGate) }

// The direction in which a gate's value is stricter. Any other switch is
// stricter when on, and any other text only when it is the same.
var (
	stricterOff     = strings.Fields("verify.ratchet policy.deps_allow_new")
	stricterSmaller = strings.Fields("verify.known_failures policy.license_allow paths.allowed")
	modes           = append([]string{ReviewSkip, ContractFinal, ContractTier, Advise, Block, ReviewHard}, Severities...)
)

// Weaker lists the gates that other sets more loosely than c, or in a way that
// cannot be compared.
func (c *Config) Weaker(other *Config) []string {
	theirs := map[string]any{}
	for _, s := range other.Settings() {
		theirs[s.Key] = s.Value
	}
	var weaker []string
	for _, k := range c.keys() {
		if k.field != nil && isGate(k.name) && !asStrict(k.name, reflect.ValueOf(k.field).Elem().Interface(), theirs[k.name]) {
			weaker = append(weaker, k.name)
		}
	}
	return weaker
}

func asStrict(name string, want, have any) bool {
	switch want := want.(type) {
	case bool:
		return have == want || have == !slices.Contains(stricterOff, name)
	case string:
		got, _ := have.(string)
		return got == want || slices.Contains(modes, want) && slices.Index(modes, got) > slices.Index(modes, want)
	case []string:
		got, _ := have.([]string)
		within := func(a, b []string) bool {
			return !slices.ContainsFunc(a, func(item string) bool { return !slices.Contains(b, item) })
		}
		switch {
		case name == "verify.known_failures":
			return within(got, want)
		case slices.Contains(stricterSmaller, name): // where empty is no restriction
			return len(want) == 0 || len(got) > 0 && within(got, want)
		case strings.HasPrefix(name, "checks."):
			return len(got) == 0 || len(want) > 0 && within(want, got)
		}
		return within(want, got)
	case Limit:
		got, _ := have.(Limit)
		return want < 0 || got >= 0 && got <= want
	}
	number := func(value any) float64 { return reflect.ValueOf(value).Convert(reflect.TypeFor[float64]()).Float() }
	return number(have) >= number(want)
}
