package confine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/git-kstrl/git-kstrl/policy/confine"
)

var env = []string{
	"PATH=/bin", "GOFLAGS=-mod=mod", "HTTP_PROXY=http://proxy:80", "KEYBOARD=us1234567", "SSH_AUTH_SOCK=/tmp/agent.1234", "DB_PASSWORD=postgres",
	"CARGO_REGISTRY_TOKEN=abc123def456", "npm_config__authToken='ghi789jkl012'", "PIP_INDEX_URL=https://me:hunter2hunter@example.com",
}

func TestChecksGetNoCredentials(t *testing.T) {
	assert.Equal(t, env[:3], confine.CheckEnv(env, nil))
	assert.Equal(t, append(env[:3:3], env[8]), confine.CheckEnv(env, []string{"PIP_*"}))
}

func TestSecrets(t *testing.T) {
	assert.Equal(t, []string{"abc123def456", "ghi789jkl012", "hunter2hunter"}, confine.Secrets(env))
}
