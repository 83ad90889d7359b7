// Package secret finds credentials in text, by the rules of gitleaks and by
// the values that it is told of, and removes them.
package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/zricethezav/gitleaks/v8/detect"
)

const redacted = "[REDACTED]"

// detector takes about 20 ms to build, so it is built only when it is needed.
var detector = sync.OnceValue(func() *detect.Detector {
	d, err := detect.NewDetectorDefaultConfig()
	if err != nil {
		panic(err) // the config is compiled in
	}
	d.IgnoreGitleaksAllow = true // an agent can write that comment too
	return d
})

// token is found in any file and at any entropy; gitleaks excuses some of both.
var token = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:AKIA[0-9A-Z]{16}|gh[pousr]_[A-Za-z0-9]{36,}|sk-(?:ant-|proj-)[\w-]{20,}|sk-[A-Za-z0-9]{20,}|xox[bpoas]-\d[\w-]{10,})`)
})

// login is too common in honest code to block a change, but is not recorded.
var login = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`://[^\s/:@]+:([^\s/@]+)@|\b[Bb]earer +([\w.~+/=-]{16,})`)
})

// A Scanner finds and redacts secrets. It is safe for concurrent use.
type Scanner struct {
	mu    sync.Mutex
	known []string
}

// New returns a scanner that also looks for the given values.
func New(known []string) *Scanner {
	go detector()
	s := &Scanner{}
	s.Learn(known...)
	return s
}

// Learn adds values to look for.
func (s *Scanner) Learn(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.known = slices.Concat(s.known, values)
	slices.Sort(s.known)
	s.known = slices.Compact(s.known)
}

// A Match is one secret.
type Match struct{ Rule, Value string }

// Find returns the secrets in text from the file at path.
func (s *Scanner) Find(path, text string) []Match {
	return append(s.findKnown(text), findByRule(path, text)...)
}

func (s *Scanner) findKnown(text string) []Match {
	s.mu.Lock()
	known := s.known
	s.mu.Unlock()
	var matches []Match
	for _, value := range known {
		if strings.Contains(text, value) {
			matches = append(matches, Match{"known-credential", value})
		}
	}
	return matches
}

func findByRule(path, text string) []Match {
	var matches []Match
	for _, found := range detector().Detect(detect.Fragment{Raw: text, FilePath: path}) { //nolint:staticcheck // its successor is not released
		matches = append(matches, Match{found.RuleID, found.Secret})
	}
	if slices.ContainsFunc([]string{"AKIA", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "sk-", "xox"}, func(start string) bool { return strings.Contains(text, start) }) {
		for _, value := range token().FindAllString(text, -1) {
			matches = append(matches, Match{"access-token", value})
		}
	}
	return matches
}

// Redact returns text with a placeholder for each secret.
func (s *Scanner) Redact(text string) string {
	matches := s.findKnown(text)
	for _, piece := range suspicious(text) {
		matches = append(matches, findByRule("", piece)...)
		if strings.Contains(piece, "://") || strings.Contains(piece, "earer ") {
			for _, found := range login().FindAllStringSubmatch(piece, -1) {
				matches = append(matches, Match{Value: found[1] + found[2]})
			}
		}
	}
	var values []string
	for _, match := range matches {
		for line := range strings.Lines(match.Value) { // a key's lines may be apart in the text
			if line = strings.TrimSpace(line); len(line) >= 6 {
				values = append(values, line)
			}
		}
	}
	if values == nil {
		return text
	}
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) }) // one secret may start with another
	var pairs []string
	for _, value := range slices.Compact(values) {
		pairs = append(pairs, value, redacted)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// suspicious returns the lines that could hold a secret, joined into pieces.
// The rules are slow, and run on a whole piece if it has one of their keywords.
func suspicious(text string) []string {
	const pieceSize = 4 << 10
	var pieces []string
	var piece strings.Builder
	inKey, previous := false, ""
	for line := range strings.Lines(text) {
		begins := strings.Contains(line, "-----BEGIN")
		if inKey || begins || line != previous && looksRandom(line) {
			piece.WriteString(line)
		}
		previous, inKey = line, (inKey || begins) && !strings.Contains(line, "-----END")
		if piece.Len() > pieceSize && !inKey {
			pieces = append(pieces, piece.String())
			piece.Reset()
		}
	}
	if piece.Len() > 0 {
		pieces = append(pieces, piece.String())
	}
	return pieces
}

// looksRandom reports whether a line has a long word, a shorter one that mixes
// letters and digits, or an address with a login.
func looksRandom(line string) bool {
	letters, digits, length := 0, 0, 0
	for i := range len(line) {
		length++
		switch c := line[i]; {
		case c >= '0' && c <= '9':
			digits++
		case c|0x20 >= 'a' && c|0x20 <= 'z':
			letters++
		case c == '-' || c == '_':
			letters, digits = 0, 0
		case c == '@' && strings.Contains(line[max(0, i-200):i], "://"):
			return true
		default:
			letters, digits, length = 0, 0, 0
		}
		if length >= 16 || letters+digits >= 6 && letters > 0 && digits > 0 {
			return true
		}
	}
	return false
}
