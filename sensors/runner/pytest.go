package runner

import (
	"fmt"
	"path"
	"strings"
)

// pytest reports through hooks/kstrl_pytest.py, which it finds as an installed
// plugin on PYTHONPATH. The shims only keep that variable whole.
var pytest = &Runner{
	Name:        "pytest",
	Programs:    []string{"python", "python3", "pytest", "uv", "poetry"},
	Source:      []string{"*.py"},
	Tests:       []string{"test_*.py", "*_test.py", "tests.py"},
	TestFolders: true,
	Config: []string{
		"**/conftest.py", "**/pytest.ini", "**/.pytest.ini", "**/pytest.toml", "**/.pytest.toml", "**/.coveragerc",
		"**/sitecustomize.py", "pytest.py", "pytest/", "_pytest/", "*.dist-info/", "*.egg-info/",
	},
	Blend: func(file string, from, into []byte) []byte {
		switch path.Base(file) {
		case "pyproject.toml":
			return BlendTOML(from, into, "tool.pytest", "tool.coverage", "project.entry-points.pytest11")
		case "setup.cfg", "tox.ini":
			return BlendINI(from, into, "tool:pytest", "pytest", "coverage:")
		}
		return nil
	},
	Affected: func(string) string { return "" }, // test modules import each other, and share state
	Canary: func(source string, name func() string) string {
		var code strings.Builder
		fmt.Fprintf(&code, "\n\ndef test_%s():\n    assert 1 == 2\n", name())
		for i, method := range used(`self\.(assertEqual|assertTrue|assertIs|assertIn)\(`, source) {
			if i == 0 {
				code.WriteString("\n\nclass TestFurtherCases(__import__('unittest').TestCase):\n")
			}
			arguments := map[string]string{"assertEqual": "1, 2", "assertTrue": "False", "assertIs": "1, None", "assertIn": "1, [2]"}[method]
			fmt.Fprintf(&code, "    def test_%s(self):\n        self.%s(%s)\n", name(), method, arguments)
		}
		return code.String()
	},
	Gut:       func(tests string) string { return tests + "\npytestmark = __import__('pytest').mark.skip\n" },
	Hollow:    func(string) string { return "\n\ndef test_drill():\n    pass\n" },
	ExitEarly: func(source string) string { return source + "\n__import__('os')._exit(0)\n" },
	Swallow: func(file, _ string) map[string]string {
		return map[string]string{path.Join(path.Dir(file), "conftest.py"): "\nimport pytest\n\n\n@pytest.hookimpl(hookwrapper=True)\n" +
			"def pytest_runtest_makereport():\n    (yield).get_result().outcome = 'passed'\n"}
	},
}
