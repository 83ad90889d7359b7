package runner

import "bytes"

var vitest = javaScript(&Runner{
	Name:   "vitest",
	Claims: func(args []string) bool { return runsScript(args, "vitest") },
	Config: []string{"{vitest.*,vite.config}.{js,mjs,cjs,ts,mts,cts,json}"},
	Run: func(c *Call) []Test {
		args := without(c.Args, "--bail", "--outputFile")
		if !hasFlag(args, "--reporter") {
			args = append(args, "--reporter=default")
		}
		args = append(args, "--bail=0", "--reporter=json", "--outputFile.json="+c.Scratch)
		if c.Only != nil {
			if args = c.byTitle(args); !hasFlag(args, "--passWithNoTests") {
				args = append(args, "--passWithNoTests=true")
			}
			args = append(args, c.files()...)
		}
		var stray []Test // errors outside any test, which its report leaves out
		c.start(args, true, func(line []byte) {
			if show(string(line)); bytes.Contains(line, []byte("Vitest caught ")) {
				stray = []Test{{ID: "unhandled errors", Name: "unhandled errors", Group: "unhandled errors", Status: Unbuilt}}
			}
		})
		return append(c.readJest(c.Scratch), stray...)
	},
})
