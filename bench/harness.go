//go:build unix

package main

import (
	"bufio"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"toolmend/internal/backend/backendtest"
	"toolmend/internal/chat"
)

const (
	conversations = 5000
	concurrency   = 4
	rounds        = 3

	toolsFile = "bench/tools.json"
	prompt    = "Book review %d with ada@example.com on 3 March 2026 at 10:00 UTC, for half an hour."
)

// arguments answer the prompt, rightly or with two issues.
func arguments(valid bool) string {
	start, minutes := "3 March", 5
	if valid {
		start, minutes = "2026-03-03T10:00:00Z", 30
	}
	return fmt.Sprintf(`{"title":"Review","attendees":["ada@example.com"],"startsAt":%q,"durationMinutes":%d}`, start, minutes)
}

// instantModel fails every first attempt and passes every retry, at once.
type instantModel struct {
	*httptest.Server
	calls atomic.Int64
}

func newInstantModel() *instantModel {
	model := &instantModel{}
	model.Server = httptest.NewServer(backendtest.Handler(func(request backendtest.Request) backendtest.Response {
		model.calls.Add(1)
		call := chat.Call{Name: "book_meeting", Arguments: arguments(len(request.Messages) > 1)}
		return backendtest.Response{Reply: chat.Reply{Calls: []chat.Call{call}}}
	}))
	return model
}

// drive measures a loop, and checks that it made two calls for each conversation.
func (m *instantModel) drive(cmd *exec.Cmd, count int) (usage, error) {
	m.calls.Store(0)
	cmd.Env = append(os.Environ(), "OLLAMA_HOST="+m.URL, "LANGSMITH_TRACING=false", "LANGCHAIN_TRACING_V2=false")
	used, err := measure(cmd)
	if calls := m.calls.Load(); err == nil && calls != int64(2*count) {
		err = fmt.Errorf("%s made %d calls, not %d", cmd, calls, 2*count)
	}
	return used, err
}

// evalCommand writes a suite of distinct cases, and runs it into a new database.
func (b bench) evalCommand(count int) (*exec.Cmd, error) {
	folder, err := os.MkdirTemp(b.scratch, "suite")
	if err != nil {
		return nil, err
	}
	tools, err := os.ReadFile(toolsFile)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(folder, "suite.yaml"), append([]byte("tools: "), tools...), 0o600); err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(folder, "cases.jsonl"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	cases := bufio.NewWriter(file)
	for i := range count {
		fmt.Fprintf(cases, `{"id":"case-%d","messages":[{"role":"user","content":"`+prompt+
			`"}],"expect":{"calls":[{"name":"book_meeting","arguments":{"durationMinutes":30}}]}}`+"\n", i, i)
	}
	return exec.Command(b.eval, "run", folder, "--model", "instant", "--json",
		"--concurrency", strconv.Itoa(concurrency), "--db", filepath.Join(folder, "bench.db")), cases.Flush()
}

func (b bench) cpu() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	model := newInstantModel()
	defer model.Close()
	count := strconv.Itoa(conversations)
	names := []string{"LangGraph.js", "eval run", "bare Go loop"}
	times := make([][]time.Duration, len(names))
	for range rounds {
		eval, err := b.evalCommand(conversations)
		if err != nil {
			return err
		}
		peer := exec.Command("node", "bench/langgraph/loop.mjs", count, strconv.Itoa(concurrency), prompt)
		for i, cmd := range []*exec.Cmd{peer, eval, exec.Command(self, bareCommand, count)} {
			used, err := model.drive(cmd, conversations)
			if err != nil {
				return err
			}
			times[i] = append(times[i], used.cpu/(2*conversations))
		}
	}
	for i, name := range names {
		perCall := median(times[i])
		fmt.Printf("%-13s %.3f ms CPU a call, %.3f of LangGraph.js\n", name, perCall.Seconds()*1000, float64(perCall)/float64(median(times[0])))
	}
	return nil
}

func (b bench) memory() error {
	model := newInstantModel()
	defer model.Close()
	var peaks []float64
	for _, trials := range []int{10_000, 100_000} {
		cmd, err := b.evalCommand(trials)
		if err != nil {
			return err
		}
		used, err := model.drive(cmd, trials)
		if err != nil {
			return err
		}
		peaks = append(peaks, used.peakMB)
		fmt.Printf("%7d trials: peak %.1f MB, %.2f of the first\n", trials, used.peakMB, used.peakMB/peaks[0])
	}
	return nil
}
