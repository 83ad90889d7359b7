package cmd_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkContext asks about Python projects of 350 lines a file.
func BenchmarkContext(b *testing.B) {
	program := build(b)
	for _, files := range []int{2000, 20000} {
		b.Run(fmt.Sprint(files, " files"), func(b *testing.B) {
			s := newBench(b, program, 1)
			random := rand.New(rand.NewPCG(1, 2))
			for i := range files {
				path := filepath.Join(s.dir, fmt.Sprintf("app/p%d/m%d.py", i/50, i))
				require.NoError(b, os.MkdirAll(filepath.Dir(path), 0o777))
				require.NoError(b, os.WriteFile(path, []byte(pythonModule(random, files)), 0o666))
			}
			s.run(s.env, "sh", "-c", "git add -A && git -c gc.auto=0 -c maintenance.auto=false -c user.name=b -c user.email=b@example.com commit -qm code && git gc -q")
			for _, c := range []struct{ name, before string }{
				{"first call", "rm -rf ~/kstrl-cache ~/Library/Caches"},
				{"later call", ":"},
				{"after one file changes", "echo 'def more(): pass' >>app/p0/m0.py"},
			} {
				b.Run(c.name, func(b *testing.B) {
					s.B = b
					peak := 0.0
					for b.Loop() {
						b.StopTimer()
						s.run(s.env, "sh", "-c", c.before)
						b.StartTimer()
						peak = max(peak, s.run(s.env, program, "context", "Make bacedi round its fogaha up"))
					}
					s.reportTime()
					b.ReportMetric(peak, "MB")
				})
			}
		})
	}
}

// pythonModule draws its words from 8,000, some far more often than others.
func pythonModule(random *rand.Rand, modules int) string {
	zipf := rand.NewZipf(random, 1.1, 2, 7999)
	word := func() string {
		n, syllables := zipf.Uint64(), "bacedifogahajekilomunapequrisotuvawexizo"
		return syllables[n%20*2:][:2] + syllables[n/20%20*2:][:2] + syllables[n/400*2:][:2]
	}
	var w strings.Builder
	for range 10 {
		n := random.IntN(modules)
		fmt.Fprintf(&w, "from app.p%d.m%d import %s\n", n/50, n, word())
	}
	for range 68 {
		a, b := word(), word()
		fmt.Fprintf(&w, "\ndef %s_%s(%s: int, %s: str) -> int:\n    \"\"\"Return the %s of a %s.\"\"\"\n", word(), word(), a, b, word(), word())
		fmt.Fprintf(&w, "    total = %s.%s_%s(%s)\n    return total + len(%s)\n", word(), word(), word(), a, b)
	}
	return w.String()
}
