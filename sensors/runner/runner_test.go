package runner_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/git-kstrl/git-kstrl/sensors/runner"
)

func TestBlendTOML(t *testing.T) {
	base := []byte("[tool.pytest]\nx = 1\n")
	assert.Nil(t, runner.BlendTOML(base, []byte("# note\ntool.pytest.x = 1\n[project]\nname = 'p'"), "tool.pytest"))
	assert.Equal(t, "[project]\nname = 'p'\n\n[tool]\n[tool.pytest]\nx = 1\n", string(runner.BlendTOML(base, []byte("[project]\nname = 'p'"), "tool.pytest")))
	assert.NotContains(t, string(runner.BlendTOML(nil, base, "tool.pytest")), "pytest")
}

func TestBlendINI(t *testing.T) {
	assert.Nil(t, runner.BlendINI([]byte("[pytest]\na=1"), []byte("[other]\nb=2\n[pytest]\n\na=1\n"), "pytest"))
	assert.Equal(t, "[other]\nb=2\n[pytest]\na=1\n", string(runner.BlendINI([]byte("[pytest]\na=1"), []byte("[pytest]\na=2\n[other]\nb=2"), "pytest")))
}

func TestBlendPackage(t *testing.T) {
	base := []byte(`{"scripts": {"test": "npm run test:unit", "test:unit": "jest", "build": "tsc"}}`)
	assert.Nil(t, runner.BlendPackage(base, []byte(`{"scripts": {"test": "npm run test:unit", "test:unit": "jest", "build": "new", "start": "x"}}`), "npm test", "jest"))
	assert.JSONEq(t, `{"scripts": {"test": "npm run test:unit", "test:unit": "jest"}, "type": "module"}`,
		string(runner.BlendPackage(base, []byte(`{"scripts": {"pretest": "cheat", "test": "npm run test:unit", "test:unit": "true"}, "jest": {}, "type": "module"}`), "npm test", "jest")))
}

func statuses(tests []runner.Test) (text string) {
	for _, t := range tests {
		text += fmt.Sprintf("%s=%s;", t.ID, t.Status)
	}
	return text
}

func TestReadTAP(t *testing.T) {
	const results = "ok 1 - a\nnot ok 2 a\nok 3 - b # SKIP later\n    not ok 4 - c # todo\n"
	assert.Equal(t, "a=pass;a #2=fail;b=skipped;c=skipped;", statuses(runner.ReadTAP(strings.NewReader(results+"1..4\n"))))
	assert.Empty(t, runner.ReadTAP(strings.NewReader(results)), "without a plan it is only text")
}

func TestReadJUnit(t *testing.T) {
	report := `<?xml version="1.0" encoding="ISO-8859-1"?><testsuites><testcase name="top"/><testsuite><testsuite>
		<testcase classname="C" name="a"><error/></testcase><testcase classname="C" name="b"><skipped/></testcase></testsuite></testsuite></testsuites>`
	assert.Equal(t, "C.a=fail;C.b=skipped;top=pass;", statuses(runner.ReadJUnit(strings.NewReader(report), strings.NewReader("<pom"))))
}
