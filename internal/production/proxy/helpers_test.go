package proxy

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"toolmend/internal/backend/backendtest"
	"toolmend/internal/backend/wire"
	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/production/capture"
)

const bookTool = `[{"type":"function","function":{"name":"book","strict":false,"parameters":{"type":"object",` +
	`"properties":{"room":{"type":"string"},"hours":{"type":"integer","maximum":8},"id":{"type":"integer"}},"required":["room"]}}}]`

const (
	good = `{"room":"A","hours":2}`
	bad  = `{"room":"A","hours":20}`
)

// route is one way for a client to ask.
type route struct {
	dialect *dialect
	stream  bool
}

var routes = []route{{ollama, false}, {ollama, true}, {openAI, false}, {openAI, true}}

func (r route) path() string {
	if r.dialect == ollama {
		return "/api/chat"
	}
	return "/v1/chat/completions"
}

func (r route) String() string {
	return fmt.Sprintf("%s,stream=%t", strings.Split(r.path(), "/")[1], r.stream)
}

func (r route) body(text string) string {
	extra := ""
	if r == (route{openAI, true}) {
		extra = `"stream_options":{"include_usage":true},`
	}
	return fmt.Sprintf(`{"model":"m", "stream":%t,%s"x_request":9007199254740993,"messages":[{"role":"user","content":%q,"x_message":1}],"tools":%s}`,
		r.stream, extra, text, bookTool)
}

func eachRoute(t *testing.T, test func(*testing.T, route)) {
	for _, r := range routes {
		t.Run(r.String(), func(t *testing.T) { test(t, r) })
	}
}

type recorder struct {
	sync.Mutex
	exchanges []capture.Exchange
	steps     []capture.Step
}

func (r *recorder) Observe(exchange capture.Exchange) {
	r.Lock()
	defer r.Unlock()
	r.exchanges = append(r.exchanges, exchange)
}

func (r *recorder) Record(step capture.Step) {
	r.Lock()
	defer r.Unlock()
	r.steps = append(r.steps, step)
}

func preset(name string) *config.Policy {
	if policy, ok := config.Preset(name); ok {
		return &policy
	}
	return nil
}

func serve(t testing.TB, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func start(t testing.TB, opts Options) *httptest.Server {
	t.Helper()
	proxy, err := New(opts)
	if err != nil {
		t.Fatal(err)
	}
	return serve(t, proxy)
}

// scripted answers with each response in turn, and then with the last for ever.
func scripted(t testing.TB, responses ...backendtest.Response) *backendtest.Server {
	var turn atomic.Int64
	server := backendtest.NewServer(func(backendtest.Request) backendtest.Response {
		response := responses[min(int(turn.Add(1)), len(responses))-1]
		response.Usage = chat.Usage{PromptTokens: 100, CompletionTokens: 10, LatencyMS: 1}
		return response
	})
	t.Cleanup(server.Close)
	return server
}

func calls(arguments string) backendtest.Response {
	return backendtest.Response{Reply: chat.Reply{Calls: []chat.Call{{Name: "book", Arguments: arguments}}}}
}

func says(text string) backendtest.Response {
	return backendtest.Response{Reply: chat.Reply{Content: text}}
}

func open(t testing.TB, url, body string) *http.Response {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer sk-client-secret")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	return response
}

// received is a response as a client reads it.
type received struct {
	chat.Reply
	status       int
	outcome, raw string
	err          string
}

func (r route) post(t testing.TB, base, body string) received {
	t.Helper()
	response := open(t, base+r.path(), body)
	defer response.Body.Close()
	raw, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	events := jsonLines(bytes.NewReader(raw))
	if response.Header.Get("Content-Type") == openAI.streamType {
		events = serverSentEvents(bytes.NewReader(raw))
	}
	var output wire.Output
	for event, err := range events {
		if err == nil && len(event.data) > 0 && string(event.data) != "[DONE]" {
			_, err = r.dialect.add(&output, event.data)
		}
		if err != nil {
			t.Fatalf("%v in %s", err, raw)
		}
	}
	return received{output.Served(), response.StatusCode, response.Header.Get(OutcomeHeader), string(raw), output.Error}
}

func (r received) arguments() string {
	var all []string
	for _, call := range r.Calls {
		all = append(all, call.Arguments)
	}
	return strings.Join(all, " ")
}
