package agent

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

func writeSchema(dir string, schema *jsonschema.Schema) (string, error) {
	data, err := json.Marshal(schema)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "schema.json")
	return path, os.WriteFile(path, data, 0o600)
}

// strict returns a schema that requires every property, as OpenAI's structured
// output demands. What fits it also fits the original.
func strict(schema *jsonschema.Schema) *jsonschema.Schema {
	if schema == nil {
		return nil
	}
	s := *schema
	s.Items, s.Properties = strict(s.Items), maps.Clone(s.Properties)
	s.Required = slices.Sorted(maps.Keys(s.Properties))
	for name, property := range s.Properties {
		s.Properties[name] = strict(property)
	}
	return &s
}
