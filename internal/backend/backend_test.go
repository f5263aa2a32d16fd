package backend_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"toolmend/internal/backend"
	"toolmend/internal/backend/backendtest"
	"toolmend/internal/backend/wire"
	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

const patience = 200 * time.Millisecond

func answers(backendtest.Request) backendtest.Response {
	return backendtest.Response{Reply: chat.Reply{Calls: []chat.Call{{Name: "book", Arguments: `{"room":"A"}`}}}}
}

// serve starts a scripted server, with some of its routes replaced.
func serve(t testing.TB, routes map[string]http.HandlerFunc) string {
	mux := http.NewServeMux()
	mux.Handle("/", backendtest.Handler(answers))
	for pattern, handler := range routes {
		mux.Handle(pattern, handler)
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func responds(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// pick lists the values at some dotted paths of a request.
func pick(body jsonval.Raw, paths string) string {
	var values []jsonval.Raw
	for path := range strings.FieldsSeq(paths) {
		values = append(values, body.Get(strings.Split(path, ".")...))
	}
	return string(jsonval.List(values...))
}

func TestParseAddress(t *testing.T) {
	for address, want := range map[string]string{
		"box": "http://box:11434", "http://box": "http://box", "'box:9'\r\n": "http://box:9", "0.0.0.0": "http://127.0.0.1:11434",
		":9": "http://127.0.0.1:9", "::1": "http://[::1]:11434", "[::]:9": "http://[::1]:9", "https://box/llm/": "https://box/llm",
	} {
		if got, err := backend.ParseAddress(address, "11434"); err != nil || got.String() != want {
			t.Errorf("%q: got %v, %v, want %s", address, got, err, want)
		}
	}
}

func TestWhatIsSentToOllama(t *testing.T) {
	server := backendtest.NewServer(answers)
	defer server.Close()
	request := ask("Book", chat.Message{Role: chat.Assistant, Calls: []chat.Call{{ID: "1", Name: "book", Arguments: `{"z":9007199254740993,"a":1}`}}},
		chat.Message{Role: chat.ToolRole, CallID: "1", Content: "ok"})
	request.Tools[0].Parameters = []byte(`{"type":"object","properties":{"room":{"pattern":"^A$"}}}`)
	request.Options = chat.Options{Seed: 3, MaxTokens: 9, NumCtx: 512}
	mustChat(t, open(t, "m", backend.Options{BaseURL: server.URL}), request)
	got := pick(server.Requests()[0].Body,
		"truncate shift stream options tools.0.function.parameters.properties messages.0.tool_calls.0.function.arguments messages.1.tool_name")
	const want = `[false,false,false,{"num_ctx":512,"num_predict":9,"seed":3,"temperature":0},{"room":{"pattern":"^A$"}},{"z":9007199254740993,"a":1},"book"]`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestWhoIsAtFault(t *testing.T) {
	for _, test := range []struct {
		status   int
		body     string
		requests int64
		// refused means that the model is blamed, and cause is what an error must wrap.
		refused bool
		cause   error
	}{
		{500, `{"error":"error parsing tool call: raw='{\"a\":', err=unexpected end"}`, 1, true, nil},
		{500, `{"error":{"message":"Failed to parse input at pos 3: <tool_call>{"}}`, 1, true, nil},
		{500, `{"error":"tool 'x' not found"}`, 1, true, nil},
		{200, "{\"message\":{\"content\":\"Hi\"}}\n{\"error\":\"XML syntax error on line 2\"}\n", 1, true, nil},
		{400, `{"error":{"message":"Failed to call a function.","code":"tool_use_failed","failed_generation":"<function=book>{}"}}`, 1, true, nil},
		{200, `{"error":{"message":"tool call validation failed","code":"tool_use_failed","failed_generation":"book{"}}`, 1, true, nil},
		{400, `{"error":"invalid tool call arguments"}`, 1, false, nil},
		{400, `{"error":{"message":"request (3224 tokens) exceeds the available context size (2048 tokens)"}}`, 1, false, backend.ErrOverflow},
		{400, `{"message":"This model's maximum context length is 4096 tokens"}`, 1, false, backend.ErrOverflow},
		{400, `{"error":"m does not support tools"}`, 1, false, backend.ErrNoTools},
		{404, `{"error":"model 'm' not found"}`, 1, false, backend.ErrNoModel},
		{500, `{"error":"context deadline exceeded"}`, 4, false, nil},
		{500, `{"error":"an error was encountered while running the model: unexpected EOF"}`, 4, false, nil},
		{200, ``, 4, false, nil},
		{200, `{}`, 4, false, nil},
		{200, `<html>`, 4, false, nil},
		{200, "{\"message\":{\"content\":\"a\"}}\n{\"message\":{\"content\":\"b\"}}\n", 4, false, nil},
		{200, strings.Repeat(" ", wire.MaxReplyBytes+1), 1, false, nil},
	} {
		var requests atomic.Int64
		handler := func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			responds(test.status, test.body)(w, r)
		}
		url := serve(t, map[string]http.HandlerFunc{"/api/chat": handler, "/v1/chat/completions": handler})
		for _, name := range []string{"m", "openai:m"} {
			reply, err := open(t, name, backend.Options{BaseURL: url, Patience: patience}).Chat(t.Context(), ask("Hi"))
			if sent := requests.Swap(0); sent != test.requests || (err == nil) != test.refused || (reply.Refusal != "") != test.refused ||
				test.cause != nil && !errors.Is(err, test.cause) {
				t.Errorf("%s, %.80s: %d requests gave %+v, %v", name, test.body, sent, reply, err)
			}
		}
	}
}

func TestRestartLosesNothing(t *testing.T) {
	first := backendtest.NewServer(answers)
	model := open(t, "m", backend.Options{BaseURL: first.URL, Patience: 5 * time.Second})
	mustChat(t, model, ask("Hi"))
	first.Close()
	second := &http.Server{Handler: backendtest.Handler(answers)}
	defer second.Close()
	time.AfterFunc(patience, func() {
		if listener, err := net.Listen("tcp", first.Listener.Addr().String()); err == nil {
			_ = second.Serve(listener)
		}
	})
	mustChat(t, model, ask("Hi"))
}

func TestDeadServerIsWaitedForOnce(t *testing.T) {
	server := backendtest.NewServer(func(backendtest.Request) backendtest.Response {
		return backendtest.Response{Status: http.StatusBadGateway}
	})
	model := open(t, "m", backend.Options{BaseURL: server.URL, Patience: patience})
	_, err := model.Chat(t.Context(), ask("Hi"))
	waited := len(server.Requests())
	if _, again := model.Chat(t.Context(), ask("Hi")); err == nil || again == nil || waited < 2 || len(server.Requests()) != waited+1 {
		t.Errorf("%d requests, then %d: %v", waited, len(server.Requests())-waited, err)
	}
	server.Close()
	for _, name := range []string{"m", "openai:m"} {
		model := open(t, name, backend.Options{BaseURL: server.URL, Patience: patience})
		_, checked := model.Check(t.Context())
		if _, err := model.Chat(t.Context(), ask("Hi")); !errors.Is(err, backend.ErrNoServer) || !errors.Is(checked, backend.ErrNoServer) {
			t.Errorf("%s: got %v and %v", name, checked, err)
		}
	}
}

func TestHungServerIsUnloaded(t *testing.T) {
	for _, curable := range []bool{true, false} {
		var unloads atomic.Int64
		healthy := backendtest.Handler(answers)
		model := open(t, "m", backend.Options{Timeout: patience, Concurrency: 3, BaseURL: serve(t, map[string]http.HandlerFunc{
			"/api/generate": func(http.ResponseWriter, *http.Request) { unloads.Add(1) },
			"/api/chat": func(w http.ResponseWriter, r *http.Request) {
				if curable && unloads.Load() > 0 {
					healthy.ServeHTTP(w, r)
					return
				}
				_, _ = io.Copy(io.Discard, r.Body)
				<-r.Context().Done()
			},
		})})
		var requests sync.WaitGroup
		for range 3 {
			requests.Go(func() {
				if _, err := model.Chat(t.Context(), ask("Hi")); (err == nil) != curable {
					t.Errorf("curable %t: got %v", curable, err)
				}
			})
		}
		requests.Wait()
	}
}

func TestCancelEndsTheWait(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	url := serve(t, map[string]http.HandlerFunc{"/api/chat": func(w http.ResponseWriter, _ *http.Request) {
		cancel()
		w.WriteHeader(http.StatusServiceUnavailable)
	}})
	if _, err := open(t, "m", backend.Options{BaseURL: url}).Chat(ctx, ask("Hi")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestCredentialsAreSentAndNeverQuoted(t *testing.T) {
	url := serve(t, map[string]http.HandlerFunc{"/v1/chat/completions": func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		responds(http.StatusBadRequest, "bad "+password+strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")+r.URL.RawQuery)(w, r)
	}})
	for _, opts := range []backend.Options{
		{BaseURL: url, APIKey: "hunter2\n"}, {BaseURL: strings.Replace(url, "//", "//ada:hunter2@", 1)}, {BaseURL: url + "/v1?key=hunter2"},
	} {
		_, err := open(t, "openai:m", opts).Chat(t.Context(), ask("Hi"))
		if got := fmt.Sprint(err); strings.Contains(got, "hunter2") || strings.Contains(got, "YWRh") || !strings.Contains(got, "[hidden]") {
			t.Errorf("got %v", err)
		}
	}
}

func TestPull(t *testing.T) {
	var pulled atomic.Bool
	url := serve(t, map[string]http.HandlerFunc{
		"/api/show": func(w http.ResponseWriter, _ *http.Request) {
			if !pulled.Load() {
				w.WriteHeader(http.StatusNotFound)
			}
			fmt.Fprint(w, `{"capabilities":["tools","thinking"],"modelfile":"FROM x\nPARSER qwen3-coder\n"}`)
		},
		"/api/pull": func(w http.ResponseWriter, _ *http.Request) {
			pulled.Store(true)
			for _, done := range []int{50, 51, 100} {
				fmt.Fprintf(w, `{"status":"pulling ab","total":100000000,"completed":%d000000}`+"\n", done)
			}
		},
	})
	if _, err := open(t, "m", backend.Options{BaseURL: url}).Check(t.Context()); !errors.Is(err, backend.ErrNoModel) || !strings.Contains(err.Error(), "--pull") {
		t.Errorf("got %v", err)
	}
	var progress bytes.Buffer
	info, err := open(t, "m", backend.Options{BaseURL: url, Pull: true, Progress: &progress}).Check(t.Context())
	if err != nil || !info.Thinks || !info.Constrained || progress.String() != "m: pulling ab: 50% of 100 MB\nm: pulling ab: 100% of 100 MB\n" {
		t.Errorf("got %+v, %v, %q", info, err, &progress)
	}
}

func TestLlamaServer(t *testing.T) {
	template, completion := "{{ tools }}", `"stop"}],"timings":{"prompt_ms":2,"predicted_ms":3}}`
	var sent []byte
	model := open(t, "openai:any", backend.Options{BaseURL: serve(t, map[string]http.HandlerFunc{
		"/v1/models": responds(http.StatusOK, `{"data":[{"id":"m","owned_by":"llamacpp","meta":{"size":1}}]}`),
		"/props": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"build_info":"b1","chat_template":%q,"default_generation_settings":{"n_ctx":100}}`, template)
		},
		"/v1/chat/completions": func(w http.ResponseWriter, r *http.Request) {
			if sent, _ = io.ReadAll(r.Body); bytes.Contains(sent, []byte(`"system"`)) {
				responds(http.StatusInternalServerError, `{"error":{"message":"System message must be at the beginning."}}`)(w, r)
				return
			}
			fmt.Fprint(w, `{"choices":[{"message":{"content":"{}"},"finish_reason":`, completion)
		},
	})})
	if info, err := model.Check(t.Context()); err != nil || info.Server != backend.LlamaServer || !info.Constrained || info.StripsSchemas || info.Digest == "" {
		t.Errorf("got %+v, %v", info, err)
	}
	request := ask("Hi")
	request.Format, request.Messages = []byte(`{"type":"object"}`), append(request.Messages, chat.Message{Role: chat.System, Content: "Fix it"})
	reply := mustChat(t, model, request)
	got := pick(sent, "tool_choice tools.0.type response_format.json_schema.schema messages.0.content")
	if reply.Usage.LatencyMS != 5 || got != `["none","function",{"type":"object"},"Hi\n\nFix it"]` {
		t.Errorf("sent %s, got %+v", got, reply)
	}
	completion = `"length"}],"usage":{"prompt_tokens":90,"completion_tokens":10}}`
	if _, err := model.Chat(t.Context(), ask("Hi")); !errors.Is(err, backend.ErrOverflow) {
		t.Errorf("a full context: got %v", err)
	}
	template = "{{ messages }}"
	if _, err := model.Check(t.Context()); !errors.Is(err, backend.ErrNoTools) {
		t.Errorf("a template without tools: got %v", err)
	}
}

func TestOtherServerListsItsModels(t *testing.T) {
	opts := backend.Options{BaseURL: serve(t, map[string]http.HandlerFunc{
		"/v1/models": responds(http.StatusOK, `{"data":[{"id":"qwen"}]}`), "/api/version": http.NotFound,
	})}
	if info, err := open(t, "openai:qwen", opts).Check(t.Context()); err != nil || info != (chat.ModelInfo{Name: "openai:qwen", Server: backend.OtherServer}) {
		t.Errorf("got %+v, %v", info, err)
	}
	if _, err := open(t, "openai:qwem", opts).Check(t.Context()); !errors.Is(err, backend.ErrNoModel) || !strings.Contains(err.Error(), `"qwen"`) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkChat includes the server's share of HTTP, since both are in one process.
func BenchmarkChat(b *testing.B) {
	var tokens []string
	for text := tagged("book", `{"room": "Quarterly planning", "people": ["ada@example.com"], "at": "2025-03-04T10:00:00Z", "minutes": 30}`); text != ""; {
		size := min(3, len(text))
		tokens, text = append(tokens, fmt.Sprintf(`{"token":%q,"logprob":-0.0123456789,"bytes":[97,98,99]}`, text[:size])), text[size:]
	}
	model := open(b, "m", backend.Options{BaseURL: serve(b, map[string]http.HandlerFunc{"/api/chat": responds(http.StatusOK,
		`{"message":{"content":"","tool_calls":[{"function":{"name":"book","arguments":`+
			`{"at":"2025-03-04T10:00:00Z","minutes":30,"people":["ada@example.com"],"room":"Quarterly planning"}}}]},`+
			`"done":true,"logprobs":[`+strings.Join(tokens, ",")+`]}`)})})
	b.ReportAllocs()
	for b.Loop() {
		if reply, err := model.Chat(b.Context(), ask("Book")); err != nil || len(reply.Calls) != 1 {
			b.Fatal(reply, err)
		}
	}
}
