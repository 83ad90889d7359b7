package report

import "strings"

const (
	testHint = "Change the code so that this test passes. Do not weaken, skip or delete the test."
	loadHint = "The tests could not be loaded. Fix the import or the syntax first."
	lintHint = "Fix the code, rather than silencing the rule."
	typeHint = "Make the code and its annotations agree, rather than adding an ignore comment."
)

var mypyHints = map[string]string{
	"arg-type":         "Convert or narrow the value before passing it, or widen the parameter.",
	"assignment":       "Convert the value, or correct the variable's annotation.",
	"attr-defined":     "Check the attribute's spelling and the type of the object.",
	"call-arg":         "Match the call to the function's parameters.",
	"import-not-found": "Check the module's name, and that its package is a declared dependency.",
	"import-untyped":   "Add the package's stubs as a development dependency.",
	"name-defined":     "Define or import the name.",
	"no-untyped-def":   "Annotate the parameters and the result.",
	"return-value":     "Return the declared type, or correct the annotation.",
	"union-attr":       "Rule out None, or the other members of the union, before this use.",
}

func ruffHint(rule string) string {
	if rule == "invalid-syntax" {
		return "The file does not parse. Fix this first."
	}
	return "`ruff rule " + rule + "` explains it. Fix the code, rather than adding a noqa comment."
}

func goHint(message string) string {
	for _, known := range []struct{ words, hint string }{
		{"undefined", "Define or import the name, or check its spelling."},
		{"not used", "Use it or remove it."},
		{"cannot use", "Convert the value, or change the type that is expected."},
		{"syntax error", "The file does not parse. Fix this first."},
		{" format %", "Make the verbs and the arguments agree."},
	} {
		if strings.Contains(message, known.words) {
			return known.hint
		}
	}
	return "The compiler or go vet objects to this line."
}
