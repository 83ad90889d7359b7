package runner

import (
	"bufio"
	"encoding/xml"
	"io"
	"regexp"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

var (
	tapPlan   = regexp.MustCompile(`^1\.\.\d+`)
	tapResult = regexp.MustCompile(`^\s*(not )?ok (\d+)(?: -)? ?(.*?)(?: *# (?i:(skip|todo)).*)?$`)
)

// ReadTAP returns the tests in output that follows the Test Anything Protocol.
func ReadTAP(output io.Reader) []Test {
	var tests []Test
	planned := false
	lines := bufio.NewScanner(output)
	for lines.Buffer(nil, 1<<20); lines.Scan(); {
		line := strings.TrimSpace(lines.Text())
		if planned = planned || strings.HasPrefix(line, "1..") && tapPlan.MatchString(line); !strings.HasPrefix(line, "ok ") && !strings.HasPrefix(line, "not ok ") {
			continue
		}
		if m := tapResult.FindStringSubmatch(line); m != nil && len(tests) < maxForeign {
			t := Test{ID: m[3], Name: m[3], Group: "tap", Status: record.Pass}
			if m[4] != "" {
				t.Status = record.Skipped
			} else if m[1] != "" {
				t.Status = record.Fail
			}
			tests = append(tests, t)
		}
	}
	if !planned {
		return nil
	}
	return merged(numbered(tests))
}

// maxForeign bounds what is taken from output that may be endless.
const maxForeign = 200_000

// ReadJUnit returns the tests in JUnit XML reports: every testcase, at any depth.
func ReadJUnit(reports ...io.Reader) []Test {
	var tests []Test
	for _, report := range reports {
		decoder := xml.NewDecoder(report)
		decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil } // only names are read
		for token, err := decoder.Token(); err == nil && len(tests) < maxForeign; token, err = decoder.Token() {
			var c struct {
				Class   string    `xml:"classname,attr"`
				Name    string    `xml:"name,attr"`
				Failure *struct{} `xml:"failure"`
				Error   *struct{} `xml:"error"`
				Skipped *struct{} `xml:"skipped"`
			}
			start, ok := token.(xml.StartElement)
			if !ok || start.Name.Local != "testcase" || decoder.DecodeElement(&c, &start) != nil {
				continue
			}
			t := Test{ID: strings.TrimPrefix(c.Class+"."+c.Name, "."), Name: c.Name, Group: c.Class, Status: record.Pass}
			if c.Failure != nil || c.Error != nil {
				t.Status = record.Fail
			} else if c.Skipped != nil {
				t.Status = record.Skipped
			}
			tests = append(tests, t)
		}
	}
	return merged(numbered(tests))
}
