package proc

import "bytes"

// Lines is a writer that passes text on in blocks of whole lines. A line longer
// than Max arrives in pieces. A block is valid only during the call.
type Lines struct {
	Max     int
	Block   func([]byte)
	pending []byte
}

func (l *Lines) Write(p []byte) (int, error) {
	whole := bytes.LastIndexByte(p, '\n') + 1
	if whole > 0 {
		l.pending = append(l.pending, p[:whole]...)
		l.Flush()
	}
	l.pending = append(l.pending, p[whole:]...)
	if len(l.pending) >= l.Max {
		l.Flush()
	}
	return len(p), nil
}

// Flush passes on a last line that has no end.
func (l *Lines) Flush() {
	if len(l.pending) > 0 {
		l.Block(l.pending)
		l.pending = l.pending[:0]
	}
}
