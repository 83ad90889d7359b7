package deps_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-kstrl/git-kstrl/sensors/deps"
)

func read(t *testing.T, file, text string) []deps.Dependency {
	t.Helper()
	found, err := deps.Read(file, []byte(text))
	require.NoError(t, err)
	return found
}

func write(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
}

func TestOnlyOutsidePackagesAreDependencies(t *testing.T) {
	for file, text := range map[string]string{
		"go.mod":                "module m\nrequire (\na v1.0.0\nlocal v1.0.0\nold v1.0.0 // indirect\n)\nreplace local => ../local\nreplace old => b v1.1.0",
		"package.json":          `{"dependencies": {"a": "1", "local": "workspace:*"}, "devDependencies": {"alias": "npm:b@2"}}`,
		"package-lock.json":     `{"packages": {"": {}, "node_modules/a": {}, "node_modules/a/node_modules/b": {}, "node_modules/local": {"link": true}}}`,
		"pyproject.toml":        "[project]\nname = 'Local'\ndependencies = ['A[x]>=1', 'local[more]']\n[dependency-groups]\ndev = ['b', {include-group = 'x'}]",
		"poetry/pyproject.toml": "build-system.requires = ['a']\n[tool.poetry.dependencies]\npython = '3'\n[tool.poetry.group.dev.dependencies]\nb = '1'",
		"uv.lock":               "[[package]]\nname = 'a'\nsource = {registry = 'r'}\n[[package]]\nname = 'b'\nsource = {git = 'g'}\n[[package]]\nname = 'local'\nsource = {editable = '.'}",
		"Cargo.toml":            "[dependencies]\na = '1'\nlocal = {path = 'x'}\n[target.'cfg(unix)'.dev-dependencies]\nalias = {package = 'b'}",
		"Cargo.lock":            "[[package]]\nname = 'a'\nsource = 'r'\n[[package]]\nname = 'b'\nsource = 'g'\n[[package]]\nname = 'local'",
	} {
		var names []string
		for _, d := range read(t, "sub/"+file, text) {
			names = append(names, d.Name)
		}
		assert.Equal(t, []string{"a", "b"}, names, file)
	}
}

func TestPermitted(t *testing.T) {
	for expression, want := range map[string]bool{
		"MIT": true, "(mit OR Apache-2.0)": true, "MIT/Apache-2.0": true, "Apache-2.0 WITH LLVM-exception": true,
		"MIT OR LGPL-2.1": false, "MIT AND Zlib": false, "SEE LICENSE IN x": false,
	} {
		assert.Equal(t, want, deps.Permitted(expression, []string{"MIT", "Apache-2.0"}, []string{"GPL"}), expression)
	}
}

func TestGoLicence(t *testing.T) {
	licence, err := os.ReadFile("../../LICENSE")
	require.NoError(t, err)
	var module bytes.Buffer
	archive := zip.NewWriter(&module)
	file, _ := archive.Create("example.com/a@v1.0.0/LICENSE")
	_, _ = file.Write(licence)
	require.NoError(t, archive.Close())
	dir := t.TempDir()
	write(t, dir, map[string]string{
		"proxy/example.com/a/@v/v1.0.0.zip": module.String(), "proxy/example.com/a/@v/v1.0.0.mod": "module example.com/a",
		"proxy/example.com/a/@v/v1.0.0.info": `{"Version": "v1.0.0"}`,
	})
	d := read(t, "go.mod", "module m\nrequire example.com/a v1.0.0")[0]
	r := deps.Resolver{Dir: dir, Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GOPROXY=file://" + dir + "/proxy", "GOSUMDB=off", "GOFLAGS=-modcacherw", "GOTELEMETRY=off"}}
	assert.Empty(t, r.Licence(t.Context(), d), "without the network")
	r.Network = true
	assert.Equal(t, "MIT", r.Licence(t.Context(), d))
}

func TestPythonLicence(t *testing.T) {
	asked := 0
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked++; r.URL.Path == "/pypi/far/1/json" {
			_, _ = w.Write([]byte(`{"info": {"classifiers": ["License :: OSI Approved :: GNU General Public License v3 (GPLv3)"]}}`))
		}
	}))
	defer index.Close()
	lock := read(t, "uv.lock", fmt.Sprintf("[[package]]\nname = 'far'\nversion = '1'\nsource = {registry = '%s/simple'}\n"+
		"[[package]]\nname = 'near-by'\nsource = {registry = '%[1]s/simple'}", index.URL))
	r := deps.Resolver{Dir: t.TempDir(), Network: true}
	write(t, r.Dir, map[string]string{".venv/lib/python3.11/site-packages/Near_By-2.dist-info/METADATA": "Name: Near_By\nLicense-Expression: ISC\n\nText"})

	assert.Equal(t, "ISC", r.Licence(t.Context(), lock[1]))
	assert.Empty(t, r.Licence(t.Context(), lock[0]))
	assert.Zero(t, asked, "an index that only the change names is not asked")
	r.Base = lock[1:]
	assert.Equal(t, "GPL", r.Licence(t.Context(), lock[0]))
}

func TestCargoLicence(t *testing.T) {
	if _, err := exec.LookPath("cargo"); err != nil && os.Getenv("CI") == "" {
		t.Skip("this test needs cargo")
	}
	r := deps.Resolver{Dir: t.TempDir(), Env: os.Environ()}
	manifest := "[package]\nname = 'p'\nversion = '0.1.0'\n[dependencies]\na = '1'\n"
	write(t, r.Dir, map[string]string{
		"Cargo.toml": manifest, "src/lib.rs": "",
		".cargo/config.toml":  "[source.crates-io]\nreplace-with = 'here'\n[source.here]\ndirectory = 'vendor'",
		"vendor/a/Cargo.toml": "[package]\nname = 'a'\nversion = '1.0.0'\nlicense = 'MIT OR Apache-2.0'", "vendor/a/src/lib.rs": "",
		"vendor/a/.cargo-checksum.json": `{"files": {}}`,
	})
	assert.Equal(t, "MIT OR Apache-2.0", r.Licence(t.Context(), read(t, "Cargo.toml", manifest)[0]))
}
