package prepare

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/input"
)

type file struct {
	Data       []byte
	Executable bool
}

func (f file) equal(other file) bool {
	return bytes.Equal(f.Data, other.Data) && f.Executable == other.Executable
}

// apply returns a file as an operation leaves it. Applied to that, it changes nothing.
func apply(op *policy.Preparation, f file, root string) (_ file, err error) {
	switch op.Op {
	case policy.OpCopy:
		f, err = source(op.From, root)
	case policy.OpFile:
		f = file{Data: []byte(op.Text)}
	case policy.OpJSONUpsert:
		f.Data, err = upsert(f.Data, op.Text)
	case policy.OpEnsureLine:
		f.Data = ensureLine(f.Data, op.Text)
	}
	f.Executable = f.Executable || op.Executable
	return f, err
}

func source(name, root string) (file, error) {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(name, "~/") {
		name = filepath.Join(home, name[2:])
	} else if !filepath.IsAbs(name) {
		name = filepath.Join(root, name)
	}
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > input.MaxSize {
		return file{}, fmt.Errorf("copies %s, which is not a file of at most %d MiB\nMend from", name, input.MaxSize>>20)
	}
	data, err := os.ReadFile(name)
	return file{data, info.Mode()&0o100 != 0}, err
}

func ensureLine(data []byte, line string) []byte {
	for have := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
		if strings.TrimSpace(have) == strings.TrimSpace(line) {
			return data
		}
	}
	if len(data) > 0 && !bytes.HasSuffix(data, []byte("\n")) {
		line = "\n" + line
	}
	return fmt.Appendf(nil, "%s%s\n", data, line)
}

// upsert merges one JSON object into another, at any depth. Lists are replaced.
func upsert(data []byte, text string) ([]byte, error) {
	patch, err := object([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("has text that is not a JSON object: %w\nMend it", err)
	}
	document, err := object(data)
	if err != nil {
		return nil, fmt.Errorf("finds a file that is not a JSON object: %w\nMend it, or use op = \"file\"", err)
	}
	if !merge(document, patch) && len(data) > 0 {
		return data, nil
	}
	data, err = json.MarshalIndent(document, "", "  ")
	return append(data, '\n'), err
}

func object(data []byte) (map[string]any, error) {
	value := map[string]any{}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff"))))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	} else if value == nil || decoder.More() {
		return nil, errors.New("it is null, or more follows it")
	}
	return value, nil
}

func merge(into, patch map[string]any) (changed bool) {
	for key, value := range patch {
		old, had := into[key]
		oldObject, _ := old.(map[string]any)
		if object, _ := value.(map[string]any); oldObject != nil && object != nil {
			changed = merge(oldObject, object) || changed
		} else if !had || !reflect.DeepEqual(old, value) {
			into[key], changed = value, true
		}
	}
	return changed
}
