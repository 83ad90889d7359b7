package gitstore

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
)

// A Redactor returns text without the secrets in it.
type Redactor func(string) string

// Copy redacts a stream of any size. Blocks are large so that few secrets of
// several lines fall across two of them.
func (redact Redactor) Copy(to io.Writer, from io.Reader) (err error) {
	lines := proc.Lines{Max: 1 << 20, Block: func(block []byte) {
		if err == nil {
			_, err = io.WriteString(to, redact(string(block)))
		}
	}}
	buffer := make([]byte, 256<<10)
	_, readErr := io.CopyBuffer(&lines, struct{ io.Reader }{from}, buffer)
	lines.Flush()
	return errors.Join(err, readErr)
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// encode returns a record as one line of JSON. Each string is redacted by
// itself and unescaped, so that redaction cannot damage the syntax.
func (redact Redactor) encode(rec any) []byte {
	data := jsonString.ReplaceAllFunc(marshal(rec), func(quoted []byte) []byte {
		var text string
		_ = json.Unmarshal(quoted, &text) // it was just encoded
		if clean := redact(text); clean != text {
			return marshal(clean)
		}
		return quoted
	})
	return append(data, '\n')
}

func marshal(value any) []byte {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // records are plain data
	return bytes.TrimSpace(b.Bytes())
}
