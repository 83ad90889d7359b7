package prepare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/agent"
	"github.com/git-kstrl/git-kstrl/policy/confine"
)

const installTimeout = 10 * time.Minute

// offer tells the engineer what it has and may ask for.
func (k *Kit) offer(req *agent.Request) {
	if len(k.plugins) > 0 {
		req.Prompt += "\nInstalled at your request: " + strings.Join(k.plugins, " ") + "\n"
		req.Env = append(slices.Clip(req.Env), "PATH="+strings.Join(append(slices.Clip(k.bins), proc.Getenv(req.Env, "PATH")), ":"))
	}
	if left := k.lacking(k.config.Plugins); len(left) > 0 {
		req.Prompt += "\nIf you cannot work without one of these tools, end your turn with a line that starts " + agent.InstallMarker +
			" and has its entry exactly as here. It will be there in your next turn: " + strings.Join(left, " ") + "\n"
	}
}

func (k *Kit) lacking(plugins []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(plugins))), func(p string) bool { return slices.Contains(k.plugins, p) })
}

// Settle follows a turn. It installs what the engineer asked for, and leaves in
// Wants only what is new. If one entry is not allowed or the installation fails,
// the turn is blocked. Note is told before and after an installation.
func (k *Kit) Settle(ctx context.Context, r *agent.Result, env []string, note func(string) error) error {
	k.hooks.Acknowledged = r.Acknowledged
	wanted := k.lacking(r.Wants)
	r.Wants = nil
	if len(wanted) == 0 || ctx.Err() != nil {
		return nil
	}
	if i := slices.IndexFunc(wanted, func(p string) bool { return !slices.Contains(k.config.Plugins, p) }); i >= 0 {
		r.Blocked = fmt.Sprintf("it asked for %s, which plugins.allow does not list; nothing was installed", record.Line(wanted[i], 200))
		return nil
	}
	list := strings.Join(wanted, ", ")
	if err := note("installing " + list + " at the agent's request"); err != nil {
		return err
	}
	if err := k.install(ctx, wanted, env); err != nil {
		r.Blocked = record.Line(fmt.Sprintf("it asked for %s, which could not be installed: %v", list, err), 500)
		return nil
	}
	r.Wants, k.plugins = wanted, append(k.plugins, wanted...)
	return note("installed " + list)
}

// install runs the operator's command in a new folder, where the engineer has
// left nothing that could steer it.
func (k *Kit) install(ctx context.Context, plugins, env []string) error {
	dir := filepath.Join(k.site.Home, "plugins", strconv.Itoa(len(k.plugins)))
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o777)); err != nil {
		return err
	}
	var said string
	output := &proc.Lines{Max: 64 << 10, Block: func(block []byte) { said = record.Tail(said+string(block), 300) }}
	exit, err := proc.Run(ctx, proc.Command{
		Args: slices.Concat(proc.Shell(k.config.Installer+` "$@"`), []string{"install"}, plugins), Dir: dir, Stdout: output, Timeout: installTimeout,
		Env: confine.CheckEnv(env, append([]string{"DSH_HOME"}, k.config.EnvAllow...)), Cell: k.site.Cell(confine.Setup),
	})
	if output.Flush(); err != nil || exit.Code != 0 || exit.TimedOut || exit.Stopped {
		return cmp.Or(err, fmt.Errorf("plugins.install_command ended with status %d: %s", exit.Code, said))
	}
	k.bins = append(k.bins, filepath.Join(dir, "bin"), filepath.Join(dir, "node_modules", ".bin"))
	return nil
}
