package policy

import (
	_ "embed"
	"reflect"
	"slices"
	"strings"
)

//go:embed about.txt
var about string

// A Key is what the manual and the schema say of a setting.
type Key struct {
	Name    string // with NAME for that of a named section
	About   string // "" if it has no effect, or is another name for one
	Note    string // why that is
	Default any    // nil if it has no effect
	Choices []string
}

// Keys describes every key that is accepted, by section.
func Keys() []Key {
	described := map[string]string{}
	for line := range strings.Lines(about) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), ": ")
		described[name] = text
	}
	c := Defaults()
	for _, kind := range []string{"checks", "agents", "prepare"} {
		c.open(kind, "NAME")
	}
	var keys []Key
	for _, k := range c.keys() {
		key := Key{Name: k.name, About: described[k.name], Note: k.note, Choices: slices.DeleteFunc(slices.Clone(k.choices), func(c string) bool { return c == "" })}
		if k.field != nil {
			key.Default = reflect.ValueOf(k.field).Elem().Interface()
		}
		keys = append(keys, key)
	}
	slices.SortStableFunc(keys, func(a, b Key) int { return strings.Compare(a.Section(), b.Section()) })
	return keys
}

// Section returns the key's name up to its last dot.
func (k Key) Section() string { return k.Name[:strings.LastIndexByte(k.Name, '.')] }
