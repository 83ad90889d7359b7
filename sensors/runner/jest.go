package runner

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var jest = javaScript(&Runner{
	Name:   "jest",
	Claims: func(args []string) bool { return runsScript(args, "jest") },
	Config: []string{"jest.*.{js,mjs,cjs,ts,mts,cts,json}", "{.babelrc*,babel.config.*,.swcrc}"},
	Run: func(c *Call) []Test {
		args, report := append(without(c.Args[scriptIndex(c.Args, "jest")+1:], "--outputFile"), "--json", "--bail=0"), c.Scratch
		if i := slices.IndexFunc(c.Args, func(arg string) bool { return strings.HasPrefix(arg, "--outputFile") }); i >= 0 {
			if _, report, _ = strings.Cut(c.Args[i], "="); report == "" && i+1 < len(c.Args) {
				report = c.Args[i+1] // the command has a use for it
			}
		}
		args = slices.DeleteFunc(args, func(arg string) bool { return arg == "-b" || strings.HasPrefix(arg, "--bail") && arg != "--bail=0" })
		if c.Only != nil {
			args = append(c.byTitle(args), "--passWithNoTests", "--coverage=false", "--testPathIgnorePatterns=^(?!"+anyOf(c.files())+"$)")
		}
		shown, _ := json.Marshal(append(args, "--outputFile="+report))
		_ = os.Setenv("KSTRL_JEST_ARGS", string(shown))
		c.start(append([]string{"--require=" + filepath.Join(c.Hooks, "jest-args.cjs")}, c.Args...), false, nil)
		return c.readJest(report)
	},
})
