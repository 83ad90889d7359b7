// Package prepare gives an engineer what the operator wants it to have beside
// the code: files in its workspace, and the plugins that it may ask for.
package prepare

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/agent"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/input"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// A Kit is the preparation of one workspace.
type Kit struct {
	config *policy.Config
	site   *sensors.Site

	tracked  map[string]bool // files, and their folders with a final slash
	files    map[string]file // as they are to be; none is tracked
	excluded []string
	hooks    record.Hooks

	plugins []string // that are installed
	bins    []string // where their programs are
}

// Plan works out every operation on a fresh workspace, and writes nothing. It
// fails if one would change a tracked file.
func Plan(config *policy.Config, repo *git.Repo, site *sensors.Site) (*Kit, error) {
	k := &Kit{config: config, site: site, tracked: map[string]bool{}, files: map[string]file{}}
	if len(config.Preparation) == 0 {
		return k, nil
	}
	tree, err := repo.Files(site.Commit.Tree)
	if err != nil {
		return nil, err
	}
	for _, f := range tree { // in lower case, as some file systems see them
		name := strings.ToLower(f.Path)
		k.tracked[name] = true
		for _, folder := range folders(name) {
			k.tracked[folder+"/"] = true
		}
	}
	for _, op := range config.Preparation {
		if err := k.simulate(op, repo.Root); err != nil {
			return nil, fmt.Errorf("%s %w", config.Section("prepare."+op.Name), err)
		}
	}
	if len(k.files) > 0 {
		k.hooks.Digest = record.Digest(k.files)
	}
	return k, nil
}

func (k *Kit) simulate(op *policy.Preparation, root string) error {
	if op.Op == policy.OpGitExclude {
		k.excluded = append(k.excluded, op.Path)
		return nil
	}
	name := path.Clean(op.Path)
	if err := k.vacant(name); err != nil {
		return err
	}
	before, exists := k.files[name]
	if !exists {
		if info, err := os.Lstat(filepath.Join(k.site.Dir, name)); err == nil {
			before, exists = file{k.site.Read(name, input.MaxSize), info.Mode()&0o100 != 0}, true
		}
	}
	after, err := apply(op, before, root)
	switch {
	case err != nil:
		return err
	case !k.tracked[strings.ToLower(name)]:
		k.files[name] = after
	case !exists || !after.equal(before):
		return fmt.Errorf("would change %s, which git tracks\nCommit that change, or choose another path", name)
	}
	return nil
}

// vacant returns an error unless a path is a place for a file.
func (k *Kit) vacant(name string) error {
	lower := strings.ToLower(name)
	if !filepath.IsLocal(name) || name == "." || strings.ContainsAny(name, "\n\x00") || slices.Contains(strings.Split(lower, "/"), ".git") {
		return fmt.Errorf("has the path %s, which is not among the workspace's files\nGive one from the top of the repository", record.Line(name, 200))
	}
	inTheWay := k.tracked[lower+"/"] || slices.ContainsFunc(folders(lower), func(folder string) bool { return k.tracked[folder] })
	for other := range k.files {
		inTheWay = inTheWay || strings.HasPrefix(other, name+"/") || strings.HasPrefix(name, other+"/")
	}
	if inTheWay {
		return fmt.Errorf("has the path %s, which is a folder, or is behind a file, link or submodule\nChoose another", name)
	}
	return nil
}

// folders lists the folders on the way to a file, from the top.
func folders(name string) (all []string) {
	for i, c := range name {
		if c == '/' {
			all = append(all, name[:i])
		}
	}
	return all
}

// Has reports whether a path is to stay out of every candidate.
func (k *Kit) Has(name string) bool {
	_, laid := k.files[name]
	return laid || policy.Matches(k.excluded, name) && !k.tracked[strings.ToLower(name)]
}

// Equip readies the workspace and the request for a turn. Whatever an earlier
// turn did to the files is undone.
func (k *Kit) Equip(req *agent.Request) error {
	req.Prepared, req.Hooks = slices.Sorted(maps.Keys(k.files)), k.hooks.Digest
	k.offer(req)
	if len(k.files)+len(k.excluded) == 0 {
		return nil
	}
	root, err := os.OpenRoot(k.site.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	patterns := slices.Clone(k.excluded)
	for _, name := range req.Prepared {
		patterns = append(patterns, "/"+strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(name))
		err = errors.Join(err, write(root, name, k.files[name]))
	}
	return errors.Join(err, write(root, ".git/info/exclude", file{Data: []byte(strings.Join(patterns, "\n") + "\n")}))
}

// write replaces whatever is in the way: through a link, the file could land where it is not left out.
func write(root *os.Root, name string, f file) (err error) {
	for _, folder := range folders(name) {
		if info, missing := root.Lstat(folder); missing != nil || !info.IsDir() {
			err = errors.Join(err, root.RemoveAll(folder), root.Mkdir(folder, 0o777))
		}
	}
	mode := fs.FileMode(0o644)
	if f.Executable {
		mode = 0o755
	}
	return errors.Join(err, root.RemoveAll(name), root.WriteFile(name, f.Data, mode))
}

// Standing adds to an engineer's what became of the kit in its last turn.
func (k *Kit) Standing(s record.Standing) record.Standing {
	s.Hooks, s.Plugins = k.hooks, slices.Clone(k.plugins)
	return s
}
