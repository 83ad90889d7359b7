package syntax

import (
	"bytes"
	"path"
	"strings"
)

// Imports lists what a file imports, with a slash between the parts of each name.
// One that is relative to the file's folder starts with a dot; Rust's keep their
// crate, self and super.
func Imports(file string, source []byte) []string {
	excerpt := importStatements(path.Ext(file), source)
	if len(excerpt) == 0 {
		return nil
	}
	var found []string
	skim(file, excerpt, func(n node) bool {
		switch kind := n.Kind(); {
		case kind == "import_spec":
			found = append(found, unquote(n.field("path")))
		case kind == "call_expression":
			found = append(found, strings.Trim(n.field("arguments").text(), "()\"'`"))
		case kind == "use_declaration":
			found = append(found, used(n.field("argument"), "")...)
		case kind == "mod_item":
			found = append(found, "self/"+n.field("name").text())
		case kind == "scoped_identifier" && path.Ext(file) == ".java":
			found = append(found, slashed(n))
		case (kind == "import_statement" || kind == "import_from_statement") && path.Ext(file) == ".py":
			found = append(found, pythonImports(n)...)
		case kind == "import_statement" || kind == "export_statement":
			if n.field("source").Node == nil {
				return true
			}
			found = append(found, unquote(n.field("source")))
		default:
			return true
		}
		return false
	})
	return found
}

// importStatements cuts out the lines that look like imports. To parse only
// those is ten times as fast, and works on a file that does not parse.
func importStatements(extension string, source []byte) (excerpt []byte) {
	const most = 32 << 10
	starts := []string{"import ", "import{", "export {", "export *", "export type {"}
	switch extension {
	case ".go", ".java":
		starts = []string{"import ", "import("}
	case ".py":
		starts = []string{"import ", "from "}
	case ".rs":
		starts = []string{"use ", "mod ", "pub use ", "pub mod ", "pub(crate) use ", "pub(crate) mod ", "pub(super) use ", "pub(super) mod "}
	}
	open := 0 // brackets
	for whole := range bytes.Lines(bytes.TrimPrefix(source, []byte("\ufeff"))) {
		line := bytes.TrimSpace(whole)
		take := open > 0
		for _, start := range starts {
			if !take && len(line) >= len(start) && string(line[:len(start)]) == start {
				take = (start != "from " || bytes.Contains(line, []byte(" import "))) &&
					(!strings.HasSuffix(start, "mod ") || !bytes.Contains(line, []byte("{"))) && (extension != ".go" || whole[0] == 'i')
			}
		}
		if take {
			for _, c := range line {
				open += strings.Count("({", string(c)) - strings.Count(")}", string(c))
			}
			open, excerpt = max(open, 0), append(append(excerpt, line...), '\n')
		} else if at := bytes.Index(line, []byte("require(")); at >= 0 && starts[1] == "import{" {
			call, _, _ := bytes.Cut(line[at:], []byte(")"))
			excerpt = append(append(excerpt, call...), ");\n"...)
		}
		if len(excerpt) > most {
			return excerpt[:most]
		}
	}
	return excerpt
}

func unquote(n node) string { return strings.Trim(n.text(), "\"'`") }

func slashed(n node) string {
	return strings.ReplaceAll(strings.ReplaceAll(n.text(), "::", "/"), ".", "/")
}

func pythonImports(statement node) (found []string) {
	from, names := "", statement.children()
	if module := statement.field("module_name"); module.Node != nil {
		name := strings.TrimLeft(module.text(), ".")
		if dots := len(module.text()) - len(name); dots > 0 {
			from = "./" + strings.Repeat("../", dots-1)
		}
		if names = names[1:]; name != "" {
			from += strings.ReplaceAll(name, ".", "/") + "/"
		}
	}
	for _, name := range names {
		if name.is("aliased_import") {
			name = name.field("name")
		}
		if !name.is("comment") {
			found = append(found, from+slashed(name))
		}
	}
	return found
}

// used spells out the paths in a Rust use tree.
func used(tree node, from string) (found []string) {
	switch {
	case tree.is("scoped_use_list"):
		return used(tree.field("list"), from+slashed(tree.field("path"))+"/")
	case tree.is("use_as_clause"):
		return used(tree.field("path"), from)
	case tree.is("use_list"):
		for _, item := range tree.children() {
			found = append(found, used(item, from)...)
		}
		return found
	case tree.Node == nil || tree.is("line_comment", "block_comment"):
		return nil
	}
	return []string{from + slashed(tree)}
}
