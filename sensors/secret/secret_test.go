package secret_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/git-kstrl/git-kstrl/sensors/secret"
)

func TestRedact(t *testing.T) {
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: ed25519.NewKeyFromSeed(make([]byte, 32))}))
	s := secret.New([]string{"plain words here"})
	for around, value := range map[string]string{
		"key=%":                   "AKIA" + "QQQQQQQQQQQQQQQQ",
		"using %.":                "sk-ant-" + "api03-abcdefghij-klmnopqrst",
		`"api_token": "%"`:        "f9Kq2" + "Lm8Zx4Rt7Wb",
		"postgres://me:%@db/x":    "letmein",
		"Authorization: Bearer %": "abc.def." + "0123456789ghij",
		"it said % twice":         "plain words here",
		strings.Replace(key, strings.Split(key, "\n")[1], "%", 1): strings.Split(key, "\n")[1],
	} {
		filler := strings.Repeat("ok 1a2b3c\nok 4d5e6f\n", 500)
		got := s.Redact(filler + strings.Replace(around, "%", value, 1) + "\n" + filler)
		assert.NotContains(t, strings.ReplaceAll(got, filler, ""), value)
		assert.Equal(t, 2, strings.Count(got, filler))
	}
}

func TestOrdinaryTextStays(t *testing.T) {
	for _, text := range []string{
		"3a626b0feb20b0bfbd83d6c5045e22ad61dc829d", "20270104-213005-00f0bff6.2", "key := parseKey(tokenizer)", `class="sk-fading-circle-with-a-long-name"`,
	} {
		assert.Equal(t, text, secret.New(nil).Redact(text))
		assert.Empty(t, secret.New(nil).Find("a.go", text))
	}
}
