// Package input reads the files that people write for kstrl, and helps to say
// where one is wrong.
package input

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the limit on a plan, config or prompt, in bytes.
const MaxSize = 16 << 20

// Read returns a file as UTF-8, without its byte order mark.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return nil, err
	}
	return Text(path, data)
}

// Text is Read for a file that is already in memory.
func Text(name string, data []byte) ([]byte, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s: the file is over the limit of %d MiB\nShorten or split it", name, MaxSize>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

// Line returns the number of the line that holds an offset.
func Line(data []byte, offset int) int {
	return 1 + bytes.Count(data[:min(offset, len(data))], []byte("\n"))
}

// Nearest returns the known word that is the fewest edits from a mistyped one.
func Nearest(word string, known []string) string {
	word = word[:min(len(word), 100)]
	return slices.MinFunc(known, func(a, b string) int {
		return levenshtein.ComputeDistance(word, a) - levenshtein.ComputeDistance(word, b)
	})
}

// Slip reports whether a word is so near a known one that it was meant for it.
func Slip(word string, known []string) bool {
	word = strings.ToLower(word[:min(len(word), 100)])
	return slices.ContainsFunc(known, func(k string) bool {
		return levenshtein.ComputeDistance(word, strings.ToLower(k)) <= min(2, len(k)/3)
	})
}
