package backend_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ollama/ollama/api"

	"toolmend/internal/backend"
	"toolmend/internal/backend/ollamatest"
	"toolmend/internal/chat"
)

func tagged(name, arguments string) string {
	return `<tool_call>{"name": "` + name + `", "arguments": ` + arguments + `}</tool_call>`
}

var scripts = map[string][]string{
	"@valid":     {tagged("book", `{"room": "A", "id": 9007199254740993, "hours": 3.0}`)},
	"@list":      {"<tool_call>[\n{\"name\": \"book\", \"arguments\": {\"room\": \"L\"}},\n]</tool_call>"},
	"@text":      {"Which ", "room?"},
	"@malformed": {tagged("book", `{"room": B}`), "\n", "\n\n", "\n\n\n"},
	"@unknown":   {"One moment. ", tagged("reserve", `{"room": "C"}`)},
	"@renamed":   {tagged("book_v2", `{"room": "D"}`)},
	"@batch":     {tagged("book", `{"room": "E"}`), tagged("book", `{"room": 'F'}`)},
	"@accent":    {`<tool_call>{"name": "book", "arguments": {"room": "caf`, "\xc3", "\xa9", `", "id": 9007199254740995}}</tool_call>`},
	"@lossy":     {`<tool_call>{"name": "book", "arguments": {"room": `, "\xd0", "\xb6", `G}}</tool_call>`},
	"@cut":       {`<tool_call>{"name": "book", "arguments": {"room": "`, "ab ", "cd ", "ab "},
	"@repeat":    {"again ", "again "},
	"@format":    {`{"room": "H"}`},
	".":          {tagged("book", `{"room": "healed"}`)},
}

var book = chat.Tool{Name: "book", Parameters: json.RawMessage(`{"type":"object","properties":{"room":{"type":"string"}},"required":["room"]}`)}

func ask(text string, history ...chat.Message) chat.Request {
	return chat.Request{
		Messages: append(history, chat.Message{Role: chat.User, Content: text}),
		Tools:    []chat.Tool{book},
		Options:  chat.Options{MaxTokens: 50},
	}
}

