package cmd

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"

	"golang.org/x/term"
)

// gitSays returns git's answer about the operator's settings, or "".
func (o *output) gitSays(args ...string) string {
	answer, _ := exec.Command("git", append([]string{"-C", cmp.Or(o.root, ".")}, args...)...).Output()
	return strings.TrimSpace(string(answer))
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

const (
	red    = "\x1b[31m"
	green  = "\x1b[32m"
	yellow = "\x1b[33m"
)

// paint colours the word that gives a line its verdict, if color.kstrl or color.ui allows.
func (o *output) paint(w io.Writer, text string) string {
	if !isTerminal(w) || os.Getenv("NO_COLOR") != "" {
		return text
	}
	o.asked.Do(func() {
		if o.gitSays("config", "--get-colorbool", "color.kstrl", "true") == "true" {
			o.verdict = regexp.MustCompile(`(?m)^((?: *\d+:\d\d  (?:\[\S+\] )?)?| *\S+  +)(?:(accepted|pass|verified|ok|done)|(rejected|fail|poison)|(held|unknown|interrupted|warn))\b`)
		}
	})
	if o.verdict == nil {
		return text
	}
	return o.verdict.ReplaceAllStringFunc(text, func(match string) string {
		parts := o.verdict.FindStringSubmatch(match)
		colour := yellow
		if parts[2] != "" {
			colour = green
		} else if parts[3] != "" {
			colour = red
		}
		return parts[1] + colour + match[len(parts[1]):] + "\x1b[m"
	})
}

// page shows a result through git's pager, if it is taller than the terminal.
func (o *output) page(text string) {
	pager := ""
	if _, height, err := term.GetSize(int(os.Stdout.Fd())); o.paged && err == nil && strings.Count(text, "\n") >= height {
		pager = o.gitSays("var", "GIT_PAGER")
	}
	if pager != "" && o.gitSays("config", "--type=bool-or-str", "pager.kstrl") != "false" {
		cmd := exec.Command("sh", "-c", pager)
		cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = strings.NewReader(text), o.stdout, o.stderr, append([]string{"LESS=FRX"}, os.Environ()...)
		if _ = cmd.Run(); cmd.ProcessState != nil && cmd.ProcessState.ExitCode() != 127 {
			return
		}
	}
	_, _ = io.WriteString(o.stdout, text)
}
