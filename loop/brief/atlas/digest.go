package atlas

import (
	"bytes"
	"encoding/binary"
	"strings"

	"github.com/git-kstrl/git-kstrl/sensors/syntax"
)

// A digest is what ranking needs of a file's content.
type digest struct {
	kind         byte
	lines, words int
	terms        bag
	imported     string // names, one a line
}

// The kinds of content.
const (
	unread = iota // too large, or not in this clone
	text
	unwritten // by a person: binary, minified or generated
)

const digestHeader = 13

// newDigester returns a function that gives a file's digest as it is cached.
func newDigester() func(path string, data []byte) []byte {
	counts := tally{}
	return func(path string, data []byte) []byte {
		if data == nil {
			return []byte{unread}
		} else if isUnwritten(data) {
			return []byte{unwritten}
		}
		if clear(counts); len(data) > 32<<10 { // a map that has grown is slow to clear
			defer func() { counts = tally{} }()
		}
		lines, words := 0, 0
		for line := range bytes.Lines(data) {
			lines, words = lines+1, words+counts.add(line, declares(line))
		}
		terms, imported := counts.bag(), strings.Join(syntax.Imports(path, data), "\n")
		encoded := append(make([]byte, 0, digestHeader+len(terms)+len(imported)), text)
		for _, n := range []int{lines, words, len(terms)} {
			encoded = binary.LittleEndian.AppendUint32(encoded, uint32(n))
		}
		return append(append(encoded, terms...), imported...)
	}
}

func decodeDigest(data []byte) (d digest) {
	if len(data) > 0 {
		d.kind = data[0]
	}
	if len(data) >= digestHeader {
		number := func(i int) int { return int(binary.LittleEndian.Uint32(data[1+4*i:])) }
		end := min(digestHeader+number(2), len(data))
		d.lines, d.words, d.terms, d.imported = number(0), number(1), data[digestHeader:end], string(data[end:])
	}
	return d
}

// declares guesses, in any language, whether a line declares something.
func declares(line []byte) bool {
	line = bytes.TrimLeft(line, " \t")
	switch string(line[:max(bytes.IndexAny(line[:min(len(line), 12)], " ("), 0)]) {
	case "func", "type", "def", "class", "async", "function", "export", "interface", "fn", "pub", "struct", "enum", "trait", "impl",
		"public", "protected", "private", "static", "fun", "module", "sub", "typedef":
		return true
	}
	return false
}
