package proxy

import (
	"cmp"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"toolmend/internal/backend/backendtest"
	"toolmend/internal/chat"
	"toolmend/internal/loop"
)

// Ollama's client leaves the tool's maximum out of its request, so the limit comes from the declared tool.
func TestOfficialClients(t *testing.T) {
	python := cmp.Or(os.Getenv("TOOLMEND_PYTHON"), "python3")
	if exec.Command(python, "-c", "import importlib.util as u; assert u.find_spec('openai') and u.find_spec('ollama')").Run() != nil {
		if os.Getenv("TOOLMEND_REQUIRE_TOOLS") != "" {
			t.Fatal("Python's openai and ollama packages are missing")
		}
		t.Skip("Python's openai and ollama packages are not installed")
	}
	const booked = `{"calls":[{"hours":2,"room":"A"}],"text":`
	tests := map[string]struct {
		first, retry backendtest.Response
		want         string
	}{
		"text":     {first: says("Hello there."), want: `{"calls":[],"text":"Hello there.","tokens":100}`},
		"valid":    {first: calls(good), want: booked + `"","tokens":100}`},
		"healed":   {calls(bad), calls(good), booked + `"","tokens":200}`},
		"in text":  {says("On it.\n" + `<tool_call>{"name": "book", "arguments": {"room": A</tool_call>`), calls(good), booked + `"On it.\n","tokens":200}`},
		"asked":    {calls(bad), says("How many hours?"), `{"calls":[],"text":"How many hours?","tokens":200}`},
		"fallback": {calls(bad), calls(bad), `{"calls":[],"text":"` + loop.DefaultFallbackMessage + `","tokens":400}`},
		"outage":   {first: backendtest.Response{Status: http.StatusServiceUnavailable, Error: "busy"}, want: `{"status":503}`},
	}
	upstream := backendtest.NewServer(func(request backendtest.Request) backendtest.Response {
		response := tests[request.Messages[0].Content].first
		if len(request.Messages) > 1 {
			response = tests[request.Messages[0].Content].retry
		}
		response.Usage = chat.Usage{PromptTokens: 100, CompletionTokens: 10}
		return response
	})
	defer upstream.Close()
	proxy := start(t, Options{Upstream: upstream.URL, Policy: preset("feedback"), Tools: declare(t, bookTool)})
	command := exec.CommandContext(t.Context(), python, "testdata/clients.py", proxy.URL, bookTool)
	for prompt := range tests {
		command.Args = append(command.Args, prompt)
	}
	out, err := command.CombinedOutput()
	if err != nil || strings.Count(string(out), "\n") != len(routes)*len(tests) {
		t.Fatalf("%v: %s", err, out)
	}
	for line := range strings.Lines(string(out)) {
		if want := tests[get([]byte(line), "prompt").Text()].want; string(get([]byte(line), "result")) != want {
			t.Errorf("got %swant %s", line, want)
		}
	}
}
