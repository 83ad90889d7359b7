//go:build unattended

package cmd_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

type object = map[string]any

// A hub is enough of GitHub for one repository, whose branches are in a bare
// clone. It gives two entries to a page, and only "owner" has write access.
type hub struct {
	mu     sync.Mutex
	bare   string
	now    time.Time
	topics []*topic
	checks map[string]string // conclusions, by commit
	faults []string          // for the next requests that they name
}

// A topic is an issue or, with a Head, a pull request.
type topic struct {
	Title, Body, Head, Base string
	Draft                   bool
	number                  int
	state                   string
	labels                  []string
	edited                  any
	lists                   map[string][]object
}

func (h *hub) git(args ...string) string {
	out, _ := exec.Command("git", append([]string{"-C", h.bare, "-c", "user.name=hub", "-c", "user.email=hub@example.com"}, args...)...).Output()
	return strings.TrimSpace(string(out))
}

func (h *hub) tick() time.Time { h.now = h.now.Add(time.Second); return h.now }

func (h *hub) open(t *topic) *topic {
	t.number, t.state, t.lists = len(h.topics)+1, "open", map[string][]object{}
	h.topics = append(h.topics, t)
	return t
}

func (h *hub) add(t *topic, list, who string, entry object) {
	entry["id"], entry["created_at"], entry["user"], entry["actor"] = h.tick().Unix(), h.now, object{"login": who}, object{"login": who}
	t.lists[list] = append(t.lists[list], entry)
}

func (h *hub) label(t *topic, event, name, who string) []object {
	if t.labels = slices.DeleteFunc(t.labels, func(l string) bool { return l == name }); event == "labeled" {
		t.labels = append(t.labels, name)
	}
	h.add(t, "events", who, object{"event": event, "label": object{"name": name}})
	return h.show(t)["labels"].([]object)
}

func (h *hub) show(t *topic) object {
	labels, repo := []object{}, object{"full_name": "acme/shop"}
	for _, name := range t.labels {
		labels = append(labels, object{"name": name})
	}
	o := object{"number": t.number, "title": t.Title, "body": t.Body, "state": t.state, "labels": labels, "html_url": fmt.Sprint("https://hub.example/", t.number)}
	if t.Head != "" {
		o["pull_request"], o["draft"], o["node_id"] = object{}, t.Draft, fmt.Sprint("node", t.number)
		o["head"], o["base"] = object{"ref": t.Head, "sha": h.git("rev-parse", t.Head), "repo": repo}, object{"ref": t.Base, "repo": repo}
	}
	return o
}

