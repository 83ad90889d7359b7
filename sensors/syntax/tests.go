package syntax

import (
	"regexp"
	"strings"
	"sync"
)

// An Oracle is how well a test could tell right from wrong.
type Oracle int

// From worst to best.
const (
	NoOracle     Oracle = iota
	WeakOracle          // only that something is true, present or of some type
	StrongOracle        // an expected value or error
)

// A Test is a test function.
type Test struct {
	Name   string
	Line   int
	Oracle Oracle
}

var patterns = sync.OnceValue(func() (p struct{ declares, asserts, weak, compares, trivial, helper *regexp.Regexp }) {
	p.declares = regexp.MustCompile(`^(?:test|it)(?:\.(?:only|concurrent|each\b[\s\S]*))?$`)
	p.asserts = regexp.MustCompile(`(?i)(?:^|[._])(?:assert|require\.|expect\(.*\)\s*\.|raises|warns|(?:strict|deep|deepStrict)?equal$|throws$|rejects$|panic$)`)
	p.weak = regexp.MustCompile(`(?i)(?:^assert|\bok|True|False|Truthy|Falsy|Not_?(?:Nil|None|Null|Empty|Zero)|not\.toBe(?:Null|Undefined)|Defined|Instance(?:Of)?|IsType|NoError)$`)
	p.compares = regexp.MustCompile(`[=!]=|[<>]|\bin\b|\bis (?:True|False|None)\b|Equal|matches!|[cC]ontains|[sS]tarts_?[wW]ith|includes|\.Is\(`)
	p.trivial = regexp.MustCompile(`[=!]==? *(?:nil|null|undefined|None)\b|is not None|=>`)
	p.helper = regexp.MustCompile(`(?i)(?:^|[._])(?:check|verify|expect|compare|validate)`)
	return p
})

// Tests lists the tests that a file declares.
func Tests(file string, source []byte) []Test {
	var found []Test
	parse(file, source, func(n node) bool {
		name := testName(n)
		if name == "" {
			return true
		}
		test := Test{Name: name, Line: n.line()}
		if strings.Contains(n.attributes(), "should_panic") {
			test.Oracle = StrongOracle
		}
		n.walk(func(inner node) bool {
			test.Oracle = max(test.Oracle, oracle(inner))
			return test.Oracle < StrongOracle
		})
		found = append(found, test)
		return false
	})
	return found
}

func testName(n node) string {
	switch {
	case n.is("function_item") && strings.Contains(n.attributes(), "test]"):
		return n.field("name").text()
	case n.is("function_definition") && strings.HasPrefix(n.field("name").text(), "test"),
		n.is("function_declaration") && strings.Contains(n.field("parameters").text(), "*testing.T") && strings.HasPrefix(n.field("name").text(), "Test"):
		return n.field("name").text()
	case n.is("call_expression") && n.field("arguments").is("arguments") && n.field("arguments").NamedChildCount() > 1 &&
		patterns().declares.MatchString(n.field("function").text()):
		return strings.Trim(node{n.field("arguments").NamedChild(0), n.source}.text(), "\"'`")
	}
	return ""
}

// oracle rates one statement or call. A call of what looks like a helper counts
// as strong, because what the helper asserts cannot be seen from here.
func oracle(n node) Oracle {
	p := patterns()
	byCondition := func(condition string) Oracle {
		if p.compares.MatchString(p.trivial.ReplaceAllString(condition, "")) {
			return StrongOracle
		}
		return WeakOracle
	}
	if n.is("assert_statement") {
		return byCondition(node{n.NamedChild(0), n.source}.text())
	}
	if !n.is("call", "call_expression", "macro_invocation") {
		return NoOracle
	}
	callee, arguments := n.field("function").text()+n.field("macro").text(), n.text()
	switch method := callee[strings.LastIndex(callee, ".")+1:]; {
	case strings.HasPrefix(callee, "t.") && (strings.HasPrefix(method, "Error") || strings.HasPrefix(method, "Fatal") || strings.HasPrefix(method, "Fail")):
		for n.Node != nil && !n.is("if_statement", "expression_case", "default_case") {
			n = n.parent()
		}
		if n.is("if_statement") {
			return byCondition(n.field("initializer").text() + n.field("condition").text())
		}
		return StrongOracle
	case p.asserts.MatchString(callee) && p.weak.MatchString(callee):
		return byCondition(strings.TrimPrefix(arguments, callee))
	case p.asserts.MatchString(callee), p.helper.MatchString(callee) && callee != "expect" && method != "expect",
		!strings.HasPrefix(callee, "t.") && strings.HasPrefix(n.field("arguments").text(), "(t,"):
		return StrongOracle
	}
	return NoOracle
}
