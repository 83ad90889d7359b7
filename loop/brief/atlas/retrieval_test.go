//go:build retrieval

package atlas

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"

	"github.com/stretchr/testify/require"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/policy"
)

var (
	repositories = flag.String("repos", "", "the repositories to evaluate on, with spaces between them")
	commits      = flag.Int("commits", 75, "how many commits to take from each")
	fit          = flag.Bool("fit", false, "fit the weights to these repositories first, and print them")
)

// A trial is a real commit: its message is the task, its parent the tree and the
// history, and the existing source files that it changed are the answer.
type trial struct {
	task    string
	chart   *Chart
	changed []string
}

// TestRetrieval measures how many of the changed files each method names.
func TestRetrieval(t *testing.T) {
	names := strings.Fields(*repositories)
	require.NotEmpty(t, names, "name some repositories with -repos")
	var trials [][]trial
	for _, name := range names {
		trials = append(trials, readTrials(t, name))
	}
	if *fit {
		for range 2 { // the later signs depend on the weights of the first
			fitWeights(slices.Concat(trials...))
		}
		fmt.Printf("weights: %.2f\n", weights)
	}

	w := &strings.Builder{}
	fmt.Fprintln(w, "repository\tmethod\tcommits\tfiles\tnamed\tmean by commit\tin the first 10\ttokens")
	totals := make([]score, len(methods))
	for r, name := range names {
		for m, method := range methods {
			var s score
			for _, trial := range trials[r] {
				ranked, text := method.run(trial)
				require.LessOrEqual(t, len(text), budget)
				s.add(trial, ranked, text)
				totals[m].add(trial, ranked, text)
			}
			fmt.Fprintf(w, "%s\t%s\t%s\n", name, method.name, s)
		}
	}
	for m, method := range methods {
		fmt.Fprintf(w, "all\t%s\t%s\n", method.name, totals[m])
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, err := table.Write([]byte(w.String()))
	require.NoError(t, cmp.Or(err, table.Flush()))
}

// readTrials takes every third of the newest commits that change 1 to 20 existing source files.
func readTrials(t *testing.T, name string) (trials []trial) {
	dir := t.TempDir() // a clone, so that a bare repository will do
	out, err := exec.Command("git", "clone", "-q", "--shared", "--no-checkout", name, dir).CombinedOutput()
	require.NoError(t, err, "%s", out)
	repo, err := git.Open(dir)
	require.NoError(t, err)
	t.Cleanup(repo.Close)
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	cache = filepath.Join(cache, "kstrl-retrieval", name)
	require.NoError(t, os.MkdirAll(cache, 0o700))
	atlas := Open(repo, cache, policy.Defaults())
	defer atlas.cache.save()

	ids, err := repo.Ancestors("HEAD", 20**commits)
	require.NoError(t, err)
	touches, err := repo.Touches(ids)
	require.NoError(t, err)
	eligible := 0
	for _, touch := range touches {
		changed := slices.DeleteFunc(touch.Paths, func(file string) bool {
			if !sourceExtensions[path.Ext(file)] || len(trials) == *commits {
				return true
			}
			_, err := repo.Blob(touch.Commit + "^:" + file)
			return err != nil
		})
		if len(changed) == 0 || len(changed) > 20 {
			continue
		}
		if eligible++; eligible%3 == 1 {
			parent, err := repo.Commit(touch.Commit + "^")
			require.NoError(t, err)
			chart, err := atlas.Chart(parent.Tree, parent)
			require.NoError(t, err)
			trials = append(trials, trial{touch.Message, chart, changed})
		}
	}
	return trials
}

var (
	settings = policy.Defaults().Context
	budget   = settings.Tokens * BytesPerToken
)

// Each method gives files in its order, and the text that a brief would hold.
var methods = []struct {
	name string
	run  func(trial) (ranked []string, text string)
}{
	{"context", func(t trial) ([]string, string) { return paths(t.chart.Slice(t.task, settings, nil)) }},
	{"BM25, paths only", func(t trial) (ranked []string, text string) {
		c, q := t.chart, newQuery(t.task)
		for i := range q.words {
			q.words[i].weight = 1
		}
		scores := bm25(q.words, len(c.files), func(i int) (bag, int) { return c.files[i].terms, c.files[i].words })
		ranked = sources(c)
		slices.SortStableFunc(ranked, func(a, b string) int { return cmp.Compare(scores[c.byPath[b]], scores[c.byPath[a]]) })
		return ranked, pathList(ranked)
	}},
	{"module map", func(t trial) (ranked []string, text string) {
		ranked = sources(t.chart)
		slices.SortStableFunc(ranked, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
		return ranked, pathList(ranked)
	}},
}

func paths(s Slice) (ranked []string, text string) {
	for _, e := range s.Files {
		ranked = append(ranked, e.Path)
	}
	return ranked, s.Text
}

func sources(c *Chart) (files []string) {
	for _, f := range c.files {
		if f.source {
			files = append(files, f.Path)
		}
	}
	return files
}

// pathList spends the whole budget on paths.
func pathList(files []string) string {
	text := strings.Join(files, "\n") + "\n"
	return text[:strings.LastIndex(text[:min(len(text), budget)], "\n")+1]
}

type score struct{ commits, files, named, early, mean, tokens float64 }

func (s *score) add(t trial, ranked []string, text string) {
	words := strings.Fields(strings.ReplaceAll(text, ",", " "))
	for line := range strings.Lines(text) {
		if folder, names, folded := strings.Cut(line, "/: "); folded {
			for name := range strings.FieldsSeq(names) {
				words = append(words, path.Join(folder, name))
			}
		}
	}
	for _, file := range t.changed {
		if s.files++; slices.Contains(words, file) {
			s.named++
			s.mean += 1 / float64(len(t.changed))
		}
		if slices.Contains(ranked[:min(len(ranked), 10)], file) {
			s.early++
		}
	}
	s.commits++
	s.tokens += float64(len(text)) / BytesPerToken
}

func (s score) String() string {
	return fmt.Sprintf("%.0f\t%.0f\t%.1f%%\t%.1f%%\t%.1f%%\t%.0f", s.commits, s.files, 100*s.named/s.files, 100*s.mean/s.commits, 100*s.early/s.files, s.tokens/s.commits)
}

// fitWeights makes the changed files as likely as it can among the source files,
// by gradient descent with a step of its own for each sign.
func fitWeights(trials []trial) {
	type example struct {
		all  []evidence
		want evidence // the mean of the changed files'
		size float64
	}
	var examples []example
	for _, t := range trials {
		var e example
		for i, found := range t.chart.weigh(t.task) {
			if f := t.chart.files[i]; f.source {
				if e.all = append(e.all, found); slices.Contains(t.changed, f.Path) {
					e.size++
					for sign, value := range found {
						e.want[sign] += (value - e.want[sign]) / e.size
					}
				}
			}
		}
		examples = append(examples, e)
	}
	var squares evidence
	for step := range 40 * len(examples) {
		e := examples[step*7919%len(examples)]
		var expected evidence
		total := 0.0
		for i := range e.all {
			score := 0.0
			for sign := range signs {
				score += weights[sign] * e.all[i][sign]
			}
			chance := math.Exp(score)
			total += chance
			for sign := range signs {
				expected[sign] += chance * e.all[i][sign]
			}
		}
		for sign := range weights {
			gradient := math.Sqrt(e.size) * (e.want[sign] - expected[sign]/total)
			squares[sign] += gradient * gradient
			weights[sign] += 0.2 * gradient / math.Sqrt(squares[sign]+1e-9)
		}
	}
}