func (h *hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	route := r.Method + " " + strings.TrimPrefix(r.URL.Path, "/repos/acme/shop")
	if i := slices.IndexFunc(h.faults, func(f string) bool { return strings.HasSuffix(f, ":"+route) }); i >= 0 {
		fault, _, _ := strings.Cut(h.faults[i], ":")
		switch h.faults = slices.Delete(h.faults, i, i+1); fault {
		case "limit":
			w.Header().Set("Retry-After", "1")
			http.Error(w, `{"message": "You have exceeded a secondary rate limit"}`, http.StatusForbidden)
		case "lost":
			h.answer(httptest.NewRecorder(), r, route)
			w.WriteHeader(http.StatusBadGateway)
		}
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if reply := h.answer(w, r, route); reply != nil {
		_ = json.NewEncoder(w).Encode(reply)
	} else {
		http.Error(w, `{"message": "Not Found"}`, http.StatusNotFound)
	}
}

func (h *hub) answer(w http.ResponseWriter, r *http.Request, route string) any {
	var in struct {
		topic
		State, SHA, Query string
		Labels            []string
		Variables         struct {
			Number int
			ID     string
		}
	}
	body, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(body, &in)
	query, parts := r.URL.Query(), append(strings.Split(route, "/"), "", "", "", "")
	paged := func(all []object) []object {
		page, _ := strconv.Atoi(query.Get("page"))
		if len(all) > 2*page {
			w.Header().Set("Link", `<next>; rel="next"`)
		}
		return append([]object{}, all[min(2*page-2, len(all)):min(2*page, len(all))]...)
	}
	var t *topic
	if n, _ := strconv.Atoi(parts[2] + strings.TrimPrefix(in.Variables.ID, "node")); n+in.Variables.Number > 0 && n+in.Variables.Number <= len(h.topics) && parts[1] != "commits" {
		t = h.topics[n+in.Variables.Number-1]
	}
	switch parts[0] + parts[1] + " " + parts[3] {
	case "GET  ":
		return object{"full_name": "acme/shop"}
	case "GET collaborators permission":
		return object{"permission": map[bool]string{true: "write", false: "read"}[parts[2] == "owner"]}
	case "GET issues ", "GET pulls ":
		if t != nil {
			return h.show(t)
		}
		var all []object
		for _, t := range h.topics {
			if t.state == "open" && (parts[1] == "issues" || t.Head != "") && slices.Contains(append([]string{""}, t.labels...), query.Get("labels")) && slices.Contains([]string{"", "acme:" + t.Head}, query.Get("head")) {
				all = append(all, h.show(t))
			}
		}
		return paged(all)
	case "POST issues ", "POST pulls ":
		return h.show(h.open(&in.topic))
	case "PATCH issues ":
		t.state = in.State
		return h.show(t)
	case "PATCH pulls ":
		t.Body = in.Body
		return h.show(t)
	case "GET issues events", "GET issues comments", "GET pulls reviews":
		return paged(t.lists[parts[3]])
	case "GET pulls comments":
		return paged(t.lists["remarks"])
	case "POST issues comments":
		h.add(t, "comments", "owner", object{"body": in.Body})
		return object{}
	case "POST issues labels":
		return h.label(t, "labeled", in.Labels[0], "owner")
	case "DELETE issues labels":
		return h.label(t, "unlabeled", parts[4], "owner")
	case "GET commits status":
		return object{"statuses": []object{}}
	case "GET commits check-runs":
		return object{"check_runs": []object{{"name": "ci", "conclusion": h.checks[parts[2]], "output": object{"summary": "a tab is missing"}}}}
	case "PUT pulls merge":
		if in.SHA != h.git("rev-parse", t.Head) {
			return nil
		}
		h.git("update-ref", "refs/heads/"+t.Base, h.git("commit-tree", "-m", "Merge", "-p", t.Base, "-p", t.Head, h.git("merge-tree", "--write-tree", t.Base, t.Head)))
		t.state = "merged"
		return object{"merged": true}
	case "POST graphql ":
		if t == nil {
			return object{"data": object{"repository": object{"it": nil}}, "errors": []object{{"message": "Could not resolve to an Issue"}}}
		} else if strings.HasPrefix(in.Query, "mutation") {
			t.Draft = strings.Contains(in.Query, "ToDraft")
		}
		_, closes, _ := strings.Cut(t.Body, "\nCloses #")
		number, _ := strconv.Atoi(strings.Split(closes, "\n")[0])
		return object{"data": object{"repository": object{"it": object{
			"number": t.number, "title": t.Title, "body": t.Body, "state": strings.ToUpper(t.state), "lastEditedAt": t.edited,
			"mergeable": "MERGEABLE", "mergeStateStatus": "CLEAN", "closes": object{"nodes": []object{{"number": number}}},
		}}}}
	}
	return nil
}

// hubCommand plays the people and the CI of a script's hub. See testdata/README.md.
func hubCommand(ts *testscript.TestScript, _ bool, args []string) {
	h := ts.Value("hub").(*hub)
	h.mu.Lock()
	defer h.mu.Unlock()
	var t *topic
	if n, err := strconv.Atoi(args[len(args)-1]); err == nil {
		t = h.topics[n-1]
	}
	switch args[0] {
	case "issue":
		h.open(&topic{Title: args[1], Body: args[2]})
	case "labeled", "unlabeled":
		h.label(t, args[0], args[1], args[2])
	case "edit":
		t.edited = h.tick()
	case "remark":
		h.add(t, "remarks", args[1], object{"body": args[2], "path": "n.txt", "line": 1})
	case "ci":
		h.checks[h.git("rev-parse", t.Head)] = args[1]
	case "fault":
		h.faults = append(h.faults, args[1])
	case "show":
		for _, t := range h.topics {
			_, _ = fmt.Fprintf(ts.Stdout(), "#%d %s %s draft=%t %v comments=%d %s\n", t.number, t.state, t.Head, t.Draft, t.labels, len(t.lists["comments"]), t.Title)
		}
	case "text":
		_, _ = fmt.Fprint(ts.Stdout(), t.Body, t.lists["comments"])
	}
}
