package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy/input"
)

// maxEntries is far more than there are keys.
const maxEntries = 1000

// Load returns the config of a working tree. Flags win over variables named
// KSTRL_<SECTION>_<KEY>, those over kstrl.toml, and that over the defaults.
func Load(root string, env []string, flags []Setting) (*Config, error) {
	c := Defaults()
	keys := c.keys()
	data, err := input.Read(filepath.Join(root, ConfigFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	given, err := parse(data, keys)
	if err != nil {
		return nil, err
	}
	for _, k := range keys {
		name := "KSTRL_" + strings.ToUpper(strings.ReplaceAll(k.name, ".", "_"))
		if value := proc.Getenv(env, name); value != "" {
			given = append(given, Setting{Key: k.name, Value: value, Source: name})
		}
	}
	for _, setting := range append(given, flags...) {
		k := keys[slices.IndexFunc(keys, func(k key) bool { return k.name == setting.Key })]
		if err := k.set(setting.Value); err != nil {
			return nil, fmt.Errorf("%s: %s cannot be %s\nMake it %w", setting.Source, k.name, record.Line(Literal(setting.Value), 60), err)
		}
		setting.Note = k.note
		c.Given[k.name] = setting
	}
	return c, nil
}

// Literal gives a value as it would stand in kstrl.toml.
func Literal(value any) string {
	text, err := toml.Marshal(struct {
		V any `toml:"v,inline"`
	}{value})
	if err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimPrefix(strings.TrimSpace(string(text)), "v = ")
}

// parse returns the file's settings in their order. The decoder gives values
// but no places, so the keys are taken from the parser beneath it.
func parse(data []byte, keys []key) ([]Setting, error) {
	places, err := locate(data, keys)
	if err != nil {
		return nil, err
	}
	var document any
	if err := toml.Unmarshal(data, &document); err != nil {
		place, text := ConfigFile, ""
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := at.Position()
			place, text = fmt.Sprintf("%s:%d:%d", ConfigFile, line, column), strings.SplitN(string(data), "\n", line+1)[line-1]
		}
		return nil, fmt.Errorf("%s: %s, in %+q\nThe file holds [section] lines, key = value lines and # comments; text needs quotes",
			place, strings.TrimPrefix(err.Error(), "toml: "), record.Clip(text, 60))
	}
	var settings []Setting
	for _, place := range places {
		value := document
		for _, name := range place.path {
			table, _ := value.(map[string]any)
			value = table[name]
		}
		settings = append(settings, Setting{Key: place.key, Value: value, Source: place.source})
	}
	return settings, nil
}

type place struct {
	path        []string // as it is spelled in the file
	key, source string
}

func locate(data []byte, keys []key) ([]place, error) {
	var places []place
	var parser unstable.Parser
	var visit func(table []string, entry *unstable.Node) error
	visit = func(table []string, entry *unstable.Node) error {
		path, at := keyOf(entry)
		path = slices.Concat(table, path)
		if entry.Value().Kind == unstable.InlineTable && len(path) == 1 {
			for inner := entry.Value().Children(); inner.Next(); {
				if err := visit(path, inner.Node()); err != nil {
					return err
				}
			}
			return nil
		}
		here := place{path, strings.ToLower(strings.Join(path, ".")), fmt.Sprintf("%s:%d", ConfigFile, input.Line(data, int(at.Offset)))}
		if i := slices.IndexFunc(places, func(p place) bool { return p.key == here.key }); i >= 0 {
			return fmt.Errorf("%s: %s is already set at %s\nKeep one of the two", here.source, here.key, places[i].source)
		}
		places = append(places, here)
		return known(here, keys)
	}

	var table []string
	parser.Reset(data)
	for n := 0; parser.NextExpression(); n++ {
		entry := parser.Expression()
		if n > maxEntries {
			return nil, fmt.Errorf("%s: over %d sections and keys\nSee `git kstrl config show` for those that exist", ConfigFile, maxEntries)
		}
		if entry.Kind == unstable.KeyValue {
			if err := visit(table, entry); err != nil {
				return nil, err
			}
			continue
		}
		var at unstable.Range
		if table, at = keyOf(entry); entry.Kind == unstable.ArrayTable || len(table) > 1 {
			return nil, fmt.Errorf("%s:%d: no section is a list, or inside another\nWrite one name in single brackets", ConfigFile, input.Line(data, int(at.Offset)))
		}
	}
	return places, nil // the decoder reports a syntax error, with its place
}

func keyOf(entry *unstable.Node) (path []string, at unstable.Range) {
	for parts := entry.Key(); parts.Next(); {
		path, at = append(path, string(parts.Node().Data)), parts.Node().Raw
	}
	return path, at
}

func known(p place, keys []key) error {
	var names, sameName []string
	for _, k := range keys {
		if k.name == p.key {
			return nil
		}
		names = append(names, k.name)
		if strings.HasSuffix(k.name, "."+strings.ToLower(p.path[len(p.path)-1])) {
			sameName = append(sameName, k.name) // a right key under the wrong section
		}
	}
	if sameName != nil {
		names = sameName
	}
	return fmt.Errorf("%s: unknown key %s\nThe nearest known key is %s", p.source, record.Line(p.key, 80), input.Nearest(p.key, names))
}
