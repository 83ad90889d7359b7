package cmd

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/alecthomas/kong"
)

// A topic is one command as the reference has it.
type topic struct {
	name, usage, about string
	examples           []string
	options            [][2]string
}

// topics describes a command and all below it. A flag that an earlier command has explained is only named.
func topics(node *kong.Node, explained map[string]string) []topic {
	t := topic{name: node.Name, about: node.Help}
	for above := node.Parent; above != nil; above = above.Parent {
		t.name = above.Name + " " + t.name
	}
	for line := range strings.Lines(node.Detail) {
		if example, ok := strings.CutPrefix(line, "    "); ok {
			t.examples = append(t.examples, strings.TrimSpace(example))
		} else {
			t.about += " " + strings.TrimSpace(strings.NewReplacer("Examples:", "", "Example:", "").Replace(line))
		}
	}
	t.about, t.usage = strings.Join(strings.Fields(t.about), " "), t.name
	for _, arg := range node.Positional {
		t.usage, t.options = t.usage+" "+arg.ShortSummary(), append(t.options, [2]string{arg.ShortSummary(), arg.Help})
	}
	var shared []string
	for _, flag := range node.Flags {
		if key := flag.Name + flag.Help; flag.Hidden {
			continue
		} else if explained[key] != "" && len(node.Flags) > 10 {
			shared = append(shared, explained[key])
		} else {
			explained[key], t.options = cmp.Or(explained[key], node.Name), append(t.options, [2]string{flag.String(), flag.Help})
		}
	}
	if shared != nil {
		t.about += " It also takes the flags of " + shared[0] + " that are not about the plan."
	}
	all := []topic{t}
	for _, child := range listed(node) {
		all = append(all, topics(child, explained)...)
	}
	return all
}

const exitCodes = "0 done; 1 a finding; 2 refused before doing anything; 3 waiting for a person; 4 a fault, with the work kept; 130 stopped by a signal."

func markdownPage(root *kong.Node) string {
	var page strings.Builder
	page.WriteString("# Commands\n\n`make docs` writes this page. Exit codes: " + exitCodes + "\n")
	for _, t := range topics(root, map[string]string{}) {
		if fmt.Fprintf(&page, "\n## `%s`\n\n%s\n", t.usage, t.about); t.examples != nil {
			fmt.Fprintf(&page, "\n```sh\n%s\n```\n", strings.Join(t.examples, "\n"))
		}
		if t.options != nil {
			page.WriteString("\n")
		}
		for _, option := range t.options {
			fmt.Fprintf(&page, "- `%s`: %s\n", option[0], option[1])
		}
	}
	return page.String()
}

func manPage(root *kong.Node) string {
	roff := func(text string) string { return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`).Replace(text) }
	var page strings.Builder
	page.WriteString(".TH GIT-KSTRL 1\n.SH NAME\ngit-kstrl \\- hand a task to a coding agent, and get back measured work\n.SH COMMANDS\n")
	for _, t := range topics(root, map[string]string{}) {
		fmt.Fprintf(&page, ".SS %s\n%s\n", roff(t.usage), roff(t.about))
		for _, example := range t.examples {
			fmt.Fprintf(&page, ".IP\n.nf\n%s\n.fi\n", roff(example))
		}
		for _, option := range t.options {
			fmt.Fprintf(&page, ".TP\n\\fB%s\\fR\n%s\n", roff(option[0]), roff(option[1]))
		}
	}
	return page.String() + ".SH EXIT STATUS\n" + exitCodes + "\n"
}
