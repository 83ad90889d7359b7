package cmd

import (
	"context"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/factory"
)

// conduct makes a run, and ends with its verdict.
func conduct(ctx context.Context, req factory.Request, base string, out *output) error {
	run, err := work(ctx, req, out)
	if err != nil {
		return err
	}
	return concludeInPublic(ctx, deskOf(req.Repo, req.Config, out), run, base, out)
}

func conclude(ctx context.Context, run record.Run, out *output) error {
	out.result(run, func(p *page) { p.status(run) })
	return exitFor(ctx, run.State)
}

// work makes a run and shows its progress. A run that began is no error,
// however it ended: it has a state and a reason.
func work(ctx context.Context, req factory.Request, out *output) (record.Run, error) {
	progress := newProgress(out, "preparing checkouts and dependencies")
	defer progress.stop()
	if req.Resumption != nil {
		progress.goOnFrom(req.Resumption.Run)
	}
	req.Watcher, req.Version, req.Attended = progress, version(), out.console.Attended
	closeBoard := func() {}
	if out.takesOver() {
		closeBoard, req.Attended = embedBoard(req.Repo, progress), true
		defer closeBoard()
	}
	job, err := factory.Prepare(ctx, req)
	if err != nil {
		return record.Run{}, err
	}
	defer job.Close()
	run, err := job.Run(ctx)
	closeBoard()
	if err != nil && run.State != record.Interrupted {
		return run, fault{err}
	}
	if run.ID != "" {
		out.say("\n")
	}
	return run, nil
}
