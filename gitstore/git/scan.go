package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// Offline returns a view of the repository in which an object that a partial
// clone lacks is missing, and is not fetched. It shares the reader of Blob.
func (r *Repo) Offline() *Repo {
	view := *r
	view.env = append(slices.Clip(r.env), "GIT_NO_LAZY_FETCH=1")
	return &view
}

// Scan streams blobs to visit, by their place in ids. One that is larger than
// limit comes as nil without being read, and one that is missing does not come.
func (r *Repo) Scan(ids []string, limit int, visit func(i int, data []byte)) error {
	if len(ids) == 0 {
		return nil
	}
	cmd := r.command(context.Background(), "cat-file", "--batch-command", "--buffer")
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return err
	}
	defer end(cmd, in)
	// Git answers only after a flush, so a request of any length can be written first.
	ask := func(verb string, ids []string) {
		_, _ = io.WriteString(in, verb+strings.Join(ids, "\n"+verb)+"\nflush\n") // a dead helper shows in the read
	}
	answers := &reader{out: bufio.NewReaderSize(out, 64<<10)}
	var small []string
	var places []int
	ask("info ", ids)
	for i, id := range ids {
		header, err := answers.out.ReadString('\n')
		if err != nil {
			return fmt.Errorf("git could not read %s", id)
		}
		if size, err := strconv.Atoi(strings.TrimSpace(header[strings.LastIndexByte(header, ' ')+1:])); err == nil && size > limit {
			visit(i, nil)
		} else if err == nil {
			small, places = append(small, id), append(places, i)
		}
	}
	if len(small) > 0 {
		ask("contents ", small)
	}
	for n, id := range small {
		raw, err := answers.next(id)
		if err != nil {
			return err
		}
		visit(places[n], raw.data)
	}
	return nil
}

func end(cmd *exec.Cmd, in io.Closer) {
	_ = in.Close()
	_ = cmd.Process.Kill() // it only reads, and may have more to say
	_ = cmd.Wait()
}
