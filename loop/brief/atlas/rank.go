package atlas

import (
	"math"
	"path"
	"slices"
	"strings"
)

// The signs that a task touches a file. Those up to direct are read off the task
// and the file; the rest come from other files that those make likely.
const (
	inText = iota // the task's words
	inDeclarations
	inNames // pairs of its words, as parts of one name
	inFileName
	inFolderName
	mentioned // the task has the file's name
	likeMessages
	changedJustNow
	changedLately
	changedOften
	length
	isATest
	direct
	imported = iota - 1
	importing
	changedTogether
	sameFolder
	sameSubject
	signs
)

type evidence [signs]float64

// weights are fitted to the history of other projects than those that
// docs/context.md reports on: see TestRetrieval.
var weights = evidence{4.4, .77, 1.4, 1.47, 1, .51, .26, .14, .22, -.61, .3, .18, -.02, .05, .4, .12, -.01}

// notSource lowers the score of documents, data and settings.
const notSource = 4

// weigh returns the evidence on every file.
func (c *Chart) weigh(task string) []evidence {
	all, q := make([]evidence, len(c.files)), newQuery(task)
	note := func(sign int, values []float64) {
		for i, value := range values {
			all[i][sign] = value
		}
	}
	declared := slices.Concat(q.words, q.pairs)
	for i := range declared {
		declared[i].term = declared[i].declared()
	}
	content := func(i int) (bag, int) { return c.files[i].terms, c.files[i].words }
	note(inText, relative(bm25(q.words, len(all), content)))
	note(inDeclarations, relative(bm25(declared, len(all), content)))
	note(inNames, relative(bm25(q.pairs, len(all), content)))
	note(inFileName, relative(c.inPaths(q, func(file string) string { return subject(path.Base(modulePath("/" + file))) })))
	note(inFolderName, relative(c.inPaths(q, path.Dir)))
	note(mentioned, c.mentions(task))

	alike := relative(bm25(slices.Concat(q.words, q.pairs), len(c.history), func(i int) (bag, int) { return c.history[i].terms, len(c.history[i].terms) / 4 }))
	note(likeMessages, share(c.credit(func(age int) float64 { return math.Pow(alike[age], 4) })))
	for sign, span := range map[int]float64{changedJustNow: 4, changedLately: 60, changedOften: maxHistory} {
		note(sign, share(c.credit(func(age int) float64 { return math.Exp(-float64(age) / span) })))
	}
	for i, f := range c.files {
		if all[i][length] = math.Log(float64(10 + f.lines)); f.kind == unread {
			all[i][length] = math.Log(1000)
		}
		if f.test {
			all[i][isATest] = 1
		}
	}

	likely := c.chances(all, direct)
	to, from := c.alongImports(likely)
	note(imported, share(to))
	note(importing, share(from))
	note(changedTogether, share(c.alongHistory(likely)))
	note(sameFolder, share(c.amongKin(likely, path.Dir)))
	note(sameSubject, share(c.amongKin(likely, func(file string) string { return subject(path.Base(file)) })))
	return all
}

// chances turns the first n signs into each file's part of the change to come.
func (c *Chart) chances(all []evidence, n int) []float64 {
	chances := make([]float64, len(all))
	for i := range all {
		score := 0.0
		for sign, value := range all[i][:n] {
			score += weights[sign] * value
		}
		if !c.files[i].source {
			score -= notSource
		}
		chances[i] = math.Exp(score)
	}
	return scaled(chances, sum(chances))
}

// bm25 scores n documents, each given by its terms and its length.
func bm25(terms []weighted, n int, document func(i int) (bag, int)) []float64 {
	const k1, b = 1.2, 0.75
	type hit struct{ document, count int }
	hits, lengths, scores := make([][]hit, len(terms)), make([]float64, n), make([]float64, n)
	for i := range n {
		counts, length := document(i)
		lengths[i] = float64(length)
		for t := range terms {
			if count := counts.count(terms[t].term); count > 0 {
				hits[t] = append(hits[t], hit{i, count})
			}
		}
	}
	lengths = scaled(lengths, sum(lengths)/float64(n))
	for t, hits := range hits {
		rarity := math.Log(1 + (float64(n-len(hits))+0.5)/(float64(len(hits))+0.5))
		for _, h := range hits {
			count := float64(h.count)
			scores[h.document] += terms[t].weight * rarity * count * (k1 + 1) / (count + k1*(1-b+b*lengths[h.document]))
		}
	}
	return scores
}

