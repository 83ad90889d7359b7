package audit

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"io"
	"strings"
	"text/template"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// The two JSON formats are mostly fixed text, so they are templates.
const (
	sarif = `{
  "version": "2.1.0",
  "runs": [{
    "tool": {"driver": {"name": "git-kstrl"}},
    "results": [{{range $i, $c := .Commits}}{{if $i}},{{end}}
      {
        "ruleId": {{json .Status}},
        {{if eq .Status "verified"}}"kind": "pass", "level": "none"{{else}}"kind": "fail", "level": "error"{{end}},
        "message": {"text": {{json .Sentence}}},
        "locations": [{"logicalLocations": [{"name": {{json .Commit}}, "kind": "commit"}]}]
      }{{end}}
    ]
  }]
}
`
	inToto = `{
  "_type": "https://in-toto.io/Statement/v1",
  "subject": [{{range $i, $c := .Commits}}{{if $i}},{{end}}
    {"name": {{json .Subject}}, "digest": {"gitCommit": {{json .Commit}}, "gitTree": {{json .Tree}}}}{{end}}
  ],
  "predicateType": "https://github.com/git-kstrl/git-kstrl/verification/v1",
  "predicate": {{json .}}
}
`
)

// Sentence gives a result in one line.
func (r Result) Sentence() string {
	return strings.TrimSuffix(record.Short(r.Commit)+" "+r.Subject+": "+r.Status+"; "+cmp.Or(r.Detail, r.Signature), "; ")
}

// Write gives a verification as sarif, junit or in-toto.
func (v Verification) Write(w io.Writer, format string) error {
	if format == "junit" {
		return v.writeJUnit(w)
	}
	quote := func(value any) (string, error) {
		data, err := json.Marshal(value)
		return string(data), err
	}
	text := map[string]string{"sarif": sarif, "in-toto": inToto}[format]
	return template.Must(template.New(format).Funcs(template.FuncMap{"json": quote}).Parse(text)).Execute(w, v)
}

func (v Verification) writeJUnit(w io.Writer) error {
	type failure struct {
		Type    string `xml:"type,attr"`
		Message string `xml:"message,attr"`
	}
	type testcase struct {
		Class   string   `xml:"classname,attr"`
		Name    string   `xml:"name,attr"`
		Failure *failure `xml:"failure"`
	}
	suite := struct {
		XMLName  xml.Name   `xml:"testsuite"`
		Name     string     `xml:"name,attr"`
		Tests    int        `xml:"tests,attr"`
		Failures int        `xml:"failures,attr"`
		Errors   int        `xml:"errors,attr"`
		Cases    []testcase `xml:"testcase"`
	}{Name: "git kstrl verify", Tests: len(v.Commits)}
	for _, r := range v.Commits {
		c := testcase{Class: "commit", Name: record.Short(r.Commit) + " " + r.Subject}
		if r.Status != Verified {
			c.Failure, suite.Failures = &failure{r.Status, r.Detail}, suite.Failures+1
		}
		suite.Cases = append(suite.Cases, c)
	}
	data, err := xml.MarshalIndent(suite, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(data)+"\n")
	}
	return err
}
