package audit

import (
	"math/rand/v2"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// An Estimate is a figure and its 95% interval.
type Estimate struct {
	Value float64 `json:"value"`
	Least float64 `json:"least"`
	Most  float64 `json:"most"`
}

// A Measure compares one figure of two sets of runs. A figure that cannot be had is nil.
type Measure struct {
	Name       string    `json:"name"`
	Before     *Estimate `json:"before"`
	After      *Estimate `json:"after"`
	Difference *Estimate `json:"difference"` // also nil with too few tasks to tell
}

// fewestTasks is the least from which resampling says anything.
const fewestTasks = 5

// Compare sets runs of the same tasks side by side. The intervals come from
// drawing the tasks again and again, but for acceptance, which has Wilson's.
func Compare(before, after []record.Run) []Measure {
	accepted := func(run record.Run) float64 {
		if run.State == record.Accepted {
			return 1
		}
		return 0
	}
	one := func(record.Run) float64 { return 1 }
	measures := []Measure{
		ratio("acceptance", before, after, accepted, one),
		ratio("attempts per accepted change", before, after, func(run record.Run) float64 { return float64(run.Attempts()) }, accepted),
		ratio("cost per accepted change", before, after, func(run record.Run) float64 { return run.Usage.CostUSD }, accepted),
	}
	for _, e := range []*Estimate{measures[0].Before, measures[0].After} {
		e.Least, e.Most = Wilson(record.Rate{Had: int(e.Value*float64(len(before)) + 0.5), Of: len(before)})
	}
	unpriced := func(run record.Run) bool { return run.Usage.LowerBound }
	if cost := &measures[2]; slices.ContainsFunc(before, unpriced) {
		cost.Before, cost.Difference = nil, nil
	}
	if cost := &measures[2]; slices.ContainsFunc(after, unpriced) {
		cost.After, cost.Difference = nil, nil
	}
	return measures
}

func ratio(name string, before, after []record.Run, above, below func(record.Run) float64) Measure {
	const draws = 2000
	random, tasks := rand.New(rand.NewPCG(1, 1)), make([]int, len(before))
	var samples [3][]float64 // before, after and their difference; the first of each is the tasks as they are
	for draw := range draws + 1 {
		var sums [2][2]float64
		for i := range tasks {
			if tasks[i] = i; draw > 0 {
				tasks[i] = random.IntN(len(tasks))
			}
			for arm, runs := range [][]record.Run{before, after} {
				sums[arm][0], sums[arm][1] = sums[arm][0]+above(runs[tasks[i]]), sums[arm][1]+below(runs[tasks[i]])
			}
		}
		for arm, sum := range sums {
			if sum[1] > 0 {
				samples[arm] = append(samples[arm], sum[0]/sum[1])
			}
		}
		if sums[0][1] > 0 && sums[1][1] > 0 && len(tasks) >= fewestTasks {
			samples[2] = append(samples[2], sums[1][0]/sums[1][1]-sums[0][0]/sums[0][1])
		}
	}
	return Measure{name, estimate(samples[0]), estimate(samples[1]), estimate(samples[2])}
}

func estimate(samples []float64) *Estimate {
	if samples == nil {
		return nil
	}
	sorted := slices.Sorted(slices.Values(samples))
	return &Estimate{samples[0], sorted[len(sorted)/40], sorted[len(sorted)-1-len(sorted)/40]}
}
