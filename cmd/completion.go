package cmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (completionCmd) Help() string {
	return `It completes both git-kstrl and git kstrl. Examples:

    source <(git kstrl completion bash)
    git kstrl completion fish >~/.config/fish/conf.d/git-kstrl.fish`
}

// Each script passes the words after kstrl to the program, and offers files if that has nothing.
// Git's own completion calls _git_kstrl or _git-kstrl.
var scripts = map[string]string{
	"bash": `_git_kstrl() {
	local first=0 IFS=$'\n'
	while ((first < COMP_CWORD)) && [[ ${COMP_WORDS[first]} != *kstrl ]]; do ((first += 1)); done
	COMPREPLY=($(git-kstrl __complete "${COMP_WORDS[@]:first+1:COMP_CWORD-first}" 2>/dev/null))
	[[ ${COMP_WORDS[0]} == *kstrl ]] || COMPREPLY=("${COMPREPLY[@]/%/ }")
}
complete -o default -F _git_kstrl git-kstrl
`,
	"zsh": `#compdef git-kstrl
_git-kstrl() {
	local -a offers=(${(f)"$(git-kstrl __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
	if (($#offers)); then compadd -a offers; else _files; fi
}
if [[ $funcstack[1] == _git-kstrl ]]; then _git-kstrl "$@"; else compdef _git-kstrl git-kstrl; fi
`,
	"fish": `function __git_kstrl
    set -l words (commandline -opc)
    while set -q words[1]; and not string match -q '*kstrl' -- $words[1]
        set -e words[1]
    end
    set -l last (commandline -ct)
    git-kstrl __complete $words[2..] "$last" 2>/dev/null
end
complete -c git-kstrl -a '(__git_kstrl)'
complete -c git -n '__fish_seen_subcommand_from kstrl' -a '(__git_kstrl)'
`,
}

func (c completionCmd) Run(out *output) error {
	_, err := fmt.Fprint(out.stdout, scripts[c.Shell])
	return err
}

const completeCommand = "__complete"

// complete returns what the last of some words could become.
func complete(node *kong.Node, words []string) (offers []string) {
	last, given := words[len(words)-1], 0
	flags := node.Flags
	var value *kong.Value // that the next word is for
	for _, word := range words[:len(words)-1] {
		child := slices.IndexFunc(node.Children, func(n *kong.Node) bool { return n.Name == word })
		flag := slices.IndexFunc(flags, func(f *kong.Flag) bool { return "--"+f.Name == word && !f.IsBool() })
		switch {
		case value != nil:
			value = nil
		case flag >= 0:
			value = flags[flag].Value
		case child >= 0:
			node = node.Children[child]
			flags = slices.Concat(flags, node.Flags)
		case !strings.HasPrefix(word, "-"):
			given++
		}
	}
	switch {
	case value != nil:
		offers = values(node, value)
	case strings.HasPrefix(last, "-"):
		for _, flag := range slices.DeleteFunc(flags, func(f *kong.Flag) bool { return f.Hidden }) {
			offers = append(offers, "--"+flag.Name)
		}
	case node.Name == "help":
		return complete(node.Parent, []string{last})
	case given < len(node.Positional):
		offers = values(node, node.Positional[given])
	default:
		for _, child := range listed(node) {
			offers = append(offers, child.Name)
		}
	}
	return slices.DeleteFunc(offers, func(offer string) bool { return !strings.HasPrefix(offer, last) })
}

// values returns the choices of an argument, or the ids that it could take.
func values(command *kong.Node, value *kong.Value) (ids []string) {
	repo, err := git.Open(".")
	if value.Enum != "" || err != nil {
		return slices.DeleteFunc(value.EnumSlice(), func(choice string) bool { return choice == "" })
	}
	defer repo.Close()
	switch store := gitstore.Open(repo); {
	case slices.Contains([]string{"run", "runs", "id-or-rev"}, value.Name):
		runs, _ := store.Runs(50) // with a failure there is nothing to offer
		for _, run := range runs {
			ids = append(ids, run.ID)
		}
	case value.Name == "item" && command.Parent.Name == "inbox":
		items, _ := store.Inbox()
		for _, item := range slices.DeleteFunc(items, func(item record.Item) bool { return !item.Waiting() }) {
			ids = append(ids, item.ID)
		}
	case value.Name == "item":
		queue, _ := store.Queue()
		for _, e := range queue.Entries(func(e *record.Entry) bool { return e.State != record.StageDone && e.State != record.StageRemoved }) {
			ids = append(ids, e.ID)
		}
	}
	return ids
}
