package deps

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"net/textproto"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
)

const lookupTimeout = time.Minute

// A Resolver finds licences, in a checkout whose dependencies are installed.
type Resolver struct {
	Dir     string
	Env     []string
	Cell    *proc.Cell
	Network bool
	Base    []Dependency // only an index that one of these came from is asked

	crates map[string]string
}

// Licence returns a dependency's licence as an SPDX expression, or "" if it
// cannot be told. The package's own word comes before the lockfile's, which the
// author of a change can write.
func (r *Resolver) Licence(ctx context.Context, d Dependency) string {
	dir := filepath.Join(r.Dir, path.Dir(d.File))
	switch d.Ecosystem {
	case "go":
		var module struct{ Dir string }
		if json.Unmarshal(r.output(ctx, dir, "go", "mod", "download", "-json", "--", d.Name+"@"+d.Version), &module) == nil && module.Dir != "" {
			return fromFiles(module.Dir)
		}
	case "npm":
		var installed struct{ License json.RawMessage }
		if data, err := os.ReadFile(filepath.Join(dir, d.folder, "package.json")); err == nil && json.Unmarshal(data, &installed) == nil {
			return cmp.Or(npmLicence(installed.License), fromFiles(filepath.Join(dir, d.folder)))
		}
		return d.stated
	case "python":
		if licence := installedPython(dir, d.Name); licence != "" || !r.Network ||
			!slices.ContainsFunc(r.Base, func(old Dependency) bool { return old.index == d.index }) {
			return licence
		}
		return fromIndex(ctx, d)
	case "cargo":
		return r.crate(ctx, dir, d.Name)
	}
	return ""
}

func (r *Resolver) output(ctx context.Context, dir string, args ...string) []byte {
	env := append(slices.Clip(r.Env), "GOWORK=off")
	if !r.Network {
		env = append(env, "GOPROXY=off", "CARGO_NET_OFFLINE=true")
	}
	var out bytes.Buffer
	if args[0] = proc.Find(args[0], dir, r.Env); args[0] != "" { // any failure leaves the licence unresolved
		_, _ = proc.Run(ctx, proc.Command{Args: args, Dir: dir, Env: env, Stdout: &out, Stderr: io.Discard, Timeout: lookupTimeout, Cell: r.Cell})
	}
	return out.Bytes()
}

func (r *Resolver) crate(ctx context.Context, dir, name string) string {
	if _, known := r.crates[name]; !known {
		var metadata struct {
			Packages []struct{ Name, License string }
		}
		_ = json.Unmarshal(r.output(ctx, dir, "cargo", "metadata", "--all-features", "--format-version=1"), &metadata)
		r.crates = map[string]string{name: ""}
		for _, p := range metadata.Packages {
			r.crates[p.Name] = p.License
		}
	}
	return r.crates[name]
}

func npmLicence(field json.RawMessage) string {
	var text string
	var object struct{ Type string }
	_, _ = json.Unmarshal(field, &text), json.Unmarshal(field, &object) // it is one or the other
	return cmp.Or(text, object.Type)
}

func installedPython(dir, name string) string {
	found, _ := fs.Glob(os.DirFS(dir), ".venv/lib/*/site-packages/*.dist-info")
	for _, folder := range found {
		if project, _, _ := strings.Cut(path.Base(folder), "-"); pythonName(project) == name {
			data, _ := os.ReadFile(filepath.Join(dir, folder, "METADATA"))
			header, _ := textproto.NewReader(bufio.NewReader(bytes.NewReader(data))).ReadMIMEHeader()
			return pythonLicence(header.Get("License-Expression"), header.Get("License"), header.Values("Classifier"))
		}
	}
	return ""
}

// fromIndex asks the index that the lockfile names, by the JSON API beside it.
func fromIndex(ctx context.Context, d Dependency) string {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	site, simple := strings.CutSuffix(strings.TrimSuffix(d.index, "/"), "/simple")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, site+"/pypi/"+d.Name+"/"+d.Version+"/json", nil)
	if err != nil || !simple {
		return ""
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	var release struct {
		Info struct {
			Expression  string `json:"license_expression"`
			License     string
			Classifiers []string
		}
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, 16<<20)).Decode(&release)
	return pythonLicence(release.Info.Expression, release.Info.License, release.Info.Classifiers)
}

var spdxID = regexp.MustCompile(`^(?:MIT|ISC|[A-Za-z0-9]+(?:[-.][A-Za-z0-9]+)+)$`)

func pythonLicence(expression, text string, classifiers []string) string {
	if expression != "" || spdxID.MatchString(text) {
		return cmp.Or(expression, text)
	}
	var named []string
	for _, classifier := range classifiers {
		if strings.HasPrefix(classifier, "License ::") && Recognise(classifier) != "" {
			named = append(named, Recognise(classifier))
		}
	}
	return cmp.Or(strings.Join(named, " AND "), Recognise(text))
}

func fromFiles(dir string) string {
	var named []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := strings.ToUpper(entry.Name())
		if entry.Type().IsRegular() && path.Ext(name) != ".GO" && (strings.HasPrefix(name, "LICEN") || strings.HasPrefix(name, "COPYING")) {
			text, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
			named = append(named, Recognise(string(text)))
		}
	}
	if slices.Contains(named, "") {
		return ""
	}
	return strings.Join(slices.Compact(named), " AND ")
}

// marks are the words by which a licence is known. Restrictive ones come first,
// and those that mention others before the ones that they mention.
var marks = [][]string{
	{"Commons-Clause", "commons clause"}, {"BUSL-1.1", "business source license"}, {"SSPL-1.0", "server side public license"},
	{"EUPL-1.2", "european union public licen"}, {"MPL-2.0", "mozilla public license"}, {"EPL-2.0", "eclipse public license"},
	{"GPL", "general public license"},
	{"Apache-2.0", "apache license version 2.0", "apache license, version 2.0", "apache software license", "apache 2.0"},
	{"BSD-4-Clause", "all advertising materials"}, {"BSD-3-Clause", "to endorse or promote", "bsd license"},
	{"BSD-2-Clause", "redistribution and use in source and binary forms"},
	{"MIT", "permission is hereby granted, free of charge, to any person obtaining a copy", "mit license"},
	{"ISC", "distribute this software for any purpose with or without fee", "isc license"},
	{"Unlicense", "free and unencumbered software", "the unlicense"}, {"PSF-2.0", "python software foundation license"},
}

// Recognise names the licence in a text or title, or returns "". Every member
// of the GPL family is named GPL.
func Recognise(text string) string {
	text = strings.ToLower(strings.Join(strings.Fields(text), " "))
	for _, mark := range marks {
		if slices.ContainsFunc(mark[1:], func(words string) bool { return strings.Contains(text, words) }) {
			return mark[0]
		}
	}
	return ""
}

// Permitted reports whether no denied text occurs in an expression and, unless
// the list is empty, every licence in it is allowed.
func Permitted(expression string, allowed, denied []string) bool {
	if slices.ContainsFunc(denied, func(part string) bool { return strings.Contains(strings.ToUpper(expression), strings.ToUpper(part)) }) {
		return false
	}
	words := strings.FieldsFunc(expression, func(r rune) bool { return strings.ContainsRune(" ()/", r) })
	for i, word := range words {
		joins := slices.Contains([]string{"AND", "OR", "WITH"}, strings.ToUpper(word)) || i > 0 && words[i-1] == "WITH"
		if !joins && len(allowed) > 0 && !slices.ContainsFunc(allowed, func(id string) bool { return strings.EqualFold(id, word) }) {
			return false
		}
	}
	return true
}
