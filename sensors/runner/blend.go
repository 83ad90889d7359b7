package runner

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// Each Blend function returns the manifest into, with some of its parts as they
// are in from, or nil if they already are. A manifest that is absent has no
// parts; one that cannot be parsed is left for its tool to complain of.

// BlendTOML blends the values at dotted keys.
func BlendTOML(from, into []byte, keys ...string) []byte {
	type table = map[string]any
	source, target := table{}, table{}
	if toml.Unmarshal(from, &source) != nil || toml.Unmarshal(into, &target) != nil {
		return nil
	}
	changed := false
	for _, key := range keys {
		names := strings.Split(key, ".")
		last, src, dst := names[len(names)-1], source, target
		for _, name := range names[:len(names)-1] {
			src, _ = src[name].(table)
			if _, ok := dst[name].(table); !ok && src != nil && dst != nil {
				dst[name] = table{}
			}
			dst, _ = dst[name].(table)
		}
		if reflect.DeepEqual(src[last], dst[last]) {
			continue
		}
		if changed = true; src[last] == nil {
			delete(dst, last)
		} else {
			dst[last] = src[last]
		}
	}
	if !changed {
		return nil
	}
	blended, _ := toml.Marshal(target) // it was just decoded
	return blended
}

// BlendINI blends the sections whose names start with any of the prefixes.
func BlendINI(from, into []byte, prefixes ...string) []byte {
	split := func(file []byte) (theirs, rest string) {
		inside := false
		for line := range strings.Lines(string(file) + "\n") {
			if strings.HasPrefix(line, "[") {
				inside = slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(line, "["+prefix) })
			}
			if !inside {
				rest += line
			} else if strings.TrimSpace(line) != "" {
				theirs += line
			}
		}
		return theirs, rest
	}
	was, _ := split(from)
	if now, rest := split(into); now != was {
		return []byte(rest + was)
	}
	return nil
}

var scriptName = regexp.MustCompile(`[\w:.-]+`)

// BlendPackage blends top-level keys of a package.json, and the scripts that
// the commands lead to, with their pre and post hooks.
func BlendPackage(from, into []byte, commands string, keys ...string) []byte {
	source, target := map[string]json.RawMessage{}, map[string]json.RawMessage{}
	var was, now map[string]string
	_ = json.Unmarshal(from, &source)
	if json.Unmarshal(into, &target) != nil || target == nil {
		return nil
	}
	_, _ = json.Unmarshal(source["scripts"], &was), json.Unmarshal(target["scripts"], &now)

	scripts, seen := map[string]string{}, map[string]bool{}
	maps.Copy(scripts, now)
	for names := scriptName.FindAllString(commands, -1); len(names) > 0; names = names[1:] {
		if _, exists := was[names[0]]; !exists || seen[names[0]] {
			continue
		}
		seen[names[0]] = true
		for _, name := range []string{"pre" + names[0], names[0], "post" + names[0]} {
			delete(scripts, name)
			if body, ok := was[name]; ok {
				scripts[name], names = body, append(names, scriptName.FindAllString(body, -1)...)
			}
		}
	}
	changed := !maps.Equal(scripts, now)
	target["scripts"], _ = json.Marshal(scripts)
	for _, key := range keys {
		var a, b any
		_, _ = json.Unmarshal(source[key], &a), json.Unmarshal(target[key], &b)
		changed = changed || !reflect.DeepEqual(a, b)
		if delete(target, key); a != nil {
			target[key] = source[key]
		}
	}
	if !changed {
		return nil
	}
	blended, _ := json.Marshal(target) // it was just decoded
	return blended
}
