package backend_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"toolmend/internal/backend"
	"toolmend/internal/backend/backendtest"
	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

// compatible is an OpenAI-compatible server that refuses a request with whatever
// refuse returns for it, and counts a prompt's tokens with count.
func compatible(t *testing.T, refuse func(body jsonval.Raw) string, count func(body jsonval.Raw) int) (backend.Backend, *[]jsonval.Raw) {
	var sent []jsonval.Raw
	return open(t, "openai:m", backend.Options{Patience: patience, BaseURL: serve(t, map[string]http.HandlerFunc{
		"/api/version": http.NotFound,
		"/v1/chat/completions": func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if sent = append(sent, body); refuse(body) != "" {
				responds(http.StatusBadRequest, refuse(body))(w, r)
				return
			}
			fmt.Fprintf(w, `{"choices":[{"message":{"content":"{}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":%d}}`, count(body))
		},
	})}), &sent
}

func refusesNothing(jsonval.Raw) string { return "" }
func quarter(body jsonval.Raw) int      { return len(body) / 4 }

// refusesKeys takes each key with its refusal.
func refusesKeys(pairs ...string) func(jsonval.Raw) string {
	return func(body jsonval.Raw) string {
		for pair := range slices.Chunk(pairs, 2) {
			if body.Get(pair[0]) != nil {
				return pair[1]
			}
		}
		return ""
	}
}

func roles(body jsonval.Raw) (all string) {
	for _, message := range body.Get("messages").Items() {
		all += message.Get("role").Text() + " "
	}
	return all
}

func retryRequest() chat.Request {
	request := ask("Try again.", chat.Message{Role: chat.User, Content: "Book"},
		chat.Message{Role: chat.Assistant, Calls: []chat.Call{{Name: "book", Arguments: "{}"}}}, chat.Message{Role: chat.ToolRole, Content: "Wrong"})
	request.Options.Seed = 7
	request.Format = []byte(`{"properties":{"name":{"const":"book"},"arguments":{"type":"object"}},"required":["name","arguments"]}`)
	return request
}

// The refusals are worded as in public reports of these servers.
func TestProbeFindsWhatAServerAccepts(t *testing.T) {
	const (
		mistral   = `{"object":"error","message":{"detail":[{"type":"extra_forbidden","loc":["body","seed"],"msg":"Extra inputs are not permitted"}]}}`
		gemini    = `[{"error":{"code":400,"message":"Invalid JSON payload received. Unknown name \"seed\": Cannot find field."}}]`
		sampling  = `{"error":{"message":"Unsupported value: 'temperature' does not support 0.5 with this model. Only the default (1) value is supported."}}`
		maxTokens = `{"error":{"message":"Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."}}`
	)
	userAfterTool := func(refusal string) func(jsonval.Raw) string {
		return func(body jsonval.Raw) string {
			return map[bool]string{true: refusal}[strings.Contains(roles(body), "tool user")]
		}
	}
	dropsTools := func(body jsonval.Raw) int {
		if body.Get("tool_choice").Text() == "none" {
			return quarter(body.Get("messages")) / 2
		}
		return quarter(body)
	}
	for _, test := range []struct {
		refuse             func(jsonval.Raw) string
		count              func(jsonval.Raw) int
		adaptations, holds string
		probes             int
	}{
		{refusesNothing, quarter, "", `"tool_choice":"none","temperature":0,"seed":7`, 1},
		{refusesNothing, func(jsonval.Raw) int { return 10 }, "", `"tool_choice":"none"`, 2},
		{refusesNothing, dropsTools, "no tool_choice", `}}],"temperature"`, 2},
		{refusesKeys("seed", mistral), quarter, "seed as random_seed", `"random_seed":7`, 2},
		{refusesKeys("seed", gemini), quarter, "no seed", `"temperature":0,"max_tokens"`, 2},
		{refusesKeys("seed", mistral, "random_seed", strings.Replace(mistral, "seed", "random_seed", 1)), quarter, "no seed", `"temperature":0,"max_tokens"`, 3},
		{refusesKeys("max_tokens", maxTokens, "temperature", sampling), quarter, "max_tokens as max_completion_tokens; no temperature", `"max_completion_tokens":50`, 3},
		{refusesKeys("response_format", "This response_format type is unavailable now"), quarter, "no structured output", `"max_tokens":50}`, 2},
		{userAfterTool("Unexpected role 'user' after role 'tool'"), quarter, "an assistant turn after tool results", "Try again.", 2},
		{userAfterTool("After the optional system message, conversation roles must alternate"), quarter, "an assistant turn after tool results", "Try again.", 2},
	} {
		model, sent := compatible(t, test.refuse, test.count)
		info, err := model.Check(t.Context())
		if err != nil || info.Adaptations != test.adaptations || len(*sent) != test.probes {
			t.Errorf("want %q after %d probes, got %q after %d: %v", test.adaptations, test.probes, info.Adaptations, len(*sent), err)
		}
		*sent = nil
		if mustChat(t, model, retryRequest()); len(*sent) != 1 || !strings.Contains(string((*sent)[0]), test.holds) {
			t.Errorf("%q: sent %s", test.adaptations, *sent)
		}
	}
}

