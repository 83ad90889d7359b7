package cmd_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

func graph(ts *testscript.TestScript, _ bool, nodes []string) {
	ts.Check(writeGraph(filepath.Join(ts.Getenv("WORK"), "plan"), nodes))
}

func writeGraph(dir string, nodes []string) error {
	files := map[string]string{}
	var entries []string
	for _, node := range nodes {
		id, after, _ := strings.Cut(node, ":")
		needs, _ := json.Marshal(strings.FieldsFunc(after, func(c rune) bool { return c == ',' }))
		entries = append(entries, fmt.Sprintf(`{"id": %q, "dependencies": %s, "prdPath": "%[1]s.json"}`, id, needs))
		files[id+".json"] = fmt.Sprintf(`{"userStories": [{"id": "US-001", "title": "Build %s", "acceptanceCriteria": ["t"]}]}`, id)
	}
	files["manifest.json"] = `{"projectName": "shop", "components": [` + "\n" + strings.Join(entries, ",\n") + "]}"
	err := os.MkdirAll(dir, 0o777)
	for name, text := range files {
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666)
		}
	}
	return err
}

// A component's fate is in its name: it fails, conflicts with others of its kind
// in one file, or passes only apart from them. The last two mend when sent back.
const (
	fatedAgent = `c=$KSTRL_COMPONENT
for need in $(cat "$LOGS/$c.needs"); do [ -f "$need.done" ] || echo "$c before $need" >>"$LOGS/early"; done
echo $KSTRL_ATTEMPT >$c.done
case $c in
fails*) touch broken ;;
edits*) echo $c >>shared ;;
rival*) rm -f $c.claim; ls *.claim >/dev/null 2>&1 || touch $c.claim ;;
esac
echo '<promise>COMPLETE</promise>'`
	fatedCheck = `[ ! -f broken ] && [ $(ls | grep -c claim$) -le 1 ] && git rev-parse HEAD^{tree} >>LOGS/passed`
)

func TestSlowRandomGraphs(t *testing.T) {
	skipIfShort(t)
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, dir, logs := rand.New(rand.NewPCG(seed, 1)), t.TempDir(), t.TempDir()
			var nodes, ids []string
			want := map[string]record.State{}
			for i := range 3 + random.IntN(6) {
				id := fmt.Sprint([]string{"plain", "plain", "edits", "edits", "rival", "rival", "fails"}[random.IntN(7)], i)
				want[id] = map[bool]record.State{true: record.Rejected, false: record.Accepted}[strings.HasPrefix(id, "fails")]
				var needs []string
				for _, earlier := range ids {
					if random.IntN(4) == 0 {
						if needs = append(needs, earlier); want[earlier] != record.Accepted {
							want[id] = record.Blocked
						}
					}
				}
				ids, nodes = append(ids, id), append(nodes, id+":"+strings.Join(needs, ","))
				require.NoError(t, os.WriteFile(filepath.Join(logs, id+".needs"), []byte(strings.Join(needs, " ")), 0o666))
			}
			random.Shuffle(len(nodes), func(a, b int) { nodes[a], nodes[b] = nodes[b], nodes[a] })
			require.NoError(t, writeGraph(logs, nodes))
			env := append(sharedEnv(t), "HOME="+t.TempDir(), "LOGS="+logs, "KSTRL_AGENT_COMMAND="+fatedAgent, "KSTRL_FACTORY_REVIEW_MODE=skip",
				"KSTRL_VERIFY_TEST_COMMAND="+strings.ReplaceAll(fatedCheck, "LOGS", logs), fmt.Sprint("KSTRL_FACTORY_MAX_PARALLEL=", 1+random.IntN(6)))
			sh := func(line string) string {
				cmd := exec.Command("sh", "-ec", line)
				cmd.Dir, cmd.Env = dir, env
				out, _ := cmd.Output()
				return string(out)
			}

			var run record.Run
			require.NoError(t, json.Unmarshal([]byte(sh(`git init -qb main; git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m base
				git kstrl factory --manifest $LOGS/manifest.json --json`)), &run))
			got, delivered := map[string]record.State{}, sh("git ls-tree --name-only kstrl/shop")
			for _, c := range run.Components {
				got[c.ID] = c.State
				assert.Equal(t, c.State == record.Accepted, strings.Contains(delivered, c.ID+".done"), c.ID)
			}
			assert.Equal(t, want, got, "%v: %s", nodes, run.Reason)
			assert.Empty(t, sh("cat $LOGS/early"))
			assert.Subset(t, strings.Fields(sh("cat $LOGS/passed")), strings.Fields(sh("git log --format=%T main..kstrl/shop")))
			if delivered != "" {
				assert.Contains(t, sh("git kstrl verify main..kstrl/shop --json"), `"verified": true`)
			}
		})
	}
}
