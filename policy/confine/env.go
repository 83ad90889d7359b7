// Package confine decides what a child process may see and write.
package confine

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
)

// Mechanism names what keeps a child from writing outside its folder.
const Mechanism = "none"

// toolchains are the variables that ordinary builds need. VIRTUAL_ENV and
// CONDA_PREFIX are missing on purpose: with them, a set-up command would
// install the candidate into the operator's own environment.
var toolchains = strings.Fields(`PATH HOME USER LOGNAME SHELL TERM TMPDIR TZ LANG LANGUAGE LC_* CI XDG_*_HOME
	*_PROXY *_proxy SSL_CERT_* *_CA_BUNDLE NIX_* LD_LIBRARY_PATH DYLD_* LIBRARY_PATH CPATH PKG_CONFIG_*
	CC CXX AR CFLAGS CXXFLAGS CPPFLAGS LDFLAGS SDKROOT DEVELOPER_DIR MACOSX_DEPLOYMENT_TARGET
	GOROOT GOPATH GOBIN GOCACHE GOMODCACHE GOTMPDIR GOFLAGS GOENV GOPROXY GOSUMDB GONOPROXY GONOSUMDB GOPRIVATE
	GOINSECURE GOTOOLCHAIN GOEXPERIMENT GODEBUG GOMAXPROCS GO111MODULE CGO_*
	PYTHON* PYENV_* PIP_* UV_* POETRY_* NODE_* NPM_CONFIG_* npm_config_* NVM_* VOLTA_* PNPM_* YARN_* COREPACK_* BUN_*
	CARGO_* RUST* JAVA_HOME MAVEN_* GRADLE_* DOTNET_* GEM_* ASDF_* MISE_* GIT_CONFIG_GLOBAL GIT_CONFIG_NOSYSTEM`)

// CheckEnv returns the environment of checks and set-up commands: what
// toolchains need but no credential, and whatever the globs in allow name.
func CheckEnv(env, allow []string) []string {
	return slices.DeleteFunc(git.Unbound(env), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return !matches(allow, name) && (!matches(toolchains, name) || secretName(name) || password(value) != "")
	})
}

// AgentEnv returns the environment of agents. They need the operator's login,
// so they get everything but the ties to a repository or to a calling agent.
func AgentEnv(env []string) []string {
	return slices.DeleteFunc(git.Unbound(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return matches([]string{"CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "OLDPWD", "KSTRL_RESULT", "KSTRL_NONCE", "KSTRL_SCHEMA"}, name)
	})
}

// Secrets returns the credentials among NAME=VALUE entries. Values that look
// like a word or a path are passed over: they would be found everywhere.
func Secrets(env []string) []string {
	var secrets []string
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if value = strings.Trim(value, "\"' \t\r"); !secretName(name) {
			value = password(value)
		}
		random := len(value) >= 20 || len(value) >= 8 && strings.ContainsAny(value, "0123456789") && strings.Trim(value, "0123456789") != ""
		if random && !strings.HasPrefix(value, "/") && !strings.HasPrefix(value, "http") {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

func secretName(name string) bool {
	words := strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return r < 'A' || r > 'Z' })
	return slices.ContainsFunc(words, func(word string) bool {
		return matches([]string{"KEY", "APIKEY", "*TOKEN", "*SECRET", "*PASSWORD", "PASSWD", "PASS", "PASSPHRASE", "CREDENTIAL*", "AUTH"}, word)
	})
}

func password(value string) string {
	if address, err := url.Parse(value); err == nil {
		secret, _ := address.User.Password()
		return secret
	}
	return ""
}

func matches(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(glob, name)
		return matched
	})
}
