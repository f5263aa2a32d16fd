package dataset

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"toolmend/internal/chat"
)

func prompt(id string) *Case {
	return &Case{ID: id, Messages: []chat.Message{{Role: chat.User, Content: "<Hi>"}}}
}

func contents(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestAppendKeepsTheBytesThatAreThere(t *testing.T) {
	const (
		old   = `{ "id": 7,   ` + hello + `}`
		added = `{"id":"new","messages":[{"role":"user","content":"<Hi>"}]}`
	)
	for _, test := range []struct{ before, grows, problem string }{
		{old + "\n", added + "\n", ""},
		{old, "\n" + added + "\n", ""},
		{"\ufeff" + old + "\r\n", added + "\r\n", ""},
		{"{\n  \"id\": \"7\",\n  " + hello + "\n}\n", added + "\n", ""},
		{"\ufeff [" + old + "]", "", "the file is a JSON array"},
		{"\xff\xfe{\x00}\x00", "", "the file is UTF-16"},
		{old + "\n{\"id\": \"cut", "", "cases.jsonl:2: invalid JSON"},
		{`{"level": "info"}`, "", "cases.jsonl:1: this is not a case"},
	} {
		dir := folder(t, "suite.yaml", courtYAML, "cases.jsonl", test.before, "other.jsonl", `{"id": "elsewhere", `+hello+`}`)
		path := filepath.Join(dir, "cases.jsonl")
		count, err := Append(path, prompt("7"), prompt("new"), prompt("new"), prompt("elsewhere"))
		if got := contents(t, path); got != test.before+test.grows {
			t.Errorf("%q became %q", test.before, got)
		}
		if test.problem != "" {
			if count != 0 || err == nil || !strings.Contains(err.Error(), test.problem) {
				t.Errorf("%q gave %d, %v; want %s", test.before, count, err, test.problem)
			}
		} else if count != 1 || err != nil || len(mustLoad(t, dir)) != 3 {
			t.Errorf("%q gave %d, %v", test.before, count, err)
		}
	}
}

func TestAppendWritesNothingThatCannotBeLoaded(t *testing.T) {
	path := filepath.Join(folder(t, "suite.yaml", courtYAML), "new.jsonl")
	pinned, deep := prompt("pinned"), prompt("deep")
	pinned.MustPass = true
	deep.Meta = []byte(strings.Repeat("[", 200) + strings.Repeat("]", 200))
	for _, bad := range []*Case{pinned, deep} {
		if _, err := Append(path, prompt("fine"), bad); err == nil || !strings.Contains(err.Error(), bad.ID) || exists(path) {
			t.Errorf("%s gave %v", bad.ID, err)
		}
	}
}

func TestConcurrentAppendsAddEachCaseOnce(t *testing.T) {
	dir := folder(t, "suite.yaml", courtYAML)
	var writers sync.WaitGroup
	var total atomic.Int64
	for writer := range 8 {
		writers.Go(func() {
			for i := range 5 {
				added, err := AppendIn(dir, "new.jsonl", prompt(fmt.Sprint("shared-", i)), prompt(fmt.Sprint(writer, "-", i)))
				if total.Add(int64(added)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	if loaded := len(mustLoad(t, dir)); loaded != 45 || total.Load() != 45 {
		t.Errorf("%d were added and %d are there, want 5 shared and 40 others", total.Load(), loaded)
	}
}

func TestAppendInStaysInItsFolder(t *testing.T) {
	outside, dir := folder(t, "target.jsonl", ""), folder(t)
	c := prompt("a")
	c.Tools = courtCase(t, hello).Tools
	names := []string{"../escape.jsonl", filepath.Join(outside, "target.jsonl"), "suite.yaml", ".hidden.jsonl", ""}
	if os.Symlink(outside, filepath.Join(dir, "out")) == nil && os.Symlink(filepath.Join(outside, "target.jsonl"), filepath.Join(dir, "link.jsonl")) == nil {
		names = append(names, "out/new.jsonl", "link.jsonl")
	}
	for _, name := range names {
		if _, err := AppendIn(dir, name, c); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
	if entries, _ := os.ReadDir(outside); len(entries) != 1 || contents(t, filepath.Join(outside, "target.jsonl")) != "" {
		t.Error("something was written outside")
	}
	if added, err := AppendIn(dir, "inner/new.jsonl", c); added != 1 || err != nil || mustLoad(t, filepath.Join(dir, "inner"))[0].Tools.Hash() != c.Tools.Hash() {
		t.Errorf("got %d, %v", added, err)
	}
}

func TestAppendFollowsALinkAndKeepsTheMode(t *testing.T) {
	dir := folder(t, "suite.yaml", courtYAML, "real.txt", "")
	target, link := filepath.Join(dir, "real.txt"), filepath.Join(dir, "cases.jsonl")
	if err := errors.Join(os.Chmod(target, 0o640), os.Symlink(target, link)); err != nil {
		t.Skip(err)
	}
	_, err := Append(link, prompt("a"))
	if info, _ := os.Stat(target); err != nil || info.Mode().Perm() != 0o640 || !strings.Contains(contents(t, target), `"id":"a"`) {
		t.Errorf("got %v and %q, %v", info.Mode(), contents(t, target), err)
	}
}

// The test runs itself as the process that appends, and kills it once it has written so many bytes.
func TestAKilledAppendLeavesWholeLinesAndNoOtherFile(t *testing.T) {
	const count, lineSize, variable = 100, 20_000, "TOOLMEND_TEST_APPEND_TO"
	if path := os.Getenv(variable); path != "" {
		cases := make([]*Case, count)
		for i := range cases {
			cases[i] = prompt(fmt.Sprint(i))
			cases[i].Note = strings.Repeat("x", lineSize)
		}
		if _, err := Append(path, cases...); err != nil {
			t.Fatal(err)
		}
		return
	}
	if _, err := os.Stat("/proc/self/io"); err != nil {
		t.Skip("there is no /proc to tell how much a process has written")
	}
	// The first half of what it writes is the scratch file.
	for _, killAt := range []int{count * lineSize / 2, count * lineSize * 5 / 4} {
		dir, scratch := folder(t, "suite.yaml", courtYAML, "cases.jsonl", `{"id":"old",`+hello+"}\n"), t.TempDir()
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+filepath.Join(dir, "cases.jsonl"), "TMPDIR="+scratch)
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		ended := make(chan error, 1)
		go func() { ended <- child.Wait() }()
		for read, written := 0, 0; written < killAt && len(ended) == 0; time.Sleep(100 * time.Microsecond) {
			counters, _ := os.ReadFile(fmt.Sprintf("/proc/%d/io", child.Process.Pid))
			_, _ = fmt.Sscanf(string(counters), "rchar: %d\nwchar: %d", &read, &written)
		}
		_ = child.Process.Kill()
		<-ended
		inFolder, _ := os.ReadDir(dir)
		inScratch, _ := os.ReadDir(scratch)
		if loaded := len(mustLoad(t, dir)); loaded != 1 && loaded != count+1 || len(inFolder) != 2 || len(inScratch) != 0 {
			t.Errorf("killed after %d bytes: %d cases, and the files %v and %v", killAt, loaded, inFolder, inScratch)
		}
	}
}
