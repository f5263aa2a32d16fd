package agent

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"toolmend/internal/backend"
	"toolmend/internal/backend/backendtest"
	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/loop"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func calls(arguments ...string) (calls []chat.Call) {
	for _, text := range arguments {
		calls = append(calls, chat.Call{Name: "book", Arguments: text})
	}
	return calls
}

const good, other, bad = `{"minutes":30}`, `{"minutes":60}`, `{"minutes":"30"}`

func TestOutcomesFollowTheTrafficAndWhatWasPrinted(t *testing.T) {
	tools, err := new(contract.Cache).Parse([]byte(`[{"name": "book", "parameters": {"type": "object", "properties": {"minutes": {"type": "integer"}}}}]`))
	check(t, err)
	for name, c := range map[string]struct {
		replies [][]chat.Call
		printed output
		want    string
	}{
		"a call, and then an answer":   {[][]chat.Call{calls(good), nil}, output{calls(good), "Done."}, "valid [valid 1]"},
		"two steps":                    {[][]chat.Call{calls(bad), calls(good), calls(other), nil}, output{calls(good, other), ""}, "healed [healed 1 valid 1]"},
		"half a batch is retried":      {[][]chat.Call{calls(other, bad), calls(good)}, output{calls(other, good), ""}, "healed [healed 2]"},
		"half a batch is left out":     {[][]chat.Call{calls(other, bad)}, output{calls(other), ""}, "dropped [dropped 1]"},
		"it gives up":                  {[][]chat.Call{calls(bad), calls(bad)}, output{nil, "Sorry."}, "fallback [fallback 0]"},
		"it asks in place of a call":   {[][]chat.Call{calls(bad)}, output{nil, "For how long?"}, "asked [asked 0]"},
		"it vetoes a valid call":       {[][]chat.Call{calls(good)}, output{nil, "No."}, "dropped [dropped 0]"},
		"it nudges a model that chats": {[][]chat.Call{nil, nil, calls(good)}, output{calls(good), ""}, "rescued [rescued 0 valid 1]"},
	} {
		var exchanges []exchange
		for _, calls := range c.replies {
			exchanges = append(exchanges, exchange{reply: chat.Reply{Calls: calls, Content: "Well."}})
		}
		transcript := Agent{Tools: tools}.transcript(nil, exchanges, c.printed, true)
		var steps []any
		for _, step := range transcript.Steps {
			steps = append(steps, step.Outcome, len(step.Accepted))
		}
		counted := 0
		transcript.Attempts()(func(loop.Attempt) bool { counted++; return true })
		if got := fmt.Sprintf("%s %v", transcript.Outcome, steps); got != c.want || counted != len(c.replies) {
			t.Errorf("%s: got %s with %d replies, want %s", name, got, counted, c.want)
		}
	}
}

func TestEveryAPIIsObservedStreamedOrNot(t *testing.T) {
	usage := chat.Usage{PromptTokens: 100, CompletionTokens: 10}
	mux := http.NewServeMux()
	mux.Handle("/", backendtest.Handler(func(request backendtest.Request) backendtest.Response {
		if key := request.Header.Get("Authorization"); key != "Bearer the-real-key" {
			t.Errorf("the server got the key %q", key)
		}
		return backendtest.Response{Reply: chat.Reply{Calls: calls(good), Usage: usage}}
	}))
	mux.HandleFunc("/v1/responses", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "event: response.created\n", `data: {"response": {"output": []}}`, "\n\nevent: response.completed\n",
			`data: {"response": {"output": [{"type": "function_call", "name": "book", "arguments": "{\"minutes\":30}"}], "usage": {"input_tokens": 100, "output_tokens": 10}}}`, "\n\n")
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	model, err := backend.Open("small", backend.Options{BaseURL: server.URL, APIKey: "the-real-key"})
	check(t, err)

	for _, path := range []string{"/api/chat", "/v1/chat/completions", "/v1/responses"} {
		for _, stream := range []bool{false, true} {
			watch, err := startObserver(model.Endpoint(), &chat.Reply{Calls: calls(bad)}, time.Minute, time.Minute, func(error) {})
			check(t, err)
			body := fmt.Sprintf(`{"model": "small", "stream": %t, "messages": [{"role": "user", "content": "Go"}, {"role": "assistant", "content": "No"}, {"role": "user", "content": "Again"}]}`, stream)
			// The first answer is the recorded one.
			for _, want := range []string{bad, good} {
				response, err := http.Post(watch.address+path, "application/json", strings.NewReader(body))
				check(t, err)
				got, err := io.ReadAll(response.Body)
				check(t, err)
				response.Body.Close()
				reply, _, problem := chatRequest{api: apiOf(response.Request)}.readReply(response.StatusCode, got)
				if len(reply.Calls) != 1 || reply.Calls[0].Arguments != want || strings.Contains(string(got), `"choices":[]`) {
					t.Errorf("%s, stream %t: the agent got %s (%s)", path, stream, got, problem)
				}
			}
			exchanges, outage := watch.close()
			if outage != nil || len(exchanges) != 2 || exchanges[1].reply.Usage.Tokens() != 110 || len(exchanges[1].added) != 1 {
				t.Errorf("%s, stream %t: observed %+v (%v)", path, stream, exchanges, outage)
			}
		}
	}
}

func TestUnreadableOutputIsQuotedWithoutKeys(t *testing.T) {
	const key = "sk-0123456789abcdef"
	t.Setenv("MY_API_KEY", key)
	// The second quotation would end in the middle of the key.
	for _, stdout := range []string{"using " + key, strings.Repeat("x", 190) + key} {
		if _, err := parseOutput(stdout); err == nil || strings.Contains(err.Error(), key[:8]) || !strings.Contains(err.Error(), "[hidden]") {
			t.Errorf("%q gave the error %v", stdout, err)
		}
	}
}
