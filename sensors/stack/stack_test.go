package stack_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-kstrl/git-kstrl/sensors/stack"
)

func TestDetect(t *testing.T) {
	const scripts = `{"scripts": {"test": "vitest", "lint": "eslint ."}, "devDependencies": {"vitest": "1"}}`
	for _, c := range []struct {
		files map[string]string
		want  stack.Commands
	}{
		{map[string]string{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, stack.Commands{}},
		{map[string]string{"package.json": scripts, "package-lock.json": ""}, stack.Commands{Setup: "npm ci --no-audit --no-fund", Test: "npm test", Lint: "npm run lint"}},
		{map[string]string{"package.json": "\ufeff" + scripts, "pnpm-lock.yaml": ""}, stack.Commands{Setup: "pnpm install --frozen-lockfile", Test: "pnpm test", Lint: "pnpm run lint"}},
		{map[string]string{"pyproject.toml": "[tool.ruff.lint]\n[tool.mypy]", "uv.lock": ""}, stack.Commands{Test: "python3 -m pytest", Typecheck: "mypy .", Lint: "ruff check --no-fix ."}},
		{map[string]string{"pyproject.toml": "", "uv.lock": "", "uv": ""}, stack.Commands{Setup: "uv sync --frozen", Test: "uv run --frozen pytest"}},
		{map[string]string{"Cargo.toml": "[workspace]", "pyproject.toml": ""}, stack.Commands{Test: "cargo test --workspace"}},
		{map[string]string{"go.mod": "", "test_api.py": ""}, stack.Commands{Test: "go test ./... && python3 -m pytest", Lint: "go vet ./..."}},
	} {
		dir := t.TempDir()
		for name, content := range c.files {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700))
		}
		_, got := stack.Detect(dir, []string{"PATH=" + dir})
		assert.Equal(t, c.want, got, c.files)
	}
}
