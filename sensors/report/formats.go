package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/reviewdog/errorformat"
	"github.com/reviewdog/errorformat/fmts"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy/input"
)

// maxDocument is how much output is held for a parser that needs all of it.
const maxDocument = 16 << 20

// builtIn are the formats that are read without being named.
var builtIn = strings.Fields("go golangci-lint pytest mypy ruff jest vitest node tsc eslint cargo clippy sarif")

// CheckFormat returns an error unless Parse can read a format.
func CheckFormat(name string) error {
	known := slices.Concat(builtIn, slices.Sorted(maps.Keys(fmts.DefinedFmts())))
	if name == "" || slices.Contains(known, name) {
		return nil
	}
	return fmt.Errorf("no output format is named %q\nThe nearest is %s", name, input.Nearest(name, known))
}

func errorFormat(name string) *fmts.Fmt {
	if name == "" || slices.Contains(builtIn, name) {
		return nil
	}
	return fmts.DefinedFmts()[name]
}

// formatted reads output by a preset of Vim's errorformat.
type formatted struct {
	*findings
	format *fmts.Fmt
	text   bytes.Buffer
}

func (f *formatted) line(text string) {
	if f.vague = f.text.Len() > maxDocument; !f.vague {
		f.text.WriteString(text + "\n")
	}
}

func (f *formatted) end() {
	format, err := errorformat.NewErrorformat(f.format.Errorformat)
	if err != nil {
		return
	}
	for entries := format.NewScanner(&f.text); entries.Scan(); {
		if e := entries.Entry(); e.Valid && f.file(e.Filename, "") != "" {
			f.add(record.Finding{File: f.file(e.Filename, ""), Line: e.Lnum, Rule: f.format.Name, Message: e.Text, Hint: lintHint})
		}
	}
}

// sarif reads a SARIF log from the first line that starts an object.
type sarif struct {
	*findings
	text bytes.Buffer
}

func (s *sarif) line(text string) {
	if (s.text.Len() > 0 || strings.HasPrefix(text, "{")) && s.text.Len() < maxDocument {
		s.text.WriteString("\n" + text)
	}
}

// more takes the rest of a line that is too long for the other parsers.
func (s *sarif) more(rest []byte) {
	if s.text.Len() > 0 && s.text.Len() < maxDocument {
		s.text.Write(rest)
	}
}

type sarifResult struct {
	RuleID, Level string
	Message       struct{ Text string }
	Locations     []struct {
		PhysicalLocation struct {
			ArtifactLocation struct{ URI string }
			Region           struct{ StartLine int }
		}
	}
}

func (s *sarif) end() {
	var log struct {
		Runs []struct{ Results []sarifResult }
	}
	if json.NewDecoder(&s.text).Decode(&log) != nil {
		return
	}
	for _, run := range log.Runs {
		for _, r := range run.Results {
			f := record.Finding{Rule: cmp.Or(r.RuleID, "sarif"), Message: r.Message.Text, Hint: lintHint, Advisory: r.Level != "error"}
			if len(r.Locations) > 0 {
				place := r.Locations[0].PhysicalLocation
				name, _ := url.PathUnescape(place.ArtifactLocation.URI)
				f.File, f.Line = s.file(name, ""), place.Region.StartLine
			}
			s.add(f)
		}
	}
}