func open(t testing.TB, name string, opts backend.Options) backend.Backend {
	t.Helper()
	model, err := backend.Open(name, opts)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func mustChat(t *testing.T, model chat.Model, request chat.Request) chat.Reply {
	t.Helper()
	reply, err := model.Chat(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func arguments(reply chat.Reply) string {
	var all []string
	for _, call := range reply.Calls {
		all = append(all, call.Name+call.Arguments)
	}
	return strings.Join(all, " ")
}

func TestRealOllama(t *testing.T) {
	server := ollamatest.Start(t)
	weights := ollamatest.ScriptedModel(scripts)
	server.Create(t, weights, api.CreateRequest{Model: "generic", Template: ollamatest.Template})
	server.Create(t, weights, api.CreateRequest{Model: "strict", Template: ollamatest.Template, Parser: "qwen3"})
	server.Create(t, weights, api.CreateRequest{Model: "plain", Template: "{{ .Prompt }}"})
	server.Create(t, weights, api.CreateRequest{Model: "narrow", Template: ollamatest.Template, Parameters: map[string]any{"num_ctx": 256}})
	opts := backend.Options{BaseURL: server.URL, Timeout: time.Minute, Concurrency: 4}

	for route, prefix := range map[string]string{"native": "", "v1": "openai:"} {
		model := open(t, prefix+"generic", opts)
		t.Run(route+"/check", func(t *testing.T) { checkModels(t, prefix, opts) })
		t.Run(route+"/turns", func(t *testing.T) { checkTurns(t, model, prefix == "") })
		t.Run(route+"/accepts", func(t *testing.T) { checkAccepted(t, model) })
		t.Run(route+"/overflow", func(t *testing.T) { checkOverflow(t, open(t, prefix+"narrow", opts)) })
	}
	t.Run("native/parser error", func(t *testing.T) { checkParserError(t, open(t, "strict", opts), true) })
	t.Run("v1/parser error", func(t *testing.T) { checkParserError(t, open(t, "openai:strict", opts), false) })
	t.Run("renderer", func(t *testing.T) {
		server.Create(t, weights, api.CreateRequest{Model: "gemma", Renderer: "gemma4", Parser: "gemma4"})
		info, err := open(t, "gemma", opts).Check(t.Context())
		if err != nil || info.DroppedParameters != "description nullable properties required type" || info.DroppedKeywords != "$defs anyOf enum:non-string" {
			t.Errorf("got %+v, %v", info, err)
		}
	})
	t.Run("native chat", func(t *testing.T) { checkNativeChat(t, server, opts) })
}

// strictJinja refuses what Mistral's older templates refuse. Its prompt ends with the last message.
const strictJinja = `{%- if tools %}{{ tools | tojson }}{% endif %}
{%- for message in messages %}
{%- if message.role == "system" and not loop.first %}{{ raise_exception("System message must be at the beginning.") }}{% endif %}
{%- if message.role == "user" and not loop.first and messages[loop.index0 - 1].role == "tool" %}{{ raise_exception("conversation roles must alternate") }}{% endif %}
{{ message.role }}: {{ message.content }}
{%- for call in message.tool_calls %}<tool_call>{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}</tool_call>{% endfor %}
{%- endfor %}`

func checkNativeChat(t *testing.T, server ollamatest.Server, opts backend.Options) {
	server.Create(t, ollamatest.ScriptedJinjaModel(scripts, strictJinja), api.CreateRequest{Model: "jinja"})
	if shown, err := server.Client.Show(t.Context(), &api.ShowRequest{Model: "jinja"}); err != nil {
		t.Fatal(err)
	} else if shown.Template != strictJinja {
		t.Skip("this Ollama does not use Jinja templates")
	}
	for _, name := range []string{"jinja", "openai:jinja"} {
		model := open(t, name, opts)
		if info, err := model.Check(t.Context()); err != nil || !info.Constrained || info.Adaptations != "an assistant turn after tool results" {
			t.Errorf("%s: got %+v, %v", name, info, err)
		}
		request := retryRequest()
		request.Messages[3].Role, request.Options.MaxTokens = chat.System, 200
		request.Format = []byte(`{"type":"object","properties":{"name":{"const":"book"},"arguments":{"const":1}},"required":["name","arguments"],"additionalProperties":false}`)
		if got := strings.Join(strings.Fields(mustChat(t, model, request).Content), ""); !strings.Contains(got, `{"name":"book","arguments":1}`) {
			t.Errorf("%s under a schema: got %s", name, got)
		}
		if request.Format = nil; arguments(mustChat(t, model, request)) != `book{"room":"healed"}` {
			t.Errorf("%s: got %+v", name, mustChat(t, model, request))
		}
	}
}

func checkModels(t *testing.T, prefix string, opts backend.Options) {
	info, err := open(t, prefix+"generic", opts).Check(t.Context())
	if err != nil || info.Name != prefix+"generic" || info.Server != backend.OllamaServer || info.ServerVersion == "" ||
		len(info.Digest) != 64 || info.Quantization != "F16" || info.TemplateHash == "" || !info.StripsSchemas || info.Constrained ||
		info.DroppedKeywords+info.DroppedParameters+info.Adaptations != "" {
		t.Errorf("got %+v, %v", info, err)
	}
	for name, want := range map[string]error{"absent": backend.ErrNoModel, "plain": backend.ErrNoTools} {
		if _, err := open(t, prefix+name, opts).Check(t.Context()); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
}

func checkTurns(t *testing.T, model chat.Model, native bool) {
	whole := func(trigger string) string { return strings.TrimSpace(strings.Join(scripts[trigger], "")) }
	for _, test := range []struct{ trigger, content, calls, swallowed string }{
		{"@valid", "", `book{"room":"A","id":9007199254740993,"hours":3.0}`, ""},
		{"@list", "", `book{"room":"L"}`, ""},
		{"@text", "Which room?", "", ""},
		{"@malformed", "", "", whole("@malformed")},
		{"@unknown", "One moment. ", "", scripts["@unknown"][1]},
		{"@renamed", "", "", whole("@renamed")},
		{"@batch", "", "", whole("@batch")},
		{"@accent", "", `book{"room":"café","id":9007199254740995}`, ""},
	} {
		reply := mustChat(t, model, ask(test.trigger))
		if reply.Content != test.content || arguments(reply) != test.calls || reply.Swallowed != test.swallowed ||
			reply.FinishReason == chat.FinishLength || reply.Usage.PromptTokens == 0 || reply.Usage.LatencyMS <= 0 {
			t.Errorf("%s: got %+v", test.trigger, reply)
		}
	}
	if reply := mustChat(t, model, ask("@lossy")); native && reply.Swallowed != whole("@lossy") {
		t.Errorf("a character split over tokens: got %+v", reply)
	}
	if reply := mustChat(t, model, ask("@cut")); reply.FinishReason != chat.FinishLength || !strings.Contains(reply.Swallowed, `"ab cd ab `) {
		t.Errorf("cut at the cap: got %+v", reply)
	}
	if reply := mustChat(t, model, ask("@repeat")); reply.FinishReason != chat.FinishLength {
		t.Errorf("repetition: got %+v", reply)
	}
	constrained := ask("@format")
	constrained.Format = book.Parameters
	if reply := mustChat(t, model, constrained); reply.Content != whole("@format") {
		t.Errorf("under a schema: got %+v", reply)
	}
}

func checkAccepted(t *testing.T, model chat.Model) {
	for _, call := range []chat.Call{
		{Name: "book", Arguments: `{"room": B`}, {Name: "book", Arguments: `[1]`}, {Name: "book", Arguments: `{"id": 1e999}`},
		{Name: "book"}, {Arguments: "<tool_call>book it"},
	} {
		request := ask("Try again.", chat.Message{Role: chat.User, Content: "Book"},
			chat.Message{Role: chat.Assistant, Calls: []chat.Call{call}}, chat.Message{Role: chat.ToolRole, Content: "Wrong"})
		if reply, err := model.Chat(t.Context(), request); err != nil || arguments(reply) != `book{"room":"healed"}` {
			t.Errorf("after %+v: got %+v, %v", call, reply, err)
		}
	}
	request := ask("@list")
	request.Options.Think = new(true)
	request.Tools = append(request.Tools, chat.Tool{Name: "odd", Parameters: json.RawMessage(
		`{"type":["object","null"],"properties":{"a":true,"b":{"type":"string","required":true},"c":{"anyOf":[false,{"properties":{"d":true}}]}}}`)})
	if reply, err := model.Chat(t.Context(), request); err != nil || len(reply.Calls) != 1 {
		t.Errorf("an odd schema: got %+v, %v", reply, err)
	}
}

func checkOverflow(t *testing.T, model chat.Model) {
	long := ask("@valid", chat.Message{Role: chat.User, Content: strings.Repeat("the task ", 100)}, chat.Message{Role: chat.Assistant, Content: "Yes"})
	rambling := ask("@cut")
	rambling.Options.MaxTokens = 1000
	mustChat(t, model, ask("@valid"))
	for _, request := range []chat.Request{long, ask(strings.Repeat("the task ", 100) + "@valid"), rambling} {
		if reply, err := model.Chat(t.Context(), request); !errors.Is(err, backend.ErrOverflow) || !strings.Contains(err.Error(), "--num-ctx") {
			t.Errorf("got %+v, %v", reply, err)
		}
	}
}

// The script goes on after the parser has failed, which is what hangs Ollama 0.24.
func checkParserError(t *testing.T, model chat.Model, native bool) {
	var requests sync.WaitGroup
	for _, trigger := range slices.Repeat([]string{"@malformed", "@renamed"}, 2) {
		requests.Go(func() {
			reply, err := model.Chat(t.Context(), ask(trigger))
			switch {
			case err != nil:
				t.Errorf("%s: %v", trigger, err)
			case trigger == "@renamed" && arguments(reply) != `book_v2{"room":"D"}`,
				trigger == "@malformed" && (reply.Refusal == "" || native && reply.Swallowed != scripts[trigger][0]):
				t.Errorf("%s: got %+v", trigger, reply)
			}
		})
	}
	requests.Wait()
}
