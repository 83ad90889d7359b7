package atlas

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/cespare/xxhash/v2"
)

// A term is the hash of a word's stem, or of two stems in a row. Its low bits
// are zero, and hold a count in a bag.
type term uint32

const maxCount = 1<<5 - 1

// declared is the same term in a line that declares something.
func (t term) declared() term { return t ^ 0x9e3779a0 }

func pair(first, second term) term { return (first*0x01000193 ^ second>>7 ^ second<<9) &^ maxCount }

// eachWord splits text into words, also inside names such as parseHTTPHeader and
// max_size. joined says that a word is in the same name as the one before.
func eachWord(text []byte, visit func(t term, joined bool)) {
	isUpper := func(c byte) bool { return c-'A' < 26 }
	isLower := func(c byte) bool { return c-'a' < 26 || c-'0' < 10 || c >= 0x80 }
	joined := false
	for i := 0; i < len(text); {
		start := i
		for i < len(text) && isUpper(text[i]) {
			i++
		}
		if i-start > 1 && i+1 < len(text) && text[i]-'a' < 26 && text[i+1]-'a' < 26 {
			i-- // the last capital starts the next word
		} else {
			for i < len(text) && isLower(text[i]) {
				i++
			}
		}
		if i == start {
			joined = joined && (text[i] == '_' || text[i] == '-')
			i++
		} else if i-start > 1 {
			visit(stem(text[start:i]), joined)
			joined = true
		}
	}
}

// stem gives "validates", "validation" and "Validator" one term.
func stem(word []byte) term {
	const longest = 6
	var lower [longest + 4]byte
	n := copy(lower[:], word)
	for i := range n {
		if lower[i]-'A' < 26 {
			lower[i] += 'a' - 'A'
		}
	}
	for _, suffix := range [...]string{"ing", "ies", "ed", "es", "s", "e", "y"} {
		if cut := n - len(suffix); cut >= 3 && lower[n-1] == suffix[len(suffix)-1] && string(lower[cut:n]) == suffix && string(lower[n-2:n]) != "ss" {
			n = cut
			break
		}
	}
	return term(xxhash.Sum64(lower[:min(n, longest)])) &^ maxCount
}

// A tally counts terms.
type tally map[term]uint32

// add counts the words of a text, and the pairs within its names. It returns how many words there were.
func (counts tally) add(text []byte, declares bool) (words int) {
	var last term
	count := func(t term) {
		if counts[t]++; declares {
			counts[t.declared()]++
		}
	}
	eachWord(text, func(t term, joined bool) {
		if count(t); joined {
			count(pair(last, t))
		}
		last, words = t, words+1
	})
	return words
}

// A bag is a tally as it is cached: each term with its count, in order, in four bytes.
type bag []byte

func (counts tally) bag() bag {
	entries := make([]uint32, 0, len(counts))
	for t, n := range counts {
		entries = append(entries, uint32(t)|min(n, maxCount))
	}
	slices.Sort(entries)
	b := make(bag, 0, 4*len(entries))
	for _, entry := range entries {
		b = binary.LittleEndian.AppendUint32(b, entry)
	}
	return b
}

func (b bag) count(t term) int {
	at := func(i int) term { return term(binary.LittleEndian.Uint32(b[4*i:])) }
	if i := sort.Search(len(b)/4, func(i int) bool { return at(i) >= t }); i < len(b)/4 && at(i)&^maxCount == t {
		return int(at(i) & maxCount)
	}
	return 0
}

// A query is a task's terms, each with a weight.
type query struct{ words, pairs []weighted }

type weighted struct {
	term
	weight float64
}

// newQuery counts the first line, which is a title, for more than the rest.
func newQuery(task string) (q query) {
	const most, titleWeight = 200, 3 // of each kind
	weight, places := float64(titleWeight), map[term]int{}
	add := func(list *[]weighted, t term) {
		if i, seen := places[t]; seen && i < len(*list) {
			(*list)[i].weight += 0.3
		} else if len(*list) < most {
			places[t], *list = len(*list), append(*list, weighted{t, weight})
		}
	}
	for line := range bytes.Lines([]byte(task)) {
		var last term
		eachWord(line, func(t term, _ bool) {
			if add(&q.words, t); last != 0 {
				add(&q.pairs, pair(last, t)) // "price list" finds priceList
			}
			last = t
		})
		if len(q.words) > 0 {
			weight = 1
		}
	}
	return q
}
