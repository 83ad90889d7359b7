package cmd_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-kstrl/git-kstrl/policy"
)

var update = flag.Bool("update", false, "write the generated pages")

func TestGeneratedPages(t *testing.T) {
	for name, text := range map[string]string{"settings.md": settingsPage(t)} {
		path := filepath.Join("../docs", name)
		if *update {
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
			require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
		}
		stored, _ := os.ReadFile(path)
		assert.Equal(t, text, string(stored), "%s is stale: run `make docs`", name)
	}
}

func settingsPage(t *testing.T) string {
	var page, idle strings.Builder
	page.WriteString("# Settings\n\nEvery key of [`kstrl.toml`](config.md). Times are in seconds, and a time of 0 is no limit. `make docs` writes this page.\n")
	section := ""
	for _, k := range policy.Keys() {
		if k.About == "" {
			require.NotEmpty(t, k.Note, "policy/about.txt does not describe %s", k.Name)
			fmt.Fprintf(&idle, "| `%s` | %s |\n", k.Name, k.Note)
			continue
		}
		if k.Section() != section {
			section = k.Section()
			fmt.Fprintf(&page, "\n## [%s]\n\n| Key | Default | Meaning |\n|---|---|---|\n", section)
		}
		value := "`" + policy.Literal(k.Default) + "`"
		if v := reflect.ValueOf(k.Default); (v.Kind() == reflect.String || v.Kind() == reflect.Slice) && v.Len() == 0 {
			value = ""
		}
		if len(k.Choices) > 0 {
			k.About += ". Choices: `" + strings.Join(k.Choices, "`, `") + "`"
		}
		fmt.Fprintf(&page, "| `%s` | %s | %s |\n", k.Name[len(section)+1:], value, k.About)
	}
	return page.String() + "\n## Other keys that are accepted\n\n| Key | What it does |\n|---|---|\n" + idle.String()
}
