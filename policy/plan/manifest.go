package plan

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// bookkeeping is what the Python kstrl notes about a component as it runs.
var bookkeeping = []string{
	"branchName", "error", "prUrl", "prNumber", "linearIssueId", "linearIssueIdentifier", "startedAt", "completedAt",
	"reviewFindings", "failedPhase", "failedCheck", "evidenceWorktree", "evidenceDebugDir", "retries", "iterationCount",
	"journalOffsetStart", "journalOffsetEnd", "durationSeconds", "verificationPassed", "reviewPassed", "findings",
}

var statuses = []string{"pending", "running", "verifying", "completed", "merge_pending", "failed", "skipped"}

// An entry is a component as a manifest lists it.
type entry struct {
	ID          string   `json:"id"`
	Title       string   `json:"title"`
	Description string   `json:"description"`
	DependsOn   []string `json:"dependencies"`
	PRDPath     string   `json:"prdPath"`
	Branch      string   `json:"branchName"`
	Scaffold    string   `json:"scaffold,omitempty"`
}

// manifest reads a manifest.json, and the PRD of each of its components.
func (f file) manifest() (Plan, error) {
	d := newDocument(f.name, f.data)
	p := Plan{Header: record.Current, Format: "manifest"}
	var spec string
	var starts []int
	d.object("the manifest",
		field{"projectName", d.text(&p.Title)},
		field{"baseBranch", d.text(&p.Base)},
		field{"specFile", d.text(&spec)},
		field{"components", func(key string) {
			d.list(key, func() {
				c, start := f.component(d)
				p.Components, starts = append(p.Components, c), append(starts, start)
			})
		}},
		field{anyKey, d.skip},
	)
	if p.Title = record.Line(p.Title, 200); p.Title == "" {
		d.failAt(0, "the manifest has no projectName\nAdd one: it names the branch")
	}
	var flaw *flaw
	if p.Components, flaw = orderComponents(p.Components); flaw != nil {
		d.failAt(starts[flaw.index], "%v", flaw)
	}
	if d.err != nil {
		return Plan{}, d.err
	}
	p.Branch = BranchFor(p.Title)
	p.Documents = fit(f.documents(spec))
	return p, nil
}

// component reads one entry and its PRD, and says where the entry's id is.
func (f file) component(d *document) (c Component, start int) {
	var e entry
	status := "pending"
	fields := []field{
		{"id", func(key string) { start = d.offset(); d.text(&e.ID)(key) }},
		{"title", d.text(&e.Title)},
		{"description", d.text(&e.Description)},
		{"dependencies", d.texts(&e.DependsOn)},
		{"prdPath", d.text(&e.PRDPath)},
		{"scaffold", d.text(&e.Scaffold)},
		{"status", d.text(&status)},
	}
	for _, key := range bookkeeping {
		fields = append(fields, field{key, d.skip})
	}
	d.object("a component", fields...)
	switch status = strings.ToLower(status); {
	case e.ID == "" || e.PRDPath == "":
		d.fail("the component that ends here lacks an id or a prdPath\nGive it both")
	case !slices.Contains(statuses, status):
		d.failAt(start, "%q is not a status\nUse one of %s", record.Line(status, 80), strings.Join(statuses, ", "))
	case f.root == "":
		d.failAt(start, "the stories of this component are in another file\nGive a plan that is complete in itself")
	}
	if d.err != nil {
		return c, start
	}
	source, err := open(f.root, e.PRDPath)
	if errors.Is(err, fs.ErrNotExist) {
		source, err = open(f.root, filepath.Join(filepath.Dir(f.name), e.PRDPath))
	}
	if err != nil {
		d.failAt(start, "cannot read the PRD %s: %v\nCorrect the component's prdPath", record.Line(e.PRDPath, 200), cmp.Or(errors.Unwrap(err), err))
		return c, start
	}
	prd, err := ParsePRD(source.name, source.data)
	if d.err = err; err != nil {
		return c, start
	}
	c = prd.Components[0]
	c.ID, c.Title, c.DependsOn, c.PRDPath, c.Scaffold = strings.TrimSpace(e.ID), e.Title, e.DependsOn, source.name, e.Scaffold
	if !strings.Contains(c.Description, e.Description) {
		c.Description = strings.TrimSpace(e.Description + "\n\n" + c.Description)
	}
	for i := range c.Stories {
		c.Stories[i].Done = c.Stories[i].Done || status == "completed"
	}
	return c, start
}

// Files returns the plan as dir/manifest.json and a dir/ID/prd.json for each
// component, by their paths from the root. Its first document is the spec.
func (p Plan) Files(dir string) map[string][]byte {
	manifest := struct {
		Version    string  `json:"version"`
		Spec       string  `json:"specFile"`
		Project    string  `json:"projectName"`
		Base       string  `json:"baseBranch"`
		SinglePR   bool    `json:"singlePr"`
		Components []entry `json:"components"`
	}{Version: "1", Project: p.Title, Base: p.Base, SinglePR: true, Components: []entry{}}
	if len(p.Documents) > 0 {
		manifest.Spec = p.Documents[0].Path
	}
	files := map[string][]byte{}
	for _, c := range p.Components {
		e := entry{c.ID, c.Title, c.Description, append([]string{}, c.DependsOn...), path.Join(dir, c.ID, "prd.json"), p.Branch, c.Scaffold}
		c.Description = "" // in one place, for whoever edits it
		manifest.Components, files[e.PRDPath] = append(manifest.Components, e), c.PRD(p.Branch)
	}
	files[path.Join(dir, "manifest.json")] = indented(manifest)
	return files
}
