package cmd_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/plan"
)

var update = flag.Bool("update", false, "write the generated pages")

func TestGeneratedPages(t *testing.T) {
	for name, text := range map[string]string{
		"settings.md": settingsPage(t), "commands.md": helpOf(t, "--format=markdown"),
		"schemas/config.json": indented(t, configSchema()), "schemas/plan.json": indented(t, planSchema(t)), "schemas/receipt.json": indented(t, schemaOf[record.Receipt](t)),
	} {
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

func helpOf(t *testing.T, args ...string) string {
	out, err := exec.Command("git-kstrl", append([]string{"help"}, args...)...).Output()
	require.NoError(t, err)
	return string(out)
}

func indented(t *testing.T, schema *jsonschema.Schema) string {
	schema.Schema = "https://json-schema.org/draft/2020-12/schema"
	data, err := json.MarshalIndent(schema, "", " ")
	require.NoError(t, err)
	return string(data) + "\n"
}

func schemaOf[T any](t *testing.T) *jsonschema.Schema {
	schema, err := jsonschema.For[T](nil)
	require.NoError(t, err)
	return opened(schema)
}

// opened lets objects have further fields, as later records and other tools' plans do.
func opened(s *jsonschema.Schema) *jsonschema.Schema {
	if s == nil {
		return nil
	} else if s.Properties != nil {
		s.AdditionalProperties = nil
	}
	for _, property := range s.Properties {
		opened(property)
	}
	opened(s.Items)
	opened(s.AdditionalProperties)
	return s
}

func planSchema(t *testing.T) *jsonschema.Schema {
	s := schemaOf[struct {
		Branch         string         `json:"branchName,omitempty"`
		AllowedPaths   []string       `json:"allowedPaths,omitempty"`
		MayChangeTests []string       `json:"mayChangeTests,omitempty"`
		Commands       []string       `json:"validationCommands,omitempty"`
		Fixtures       []plan.Fixture `json:"fixtures,omitempty"`
		Stories        []plan.Story   `json:"userStories"`
	}](t)
	s.Properties["userStories"].Items.Required = []string{"id", "title"}
	return s
}

func configSchema() *jsonschema.Schema {
	section := func() *jsonschema.Schema {
		return &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
	}
	root := section()
	for _, k := range policy.Keys() {
		name, named := strings.CutSuffix(k.Section(), ".NAME")
		if root.Properties[name] == nil {
			if root.Properties[name] = section(); named {
				root.Properties[name].AdditionalProperties = section()
			}
		}
		parent, key := root.Properties[name], &jsonschema.Schema{Description: k.About + k.Note}
		if named {
			parent = parent.AdditionalProperties
		}
		if k.Default != nil {
			key.Type = map[reflect.Kind]string{reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Float64: "number", reflect.Slice: "array"}[reflect.TypeOf(k.Default).Kind()]
		}
		for _, choice := range k.Choices {
			key.Enum = append(key.Enum, choice)
		}
		if key.Type == "array" {
			key.Items, key.Enum = &jsonschema.Schema{Type: "string", Enum: key.Enum}, nil
		}
		parent.Properties[k.Name[len(k.Section())+1:]] = key
	}
	return root
}

// conforms NAME requires that stdout fits one of the published schemas.
func conforms(ts *testscript.TestScript, _ bool, args []string) {
	var schema jsonschema.Schema
	var instance any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(filepath.Join(ts.Getenv("DOCS"), "schemas", args[0]+".json"))), &schema))
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &instance))
	resolved, err := schema.Resolve(nil)
	ts.Check(err)
	ts.Check(resolved.Validate(instance))
}

func TestHelp(t *testing.T) {
	top := helpOf(t)
	assert.Less(t, strings.Count(top, "\n"), 24)
	_, groups, _ := strings.Cut(top, "Set up")
	for line := range strings.Lines(strings.Split("Set up"+groups, "\n\n")[0]) {
		assert.LessOrEqual(t, len(line), 81)
		for name := range strings.FieldsSeq(line[10:]) {
			assert.Contains(t, helpOf(t, name), "    git kstrl "+map[bool]string{true: name}[name != "completion"], "%s has no example", name)
		}
	}
}
