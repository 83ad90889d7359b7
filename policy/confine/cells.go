package confine

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/policy"
)

// A Tenant is what runs in a cell.
type Tenant int

// The tenants. Set-up fetches dependencies, so it never gets the strict form.
const (
	Check Tenant = iota
	Setup
	Agent
)

// Cells makes the cells of one repository under one config.
type Cells struct {
	sandbox policy.Sandbox
	repo    *git.Repo
	pools   string
	env     []string
	home    string
	hosts   []string
	kept    func() []string

	hidden, shown []string
}

// NewCells refuses a config whose sandbox cannot be had.
func NewCells(repo *git.Repo, pool *git.Pool, sandbox policy.Sandbox, env []string) (*Cells, error) {
	c := &Cells{sandbox: sandbox, repo: repo, pools: filepath.Dir(pool.Dir), env: env, home: proc.Getenv(env, "HOME")}
	c.kept = sync.OnceValue(c.operatorPaths)
	for _, path := range sandbox.Writable {
		if !filepath.IsAbs(c.expand(path)) {
			return nil, fmt.Errorf("sandbox.writable has the relative path %q\nStart it with / or ~/", path)
		}
	}
	for _, entry := range sandbox.AllowHosts {
		if c.hosts = append(c.hosts, hostPort(entry)); hostPort(entry) == "" {
			return nil, fmt.Errorf("sandbox.allow_hosts has %q, which names no single host\nWrite HOST, HOST:PORT or a URL", entry)
		}
	}
	if !sandbox.Strict && sandbox.Mechanism == "" { // whatever its trial finds will do
		go c.Mechanism()
		return c, nil
	}
	_, _, err := Choose(sandbox)
	return c, err
}

// Hide keeps a folder from every tenant. Like Show, it is called before any launch.
func (c *Cells) Hide(dir string) {
	dir, _ = filepath.Abs(dir) // it has been read, so there is a working directory
	c.hidden = append(c.hidden, dir)
}

// Show lets every tenant read a folder of the pool.
func (c *Cells) Show(dir string) { c.shown = append(c.shown, dir) }

// Mechanism returns what confines the cells.
func (c *Cells) Mechanism() proc.Mechanism {
	m, _, _ := Choose(c.sandbox) // NewCells has met any error
	return m
}

// String names the confinement, for a receipt.
func (c *Cells) String() string {
	switch m := string(c.Mechanism()); {
	case c.sandbox.Offline():
		return m + ", strict"
	case c.sandbox.Strict:
		return m + ", strict with network"
	default:
		return m
	}
}

// For returns the cell of a tenant in a checkout, or of an agent that has none.
// It is nil if there is no mechanism.
func (c *Cells) For(tenant Tenant, checkout *git.Checkout) *proc.Cell {
	cell := &proc.Cell{Mechanism: c.Mechanism(), Paths: map[string]proc.Access{}, Hold: c.holdGitConfig}
	if cell.Mechanism == proc.Unconfined {
		return nil
	}
	set := func(access proc.Access, paths ...string) {
		for _, path := range paths {
			cell.Paths[c.expand(path)] = access
		}
	}
	if c.sandbox.Strict && tenant != Setup {
		set(proc.ReadOnly, "/")
		set(proc.Writable, "/dev", "/proc")
		cell.Offline = c.sandbox.Offline()
		if tenant == Agent {
			set(proc.Writable, c.folders(agentFolders)...)
			set(proc.Writable, proc.Getenv(c.env, "CLAUDE_CONFIG_DIR"), proc.Getenv(c.env, "CODEX_HOME"))
			cell.Hosts = c.modelHosts()
		}
	}
	set(proc.Writable, c.sandbox.Writable...)
	set(proc.ReadOnly, slices.Concat(c.kept(), c.shown)...)
	set(proc.Hidden, append(slices.Clip(c.hidden), c.pools)...)
	if checkout != nil {
		set(proc.ReadOnly, checkout.Home)
		set(proc.Writable, checkout.Dir, privateCache(checkout))
	}
	delete(cell.Paths, "")
	return cell
}

