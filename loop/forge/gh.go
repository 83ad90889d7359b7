// Package forge speaks to GitHub through the gh program. All text travels as JSON
// on stdin, and everything that is made carries a mark by which a retry finds it.
package forge

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/textproto"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
)

// GitHub is one repository there.
type GitHub struct {
	policy.Intake
	dir     string
	env     []string
	name    string          // OWNER/NAME, once it is known
	writers map[string]bool // by login
}

// New returns the repository that the config names, or else the one that gh finds for a folder.
func New(dir string, env []string, config policy.Intake) *GitHub {
	if env = append(slices.Clip(env), "GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1", "GH_FORCE_TTY=", "CLICOLOR_FORCE=", "NO_COLOR=1"); config.Repo != "" {
		env = append(env, "GH_REPO="+config.Repo)
	}
	return &GitHub{Intake: config, dir: dir, env: env, writers: map[string]bool{}}
}

const (
	repoPath    = "repos/{owner}/{repo}" // which gh fills in
	longestWait = 2 * time.Minute        // for a rate limit
	maxPages    = 100
)

// A refusal is an answer that is no success.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return fmt.Sprintf("GitHub answered %d: %s", r.status, r.message) }

func refusedWith(err error, statuses ...int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && slices.Contains(statuses, r.status)
}

// call makes a request. It waits out a short rate limit, and asks again after a
// server's failure unless that could make something twice.
func (g *GitHub) call(ctx context.Context, method, path string, body, reply any) (header http.Header, err error) {
	for try := 1; ; try++ {
		var data []byte
		if header, data, err = g.exchange(ctx, method, path, body); err == nil && reply != nil && (json.Unmarshal(data, reply) != nil || string(bytes.TrimSpace(data)) == "null") {
			err = &refusal{http.StatusBadGateway, "its reply was empty, or not what its API describes"}
		}
		wait, limited := rateLimit(header)
		if !limited && method == http.MethodGet && refusedWith(err, 500, 502, 503, 504) {
			wait, limited = time.Duration(try)*200*time.Millisecond, true
		}
		if err == nil || !limited || try == 3 || wait > longestWait {
			return header, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(wait):
		}
	}
}

func rateLimit(header http.Header) (time.Duration, bool) {
	if seconds, err := strconv.Atoi(header.Get("Retry-After")); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	reset, _ := strconv.ParseInt(header.Get("X-Ratelimit-Reset"), 10, 64)
	return time.Until(time.Unix(reset, 0)), header.Get("X-Ratelimit-Remaining") == "0"
}

func (g *GitHub) exchange(ctx context.Context, method, path string, body any) (http.Header, []byte, error) {
	program := proc.Find("gh", g.dir, g.env)
	if program == "" {
		return nil, nil, errors.New("GitHub is reached through gh, which is not on PATH\nInstall it, and run `gh auth login`")
	}
	var out, complaint bytes.Buffer
	cmd := proc.Command{Args: []string{program, "api", "--include", "--method", method, path}, Dir: g.dir, Env: g.env, Stdout: &out, Stderr: &complaint, Timeout: g.Timeout.Duration()}
	if body != nil {
		data, _ := json.Marshal(body) // plain data
		cmd.Args, cmd.Stdin = append(cmd.Args, "--input", "-"), string(data)
	}
	exit, err := proc.Run(ctx, cmd)
	reader := textproto.NewReader(bufio.NewReader(&out))
	line, _ := reader.ReadLine()
	var status int
	if _, scanErr := fmt.Sscanf(line, "%s %d", new(""), &status); err != nil || scanErr != nil || exit.TimedOut || exit.Stopped {
		return nil, nil, cmp.Or(err, context.Cause(ctx), fmt.Errorf("gh got no answer: %s\nSee `gh auth status`", record.Line(cmp.Or(complaint.String(), "it timed out"), 300)))
	}
	header, _ := reader.ReadMIMEHeader()
	data, _ := io.ReadAll(reader.R)
	if status/100 != 2 || exit.Code != 0 { // GraphQL's errors come with 200
		err = &refusal{status, record.Line(strings.TrimPrefix(complaint.String(), "gh: "), 300)}
	}
	return http.Header(header), data, err
}

func (g *GitHub) get[T any](ctx context.Context, path string) (reply T, err error) {
	_, err = g.call(ctx, http.MethodGet, repoPath+path, nil, &reply)
	return reply, err
}

func (g *GitHub) send(ctx context.Context, method, path string, body, reply any) error {
	_, err := g.call(ctx, method, repoPath+path, body, reply)
	return err
}

// pages returns every page of a path, which ends with ? or &.
func (g *GitHub) pages[T any](ctx context.Context, path string) (all []T, err error) {
	for n := 1; n <= maxPages; n++ {
		var page T
		header, err := g.call(ctx, http.MethodGet, fmt.Sprintf("%s%sper_page=100&page=%d", repoPath, path, n), nil, &page)
		if all = append(all, page); err != nil || !strings.Contains(header.Get("Link"), `rel="next"`) {
			return all, err
		}
	}
	return nil, fmt.Errorf("GitHub has over %d pages of %s", maxPages, path)
}

func (g *GitHub) list[T any](ctx context.Context, path string) ([]T, error) {
	pages, err := g.pages[[]T](ctx, path)
	return slices.Concat(pages...), err
}

type variables struct {
	Owner  string `json:"owner,omitempty"`
	Name   string `json:"name,omitempty"`
	Number int    `json:"number,omitempty"`
	ID     string `json:"id,omitempty"`
}

func (g *GitHub) graph(ctx context.Context, query string, v variables, data any) error {
	request := struct {
		Query     string    `json:"query"`
		Variables variables `json:"variables"`
	}{query, v}
	_, err := g.call(ctx, http.MethodPost, "graphql", request, &struct{ Data any }{data})
	return err
}

// about asks for some fields of the issue or pull request with a number.
func (g *GitHub) about[T any](ctx context.Context, kind string, number int, fields string) (T, error) {
	var data struct{ Repository struct{ It *T } }
	name, err := g.Name(ctx)
	if owner, name, _ := strings.Cut(name, "/"); err == nil {
		query := "query($owner: String!, $name: String!, $number: Int!) { repository(owner: $owner, name: $name) { it: " + kind + "(number: $number) { " + fields + " } } }"
		err = g.graph(ctx, query, variables{Owner: owner, Name: name, Number: number}, &data)
	}
	if data.Repository.It == nil {
		return *new(T), cmp.Or(err, fmt.Errorf("GitHub has no %s %d", kind, number))
	}
	return *data.Repository.It, err
}

// Name returns the repository's OWNER/NAME.
func (g *GitHub) Name(ctx context.Context) (string, error) {
	if g.name != "" {
		return g.name, nil
	}
	repo, err := g.get[repository](ctx, "")
	g.name = repo.Name
	return g.name, err
}

type repository struct {
	Name string `json:"full_name"`
}

type user struct{ Login string }

// writes reports whether someone has write access. An app has none of its own.
func (g *GitHub) writes(ctx context.Context, who user) (bool, error) {
	if known, ok := g.writers[who.Login]; ok || who.Login == "" || strings.ContainsAny(who.Login, "[/") {
		return known, nil
	}
	access, err := g.get[struct{ Permission string }](ctx, "/collaborators/"+who.Login+"/permission")
	if err != nil && !refusedWith(err, http.StatusNotFound) {
		return false, err
	}
	g.writers[who.Login] = access.Permission == "admin" || access.Permission == "write"
	return g.writers[who.Login], nil
}

const markStart = "<!-- kstrl:"

func mark(key string) string { return "\n" + markStart + key + " -->\n" }
