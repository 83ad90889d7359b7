// Package input reads the files that people write for kstrl, and helps to say
// where one is wrong.
package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the limit on a plan, config or prompt, in bytes.
const MaxSize = 16 << 20

// Read returns a file as UTF-8, without its byte order mark.
func Read(path string) ([]byte, error) {
	data, err := Bytes(path, MaxSize)
	if err != nil {
		return nil, err
	}
	return Text(path, data)
}

// Bytes returns a file of at most limit bytes as it is. A pipe that nobody
// writes to is empty, and is not waited for.
func Bytes(path string, limit int) (data []byte, err error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, int64(limit)+1))
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%s cannot be read: %w\nCheck its name and its permissions", path, failed.Err)
	} else if len(data) > limit {
		return nil, overLimit(path, limit)
	}
	return data, err
}

func overLimit(name string, limit int) error {
	return fmt.Errorf("%s: the file is over the limit of %d MiB\nShorten or split it", name, limit>>20)
}

// Text is Read for a file that is already in memory.
func Text(name string, data []byte) ([]byte, error) {
	if len(data) > MaxSize {
		return nil, overLimit(name, MaxSize)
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
