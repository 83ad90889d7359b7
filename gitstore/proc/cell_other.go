//go:build !linux

package proc

import (
	"fmt"
	"os/exec"
)

// Mechanisms lists those that this system may have, best first.
var Mechanisms = []Mechanism{SandboxExec}

// start launches a command in the cell. In a profile the last matching rule
// decides, and paths are passed as parameters so that they need no quoting.
func (c *Cell) start(cmd *exec.Cmd, _ *family) error {
	if c.Mechanism != SandboxExec {
		return fmt.Errorf("this system has no %s", c.Mechanism)
	}
	profile, args := "(version 1)(allow default)", []string{"/usr/bin/sandbox-exec"}
	add := func(form, path string) {
		name := fmt.Sprint("P", len(args))
		profile, args = profile+fmt.Sprintf(form, `(param "`+name+`")`), append(args, "-D", name+"="+path)
	}
	rules := c.rules()
	for _, r := range rules {
		add(map[Access]string{
			Writable: "(allow file-read-data file-write* (subpath %s))",
			ReadOnly: "(allow file-read-data (subpath %[1]s))(deny file-write* (subpath %[1]s))",
			Hidden:   "(deny file-read-data file-write* (subpath %s))",
		}[r.Access], r.Path)
	}
	for _, dir := range ancestors(rules) {
		add("(deny file-write-unlink (literal %s))", dir)
	}
	cmd.Path, cmd.Args = args[0], append(append(args, "-p", profile, cmd.Path), cmd.Args[1:]...)
	return cmd.Start()
}
