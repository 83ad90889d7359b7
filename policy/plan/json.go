package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy/input"
)

const maxNesting = 100

// A document reads a JSON file value by value, which lets every complaint name
// its line. After the first complaint all reads do nothing.
type document struct {
	name    string
	data    []byte
	decoder *json.Decoder
	err     error

	schemaless bool // it may have extra keys
}

func newDocument(name string, data []byte) *document {
	d := &document{name: name, data: data, decoder: json.NewDecoder(bytes.NewReader(data))}
	var syntax *json.SyntaxError
	if err := json.Unmarshal(data, &struct{}{}); errors.As(err, &syntax) {
		problem := syntax.Error()
		if strings.Contains(problem, "max depth") {
			problem = fmt.Sprintf("nested over the limit of %d levels", maxNesting)
		}
		d.failAt(max(int(syntax.Offset)-1, 0), "%s\nThe file must be one JSON object, with no title, comment or trailing comma", problem)
	}
	return d
}

func (d *document) offset() int { return int(d.decoder.InputOffset()) }

func (d *document) fail(format string, args ...any) { d.failAt(d.offset(), format, args...) }

func (d *document) failAt(offset int, format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf("%s:%d: %s", d.name, input.Line(d.data, offset), fmt.Sprintf(format, args...))
	}
}

func (d *document) token() json.Token {
	if d.err != nil {
		return nil
	}
	token, err := d.decoder.Token()
	if err != nil && !errors.Is(err, io.EOF) {
		d.fail("the number is out of range\nUse a smaller one") // the syntax is known to be good
	}
	return token
}

// A field is a key of an object, and the function that reads its value.
type field struct {
	key  string
	read func(key string)
}

// As the last field of an object, these take keys that are unknown.
const (
	anyKey   = "*"
	extraKey = "+" // only if the document is schemaless, and the key is no slip for a known one
)

// object reads an object whose keys, in any letter case, are among the fields.
func (d *document) object(what string, fields ...field) {
	if d.token() != json.Delim('{') {
		d.fail("%s must be an object\nWrite it as {\"key\": value}", what)
	}
	var keys, seen []string
	var other field
	if last := len(fields) - 1; fields[last].key == anyKey || fields[last].key == extraKey {
		fields, other = fields[:last], fields[last]
	}
	for _, f := range fields {
		keys = append(keys, f.key)
	}
	for d.err == nil && d.decoder.More() {
		key, _ := d.token().(string)
		i := slices.IndexFunc(keys, func(known string) bool { return strings.EqualFold(known, key) })
		switch {
		case i < 0 && (other.key == anyKey || other.key == extraKey && d.schemaless && !input.Slip(key, keys)):
			other.read(record.Line(key, 80))
		case i < 0:
			d.fail("unknown key %q in %s\nThe nearest known key is %s", record.Line(key, 80), what, input.Nearest(key, keys))
		case slices.Contains(seen, keys[i]):
			d.fail("%s is given twice in %s\nKeep one of the two", keys[i], what)
		default:
			seen = append(seen, keys[i])
			fields[i].read(keys[i])
		}
	}
	d.token()
}

// list calls item for each element. Here and below, null is an absent value.
func (d *document) list(key string, item func()) {
	token := d.token()
	if token == nil {
		return
	}
	if token != json.Delim('[') {
		d.fail("%s must be a list\nWrite it in [square brackets]", key)
	}
	for d.err == nil && d.decoder.More() {
		item()
	}
	d.token()
}

func scalar[T any](d *document, to *T, kind string) func(string) {
	return func(key string) {
		token := d.token()
		if value, ok := token.(T); ok {
			*to = value
		} else if token != nil {
			d.fail("%s has the wrong kind of value\nMake it %s", key, kind)
		}
	}
}

func (d *document) text(to *string) func(string) { return scalar(d, to, "text in quotes") }

func (d *document) flag(to *bool) func(string) { return scalar(d, to, "true or false, without quotes") }

func (d *document) whole(to *int) func(string) {
	return func(key string) {
		number := float64(*to)
		scalar(d, &number, "a whole number, without quotes")(key)
		if *to = int(number); number != math.Trunc(number) || math.Abs(number) > math.MaxInt32 {
			d.fail("%s cannot be %v\nMake it a whole number", key, number)
		}
	}
}

func (d *document) texts(to *[]string) func(string) {
	return func(key string) {
		d.list(key, func() {
			var text string
			if d.text(&text)("an entry of " + key); strings.TrimSpace(text) == "" {
				d.fail("%s has an empty entry\nFill it in or remove it", key)
			}
			*to = append(*to, text)
		})
	}
}

// skip passes over a value of any shape.
func (d *document) skip(key string) { d.raw(new(json.RawMessage))(key) }

// extra keeps a key and its value as a line of text.
func (d *document) extra(to *strings.Builder) func(string) {
	return func(key string) {
		var value json.RawMessage
		var compact bytes.Buffer
		if d.raw(&value)(key); json.Compact(&compact, value) == nil {
			fmt.Fprintf(to, "\n%s: %s", key, &compact)
		}
	}
}

// raw keeps a value of any shape.
func (d *document) raw(to *json.RawMessage) func(string) {
	return func(key string) {
		start := d.offset()
		for depth := 0; d.err == nil; {
			switch d.token() {
			case json.Delim('{'), json.Delim('['):
				depth++
			case json.Delim('}'), json.Delim(']'):
				depth--
			}
			if depth > maxNesting {
				d.fail("%s is nested over the limit of %d levels\nFlatten it", key, maxNesting)
			}
			if depth == 0 {
				if d.err == nil {
					*to = bytes.TrimLeft(d.data[start:d.offset()], ": \t\r\n")
				}
				return
			}
		}
	}
}

// indented returns plain data as JSON for people to read.
func indented(value any) []byte {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value)
	return b.Bytes()
}
