package syntax

import (
	"path"
	"slices"
	"strings"
	"unicode"
)

// A Mutation is one small change that ought to make a test fail.
type Mutation struct {
	Line       int
	From, To   string
	start, end uint
}

// Apply returns the source with the mutation made.
func (m Mutation) Apply(source []byte) []byte {
	return slices.Concat(source[:m.start], []byte(m.To), source[m.end:])
}

var opposites = map[string]string{
	"==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": ">=", ">=": "<", ">": "<=", "<=": ">",
	"+": "-", "-": "+", "*": "+", "/": "*", "//": "*", "%": "*", "+=": "-=", "-=": "+=",
	"&&": "||", "||": "&&", "and": "or", "or": "and",
	"true": "false", "false": "true", "True": "False", "False": "True",
}

// Mutations lists the operators and constants of a file's product code, each
// with its opposite.
func Mutations(file string, source []byte) []Mutation {
	var found []Mutation
	parse(file, source, func(n node) bool {
		if n.is("mod_item", "function_item") && strings.Contains(n.attributes(), "test") || n.is("type", "type_annotation", "attribute_item") {
			return false
		}
		if n.ChildCount() > 0 {
			return true
		}
		text := n.text()
		to := opposites[text]
		switch {
		case n.is("int_literal", "integer", "integer_literal", "number") && strings.Trim(text, "0123456789") == "":
			to = "0"
			if text == "0" {
				to = "1"
			}
		case n.is("true", "false"):
		case !n.parent().is("binary_expression", "binary_operator", "comparison_operator", "boolean_operator",
			"assignment_statement", "augmented_assignment", "augmented_assignment_expression", "compound_assignment_expr"):
			to = ""
		}
		if to != "" {
			found = append(found, Mutation{Line: n.line(), From: text, To: to, start: n.StartByte(), end: n.EndByte()})
		}
		return false
	})
	return found
}

// A Function is one that is declared at the top of a file.
type Function struct {
	Name string
	Line int
}

// Internal lists the functions that only the project's own code can call: not
// exported, decorated or known to a runtime. Python does not mark exports, so
// there it is every function at the top.
func Internal(file string, source []byte) []Function {
	var found []Function
	parse(file, source, func(n node) bool {
		if !n.isFunction() || n.is("method_declaration") {
			return n.Parent() == nil
		}
		name := n.field("name").text()
		open := slices.Contains([]string{"", "_", "main", "init"}, name) || strings.HasPrefix(name, "__") ||
			strings.HasPrefix(n.text(), "pub") || n.attributes() != "" || path.Ext(file) == ".go" && unicode.IsUpper([]rune(name)[0])
		if !open {
			found = append(found, Function{name, n.line()})
		}
		return false
	})
	return found
}
