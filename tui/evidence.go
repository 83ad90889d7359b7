package tui

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

const notHere = "It may have been aged out, or be in another clone: `git kstrl push --attempts` there shares it."

// checks adds each check's result, with its findings in a line each.
func (d *doc) checks(checks []record.Check) {
	for _, c := range checks {
		d.check(c, nil)
		for _, f := range c.Findings {
			d.hang(gap(2), headline(f))
		}
	}
}

func (d *doc) check(c record.Check, source line) {
	d.hang(signed(c.Status, c.Name).fit(max(16, len(c.Name)+3)), join(" · ", plain.of(c.Summary()), source).with(faint))
}

func headline(f record.Finding) line {
	place := f.File
	if f.Line > 0 {
		place += fmt.Sprintf(":%d", f.Line)
	}
	return join("  ", accent.of(place), strong.of(f.Rule), when(f.Advisory, warn.of("advice")), plain.of(f.Message))
}

func eventful(c record.Check) bool { return c.Blocks() || len(c.Findings) > 0 }

// findings adds the checks that have something to say, those that block first:
// who said it, and the lines that it is about.
func (d *doc) findings(repo *git.Repo, r record.Receipt) {
	checks := slices.DeleteFunc(slices.Clone(r.Checks), func(c record.Check) bool { return !eventful(c) })
	slices.SortStableFunc(checks, func(a, b record.Check) int { return first(a.Blocks(), b.Blocks()) })
	for _, c := range checks {
		d.space()
		d.check(c, raiser(c, r))
		for _, f := range c.Findings {
			d.hang(gap(2), headline(f))
			if f.Line > 0 && objectID.MatchString(r.Tree) {
				source, _ := repo.Blob(r.Tree + ":" + f.File) // only in a clone that has the work
				d.excerpt(source, f.Line)
			}
		}
		if len(c.Findings) == 0 && objectID.MatchString(c.Log) {
			log, _ := repo.Blob(c.Log)
			d.text(faint.of("  │ "), plain, record.Tail(string(log), 1500))
		}
	}
}

