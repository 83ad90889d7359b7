package syntax

import (
	"bytes"
	"maps"
	"regexp"
)

// testOnly matches the attributes of a test, and of an item that only tests have.
var testOnly = regexp.MustCompile(`#\[(?:(?:\w+::)*(?:test|rstest|test_case)\b|cfg\(\s*(?:all\((?:.*,)?\s*)?test\b)`)

// BlendRustTests returns the source into with the test-only items of from in the
// place of its own, module by module, or nil if they are the same.
func BlendRustTests(from, into []byte) []byte {
	_, theirs := rustParts(from, nil)
	blended, ours := rustParts(into, theirs)
	if maps.Equal(theirs, ours) {
		return nil
	}
	return blended
}

// rustParts returns a file's test-only items by their module's path, and the file
// with other ones in their place.
func rustParts(source []byte, others map[string]string) (replaced []byte, tests map[string]string) {
	var out bytes.Buffer
	var copied uint
	tests = map[string]string{}
	var visit func(body node, path string)
	visit = func(body node, path string) {
		var start uint // of the attributes before the next item
		for i := range body.NamedChildCount() {
			item := node{body.NamedChild(i), source}
			if item.is("line_comment", "block_comment") {
				continue
			}
			if item.attributes() == "" {
				start = item.StartByte()
			}
			if item.is("attribute_item") {
				continue
			}
			if testOnly.MatchString(item.attributes()) {
				out.Write(source[copied:start])
				tests[path], copied = tests[path]+"\n"+string(source[start:item.EndByte()])+"\n", item.EndByte()
			} else if item.is("mod_item") && item.field("body").Node != nil {
				visit(item.field("body"), path+"::"+item.field("name").text())
			}
		}
		end := uint(len(source))
		if path != "" {
			end = max(body.EndByte()-1, copied) // before the closing brace
		}
		out.Write(source[copied:end])
		out.WriteString(others[path])
		copied = end
	}
	parse("lib.rs", source, func(root node) bool {
		visit(root, "")
		return false
	})
	return out.Bytes(), tests
}