func TestAValueOutOfRangeIsAnErrorAndTeachesNothing(t *testing.T) {
	model, sent := compatible(t, refusesKeys("temperature", "temperature: Input should be less than or equal to 1.5"), quarter)
	if _, err := model.Chat(t.Context(), ask("Hi")); err == nil || len(*sent) != 1 {
		t.Errorf("%d requests gave %v", len(*sent), err)
	}
}

func TestFullContextIsNoticed(t *testing.T) {
	long := ask(strings.Repeat("Please book the small room for us. ", 1000))
	for _, refusal := range []string{
		"Trying to keep the first 111490 tokens when context the overflows. However, the model is loaded with context length of only 32768 tokens",
		"The number of tokens to keep from the initial prompt is greater than the context length.",
		"Cannot truncate prompt with n_keep (15028) >= n_ctx (7424)",
		"", // The prompt is cut in silence.
	} {
		model, _ := compatible(t, func(jsonval.Raw) string { return refusal }, func(body jsonval.Raw) int { return min(quarter(body), 4096) })
		if _, err := model.Chat(t.Context(), long); !errors.Is(err, backend.ErrOverflow) {
			t.Errorf("%q: got %v", refusal, err)
		}
	}
	model, _ := compatible(t, refusesNothing, quarter)
	mustChat(t, model, long)
}

func TestOllamaNativeChat(t *testing.T) {
	var sent atomic.Pointer[backendtest.Request]
	url := serve(t, map[string]http.HandlerFunc{
		"POST /api/show": responds(http.StatusOK, `{"capabilities":["tools"],"template":"{% for m in messages %}{{ m.content }}{% endfor %}"}`),
		"POST /{a}/{b...}": backendtest.Handler(func(request backendtest.Request) backendtest.Response {
			sent.Store(&request)
			return backendtest.Response{Reply: chat.Reply{Content: `{"name":"book","with_arguments":{}}`}}
		}).ServeHTTP,
	})
	for _, name := range []string{"m", "openai:m"} {
		model := open(t, name, backend.Options{BaseURL: url})
		info, err := model.Check(t.Context())
		request := retryRequest()
		request.Messages[3].Role = chat.System
		reply := mustChat(t, model, request)
		got := sent.Load()
		if err != nil || !info.Constrained || reply.Content != `{"name":"book","arguments":{}}` || strings.Contains(string(got.Format), `"arguments"`) ||
			roles(got.Body) != "user assistant tool user " || strings.Contains(string(got.Body), "logprobs") {
			t.Errorf("%s: %+v, %v, sent %s, got %+v", name, info, err, got.Body, reply)
		}
	}
}

func TestOllamaCloud(t *testing.T) {
	t.Setenv("OLLAMA_API_KEY", "secret-key")
	server := backendtest.NewServer(answers)
	defer server.Close()
	model := open(t, "gpt-oss:120b-cloud", backend.Options{BaseURL: server.URL})
	info, err := model.Check(t.Context())
	mustChat(t, model, retryRequest())
	if sent := server.Requests()[0]; err != nil || info.Adaptations != "no structured output" || sent.Format != nil || sent.Header.Get("Authorization") != "Bearer secret-key" {
		t.Errorf("got %+v, %v, and sent %+v", info, err, sent)
	}
	locked := serve(t, map[string]http.HandlerFunc{"/api/version": responds(http.StatusUnauthorized, `{"error":"unauthorized"}`)})
	if _, err := open(t, "m", backend.Options{BaseURL: locked}).Check(t.Context()); !strings.Contains(fmt.Sprint(err), "OLLAMA_API_KEY") {
		t.Errorf("got %v", err)
	}
}

// After 0.24, Ollama reloads a model whenever "shift" differs from the last request's.
func TestQuestionsAboutV1LeaveShiftAlone(t *testing.T) {
	var renders atomic.Int64
	url := serve(t, map[string]http.HandlerFunc{
		"/api/show": responds(http.StatusOK, `{"modelfile":"FROM x"}`),
		"/api/chat": func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); jsonval.Raw(body).Get("shift") != nil {
				t.Errorf("sent %.300s", body)
			}
			renders.Add(1)
			fmt.Fprint(w, `{"_debug_info":{"rendered_template":"all"}}`)
		},
	})
	if mustChat(t, open(t, "openai:m", backend.Options{BaseURL: url}), ask(strings.Repeat("long ", 1000))); renders.Load() == 0 {
		t.Error("nothing checked whether the prompt was cut")
	}
}
