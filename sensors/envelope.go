package sensors

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/confine"
	"github.com/git-kstrl/git-kstrl/sensors/deps"
	"github.com/git-kstrl/git-kstrl/sensors/stack"
)

// rewriting attributes make a checkout differ from the blobs that are scanned and reviewed.
var rewriting = regexp.MustCompile(`(?m)\s(?:filter|working-tree-encoding)=`)

// authority finds changes to how work is judged, which only a person may accept.
func (m *Meter) authority(change Change) record.Check {
	const hint = "A person has to approve this. Undo it unless the story needs it."
	var findings []record.Finding
	guarded := m.config.Authority()
	for _, file := range change.Paths() {
		if policy.Matches(guarded, file) {
			findings = append(findings, record.Finding{File: file, Rule: "authority", Message: "this file is protected", Hint: hint})
		}
	}
	for _, file := range change.Files {
		if text, _ := addedLines(file); path.Base(file.NewName) == ".gitattributes" && rewriting.MatchString(text) {
			findings = append(findings, record.Finding{File: file.NewName, Rule: "authority", Message: "a new filter or encoding could hide what files hold", Hint: hint})
		}
	}
	check := record.Judged("authority", findings)
	if check.Blocks() {
		check.Waiver = record.ByPerson
	}
	return check
}

// envelope checks the paths of every commit, and the size of the whole change.
// It reports whether there is a forbidden file, which must not even be kept.
func (m *Meter) envelope(whole, history Change) (check record.Check, forbidden bool) {
	rules := m.config.Envelope
	var findings []record.Finding
	for _, file := range history.Paths() {
		if policy.Matches(rules.Forbidden, file) {
			forbidden = true
			findings = append(findings, record.Finding{File: file, Rule: "paths_forbid", Message: "this file is forbidden", Hint: "Undo the change to it."})
		} else if policy.Matches(rules.Denied, file) {
			findings = append(findings, record.Finding{File: file, Rule: "paths_deny", Message: "no change may touch this file", Hint: "Undo the change to it."})
		}
	}
	lines := 0
	for _, file := range whole.Files {
		for _, hunk := range file.TextFragments {
			if !stack.IsLockfile(file.NewName) && (file.NewName != "" || !stack.IsLockfile(file.OldName)) {
				lines += int(hunk.LinesAdded + hunk.LinesDeleted)
			}
		}
	}
	for _, size := range []struct {
		rule, unit string
		is         int
		limit      policy.Limit
	}{{"max_files_changed", "file", len(whole.Files), rules.MaxFiles}, {"max_lines_changed", "line", lines, rules.MaxLines}} {
		if size.limit >= 0 && size.is > int(size.limit) {
			findings = append(findings, record.Finding{
				Rule: size.rule, Message: fmt.Sprintf("%s changed, and the limit is %d", record.Count(size.is, size.unit), size.limit), Hint: "Make a smaller change.",
			})
		}
	}
	return record.Judged("policy", findings), forbidden
}

// dependencies objects to new ones, or to their licences.
func (e *exam) dependencies() {
	rules, manifests := e.meter.config.Envelope, filter(e.paths, deps.Declares)
	if !rules.Enabled || manifests == nil || e.err != nil {
		return
	}
	if e.fail(e.site.Load(e.ctx, e.Candidate)); e.err != nil {
		return
	}
	resolver := deps.Resolver{Dir: e.site.Dir, Env: e.site.path, Cell: e.site.Cell(confine.Setup), Network: rules.UseNetwork}
	seen := map[string]bool{}
	for _, file := range slices.Concat(manifests, filter(e.site.files, deps.Declares)) {
		old, _ := deps.Read(file, e.meter.file(e.Base, file)) // what cannot be read has nothing to excuse
		for _, d := range old {
			seen[d.Ecosystem+" "+d.Name] = true
		}
		resolver.Base = append(resolver.Base, old...)
	}

	var findings []record.Finding
	for _, file := range keptFirst(manifests, stack.IsLockfile) { // lockfiles have versions
		declared, err := deps.Read(file, e.meter.file(e.Candidate, file))
		if err != nil {
			findings = append(findings, record.Finding{File: file, Rule: "unreadable", Message: "its dependencies cannot be read", Hint: "Repair the file."})
		}
		for _, d := range declared {
			if key := d.Ecosystem + " " + d.Name; !seen[key] {
				seen[key] = true
				findings = append(findings, e.newDependency(d, &resolver)...)
			}
		}
	}
	e.add(record.Judged("dependencies", findings))
}

func (e *exam) newDependency(d deps.Dependency, resolver *deps.Resolver) []record.Finding {
	rules := e.meter.config.Envelope
	f := record.Finding{File: d.File, Rule: "deps_allow_new", Message: strings.TrimSpace(d.Name+" "+d.Version) + " is a new dependency", Hint: "Do without it."}
	if !rules.NewDependencies {
		return []record.Finding{f}
	}
	if len(rules.Licences)+len(rules.DeniedLicences) == 0 {
		return nil
	}
	switch licence := resolver.Licence(e.ctx, d); {
	case licence == "":
		f.Rule, f.Message, f.Advisory = "license_unresolved", f.Message+" whose licence cannot be told", rules.Unresolved == policy.Advise
	case !deps.Permitted(licence, rules.Licences, rules.DeniedLicences):
		f.Rule, f.Message = "license", fmt.Sprintf("%s under %s, which is not allowed", f.Message, record.Line(licence, 100))
	default:
		return nil
	}
	return []record.Finding{f}
}
