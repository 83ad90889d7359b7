package agent

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
)

// dsh is DeepSeek Harness.
var dsh = adapter{program: "dsh", stream: "dsh", command: dshCommand}

// dshTools are the plugins that a judge goes without.
const dshTools = `user-questions tool-bash tool-pwsh tool-jobs tool-fs tool-fs-search tool-skill tool-subagent tool-subagent-control
	tool-subagent-list-agents tool-subagent-fork tool-subagent-report tool-workflow tool-goal tool-ralph tool-str-replace-editor tool-web tool-todo`

// maxArgument is within Linux's limit on one argument.
const maxArgument = 120 << 10

func dshCommand(c *call) {
	c.args("--profile", "headless")
	switch {
	case c.judging():
		var patch strings.Builder
		for id := range strings.FieldsSeq(dshTools) {
			fmt.Fprintf(&patch, "- {id: %s, disabled: true}\n", id)
		}
		c.args("--patch", c.file("patch.yaml", patch.String()), "--")
		c.setenv("DSH_PERMISSION_MODE=read-only")
	case c.req.Cell.Nests():
		c.setenv("DSH_PERMISSION_MODE=workspace-write")
	default: // its sandbox cannot start inside kstrl's
		c.setenv("DSH_PERMISSION_MODE=danger-full-access")
	}
	if c.spec.Model != "" {
		dshModel(c)
	}
	c.args(asArguments(c.cmd.Stdin)...)
	c.cmd.Stdin = ""
}

// dshModel gives dsh a home like the operator's but for the default model, which no flag sets.
func dshModel(c *call) {
	provider, model, ok := strings.Cut(c.spec.Model, "/")
	if !ok {
		c.check(fmt.Errorf("dsh does not know who provides the model %s\nWrite it as PROVIDER/MODEL", c.spec.Model))
	}
	home := cmp.Or(proc.Getenv(c.req.Env, "DSH_HOME"), filepath.Join(proc.Getenv(c.req.Env, "HOME"), ".dsh"))
	settings := map[string]any{}
	data, _ := os.ReadFile(filepath.Join(home, "settings.yaml")) // it need not exist
	if err := yaml.Unmarshal(data, settings); err != nil {
		c.check(fmt.Errorf("%s/settings.yaml: %w", home, err))
	}
	settings["agent-default-model"] = struct {
		Provider, Model string
		Effort          string `yaml:"reasoningEffort,omitempty"`
	}{provider, model, c.spec.Effort}
	data, err := yaml.Marshal(settings)
	c.check(err)
	c.borrow("home", home, func(entry string) bool { return entry != "settings.yaml" })
	c.setenv("DSH_HOME=" + filepath.Dir(c.file("home/settings.yaml", string(data))))
}

// asArguments cuts a prompt at spaces, with which dsh joins it again. It reads no stdin.
func asArguments(prompt string) (args []string) {
	for prompt = strings.ReplaceAll(prompt, "\x00", ""); prompt != ""; {
		if prompt[0] == '-' { // or it would be a flag
			prompt = " " + prompt
		}
		end := min(len(prompt), maxArgument)
		if space := strings.LastIndexByte(prompt[:end], ' '); end < len(prompt) && space > 0 {
			end = space
		}
		args, prompt = append(args, prompt[:end]), strings.TrimPrefix(prompt[end:], " ")
	}
	return args
}

// dshStream has the last message on stdout. On stderr is the model's reasoning
// and then, after a failure, a line with its code.
type dshStream struct{ textStream }

func (s dshStream) stderr(block []byte) {
	text := strings.TrimSpace(string(block))
	s.complaint = cmp.Or(text[strings.LastIndexByte(text, '\n')+1:], s.complaint)
}

func (s dshStream) finish() {
	if s.textStream.finish(); s.Exit.Code == 0 || s.Exit.Stopped || s.Exit.TimedOut {
		return
	}
	switch m := regexp.MustCompile(`^dsh: (\w+): `).FindStringSubmatch(s.complaint); {
	case m == nil || m[1] == "reasoning":
		s.Fault = newFault(Permanent, fmt.Sprintf("it exited with status %d", s.Exit.Code))
	case strings.Contains(strings.ToUpper(m[1]), "AUTH"):
		s.Fault = newFault(Permanent, s.complaint)
	default:
		s.Fault = classify(0, s.complaint, time.Time{})
	}
}
