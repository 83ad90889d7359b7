package syntax

import (
	"path"
	"strings"
	"time"
	"unicode"

	sitter "github.com/tree-sitter/go-tree-sitter"
	java "github.com/tree-sitter/tree-sitter-java/bindings/go"
)

// patience bounds the parse of a file that no verdict rests on.
const patience = time.Second

// skim is parse for outlines and imports: it also reads Java, and it gives up
// on a file that takes too long.
func skim(file string, source []byte, visit func(node) bool) {
	grammar, deadline := grammars[path.Ext(file)], time.Now().Add(patience)
	if path.Ext(file) == ".java" {
		grammar = java.Language
	}
	late := func(sitter.ParseState) bool { return time.Now().After(deadline) }
	parseWith(grammar, source, &sitter.ParseOptions{ProgressCallback: late}, visit)
}

// A Symbol is a function, type or member that a file declares.
type Symbol struct {
	Name      string `json:"name"` // a member's starts with its owner's and a dot
	Line      int    `json:"line"`
	Signature string `json:"signature"`
	Public    bool   `json:"public"`
}

// Symbols lists the functions and types at the top of a file, and their methods.
// A signature holds no body, and no text or comment of any length.
func Symbols(file string, source []byte) []Symbol {
	var found []Symbol
	var list func(parent node, owner string, depth int)
	list = func(parent node, owner string, depth int) {
		if parent.Node == nil || depth > 6 {
			return
		}
		parent.walk(func(n node) bool {
			if n.Equals(*parent.Node) {
				return true
			}
			name, body, prefix := n.field("name").text(), n.field("body"), ""
			switch n.Kind() {
			case "ERROR", "export_statement", "decorated_definition", "type_declaration", "lexical_declaration", "enum_body_declarations":
				list(n, owner, depth+1)
				return false
			case "mod_item", "impl_item":
				if !testOnly.MatchString(n.attributes()) {
					kind, _, _ := strings.Cut(n.field("type").text(), "<")
					list(body, name+kind+".", depth+1)
				}
				return false
			case "class_definition", "class_declaration", "abstract_class_declaration", "interface_declaration", "enum_declaration", "record_declaration", "trait_item":
				defer list(body, owner+name+".", depth+1)
			case "variable_declarator":
				if prefix, body = "const ", n.field("value"); !body.is("arrow_function", "function_expression") {
					return false
				}
				body = body.field("body")
			case "type_spec", "type_alias":
				if prefix = "type "; n.field("type").is("struct_type", "interface_type") {
					body = node{n.field("type").Child(1), source}
				}
			case "function_declaration", "generator_function_declaration", "function_definition", "function_item", "function_signature_item",
				"method_declaration", "method_definition", "constructor_declaration", "struct_item", "enum_item", "type_item", "type_alias_declaration":
			default:
				return false
			}
			if name != "" {
				signature := prefix + n.head(body)
				found = append(found, Symbol{owner + name, n.line(), signature, n.public(file, name, signature)})
			}
			return false
		})
	}
	skim(file, source, func(root node) bool {
		list(root, "", 0)
		return false
	})
	return found
}

// head returns a declaration up to its body, in one line.
func (n node) head(body node) string {
	const longest, longestText = 400, 12
	from, end := n.StartByte(), n.EndByte()
	if body.Node != nil {
		end = body.StartByte()
	}
	end = min(end, from+longest)
	var text strings.Builder
	n.walk(func(inner node) bool {
		if inner.StartByte() >= end {
			return false
		}
		kind := inner.Kind()
		quoted := inner.IsNamed() && strings.Contains(kind, "string") && inner.EndByte()-inner.StartByte() > longestText
		if !quoted && !strings.Contains(kind, "comment") {
			return true
		}
		if text.Write(n.source[from:inner.StartByte()]); quoted {
			text.WriteString(`"..."`)
		}
		from = min(inner.EndByte(), end)
		return false
	})
	text.Write(n.source[from:end])
	line := strings.NewReplacer("( ", "(", ", )", ")", " )", ")").Replace(strings.Join(strings.Fields(text.String()), " "))
	return strings.ToValidUTF8(strings.TrimRight(line, ":; "), "")
}

func (n node) public(file, name, signature string) bool {
	switch path.Ext(file) {
	case ".go":
		return unicode.IsUpper([]rune(name)[0])
	case ".py":
		return name[0] != '_' || name == "__init__"
	case ".rs":
		return strings.HasPrefix(signature, "pub") || n.is("function_signature_item")
	case ".java":
		return !strings.Contains(signature, "private ")
	}
	if n.is("method_definition") {
		return name[0] != '#' && !strings.HasPrefix(signature, "private ")
	}
	return n.parent().is("export_statement") || n.parent().parent().is("export_statement")
}
