package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ollama/ollama/api"

	"toolmend/internal/backend/ollamatest"
	"toolmend/internal/jsonval"
)

const ringTool = `[{"name":"ring","parameters":{"type":"object","required":["times"],"properties":{"times":{"type":"integer"}}}}]`

// ringProject is a folder with cases.jsonl, in which each prompt asks for two rings.
func ringProject(t *testing.T, prompts ...string) (folder string) {
	var cases strings.Builder
	for i, prompt := range prompts {
		fmt.Fprintf(&cases, `{"id":"c%d","tools":%s,"messages":[{"role":"user","content":"%d: ring twice %s"}],`+
			`"expect":{"calls":[{"name":"ring","arguments":{"times":2}}]}}`+"\n", i, ringTool, i, prompt)
	}
	folder = t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "cases.jsonl"), []byte(cases.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return folder
}

// evalRun is `eval run --json` as a process of its own. TestMain puts eval on PATH.
func evalRun(t *testing.T, folder, server string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "eval", append([]string{"run", "--json"}, args...)...)
	cmd.Dir, cmd.Env = folder, append(os.Environ(), "OLLAMA_HOST="+server, "OPENAI_BASE_URL="+server)
	return cmd
}

// figures runs a command, and spells the main figures of its one result.
func figures(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	report, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &complaints)
	}
	result := jsonval.Raw(report).Get("results", "0")
	rate := func(key string) string {
		return fmt.Sprintf("%s %s/%s", key, result.Get(key, "k"), result.Get(key, "n"))
	}
	return fmt.Sprintf("%s trials, %s, %s", result.Get("trials"), rate("first_attempt_validity"), rate("right"))
}

func TestKilledRunResumesAgainstRealOllama(t *testing.T) {
	call := func(times string) []string {
		return []string{`<tool_call>{"name": "ring", "arguments": {"times": ` + times + `}}</tool_call>`}
	}
	ollama := ollamatest.Start(t)
	// The loop's instruction for a retry ends in a full stop.
	ollama.Create(t, ollamatest.ScriptedModel(map[string][]string{"@valid": call("2"), "@broken": call("two"), ".": call("2 ")}),
		api.CreateRequest{Model: "scripted", Template: ollamatest.Template})
	folder := ringProject(t, strings.Fields(strings.Repeat("@valid @broken ", 6))...)

	// The run is killed while Ollama holds its tenth request, halfway through the 18.
	const killAt, needed = 10, 18
	var requests atomic.Int64
	var victim atomic.Pointer[os.Process]
	address, _ := url.Parse(ollama.URL)
	relay := httputil.NewSingleHostReverseProxy(address)
	relay.ModifyResponse = func(*http.Response) error {
		if process := victim.Load(); process != nil && requests.Load() == killAt && victim.CompareAndSwap(process, nil) {
			return process.Kill()
		}
		return nil
	}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte("ring twice")) {
			requests.Add(1)
		}
		relay.ServeHTTP(w, r)
	}))
	defer front.Close()

	killed := evalRun(t, folder, front.URL, "cases.jsonl", "--model", "scripted", "--policy", "feedback")
	if err := killed.Start(); err != nil {
		t.Fatal(err)
	}
	victim.Store(killed.Process)
	if err := killed.Wait(); err == nil || requests.Load() != killAt {
		t.Fatalf("the run ended after %d requests: %v", requests.Load(), err)
	}
	if got, want := figures(t, evalRun(t, folder, front.URL, "--resume", "latest")), "12 trials, first_attempt_validity 6/12, right 12/12"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if again := requests.Load() - killAt; again >= needed {
		t.Errorf("the resumed run made %d requests, so it kept nothing", again)
	}
}

func TestRejectedGenerationIsJudgedAndHealed(t *testing.T) {
	groq := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); {
		case r.URL.Path != "/v1/chat/completions":
			http.NotFound(w, r)
		case strings.HasSuffix(jsonval.Raw(body).Get("messages", "0", "content").Text(), "badly") && len(jsonval.Raw(body).Get("messages").Items()) == 1:
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, `{"error":{"message":"Failed to call a function.","code":"tool_use_failed","failed_generation":"<function=ring>{\"times\": \"two\"}</function>"}}`)
		default:
			fmt.Fprint(w, `{"choices":[{"finish_reason":"tool_calls","message":{"tool_calls":[{"function":{"name":"ring","arguments":"{\"times\":2}"}}]}}]}`)
		}
	}))
	defer groq.Close()
	for policy, want := range map[string]string{"none": "2 trials, first_attempt_validity 1/2, right 1/2", "feedback": "2 trials, first_attempt_validity 1/2, right 2/2"} {
		if got := figures(t, evalRun(t, ringProject(t, "well", "badly"), groq.URL, "cases.jsonl", "--model", "openai:m", "--policy", policy)); got != want {
			t.Errorf("%s: got %s, want %s", policy, got, want)
		}
	}
}