// first orders what is true before what is false.
func first(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// raiser names the model or the command behind a check.
func raiser(c record.Check, r record.Receipt) line {
	if c.Name == "review" && r.Review != nil && r.Review.Reviewer.Name != "" {
		return plain.of("by " + r.Review.Reviewer.String())
	}
	return plain.of(c.Command)
}

// excerpt adds a line of a file with its neighbours.
func (d *doc) excerpt(source []byte, at int) {
	number := 0
	for text := range bytes.Lines(source) {
		if number++; number-2 > at {
			break
		}
		code := string(bytes.TrimRight(text[:min(len(text), widest)], "\r\n"))
		if number == at {
			d.rows = append(d.rows, cat(warn.f("  ▶%4d", number), faint.of(" │ "), strong.of(code)).clip(d.width))
		} else if number+2 >= at {
			d.rows = append(d.rows, faint.f("   %4d │ %s", number, code).clip(d.width))
		}
	}
}

var fates = map[record.Fate]string{
	record.Fixed:        "failed on the base, and pass now",
	record.Broken:       "passed on the base, and fail now",
	record.Inherited:    "fail on the base too",
	record.Vanished:     "ran on the base, and do not now",
	record.NowSkipped:   "ran on the base, and are skipped now",
	record.Flaky:        "both passed and failed",
	record.Proves:       "are new, and fail without the change",
	record.NeedsChange:  "are new, and do not load without the change",
	record.PassesAnyway: "are new, and pass without the change too",
}

// ledger adds what became of each test.
func (d *doc) ledger(checks []record.Check) {
	for _, c := range checks {
		if c.Tests == 0 && len(c.Ledger) == 0 {
			continue
		}
		d.space()
		d.check(c, nil)
		for _, fate := range slices.Sorted(maps.Keys(c.Ledger)) {
			names := c.Ledger[fate]
			_, t := mark(fate)
			d.hang(gap(2), cat((t&colour|strong).f("%d %s", names.Count, fate), faint.of("  "+fates[fate])))
			for _, id := range names.IDs {
				d.hang(cat(gap(4), signed(fate, ""), gap(1)), plain.of(id))
			}
			if more := names.Count - len(names.IDs); more > 0 {
				d.hang(gap(6), faint.f("and %d more", more))
			}
		}
	}
}

// objectID guards git's command line, since a fetched record is anyone's to write.
var objectID = regexp.MustCompile(`^[0-9a-f]{40}$`)

// mostDiffRows bounds what is laid out of one change.
const mostDiffRows = 100_000

// diff adds the change that a receipt is about, the contested files first.
func (d *doc) diff(repo *git.Repo, r record.Receipt) {
	var files []*gitdiff.File
	err := git.ErrMissing
	if r.Base = cmp.Or(r.Origin, r.Base); objectID.MatchString(r.Base) && objectID.MatchString(r.Tree) {
		files, err = repo.Diff(r.Base, r.Tree)
	}
	whole := faint.f("See all of it with: git diff %s %s", record.Short(r.Base), record.Short(r.Tree))
	if errors.Is(err, git.ErrDiffTooLarge) {
		d.add(warn.f("%s. ", err), whole)
	} else if err != nil {
		d.add(faint.of("The code is not here. " + notHere))
	}
	contested := func(f *gitdiff.File) bool {
		return slices.Contains(r.Contested, f.NewName) || slices.Contains(r.Contested, f.OldName)
	}
	slices.SortStableFunc(files, func(a, b *gitdiff.File) int { return first(contested(a), contested(b)) })
	for _, f := range files {
		d.space()
		d.add(join("  ", fileHeading(f), when(contested(f), (warn|strong).of("◆ needs your decision"))))
		if !d.hunks(f) {
			d.add(warn.of("The rest is too long to show. "), whole)
			return
		}
	}
}

func fileHeading(f *gitdiff.File) line {
	var added, deleted int64
	for _, hunk := range f.TextFragments {
		added, deleted = added+hunk.LinesAdded, deleted+hunk.LinesDeleted
	}
	return join("  ", (accent | strong).of(cmp.Or(f.NewName, f.OldName)), when(added > 0, good.f("+%d", added)), when(deleted > 0, bad.f("-%d", deleted)),
		when(f.IsNew, faint.of("new")), when(f.IsDelete, faint.of("deleted")), when(f.IsRename, faint.of("was "+f.OldName)),
		when(f.OldMode != 0 && f.NewMode != 0, faint.f("mode %o to %o", f.OldMode, f.NewMode)))
}

// hunks adds a file's changed lines with their numbers, and reports whether all fitted.
func (d *doc) hunks(f *gitdiff.File) bool {
	for i, hunk := range f.TextFragments {
		if i > 0 {
			d.add(faint.of("    ⋮"))
		}
		number := hunk.NewPosition
		for _, l := range hunk.Lines {
			text := strings.TrimRight(l.Line, "\r\n")
			switch {
			case len(d.rows)+len(text)/d.width > mostDiffRows:
				return false
			case l.Op == gitdiff.OpDelete:
				d.hang(bad.of("      - "), bad.of(text))
				continue
			case l.Op == gitdiff.OpAdd:
				d.hang(cat(faint.f("%5d", number), good.of(" + ")), good.of(text))
			default:
				d.hang(faint.f("%5d   ", number), plain.of(text))
			}
			number++
		}
	}
	return true
}

func (d *doc) receipt(r record.Receipt) {
	d.add(badge(r.Verdict).with(strong), gap(2), strong.of(r.Subject()))
	d.space()
	d.fact("Receipt", plain.of(r.ID))
	for _, fact := range r.Facts() {
		d.fact(strings.TrimSuffix(fact[0], ":"), plain.of(fact[1]))
	}
	d.fact("Confinement", plain.of(r.Gates.Confinement))
	d.space()
	d.checks(r.Checks)
	if d.space(); r.Review != nil {
		for _, ruling := range r.Review.Rulings {
			d.hang(badge(ruling.Verdict).fit(12), join(" ", faint.of(ruling.Story), plain.of(ruling.Criterion)))
		}
	}
}

// transcript adds what an agent said and did, which the loop wrote as "[kind] text".
func (d *doc) transcript(text string) {
	kinds := map[string]tone{"[tool": busy, "[result": faint, "[diagnostic": faint, "[refused": bad}
	for row := range strings.Lines(text) {
		row = strings.TrimRight(row, "\r\n")
		if kind, rest, _ := strings.Cut(row, "] "); kinds[kind] != plain {
			d.hang(kinds[kind].of(kind[1:]).with(faint).fit(max(7, len(kind))), kinds[kind].of(rest))
		} else {
			d.add(plain.of(row))
		}
	}
}
