package syntax_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/git-kstrl/git-kstrl/sensors/syntax"
)

func TestOracles(t *testing.T) {
	shapes := map[string]string{
		"a_test.go": "package a\nfunc TestA(t *testing.T) {\n%s\n}", "test_a.py": "def test_a(self):\n    %s\n",
		"a.test.ts": "it('a', () => { %s })", "a.rs": "#[test]\nfn a() { %s }",
	}
	for _, c := range []struct {
		file               string
		none, weak, strong []string
	}{
		{"a_test.go", []string{"f()", `t.Log("x")`}, []string{"if err := f(); err != nil { t.Fatal(err) }", "require.NotNil(t, f())"},
			[]string{`if f() != 2 { t.Errorf("x") }`, "assert.Equal(t, 1, f())", "golden(t, f())"}},
		{"test_a.py", []string{"f()"}, []string{"assert f()", "assert f() is not None, 'a == b'", "self.assertIsInstance(f(), int)"},
			[]string{"assert f() == 2", "self.assertEqual(f(), 2)", "with pytest.raises(E): f()"}},
		{"a.test.ts", []string{"f()", "expect(f())"}, []string{"expect(f()).toBeDefined()", "assert.ok(f())", "expect(f()).not.toBeNull()"},
			[]string{"expect(f()).toBe(2)", "assert(f() === 2)", "assert.throws(f)"}},
		{"a.rs", []string{"f();", `f().expect("x");`}, []string{"assert!(f().is_ok());"}, []string{"assert_eq!(f(), 2);", "assert!(f() > 1);"}},
	} {
		for want, bodies := range [][]string{c.none, c.weak, c.strong} {
			for _, body := range bodies {
				got := syntax.Tests(c.file, fmt.Appendf(nil, shapes[c.file], body))
				if assert.Len(t, got, 1, body) {
					assert.EqualValues(t, want, got[0].Oracle, body)
				}
			}
		}
	}
}

func TestMutations(t *testing.T) {
	for file, c := range map[string]struct{ source, want string }{
		"a.go": {"package a\n// a < b\nfunc f(p *int) bool { return *p < 2 || true }", "[<>= 20 ||&& truefalse]"},
		"a.py": {"def f(a):\n    return a + 0 and 'x == y'", "[+- 01 andor]"},
		"a.ts": {"const f = <T>(a: Array<T>) => a.length === 3", "[===!== 30]"},
		"a.rs": {"fn f(a: Vec<u8>) -> bool { a.len() > 1 }\n#[cfg(test)]\nmod t { fn g() { 1 + 1; } }", "[><= 10]"},
	} {
		var got []string
		for _, m := range syntax.Mutations(file, []byte(c.source)) {
			got = append(got, m.From+m.To)
			assert.Len(t, m.Apply([]byte(c.source)), len(c.source)-len(m.From)+len(m.To))
		}
		assert.Equal(t, c.want, fmt.Sprint(got), file)
	}
}

func TestInternal(t *testing.T) {
	for file, source := range map[string]string{
		"a.go": "package a\nfunc mine() {}\nfunc Theirs() {}\nfunc init() {}\nfunc (t T) method() {}",
		"a.py": "\ndef mine(): pass\n@route\ndef theirs(): pass\nclass A:\n    def method(self): pass",
		"a.js": "\nfunction mine() {}\nexport function theirs() {}",
		"a.rs": "\nfn mine() {}\npub fn theirs() {}\n#[test]\nfn t() {}",
	} {
		assert.Equal(t, []syntax.Function{{Name: "mine", Line: 2}}, syntax.Internal(file, []byte(source)), file)
	}
}

func TestBlendRustTests(t *testing.T) {
	for _, tests := range []string{
		"#[test]\nfn t() { N }", "#[cfg(all(unix, test))]\n// Why.\npub(crate) mod tests { N }", "mod inner {\n#[tokio::test]\nasync fn t() { N }\n}",
	} {
		file := func(code, n string) []byte {
			return []byte(strings.ReplaceAll(tests, "N", n) + "\n#[cfg(not(test))]\nfn " + code + "() {}\n")
		}
		assert.Nil(t, syntax.BlendRustTests(file("old", "1"), file("new", "1")), tests)
		blended := string(syntax.BlendRustTests(file("old", "1"), file("new", "2")))
		assert.Contains(t, blended, "{ 1 }", tests)
		assert.Contains(t, blended, "#[cfg(not(test))]\nfn new", tests)
		assert.NotRegexp(t, "2|old", blended, tests)
		assert.Nil(t, syntax.BlendRustTests(file("old", "1"), []byte(blended)), tests)
	}
}
