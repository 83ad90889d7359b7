package cmd_test

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
)

// TestSlowConfinement runs testdata/confine under each mechanism of this system.
func TestSlowConfinement(t *testing.T) {
	skipIfShort(t)
	for _, m := range proc.Mechanisms {
		t.Run(string(m), func(t *testing.T) {
			p := params(t, "testdata/confine")
			setup := p.Setup
			p.Setup = func(env *testscript.Env) error {
				err := setup(env)
				env.Setenv("KSTRL_SANDBOX_MECHANISM", string(m))
				return err
			}
			p.Condition = func(cond string) (bool, error) { return cond == "mounts" && m.Mounts() || cond == string(m), nil }
			testscript.Run(t, p)
		})
	}
}
