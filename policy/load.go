package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy/input"
)

// maxEntries is far more than there are keys.
const maxEntries = 1000

// namedKey fits a key of a section that the user names, such as checks.web.command.
var namedKey = regexp.MustCompile(`^(\w+)\.([a-z0-9_-]{1,40})\.\w+$`)

// Load returns the config of a working tree. Flags win over variables named
// KSTRL_<SECTION>_<KEY>, those over kstrl.toml, and that over the defaults.
func Load(root string, env []string, flags []Setting) (*Config, error) {
	data, err := input.Read(filepath.Join(root, ConfigFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return Parse(data, env, flags)
}

// At returns the config under which a commit on base is judged: the
// base's, since the commit's author may have written any other. Only the
// operator's own uncommitted kstrl.toml comes before it.
func At(repo *git.Repo, base git.Commit, env []string, flags []Setting) (*Config, error) {
	if repo.Edited(ConfigFile) {
		return Load(repo.Root, env, flags)
	}
	return Committed(repo, base, env, flags)
}

// Committed returns the config of a commit, whatever the working tree has.
func Committed(repo *git.Repo, base git.Commit, env []string, flags []Setting) (*Config, error) {
	data, _ := repo.Blob(base.Tree + ":" + ConfigFile) // it may have none
	data, err := input.Text(ConfigFile, data)
	if err != nil {
		return nil, err
	}
	return Parse(data, env, flags)
}

// Parse is Load for the text of a kstrl.toml.
func Parse(data []byte, env []string, flags []Setting) (*Config, error) {
	c := Defaults()
	given, err := parse(data, c.keys())
	if err != nil {
		return nil, err
	}
	opened := map[string]bool{}
	for _, setting := range given {
		if m := namedKey.FindStringSubmatch(setting.Key); m != nil && !opened[m[1]+"."+m[2]] {
			opened[m[1]+"."+m[2]] = c.open(m[1], m[2])
		}
	}
	keys := c.keys()
	for _, k := range keys {
		name := "KSTRL_" + strings.ToUpper(strings.ReplaceAll(k.name, ".", "_"))
		if value := proc.Getenv(env, name); value != "" {
			given = append(given, Setting{Key: k.name, Value: value, Source: name})
		}
	}
	for _, setting := range append(given, flags...) {
		i := slices.IndexFunc(keys, func(k key) bool { return k.name == setting.Key })
		if i < 0 {
			return nil, fmt.Errorf("%s: there is no key %s\nSee them all with `git kstrl config show`", setting.Source, record.Line(setting.Key, 80))
		}
		k := keys[i]
		if err := k.set(setting.Value); err != nil {
			return nil, fmt.Errorf("%s: %s cannot be %s\nMake it %w", setting.Source, k.name, record.Line(Literal(setting.Value), 60), err)
		}
		setting.Note = k.note
		c.Given[k.name] = setting
	}
	return c, c.validate()
}

// open adds a named section, and reports whether there is such a kind of section.
func (c *Config) open(kind, name string) bool {
	switch kind {
	case "checks":
		c.Checks = append(c.Checks, &Check{Name: name})
	case "agents":
		c.Declared = append(c.Declared, &Declaration{Name: name})
	case "prepare":
		c.Preparation = append(c.Preparation, &Preparation{Name: name})
	default:
		return false
	}
	return true
}

// namedKeys lists the keys that a kind of named section takes, if it is one.
func namedKeys(kind string) (names []string) {
	if c := new(Config); c.open(kind, "name") {
		for _, k := range c.keys() {
			if name, ok := strings.CutPrefix(k.name, kind+".name."); ok {
				names = append(names, name)
			}
		}
	}
	return names
}

// Section gives a named section with the place of one of its keys, to start an error.
func (c *Config) Section(name string) string {
	keys := c.givenKeys(func(s Setting) bool { return strings.HasPrefix(s.Key, name+".") })
	return fmt.Sprintf("%s: [%s]", c.Given[keys[0]].Source, name)
}

// reserved are the names of the checks that kstrl makes itself.
var reserved = strings.Fields(`setup test typecheck lint scope secrets size authority policy dependencies census base-tests canary
	red-green holdout fixtures snapshots adequacy mutation dead-code self-critique review security contract merge`)

func (c *Config) validate() error {
	for _, check := range c.Checks {
		if prefix := "checks." + check.Name; check.Command == "" {
			return fmt.Errorf("%s has no command\nGive it one", c.Section(prefix))
		} else if slices.Contains(reserved, check.Name) {
			return fmt.Errorf("%s: kstrl has a check of its own named %s\nChoose another name", c.Given[prefix+".command"].Source, check.Name)
		}
	}
	for _, pattern := range c.Envelope.SecretPatterns {
		if _, err := regexp.Compile(pattern); err != nil {
			return fmt.Errorf("%s: policy.secret_patterns: %w\nUse the syntax of RE2", c.Given["policy.secret_patterns"].Source, err)
		}
	}
	for _, k := range c.keys() {
		if list, ok := k.field.(*[]string); ok && strings.Contains(k.name, "paths") {
			if _, err := NewScope(*list); err != nil {
				return fmt.Errorf("%s: %s: %w", c.Given[k.name].Source, k.name, err)
			}
		}
	}
	return c.validateAgents()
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
		if entry.Value().Kind == unstable.InlineTable && isSection(path) {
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
		if table, at = keyOf(entry); entry.Kind == unstable.ArrayTable || !isSection(table) {
			return nil, fmt.Errorf("%s:%d: no section is a list, or inside another\nWrite [name], or one of [checks.name], [agents.name] and [prepare.name]", ConfigFile, input.Line(data, int(at.Offset)))
		}
	}
	return places, nil // the decoder reports a syntax error, with its place
}

func isSection(path []string) bool {
	return len(path) == 1 || len(path) == 2 && new(Config).open(strings.ToLower(path[0]), "")
}

func keyOf(entry *unstable.Node) (path []string, at unstable.Range) {
	for parts := entry.Key(); parts.Next(); {
		path, at = append(path, string(parts.Node().Data)), parts.Node().Raw
	}
	return path, at
}

func known(p place, keys []key) error {
	kind := strings.ToLower(p.path[0])
	if takes := namedKeys(kind); takes != nil {
		if namedKey.MatchString(p.key) && slices.Contains(takes, strings.ToLower(p.path[len(p.path)-1])) {
			return nil
		}
		return fmt.Errorf("%s: unknown key %s\nA section [%s.name] takes %s and %s; the name is letters, digits and dashes",
			p.source, record.Line(p.key, 80), kind, strings.Join(takes[:len(takes)-1], ", "), takes[len(takes)-1])
	}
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
