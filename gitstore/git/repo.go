// Package git drives the git binary. go-git only encodes and decodes objects:
// its own storage ignores git's locks and cannot open many real repositories.
//
// Object ids are full hexadecimal strings, and "" is no object.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing/object"
)

// A Repo is the operator's repository. It is safe for concurrent use.
type Repo struct {
	Root   string // top of the working tree
	Common string // the git directory that all worktrees share
	Cache  string // holds the pools of all repositories
	dir    string // this worktree's git directory

	env     []string
	objects []string // object directories; the first takes writes
	reader  *reader
	author  func() object.Signature
	signing func() signing
	tags    func() (string, error)
}

// Open finds the repository that holds dir.
func Open(dir string) (*Repo, error) {
	cmd := exec.Command("git", "-C", dir, "rev-parse", "--path-format=absolute",
		"--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format")
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	out, err := output(cmd)
	fields := strings.Split(strings.TrimSpace(out), "\n")
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("git is not on PATH\nInstall git 2.39 or later")
	case err != nil:
		return nil, fmt.Errorf("%w\nRun this inside a repository's working tree, or make one with `git init`", err)
	case len(fields) != 4:
		return nil, errors.New("this git is too old\nInstall git 2.39 or later")
	case fields[3] != "sha1":
		return nil, fmt.Errorf("this repository uses %s object ids, which kstrl cannot write\nWork in a SHA-1 repository", fields[3])
	}
	return open(fields[0], fields[1], fields[2]), nil
}

func open(root, dir, common string) *Repo {
	r := &Repo{Root: root, Common: common, Cache: CacheDir(), dir: dir, objects: []string{filepath.Join(common, "objects")}}
	r.env = append(Unbound(os.Environ()), "GIT_DIR="+dir, "GIT_WORK_TREE="+root,
		"LC_ALL=C", "GIT_NO_REPLACE_OBJECTS=1", "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_LFS_SKIP_SMUDGE=0")
	r.reader = &reader{repo: r}
	r.author = sync.OnceValue(r.findAuthor)
	r.signing = sync.OnceValue(r.findSigning)
	r.tags = sync.OnceValues(func() (string, error) {
		return r.Run("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
	})
	return r
}

// Close ends the helper process that reads objects.
func (r *Repo) Close() { r.reader.close() }

// Unbound returns an environment without the Bindings.
func Unbound(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(Bindings, name)
	})
}

// Bindings are the variables that tie a git process to one repository or change
// how it reads paths.
var Bindings = strings.Fields(`GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_PREFIX
	GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_NAMESPACE GIT_SHALLOW_FILE GIT_GRAFT_FILE GIT_DIFF_OPTS GIT_ATTR_SOURCE
	GIT_LITERAL_PATHSPECS GIT_GLOB_PATHSPECS GIT_NOGLOB_PATHSPECS GIT_ICASE_PATHSPECS`)

// settings keep the operator's hooks and shortcuts out of kstrl's own calls.
var settings = strings.Fields(`-c core.hooksPath=/dev/null -c core.fsmonitor=false -c core.untrackedCache=false
	-c core.splitIndex=false -c core.sparseCheckout=false -c index.sparse=false -c core.ignoreStat=false
	-c core.trustctime=true -c core.checkStat=default -c core.safecrlf=false -c submodule.recurse=false
	-c log.showSignature=false -c maintenance.auto=false`)

// command prepares a git process in a session of its own, so that Ctrl-C
// cannot leave a ref half locked.
func (r *Repo) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", slices.Concat(settings, args)...)
	cmd.Dir, cmd.Env = r.Root, slices.Clip(r.env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	return cmd
}

// Run runs git and returns what it printed, without the last newline.
func (r *Repo) Run(args ...string) (string, error) { return r.feed(nil, args...) }

func (r *Repo) feed(stdin io.Reader, args ...string) (string, error) {
	cmd := r.command(context.Background(), args...)
	cmd.Stdin = stdin
	out, err := output(cmd)
	return strings.TrimSuffix(out, "\n"), err
}

// An Error is a git command that failed.
type Error struct {
	Code   int
	Stderr string
}

func (e *Error) Error() string {
	if e.Stderr == "" {
		return fmt.Sprintf("git exited with status %d", e.Code)
	}
	lines := strings.FieldsFunc(e.Stderr, func(r rune) bool { return r == '\n' })
	return "git: " + strings.TrimPrefix(strings.Join(lines, "; "), "fatal: ")
}

// output runs a command, and collects its output unless it has a place to go.
// A complaint fails it too: git can skip a file that it cannot read and exit 0.
func output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	if cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	cmd.Stderr = &stderr
	err := cmd.Run()
	var exit *exec.ExitError
	if errors.As(err, &exit) || err == nil && strings.Contains("\n"+stderr.String(), "\nerror: unable to ") {
		err = &Error{Code: cmd.ProcessState.ExitCode(), Stderr: strings.TrimSpace(stderr.String())}
	}
	return stdout.String(), err
}

// answer turns the outcome of a command that says "no" by exit status 1 into a bool.
func answer(_ string, err error) (bool, error) {
	if failed, ok := errors.AsType[*Error](err); ok && failed.Code == 1 {
		return false, nil
	}
	return err == nil, err
}

func splitNul(out string) []string {
	return slices.DeleteFunc(strings.Split(out, "\x00"), func(field string) bool { return field == "" })
}

func joinNul(paths []string) io.Reader {
	return strings.NewReader(strings.Join(paths, "\x00") + "\x00")
}

func (r *Repo) findAuthor() object.Signature {
	who := object.Signature{Name: "kstrl", Email: "kstrl@localhost"}
	if ident, err := r.Run("-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT"); err == nil {
		who.Decode([]byte(ident))
	}
	return who
}

// Operator returns the name and address of the person at the keyboard.
func (r *Repo) Operator() string {
	who := r.author()
	return who.String()
}
