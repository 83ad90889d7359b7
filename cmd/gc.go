package cmd

import (
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

type gcCmd struct {
	Ahead uint16 `placeholder:"DAYS" help:"Act as though so many more days had passed."`
}

func (gcCmd) Help() string {
	return `Prompts, transcripts and logs go after 7 days, and attempts' code after 30. Receipts, and work that is waiting, never do. Example:

    git kstrl gc`
}

func (c gcCmd) Run(repo *git.Repo, store *gitstore.Store, out *output) error {
	collected, err := store.Collect(time.Now().AddDate(0, 0, int(c.Ahead)))
	if err != nil {
		return fault{err}
	}
	checkouts, err := repo.TrimPool()
	if err != nil {
		return fault{err}
	}
	out.result(struct {
		gitstore.Collected
		Checkouts int `json:"checkouts"`
	}{collected, checkouts}, func(p *page) {
		p.printf("Removed the transcripts of %s, the attempts of %d, and %s. Kept %d that are waiting.\n",
			record.Count(collected.Transcripts, "run"), collected.Attempts, record.Count(checkouts, "idle checkout"), collected.Waiting)
	})
	return nil
}
