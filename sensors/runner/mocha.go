package runner

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

var mocha = javaScript(&Runner{
	Name:   "mocha",
	Claims: func(args []string) bool { return runsScript(args, "_?mocha") },
	Config: []string{"**/.mocharc.*", "**/mocha.opts"},
	Run:    runMocha,
})

func runMocha(c *Call) []Test {
	request, _ := json.Marshal(struct {
		Main   string   `json:"main"`
		Report string   `json:"report"`
		Files  []string `json:"files"`
		Titles []string `json:"titles"`
	}{c.Args[scriptIndex(c.Args, "_?mocha")], c.Scratch, c.files(), c.filters()})
	_ = os.Setenv("KSTRL_MOCHA", string(request))
	c.start(append(c.Args, "--require="+filepath.Join(c.Hooks, "mocha.cjs")), false, nil)

	var tests []Test
	results, _ := os.ReadFile(c.Scratch)
	for line := range bytes.Lines(results) {
		var r struct {
			Status, File string
			Path         []string
		}
		if json.Unmarshal(line, &r) != nil || len(r.Path) == 0 {
			continue
		}
		file, name := c.relative(r.File), strings.Join(r.Path, " > ")
		status := cmp.Or(map[string]record.Status{"pass": record.Pass, "fail": record.Fail}[r.Status], record.Skipped)
		tests = append(tests, Test{ID: file + " > " + name, Name: name, Group: file, Filter: r.Path[len(r.Path)-1], File: file, Status: status})
	}
	return numbered(tests)
}