// Env returns env as programs in a checkout need it. In the strict form, builds
// cannot write the user's caches, and get one of their own.
func (c *Cells) Env(env []string, checkout *git.Checkout) ([]string, error) {
	if !c.sandbox.Strict {
		return env, nil
	}
	cache := privateCache(checkout)
	return append(slices.Clip(env), "XDG_CACHE_HOME="+cache, "GOCACHE="+cache+"/go-build", "npm_config_cache="+cache+"/npm", "UV_CACHE_DIR="+cache+"/uv"),
		os.MkdirAll(cache, 0o700)
}

func privateCache(checkout *git.Checkout) string { return filepath.Join(checkout.Home, "cache") }

func (c *Cells) expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(c.home, rest)
	}
	return path
}

// operatorPaths returns the working trees, the git directory and git's config
// files. It also makes the folders that could not be kept, or made, in a cell.
func (c *Cells) operatorPaths() []string {
	xdg := filepath.Join(cmp.Or(proc.Getenv(c.env, "XDG_CONFIG_HOME"), filepath.Join(c.home, ".config")), "git")
	needed := []string{xdg}
	if c.Mechanism() == proc.Landlock || c.sandbox.Strict {
		needed = append(needed, c.folders(agentFolders)...)
	}
	if c.Mechanism() == proc.Landlock {
		needed = append(needed, c.folders(toolFolders)...)
	}
	for _, dir := range needed {
		if filepath.IsAbs(dir) && filepath.Ext(dir) != ".json" {
			_ = os.MkdirAll(dir, 0o700) // where we cannot, nor can a tenant
		}
	}

	paths := []string{c.repo.Root, c.repo.Common, xdg, c.gitConfig()}
	if filepath.Base(c.repo.Common) == ".git" {
		paths = append(paths, filepath.Dir(c.repo.Common))
	}
	origins, _ := c.repo.Run("config", "--list", "--name-only", "--show-origin", "-z") // for the files that are included
	for field := range strings.SplitSeq(origins, "\x00") {
		if file, ok := strings.CutPrefix(field, "file:"); ok && filepath.IsAbs(file) {
			paths = append(paths, file)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Where programs keep their state, below the home directory.
var (
	agentFolders = map[string]string{
		"claude": ".claude .claude.json", "codex": ".codex", "gemini": ".gemini", "opencode": ".local/share/opencode .local/state/opencode .config/opencode",
		"dsh": ".dsh", "prime": ".prime", "prime-agent": ".prime",
	}
	toolFolders = map[string]string{
		"go": "go .cache/go-build .config/go", "npm": ".npm", "yarn": ".yarn .cache/yarn", "pnpm": ".local .cache/pnpm", "cargo": ".cargo", "mvn": ".m2", "gradle": ".gradle",
		"uv": ".local .cache/uv", "pip": ".cache/pip", "poetry": ".cache/pypoetry", "opencode": ".cache/opencode",
	}
)

// folders returns those of the programs that are installed.
func (c *Cells) folders(table map[string]string) (paths []string) {
	for _, program := range slices.Sorted(maps.Keys(table)) {
		if proc.Find(program, "/", c.env) != "" {
			for name := range strings.FieldsSeq(table[program]) {
				paths = append(paths, filepath.Join(c.home, name))
			}
		}
	}
	return paths
}

// providers are where the built-in agents ask their models, and renew their logins.
var providers = strings.Fields(`api.anthropic.com console.anthropic.com platform.claude.com api.openai.com auth.openai.com chatgpt.com
	generativelanguage.googleapis.com cloudcode-pa.googleapis.com oauth2.googleapis.com`)

// modelHosts returns what an agent may still reach when the network is taken away.
func (c *Cells) modelHosts() []string {
	hosts := slices.Clone(c.hosts)
	for _, provider := range providers {
		hosts = append(hosts, hostPort(provider))
	}
	for _, name := range []string{"ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"} {
		if host := hostPort(proc.Getenv(c.env, name)); host != "" {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// hostPort returns HOST:PORT for a host or a URL, or "".
func hostPort(entry string) string {
	if !strings.Contains(entry, "://") {
		entry = "https://" + entry
	}
	u, err := url.Parse(strings.ToLower(entry))
	if err != nil || u.Hostname() == "" || strings.Contains(u.Host, "*") {
		return ""
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80"}[u.Scheme], "443"))
}
