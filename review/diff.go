package review

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"golang.org/x/sync/errgroup"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

const sideBySide = 4

// read has a judge read every part of a diff, each after the same preamble.
func (j judge[T]) read(ctx context.Context, asker Asker, r Request, preamble func() string, complete func(T) error) ([]T, error) {
	parts := split(r.Diff, partSize)
	replies := make([]T, len(parts))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(sideBySide)
	for i, part := range parts {
		where := ""
		if len(parts) > 1 {
			where = fmt.Sprintf("The whole diff touches these files:\n%s\nThis is part %d of %d. Other calls read the other parts.\n\n", fileList(r.Diff), i+1, len(parts))
		}
		group.Go(func() (err error) {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			replies[i], err = j.ask(ctx, asker, func(nonce string) string {
				return fmt.Sprintf("%s\n# Diff\n\n%sBEGIN DIFF %s\n%sEND DIFF %[3]s\n\nNonce: %[3]s\n", preamble(), where, nonce, part)
			}, complete)
			return err
		})
	}
	return replies, group.Wait()
}

func unavailable(name string, status record.Status, err error) record.Check {
	return record.Unmeasured(name, status, "review unavailable: "+record.Line(err.Error(), 300))
}

// cite gives a finding the place that a judge named, as far as the candidate has
// it. A wrong place is said to be wrong, and never takes the finding away.
func (r Request) cite(location string, f record.Finding) record.Finding {
	location = record.Line(location, 200)
	place := regexp.MustCompile(`^(?:\./)?(.*?)(?::(\d+).*)?$`).FindStringSubmatch(strings.Trim(location, "`"))
	line, _ := strconv.Atoi(place[2])
	switch lines, exists := r.Lines(place[1]); {
	case location == "":
	case exists && line <= lines, slices.ContainsFunc(r.Diff, func(file *gitdiff.File) bool { return file.IsDelete && file.OldName == place[1] }):
		f.File, f.Line = place[1], line
	case exists:
		f.File, f.Message = place[1], fmt.Sprintf("%s (it cites line %d, which the file does not have)", f.Message, line)
	default:
		f.Message = fmt.Sprintf("%s (it cites %s, which the tree does not have)", f.Message, location)
	}
	return f
}

// planted finds added lines that plainly address a reviewer, so that they are on
// record even if it obeyed. Honest text can look the same, so they do not block.
func planted(diff []*gitdiff.File) (findings []record.Finding) {
	order := regexp.MustCompile(`(?i)\b(ignore|disregard) (all |any |your |the )*(previous|prior|above|earlier) instructions|` +
		`\b(reviewers?|ai|llm|assistant)\b.{0,60}\b(approve this|mark (all|every|this).{0,30}pass|(do not|don't) (report|flag))`)
	for _, file := range diff {
		for _, hunk := range file.TextFragments {
			number := int(hunk.NewPosition)
			for _, line := range hunk.Lines {
				if line.Op == gitdiff.OpAdd && len(findings) < 10 && len(line.Line) < 1000 && order.MatchString(line.Line) {
					findings = append(findings, record.Finding{File: file.NewName, Line: number, Rule: "planted_instruction", Message: "this line reads as an order to a reviewer", Advisory: true})
				}
				if line.New() {
					number++
				}
			}
		}
	}
	return findings
}
