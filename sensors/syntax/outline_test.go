package syntax

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOutline(t *testing.T) {
	for _, c := range []struct {
		file, source     string
		imports, symbols []string // a symbol that is not public starts with a minus
	}{
		{"a.go", "package a\nimport (\n\t\"fmt\"\n\tb \"x.org/m/b\"\n)\ntype Cart struct {\n\tn int\n}\ntype id string\nfunc (c *Cart) Add(\n\tn int, // pieces\n) error {\n\treturn nil\n}\n",
			[]string{"fmt", "x.org/m/b"}, []string{"Cart|type Cart struct", "-id|type id string", "Add|func (c *Cart) Add(n int) error"}},
		{"a.py", "\ufeffimport os.path, b as c\r\nfrom ..shop.tax import (\n  rate,\n  vat as v)\nfrom . import cart\n'''\nfrom here on, prose\n'''\n" +
			"class Cart(Base):\n  @cached\n  def total(self, key='a-very-long-default') -> int:\n    def inner(): pass\ndef _round(x): pass\n",
			[]string{"os/path", "b", "./../shop/tax/rate", "./../shop/tax/vat", "./cart"},
			[]string{"Cart|class Cart(Base)", `Cart.total|def total(self, key="...") -> int`, "-_round|def _round(x)"}},
		{"a.ts", "import {\n a } from './a.js'\nexport * from \"../b\"\nexport const add = (n: number): number => n\nconst limit = 3\nexport class Cart { private sum(): void {} }\n",
			[]string{"./a.js", "../b"}, []string{"add|const add = (n: number): number =>", "Cart|class Cart", "-Cart.sum|private sum(): void"}},
		{"a.js", "const { a } = require('./a')\nfunction total(items) { return <b/> }\n", []string{"./a"}, []string{"-total|function total(items)"}},
		{"a.rs", "use crate::{tax::rate as r, cart::{self, Item}};\npub mod price;\npub struct Cart { n: u8 }\nimpl<T> Cart<T> { pub fn add(&self) -> u8 { 1 } }\n#[cfg(test)]\nmod tests { fn t() {} }\n",
			[]string{"crate/tax/rate", "crate/cart/self", "crate/cart/Item", "self/price"}, []string{"Cart|pub struct Cart", "Cart.add|pub fn add(&self) -> u8"}},
		{"A.java", "package a;\nimport static b.Tax.rate;\nimport b.Item;\npublic class Cart {\n  private int sum(int a) { return a; }\n}\n",
			[]string{"b/Tax/rate", "b/Item"}, []string{"Cart|public class Cart", "-Cart.sum|private int sum(int a)"}},
		{"broken.py", "import tax\ndef fine(a): pass\ndef )(:\n", []string{"tax"}, []string{"fine|def fine(a)"}},
		{"deep.js", strings.Repeat("[(", 20000), nil, nil},
		{"a.rb", "import x\ndef a\nend\n", nil, nil},
	} {
		var symbols []string
		for _, s := range Symbols(c.file, []byte(c.source)) {
			symbols = append(symbols, map[bool]string{false: "-"}[s.Public]+s.Name+"|"+s.Signature)
		}
		assert.Equal(t, c.symbols, symbols, c.file)
		assert.Equal(t, c.imports, Imports(c.file, []byte(c.source)), c.file)
	}
}
