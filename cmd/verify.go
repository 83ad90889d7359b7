package cmd

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/audit"
)

type verifyCmd struct {
	Range          string `arg:"" optional:"" help:"BASE..TIP, or a tip alone; by default HEAD since the default branch."`
	Rerun          bool   `help:"Also measure each commit again, by the config at the base."`
	RequireSigners bool   `help:"Require trusted signatures, even if nothing lists allowed signers."`
	PRD            string `name:"prd" type:"path" placeholder:"FILE" help:"The plan whose criteria must not have changed."`
	Format         string `enum:"text,sarif,junit,in-toto" default:"text" help:"text, sarif, junit or in-toto."`
}

func (verifyCmd) Help() string {
	return `Example:

    git kstrl verify main..feature --rerun`
}

func (c verifyCmd) Run(ctx context.Context, repo *git.Repo, store *gitstore.Store, out *output) error {
	base, tip, err := c.ends(repo)
	if err != nil {
		return err
	}
	options := audit.Options{Plan: c.PRD, RequireSigners: c.RequireSigners, Rerun: c.Rerun, Env: os.Environ()}
	progress := newProgress(out, "verifying")
	answer, err := audit.Verify(ctx, repo, store, base, tip, options)
	if progress.stop(); err != nil {
		return err
	}
	if c.Format != "text" {
		if err := answer.Write(out.stdout, c.Format); err != nil {
			return fault{err}
		}
	} else {
		out.result(answer, func(p *page) { p.verification(answer) })
	}
	if !answer.Verified {
		return exit(exitFinding)
	}
	return nil
}

func (c verifyCmd) ends(repo *git.Repo) (base, tip git.Commit, err error) {
	from, to, isRange := strings.Cut(c.Range, "..")
	if to = strings.TrimPrefix(to, "."); !isRange {
		from, to = "", from
	}
	if tip, err = commitNamed(repo, cmp.Or(to, "HEAD")); err != nil {
		return base, tip, err
	}
	if isRange {
		base, err = commitNamed(repo, cmp.Or(from, "HEAD"))
	} else if base, err = repo.MergeBase("", tip); err == nil && base.ID == tip.ID { // on the default branch itself
		base, err = commitNamed(repo, tip.ID+"^")
	}
	return base, tip, err
}

func (p *page) verification(answer audit.Verification) {
	failed := 0
	for _, r := range answer.Commits {
		p.printf("%-14s %s %s\n", r.Status, record.Short(r.Commit), r.Subject)
		if r.Integrity != "" {
			p.printf("  integrity %s, signature %s, trust %s, binding %s; receipt %s\n",
				r.Integrity, r.Signature, strings.TrimSpace(r.Trust+" "+record.Line(r.Signer, 80)), r.Binding, record.Line(r.Receipt, 40))
		}
		if p.WriteString(record.Indent(r.Detail, "  ")); r.Status != audit.Verified {
			failed++
		}
	}
	p.printf("\n%d of %s verified\n", len(answer.Commits)-failed, record.Count(len(answer.Commits), "commit"))
}
