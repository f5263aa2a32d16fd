package proxy

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/ollama/ollama/api"
	"pgregory.net/rapid"

	"toolmend/internal/backend/ollamatest"
	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/loop"
	"toolmend/internal/proptest"
)

func TestObservingChangesNoByte(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		upstream, sink := scripted(t, calls(bad)), new(recorder)
		proxy, body := start(t, Options{Upstream: upstream.URL, Sink: sink}), r.body("Book")
		direct, proxied := r.post(t, upstream.URL, body), r.post(t, proxy.URL, body)
		proxy.Close() // This waits for the handler, and so for the capture.
		if sent := upstream.Requests()[1]; proxied.raw != direct.raw || string(sent.Body) != body || sent.Header.Get("Authorization") == "" {
			t.Errorf("sent %s, got %s", sent.Body, proxied.raw)
		}
		if len(sink.exchanges) != 1 || string(sink.exchanges[0].Request) != body || string(sink.exchanges[0].Response) != direct.raw {
			t.Errorf("captured %+v", sink.exchanges)
		}
	})
}

func TestOtherRoutesReachTheOneUpstream(t *testing.T) {
	upstream := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host, r.RequestURI) }))
	for _, test := range [][3]string{
		{"", "/api/tags?x=1", "/api/tags?x=1"}, {"/v1", "/v1/models/a%2Fb", "/v1/models/a%2Fb"},
		{"/v1", "/models", "/v1/models"}, {"/llm/v1", "/api/show", "/llm/api/show"},
	} {
		response := open(t, start(t, Options{Upstream: upstream.URL + test[0], Policy: preset("best")}).URL+test[1], "{}")
		got, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if "http://"+string(got) != upstream.URL+test[2] {
			t.Errorf("%v: got %s", test, got)
		}
	}
	for _, address := range []string{"", "ftp://127.0.0.1", "http://ada:hunter2@127.0.0.1:1"} {
		if _, err := New(Options{Upstream: address}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", address, err)
		}
	}
}

func (r route) textChunk(text string) []byte {
	if r.dialect == ollama {
		return ollama.frame(set(nil, "message.content", text))
	}
	return openAI.frame(set([]byte(`{"choices":[{}]}`), "choices.0.delta.content", text))
}

// The upstream never finishes, so the test ends only if text arrives early and hanging up cancels.
func TestTextStreamsAndHangingUpCancels(t *testing.T) {
	for _, policy := range []string{"", "feedback"} {
		for _, r := range []route{{ollama, true}, {openAI, true}} {
			cancelled := make(chan struct{})
			upstream := serve(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				if request.Method != http.MethodPost {
					return
				}
				_, _ = io.Copy(io.Discard, request.Body)
				w.Header().Set("Content-Type", r.dialect.streamType)
				_, _ = w.Write(r.textChunk("Hello"))
				_ = http.NewResponseController(w).Flush()
				<-request.Context().Done()
				close(cancelled)
			}))
			response := open(t, start(t, Options{Upstream: upstream.URL, Policy: preset(policy)}).URL+r.path(), r.body("Hi"))
			if line, err := bufio.NewReader(response.Body).ReadString('\n'); !strings.Contains(line, "Hello") {
				t.Errorf("got %q, %v", line, err)
			}
			response.Body.Close()
			<-cancelled
		}
	}
}

func TestErrorsInMidStream(t *testing.T) {
	for _, r := range []route{{ollama, true}, {openAI, true}} {
		for _, message := range []string{"XML syntax error on line 1", "the runner crashed"} {
			retries := scripted(t, calls(good)).Config.Handler
			upstream := serve(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				if body, _ := readBody(w, request); string(get(body, "stream")) != "true" {
					retries.ServeHTTP(w, request)
					return
				}
				w.Header().Set("Content-Type", r.dialect.streamType)
				_, _ = w.Write(slices.Concat(r.textChunk("Sure. "), r.dialect.frame(r.dialect.errorBody(message))))
			}))
			got := r.post(t, start(t, Options{Upstream: upstream.URL, Policy: preset("feedback")}).URL, r.body("Book"))
			want := [2]string{good, ""}
			if strings.Contains(message, "crashed") {
				want = [2]string{"", message}
			}
			if got.Content != "Sure. " || [2]string{got.arguments(), got.err} != want {
				t.Errorf("%v, %s: got %+v", r, message, got)
			}
		}
	}
}

