package proc

import (
	"fmt"
	"io"
	"os"
	"strings"
)

// A Spool keeps output in a file that has no name, so text that is not yet
// redacted never outlives the process. Past its limit it drops the middle.
type Spool struct {
	file    *os.File
	half    int64 // the file's first half is the head, its second a ring for the tail
	written int64
}

// NewSpool returns a spool that keeps up to limit bytes.
func NewSpool(limit int64) (*Spool, error) {
	file, err := os.CreateTemp("", "kstrl-")
	if err != nil {
		return nil, fmt.Errorf("spool output: %w", err)
	}
	return &Spool{file: file, half: limit / 2}, os.Remove(file.Name())
}

func (s *Spool) Write(p []byte) (int, error) {
	for done := 0; done < len(p); {
		at := s.offset()
		n, err := s.file.WriteAt(p[done:done+int(min(int64(len(p)-done), 2*s.half-at))], at)
		done += n
		s.written += int64(n)
		if err != nil {
			return done, err
		}
	}
	return len(p), nil
}

func (s *Spool) offset() int64 {
	if s.written < s.half {
		return s.written
	}
	return s.half + s.written%s.half
}

// Len is the number of bytes written, kept or not.
func (s *Spool) Len() int64 { return s.written }

// Reader reads what was kept, with a line in the place of what was dropped.
func (s *Spool) Reader() io.Reader {
	if s.written <= 2*s.half {
		return io.NewSectionReader(s.file, 0, s.written)
	}
	oldest := s.offset()
	return io.MultiReader(
		io.NewSectionReader(s.file, 0, s.half),
		strings.NewReader(fmt.Sprintf("\n[%d bytes left out]\n", s.written-2*s.half)),
		io.NewSectionReader(s.file, oldest, 2*s.half-oldest),
		io.NewSectionReader(s.file, s.half, oldest-s.half),
	)
}

// Close discards the spool.
func (s *Spool) Close() { _ = s.file.Close() }