// inPaths scores a part of each file's path.
func (c *Chart) inPaths(q query, part func(file string) string) []float64 {
	bags := map[string]bag{}
	return bm25(slices.Concat(q.words, q.pairs), len(c.files), func(i int) (bag, int) {
		text := part(c.files[i].Path)
		if bags[text] == nil {
			counts := tally{}
			counts.add([]byte(text), false)
			bags[text] = counts.bag()
		}
		return bags[text], len(bags[text]) / 4
	})
}

// mentions finds the files whose paths end in a word of the task. A name that
// several files have counts for less.
func (c *Chart) mentions(task string) []float64 {
	named := map[string][]int{}
	for word := range strings.FieldsFuncSeq(task, func(r rune) bool { return r <= ' ' || strings.ContainsRune("`'\"()[]<>,;:#", r) }) {
		if word = strings.TrimPrefix(strings.TrimRight(word, ".?!"), "./"); strings.Contains(word, ".") {
			named[word] = []int{}
		}
	}
	for i, f := range c.files {
		for rest, more := f.Path, true; more; _, rest, more = strings.Cut(rest, "/") {
			if named[rest] != nil {
				named[rest] = append(named[rest], i)
			}
		}
	}
	scores := make([]float64, len(c.files))
	for _, files := range named {
		for _, i := range files {
			scores[i] = max(scores[i], 1/math.Sqrt(float64(len(files))))
		}
	}
	return scores
}

// credit gives each earlier commit's worth to the files that it changed.
func (c *Chart) credit(worth func(age int) float64) []float64 {
	scores := make([]float64, len(c.files))
	for age, change := range c.history {
		each := worth(age) / math.Sqrt(float64(len(change.files)))
		for _, f := range change.files {
			scores[f] += each
		}
	}
	return scores
}

// alongImports passes each file's chance to what it imports, and to what imports it.
func (c *Chart) alongImports(chances []float64) (to, from []float64) {
	to, from = make([]float64, len(chances)), make([]float64, len(chances))
	importers := make([]float64, len(chances))
	for _, f := range c.files {
		for _, targets := range f.imports {
			importers[targets[0]]++
		}
	}
	for i, f := range c.files {
		for _, targets := range f.imports {
			for _, t := range targets {
				to[t] += chances[i] / float64(len(f.imports)*len(targets))
				from[i] += chances[t] / importers[targets[0]]
			}
		}
	}
	return to, from
}

// alongHistory passes each file's chance to those that were changed with it.
func (c *Chart) alongHistory(chances []float64) []float64 {
	scores, commits := make([]float64, len(chances)), make([]float64, len(chances))
	for _, change := range c.history {
		for _, f := range change.files {
			commits[f]++
		}
	}
	for _, change := range c.history {
		total := 0.0
		for _, f := range change.files {
			total += chances[f] / (commits[f] + 1)
		}
		for _, f := range change.files {
			scores[f] += max(total-chances[f]/(commits[f]+1), 0) / math.Sqrt(float64(len(change.files)))
		}
	}
	return scores
}

// amongKin passes each file's chance to the others that have the same key.
func (c *Chart) amongKin(chances []float64, key func(file string) string) []float64 {
	keys, totals, sizes := make([]string, len(chances)), map[string]float64{}, map[string]float64{}
	for i, f := range c.files {
		keys[i] = key(f.Path)
		totals[keys[i]] += chances[i]
		sizes[keys[i]]++
	}
	scores := make([]float64, len(chances))
	for i, key := range keys {
		scores[i] = max(totals[key]-chances[i], 0) / sizes[key]
	}
	return scores
}

// relative scales scores so that the best is 1.
func relative(scores []float64) []float64 { return scaled(scores, slices.Max(append(scores, 0))) }

// share gives the logarithm of each score's part of the whole, and 0 for none.
func share(scores []float64) []float64 {
	scores = scaled(scores, sum(scores))
	for i := range scores {
		scores[i] = math.Log1p(scores[i] * 3000)
	}
	return scores
}

func scaled(values []float64, unit float64) []float64 {
	for i := range values {
		if unit > 0 {
			values[i] /= unit
		}
	}
	return values
}

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}
