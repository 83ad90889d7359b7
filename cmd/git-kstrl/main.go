// Command git-kstrl has a coding agent do a task, and measures the result.
package main

import (
	"os"

	"github.com/git-kstrl/git-kstrl/cmd"
)

func main() { os.Exit(cmd.Main(os.Args[1:])) }
