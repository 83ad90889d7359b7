package agent

import (
	"maps"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

// briefing is a judge's instructions for a model that cannot be handed a schema.
func (r Request) briefing() string {
	return r.Instructions + "\nReply with one JSON object, and nothing else, that fits this schema:\n" + encode(r.Schema) + "\n"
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
