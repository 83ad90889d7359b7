package audit

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/policy"
)

// Happenings gathers all that bears on the autonomy level.
func Happenings(repo *git.Repo, store *gitstore.Store) (all []policy.Happening, err error) {
	decisions, err := store.Filed[record.Transition](gitstore.Transitions, gitstore.Everyones)
	calibrations, calibrationsErr := store.Filed[record.Calibration](gitstore.Calibrations, gitstore.Everyones)
	runs, runsErr := store.Runs(-1)
	receipts, receiptsErr := store.Receipts()
	for _, d := range decisions {
		all = append(all, policy.Happening{Time: d.Time, Decision: &d})
	}
	for _, c := range calibrations {
		if i := slices.IndexFunc(c.Scores, func(s record.Score) bool { return s.Regressed }); i >= 0 {
			all = append(all, policy.Happening{Time: c.Time, Kind: policy.Regression, Detail: "the " + c.Scores[i].Role + " judge"})
		}
	}
	ended := map[string]time.Time{}
	for _, run := range runs {
		if ended[run.ID] = run.Updated; run.Attempts() > 0 && (run.State == record.Accepted || run.State == record.Rejected) {
			all = append(all, policy.Happening{Time: run.Updated, Kind: string(run.State)})
		}
	}
	steps, violators := map[string]record.Receipt{}, map[string]bool{}
	for _, r := range receipts {
		violates := func(c record.Check) bool {
			return c.Status == record.Fail && c.Waiver == "" && (c.Name == "policy" || c.Name == "secrets")
		}
		if r.Verdict == record.Accepted && r.Branch != "" {
			steps[r.ID] = r.Receipt
		} else if r.Branch != "" && !violators[r.Run] && slices.ContainsFunc(r.Checks, violates) {
			violators[r.Run], all = true, append(all, policy.Happening{Time: ended[r.Run].Add(time.Millisecond), Kind: policy.Violation, Detail: "receipt " + r.ID})
		}
	}
	merges, mergesErr := landings(repo, store, steps, ended)
	return append(all, merges...), cmp.Or(err, calibrationsErr, runsErr, receiptsErr, mergesErr)
}

var (
	trailer = regexp.MustCompile(`(?m)^\s*` + record.ReceiptTrailer + `: (\S+)`)
	reverts = regexp.MustCompile(`This reverts commit ([0-9a-f]{40})`)
)

// landings reads from the default branch which runs were merged, as they were
// judged or after edits, and which were reverted. A run counts once.
func landings(repo *git.Repo, store *gitstore.Store, steps map[string]record.Receipt, ended map[string]time.Time) (all []policy.Happening, err error) {
	remote := repo.DefaultRemote()
	name, own, err := store.Base("", "")
	if err != nil || len(steps) == 0 {
		return nil, nil // with no branch, nothing is merged
	}
	tracked, _ := repo.Tip("refs/remotes/" + remote + "/" + name)
	tips := strings.Fields(own.ID + " " + tracked.ID + " " + store.RemoteBranch(remote, name).ID)
	log, err := repo.Run(append([]string{"log", "--reverse", "--topo-order", "-z", "--format=%H %ct", "--fixed-strings", "--grep=" + record.ReceiptTrailer, "--grep=This reverts commit"}, tips...)...)
	landed, ours := map[string]int{}, map[string]bool{} // by run, its place in all; by commit
	for entry := range strings.FieldsFuncSeq(log, func(c rune) bool { return c == 0 }) {
		id, stamp, _ := strings.Cut(entry, " ")
		seconds, _ := strconv.ParseInt(stamp, 10, 64)
		when := time.Unix(seconds+1, 0) // git drops the fraction
		commit, _ := repo.Commit(id)
		if m := reverts.FindStringSubmatch(commit.Message); m != nil {
			if undone, _ := repo.Commit(m[1]); ours[m[1]] || len(undone.Parents) > 1 && ours[undone.Parents[1]] {
				all = append(all, policy.Happening{Time: when, Kind: policy.Reverted, Detail: record.Short(id)})
			}
			continue
		}
		names := trailer.FindAllStringSubmatch(commit.Message, -1)
		if len(names) == 0 || steps[names[len(names)-1][1]].ID == "" {
			continue
		}
		r := steps[names[len(names)-1][1]] // of a squash, the last
		if _, seen := landed[r.Run]; !seen {
			landed[r.Run], all = len(all), append(all, policy.Happening{Time: ended[r.Run], Kind: policy.Merged})
		}
		if ours[id] = true; commit.Tree != r.Tree && !samePatch(repo, commit, r) {
			all[landed[r.Run]].Kind = policy.Edited
		}
	}
	return all, err
}

func samePatch(repo *git.Repo, commit git.Commit, r record.Receipt) bool {
	if len(commit.Parents) != 1 {
		return false
	}
	files, err := repo.Diff(commit.Parents[0], commit.ID)
	return err == nil && git.PatchID(files) == r.Patch
}

// Level returns the autonomy level in force. Evidence that cannot be read earns nothing.
func Level(repo *git.Repo, store *gitstore.Store, config *policy.Config) int {
	if !config.Autonomy {
		return 1
	}
	happenings, err := Happenings(repo, store)
	if err != nil || store.Skipped() != nil {
		return 1
	}
	return config.Level(policy.Climb(happenings, false).Level)
}
