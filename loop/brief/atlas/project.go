package atlas

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
)

// The files that state a project's conventions, and the settings in them that do.
const (
	settingFiles = `go.mod pyproject.toml ruff.toml .ruff.toml setup.cfg .flake8 package.json tsconfig.json .prettierrc .prettierrc.json biome.json
		Cargo.toml rustfmt.toml .rustfmt.toml .editorconfig`
	settingNames = `go|requires-python|target-version|(?:max[-_])?line[-_]length|quote-style|strict|type|packageManager|node|target|semi|singleQuote|` +
		`printWidth|tabWidth|useTabs|lineWidth|edition|rust-version|max_width|indent[-_]style|indent_size`
	ruleFiles = `CONTRIBUTING.md CONTRIBUTING.rst .github/CONTRIBUTING.md STYLE.md ARCHITECTURE.md .golangci.yml .golangci.yaml eslint.config.js
		eslint.config.mjs .eslintrc.json clippy.toml .pre-commit-config.yaml .clang-format .rubocop.yml`
)

var (
	setting = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\s*"?(` + settingNames + `)"?\s*[ =:]\s*["']?([\w.<>=^~@ -]{1,24})`)
	})
	makeTarget = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^([a-z][\w-]*):(?:[^=]|$)`) })
)

func (c *Chart) conventions(checks []policy.Check) (lines []string) {
	add := func(label string, items []string) {
		if len(items) > 0 {
			lines = append(lines, record.Line(label+": "+strings.Join(items, ", "), 200))
		}
	}
	for _, check := range checks {
		add(check.Name, []string{"`" + check.Command + "`"})
	}
	for name := range strings.FieldsSeq(settingFiles) {
		var settings []string
		seen := map[string]bool{}
		for line := range strings.Lines(c.read(name)) {
			if m := setting().FindStringSubmatch(line); m != nil && !seen[m[1]] {
				settings, seen[m[1]] = append(settings, m[1]+" "+strings.TrimSpace(m[2])), true
			}
		}
		add(name, settings)
	}
	var manifest struct{ Scripts map[string]string }
	_ = json.Unmarshal([]byte(c.read("package.json")), &manifest) // most projects have none
	add("scripts in package.json", slices.Sorted(maps.Keys(manifest.Scripts)))
	var targets []string
	for _, m := range makeTarget().FindAllStringSubmatch(c.read("Makefile"), -1) {
		targets = append(targets, m[1])
	}
	add("targets in Makefile", targets)
	add("more rules in", slices.DeleteFunc(strings.Fields(ruleFiles), func(name string) bool { return c.blobs[name] == "" }))
	return lines
}

// modules sums up the source by folder, in about so many bytes. It starts from
// the top, and opens the largest folder for as long as there is room.
func (c *Chart) modules(room int) []string {
	type folder struct {
		files, lines int
		below        []string
	}
	folders := map[string]*folder{".": {}}
	var open func(name string) *folder
	open = func(name string) *folder {
		if folders[name] == nil {
			folders[name] = &folder{}
			parent := open(path.Dir(name))
			parent.below = append(parent.below, name)
		}
		return folders[name]
	}
	for _, f := range c.files {
		for name := f.Path; f.source && name != "."; {
			name = path.Dir(name)
			open(name).files++
			open(name).lines += f.lines
		}
	}
	var lines []string
	for waiting := slices.Clone(folders["."].below); len(waiting) > 0; {
		name := slices.MaxFunc(waiting, func(a, b string) int { return folders[a].lines - folders[b].lines })
		f := folders[name]
		waiting = append(slices.DeleteFunc(waiting, func(other string) bool { return other == name }), f.below...)
		if len(f.below) == 1 && folders[f.below[0]].files == f.files {
			continue // it only leads to another
		}
		line := fmt.Sprintf("%s/ (%s, %s)", name, record.Count(f.files, "file"), record.Count(f.lines, "line"))
		if room -= len(line) + 1; room < len("\n## Module map\n\n") {
			break
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}
