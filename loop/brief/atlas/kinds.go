package atlas

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/sensors/stack"
)

func set(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}

var (
	sourceExtensions = set(`.go .py .pyi .pyx .ts .tsx .mts .cts .js .jsx .mjs .cjs .vue .svelte .rs .java .kt .scala .groovy .c .h .cc .cpp .cxx .hpp
		.cs .fs .rb .php .swift .m .mm .dart .ex .exs .erl .hs .ml .clj .lua .pl .pm .r .R .jl .zig .nim .sh .bash .sql`)
	otherPeoples = set(`vendor vendored _vendor node_modules third_party third-party thirdparty bower_components site-packages
		.venv .yarn dist __generated__ __pycache__ .ssh .aws .gnupg`)
	unwantedExtensions = set(`.png .jpg .jpeg .gif .ico .webp .svg .pdf .woff .woff2 .ttf .zip .gz .jar .mp4 .map .snap .po .mo
		.pem .key .p12 .pfx .jks .keystore .env .tfvars .tfstate`)
	secretNames = set(`id_rsa id_dsa id_ecdsa id_ed25519 .netrc .npmrc .pypirc .htpasswd .pgpass .git-credentials`)
	testFolders = set(`test tests testing spec specs __tests__ testdata e2e`)
)

// wanted leaves out what a file's name, or .gitattributes, shows to be generated,
// vendored or secret.
func (c *Chart) wanted(all []git.File) []git.File {
	hidden := slices.Clone(c.hidden)
	for _, f := range all {
		if path.Base(f.Path) == ".gitattributes" {
			hidden = append(hidden, disowned(path.Dir(f.Path), c.read(f.Path))...)
		}
	}
	return slices.DeleteFunc(all, func(f git.File) bool {
		return f.Submodule || f.Link || unwanted(f.Path) || policy.Matches(hidden, f.Path)
	})
}

func unwanted(file string) bool {
	folder, name := path.Split(file)
	extension := path.Ext(name)
	for part := range strings.SplitSeq(folder, "/") {
		if otherPeoples[part] || part == "secrets" && !sourceExtensions[extension] {
			return true
		}
	}
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
	}
	if unwantedExtensions[extension] || has(".min.", ".pb.", "_pb2", ".generated.") || strings.ContainsFunc(file, unicode.IsControl) {
		return true
	}
	return !sourceExtensions[extension] && (secretNames[name] || strings.HasPrefix(name, ".env") || has("secret", "credential") || stack.IsLockfile(name))
}

// disowned returns the patterns that a folder's attributes mark as generated or vendored.
func disowned(folder, attributes string) (patterns []string) {
	for line := range strings.Lines(attributes) {
		fields := strings.Fields(strings.ReplaceAll(line, "=true", ""))
		if !slices.Contains(fields, "linguist-generated") && !slices.Contains(fields, "linguist-vendored") || fields[0][0] == '#' {
			continue
		}
		if !strings.Contains(fields[0], "/") {
			fields[0] = "**/" + fields[0]
		}
		patterns = append(patterns, "/"+path.Join(folder, fields[0]))
	}
	return patterns
}

// isUnwritten reports whether content is binary, minified, generated or a key.
func isUnwritten(data []byte) bool {
	const longLines = 400 // on average
	if bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 || len(data) > 1000 && len(data) > longLines*(1+bytes.Count(data, []byte("\n"))) {
		return true
	}
	for line := range bytes.Lines(bytes.ToLower(data[:min(len(data), 1200)])) {
		line = bytes.TrimSpace(line)
		has := func(mark string) bool { return bytes.Contains(line, []byte(mark)) }
		if len(line) > 0 && strings.IndexByte(`/#*<-;"`, line[0]) >= 0 &&
			(has("@generated") || has("generated") && (has("do not edit") || has("do not modify")) || has("-----begin") && has("private key")) {
			return true
		}
	}
	return false
}

func isTest(file string) bool {
	folder, name := path.Split(file)
	return subject(name) != strings.TrimSuffix(name, path.Ext(name)) || slices.ContainsFunc(strings.Split(folder, "/"), func(part string) bool { return testFolders[part] })
}

// subject gives a file and the tests that are named after it one name.
func subject(name string) string {
	name = strings.TrimPrefix(strings.TrimSuffix(name, path.Ext(name)), "test_")
	for _, suffix := range [...]string{"_test", "_tests", ".test", ".spec", "_spec", "-test", "Test", "Tests"} {
		name = strings.TrimSuffix(name, suffix)
	}
	return name
}
