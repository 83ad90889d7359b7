package policy

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// A Setting is one key's value, and where it came from.
type Setting struct {
	Key    string `json:"key"`
	Value  any    `json:"value"`
	Source string `json:"source"` // default, kstrl.toml:LINE, a variable or a flag
	Note   string `json:"note,omitempty"`
}

// Settings lists every key, with its value as it is in force.
func (c *Config) Settings() []Setting {
	var settings []Setting
	for _, k := range c.keys() {
		setting, given := c.Given[k.name]
		if !given {
			setting = Setting{Key: k.name, Source: "default", Note: k.note}
		}
		if list, ok := k.field.(*[]string); ok {
			setting.Value = append([]string{}, *list...)
		} else if k.field != nil {
			setting.Value = reflect.ValueOf(k.field).Elem().Interface()
		}
		settings = append(settings, setting)
	}
	return settings
}

// Overrides lists the keys that a flag or the environment set.
func (c *Config) Overrides() []string {
	return c.givenKeys(func(s Setting) bool { return !strings.HasPrefix(s.Source, ConfigFile) })
}

// Force sets a key on the record, as a flag would. The value must suit it.
func (c *Config) Force(name string, value any, source string) {
	keys := c.keys()
	_ = keys[slices.IndexFunc(keys, func(k key) bool { return k.name == name })].set(fmt.Sprint(value))
	c.Given[name] = Setting{Key: name, Value: value, Source: source}
}

func (c *Config) givenKeys(keep func(Setting) bool) []string {
	var names []string
	for name, setting := range c.Given {
		if keep(setting) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// verbatim is text that keeps the white space around it.
type verbatim string

// set stores a value from TOML, or the text of a flag or variable. A number or
// switch may be given as text in either.
func (k key) set(value any) error {
	text, isText := value.(string)
	if !isText {
		text = fmt.Sprint(value)
	}
	number, notNumber := strconv.ParseFloat(strings.TrimSpace(text), 64)
	finite := notNumber == nil && !math.IsNaN(number) && !math.IsInf(number, 0)

	switch field := k.field.(type) {
	case *string:
		if text = strings.TrimSpace(text); k.choices != nil {
			text = strings.ToLower(text)
		}
		if k.choices != nil && !slices.Contains(k.choices, text) {
			return errors.New("one of " + strings.TrimPrefix(strings.Join(k.choices, ", "), ", "))
		}
		if *field = text; !isText {
			return errors.New("text in quotes")
		}
	case *verbatim:
		if *field = verbatim(text); !isText {
			return errors.New("text in quotes")
		}
	case *bool:
		on, err := strconv.ParseBool(strings.TrimSpace(text))
		if *field = on; err != nil {
			return errors.New("true or false")
		}
	case *int:
		if *field = int(number); !finite || number < 0 || number > math.MaxInt32 || number != math.Trunc(number) {
			return errors.New("a whole number, zero or more")
		}
	case *Limit:
		if *field = Limit(number); !finite || math.Abs(number) > math.MaxInt32 || number != math.Trunc(number) {
			return errors.New("a whole number, or -1 for no limit")
		}
	case *float64:
		if text == "" && *field == 0 { // an amount that is off unless it is given
			return nil
		}
		if *field = number; !finite || number < 0 {
			return errors.New("a number, zero or more")
		}
	case *Seconds:
		if *field = Seconds(number); !finite {
			return errors.New("a number of seconds")
		}
	case *[]string:
		if err := setList(field, value); err != nil || k.choices == nil {
			return err
		}
		for i, item := range *field {
			if (*field)[i] = strings.ToLower(item); !slices.Contains(k.choices, (*field)[i]) {
				return errors.New("a list of any of " + strings.Join(k.choices, ", "))
			}
		}
	}
	return nil
}

func setList(field *[]string, value any) error {
	*field = nil
	if text, ok := value.(string); ok {
		for item := range strings.SplitSeq(text, ",") {
			if item = strings.TrimSpace(item); item != "" {
				*field = append(*field, item)
			}
		}
		return nil
	}
	items, ok := value.([]any)
	for _, item := range items {
		text, _ := item.(string)
		*field, ok = append(*field, text), ok && text != ""
	}
	if !ok {
		return errors.New(`a list of texts, such as ["a", "b"]`)
	}
	return nil
}

// Pinned gives every value that is not a default, as a kstrl.toml.
func (c *Config) Pinned() string { return c.pinned(func(string) bool { return true }) }

func (c *Config) pinned(wanted func(key string) bool) string {
	var b strings.Builder
	for _, setting := range c.Settings() {
		if _, given := c.Given[setting.Key]; given && wanted(setting.Key) {
			fmt.Fprintf(&b, "%s = %s\n", setting.Key, Literal(setting.Value))
		}
	}
	return b.String()
}
