// Package syntax reads the shape of source files with tree-sitter. Grammars lag
// their languages, so a file that does not parse yields less, never an error.
package syntax

import (
	"path"
	"slices"
	"unsafe"

	sitter "github.com/tree-sitter/go-tree-sitter"
	golang "github.com/tree-sitter/tree-sitter-go/bindings/go"
	python "github.com/tree-sitter/tree-sitter-python/bindings/go"
	rust "github.com/tree-sitter/tree-sitter-rust/bindings/go"
	typescript "github.com/tree-sitter/tree-sitter-typescript/bindings/go"
)

// maxSize keeps generated and minified files out.
const maxSize = 1 << 20

// The grammar of TSX reads JavaScript too.
var grammars = map[string]func() unsafe.Pointer{
	".go": golang.Language, ".py": python.Language, ".rs": rust.Language,
	".ts": typescript.LanguageTypescript, ".mts": typescript.LanguageTypescript, ".cts": typescript.LanguageTypescript,
	".tsx": typescript.LanguageTSX, ".js": typescript.LanguageTSX, ".jsx": typescript.LanguageTSX,
	".mjs": typescript.LanguageTSX, ".cjs": typescript.LanguageTSX,
}

// Reads reports whether this package knows the tests and operators of a file's language.
func Reads(file string) bool { return grammars[path.Ext(file)] != nil }

// A node is a piece of a parsed file. It is valid only during the walk.
type node struct {
	*sitter.Node
	source []byte
}

// parse calls visit on each node of a file, and descends while it returns true.
func parse(file string, source []byte, visit func(node) bool) {
	parseWith(grammars[path.Ext(file)], source, nil, visit)
}

func parseWith(grammar func() unsafe.Pointer, source []byte, options *sitter.ParseOptions, visit func(node) bool) {
	if grammar == nil || len(source) > maxSize {
		return
	}
	parser := sitter.NewParser()
	defer parser.Close()
	if parser.SetLanguage(sitter.NewLanguage(grammar())) != nil {
		return
	}
	read := func(at int, _ sitter.Point) []byte { return source[min(at, len(source)):min(at+16<<10, len(source))] }
	if tree := parser.ParseWithOptions(read, nil, options); tree != nil {
		defer tree.Close()
		node{tree.RootNode(), source}.walk(visit)
	}
}

func (n node) walk(visit func(node) bool) {
	if !visit(n) {
		return
	}
	cursor := n.Walk()
	children := n.Children(cursor)
	cursor.Close()
	for i := range children {
		node{&children[i], n.source}.walk(visit)
	}
}

func (n node) is(kinds ...string) bool { return n.Node != nil && slices.Contains(kinds, n.Kind()) }

func (n node) text() string {
	if n.Node == nil {
		return ""
	}
	return n.Utf8Text(n.source)
}

func (n node) line() int { return int(n.StartPosition().Row) + 1 }

func (n node) field(name string) node { return node{n.ChildByFieldName(name), n.source} }

func (n node) parent() node { return node{n.Parent(), n.source} }

func (n node) children() []node {
	children := make([]node, n.NamedChildCount())
	for i := range children {
		children[i] = node{n.NamedChild(uint(i)), n.source}
	}
	return children
}

// attributes returns the Rust attributes before an item.
func (n node) attributes() (text string) {
	for a := (node{n.PrevNamedSibling(), n.source}); a.is("attribute_item", "line_comment", "block_comment"); a = (node{a.PrevNamedSibling(), n.source}) {
		if a.is("attribute_item") {
			text += a.text()
		}
	}
	return text
}

// isFunction reports whether the node declares a function with a name.
func (n node) isFunction() bool {
	return n.is("function_declaration", "function_definition", "function_item", "method_declaration")
}