func TestHoldback(t *testing.T) {
	tools, err := new(contract.Cache).Parse([]byte(bookTool))
	if err != nil {
		t.Fatal(err)
	}
	const call = `{"name": "book", "arguments": {"room": "} A"}}`
	// The bar is where holding back must begin.
	texts := []string{
		"Sure. |<tool_call>" + call, "|" + call, "Here:\n|```json\n" + call + "\n```", "|[" + call + "]", "|[TOOL_CALLS]book[ARGS]{}",
		`|[book(room="A")]`, `|book(room="A")`, "|<function=book>", "Wait |<|python_tag|>", `Half |{"name": "bo`, "|functools[", `|print(book(room="A"))`,
		"Sure.\n|Action: ```json\n[", "|functions.book:0<|tool_call_argument_begin|>", "|book:0<|tool_call_argument_begin|>", "|<｜DSML｜function_calls>",
		"Action: none. Rooms to book: 2 of them!|",
		"I can book a room, or rebook(it) 東京.\n|", "a < b, <b>c</b>, [1], [link](x) and {x}!|", `Data: {"age": 3} and more!|`,
		"```go\nfunc f() {\n\treturn\n}\n```\nDone!|",
	}
	proptest.Check(t, func(t *rapid.T) {
		prose, held, _ := strings.Cut(rapid.SampledFrom(texts).Draw(t, "text"), "|")
		h := holdback{tools: tools}
		for rest := prose + held; rest != ""; {
			size := rapid.IntRange(1, min(len(rest), 12)).Draw(t, "size")
			h.add(rest[:size])
			rest = rest[size:]
		}
		if got := string(h.text[:h.proseEnd]); got != prose {
			t.Fatalf("released %q, want %q", got, prose)
		}
	})
}

func TestRealOllama(t *testing.T) {
	tagged := func(arguments string) string {
		return `<tool_call>{"name": "book", "arguments": ` + arguments + `}</tool_call>`
	}
	const exact = `{"room":"A","id":9007199254740993}`
	server := ollamatest.Start(t)
	weights := ollamatest.ScriptedModel(map[string][]string{
		"@text": {"Hello ", "there"}, "@range": {"Sure. ", tagged(bad)}, "@exact": {tagged(exact)},
		"@malformed": {`<tool_call>{"name": "book", `, `"arguments": {"room": B}}</tool_call>`, "\n", "\n\n"}, ".": {tagged(good)},
	})
	server.Create(t, weights, api.CreateRequest{Model: "m", Template: ollamatest.Template})
	server.Create(t, weights, api.CreateRequest{Model: "strict", Template: ollamatest.Template, Parser: "qwen3"})
	eachRoute(t, func(t *testing.T, r route) {
		sink := new(recorder)
		proxy := start(t, Options{Upstream: server.URL, Policy: preset("feedback"), Sink: sink})
		for i, test := range []struct {
			model, trigger, text, calls string
			outcome                     loop.Outcome
		}{
			{"m", "@text", "Hello there", "", loop.NoCall},
			{"m", "@range", "Sure. ", good, loop.Healed},
			{"m", "@exact", "", exact, loop.Valid},
			{"m", "@malformed", "", good, loop.Healed},
			{"strict", "@malformed", "", good, loop.Healed},
		} {
			got := r.post(t, proxy.URL, strings.Replace(r.body(test.trigger), `"m"`, `"`+test.model+`"`, 1))
			sameArguments := sameCall(chat.Call{Arguments: got.arguments()}, chat.Call{Arguments: test.calls})
			if got.Content != test.text || !sameArguments || len(sink.steps) != i+1 || sink.steps[i].Outcome != test.outcome {
				t.Fatalf("%+v: got %+v", test, got)
			}
			if first := sink.steps[i].Attempts[0].Reply; test.model == "m" && test.trigger == "@malformed" && !strings.Contains(first.Swallowed, `{"room": B}`) {
				t.Errorf("the swallowed call was not recovered: %+v", first)
			}
		}
	})
}
