package loop

import (
	"bytes"
	"maps"
	"path/filepath"
	"slices"

	"github.com/git-kstrl/git-kstrl/loop/brief"
	"github.com/git-kstrl/git-kstrl/policy/input"
	"github.com/git-kstrl/git-kstrl/sensors"
)

// The Desk is what the operator gives the engineer beside the code. Its files
// are laid into the workspace before each turn and never enter a candidate.
type Desk struct {
	PlanPath, ProgressPath, MapPath string
	Template                        string
	Standing                        string // feedback
	Guides                          []brief.Guide
	Progress                        string // the notes so far

	Own   map[string][]byte `json:"-"` // the operator's config and the like, by path
	Plans []string          `json:"-"` // the other files of the plan
}

// unlike returns the operator's own files where they differ from a site's. A
// candidate that held them would not merge into the checkout.
func (d Desk) unlike(site *sensors.Site) map[string][]byte {
	files := maps.Clone(d.Own)
	maps.DeleteFunc(files, func(path string, data []byte) bool { return bytes.Equal(data, site.Read(path, input.MaxSize)) })
	return files
}

func (l *Loop) onDesk(path string) bool {
	_, laid := l.laid[path]
	return laid || path == l.Desk.PlanPath || path == l.Desk.ProgressPath || slices.Contains(l.Desk.Plans, path)
}

// layDesk writes the desk's files, and tells the brief where they are.
func (l *Loop) layDesk() error {
	in := func(path string) string { return filepath.Join(l.Workspace.Dir, path) }
	l.brief.PlanPath, l.brief.ProgressPath, l.brief.MapPath = in(l.Desk.PlanPath), in(l.Desk.ProgressPath), in(l.Desk.MapPath)
	files := map[string][]byte{}
	maps.Copy(files, l.laid)
	files[l.Desk.PlanPath], files[l.Desk.ProgressPath] = l.Component.PRD(l.Branch), []byte(l.Desk.Progress)
	for path, data := range files {
		if err := l.Workspace.Write(path, data); err != nil {
			return err
		}
	}
	return nil
}

// readDesk takes back the engineer's notes, and returns the stories that it flagged.
func (l *Loop) readDesk() []string {
	if notes := l.Workspace.Read(l.Desk.ProgressPath, input.MaxSize); len(bytes.TrimSpace(notes)) > 0 {
		l.Desk.Progress = string(notes)
		l.Journal.Keep(l.file(progressFile), l.Desk.Progress)
	}
	flagged, edited := l.Component.ReadBack(l.Workspace.Read(l.Desk.PlanPath, 2*input.MaxSize))
	if edited {
		l.notice("the agent edited the stories or criteria in %s; that is ignored", l.Desk.PlanPath)
	}
	return flagged
}
