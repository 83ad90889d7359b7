package proc_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
)

var writes = rapid.SliceOf(rapid.StringMatching(`[ab\n]{0,30}`))

func TestSpoolKeepsHeadAndTail(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spool, err := proc.NewSpool(20)
		require.NoError(t, err)
		defer spool.Close()
		all := ""
		for _, text := range writes.Draw(t, "writes") {
			_, err := io.WriteString(spool, text)
			require.NoError(t, err)
			all += text
		}
		if len(all) > 20 {
			all = fmt.Sprintf("%s\n[%d bytes left out]\n%s", all[:10], len(all)-20, all[len(all)-10:])
		}
		got, err := io.ReadAll(spool.Reader())
		require.NoError(t, err)
		assert.Equal(t, all, string(got))
	})
}

func TestLinesCutsOnlyLongLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var blocks []string
		lines := proc.Lines{Max: 10, Block: func(b []byte) { blocks = append(blocks, string(b)) }}
		texts := writes.Draw(t, "writes")
		for _, text := range texts {
			_, _ = io.WriteString(&lines, text)
		}
		for _, block := range blocks {
			assert.True(t, strings.HasSuffix(block, "\n") || len(block) >= 10, "%q", block)
		}
		lines.Flush()
		assert.Equal(t, strings.Join(texts, ""), strings.Join(blocks, ""))
	})
}

func TestCalls(t *testing.T) {
	for line, want := range map[string]string{
		`A=1 go test "./..." | tee 'a b'; (lint -q)`: "[[go test ./...] [tee a b] [lint -q]]",
		`pytest $(cat args) -q && exit 0`:            "[[pytest]]",
		`make && cd web && ./check`:                  "[[make]]",
		`. .venv/bin/activate && pytest`:             "[]",
		`export PATH=bin; tool`:                      "[]",
		`fast || slow`:                               "[]",
		`$TOOL x; ~/bin/y; if a; then b; fi`:         "[]",
	} {
		calls, err := proc.Calls(line)
		require.NoError(t, err)
		assert.Equal(t, want, fmt.Sprint(calls), line)
	}
	_, err := proc.Calls(`echo "`)
	assert.ErrorContains(t, err, "not a shell command")
}
