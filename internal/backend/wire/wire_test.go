package wire

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/tools"
	"pgregory.net/rapid"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
	"toolmend/internal/proptest"
)

func TestRecover(t *testing.T) {
	const call, swallow = `{"name": "f", "arguments": {"b": 1.0, "a": "x"}}`, "="
	f := func(arguments string) []chat.Call { return []chat.Call{{Name: "f", Arguments: arguments}} }
	served, written := f(`{"a":"x","b":1}`), `{"b":1.0,"a":"x"}`
	for name, test := range map[string]struct {
		reply                     chat.Reply
		raw, arguments, swallowed string
	}{
		"no log probabilities": {chat.Reply{Calls: served}, "", served[0].Arguments, ""},
		"trailing prose":       {chat.Reply{Calls: served}, "<tool_call>" + call + "</tool_call> I set {b}.", written, ""},
		"invented result":      {chat.Reply{Calls: served}, "<tool_call>" + call + `</tool_call>{"name": "Ada", "age": 3}`, written, ""},
		"wrapped":              {chat.Reply{Calls: served}, `{"tool_calls": [{"function": ` + call + `}]}`, written, ""},
		"arguments in string":  {chat.Reply{Calls: f(`{"a":1}`)}, `{"name": "f", "arguments": "{\"a\": 1}"}`, `{"a":1}`, ""},
		"name outside":         {chat.Reply{Calls: f(`{"name":"Ada","n":1e19}`)}, `[TOOL_CALLS]f[ARGS]{"name": "Ada", "n": 10000000000000000001}`, `{"name":"Ada","n":10000000000000000001}`, ""},
		"XML":                  {chat.Reply{Calls: served}, "<function=f><parameter=a>{\"name\": </parameter></function>", served[0].Arguments, ""},
		"draft in thinking":    {chat.Reply{Thinking: `try {"name": "g" né`, Calls: served}, "<think>\ntry {\"name\": \"g\" n" + Lost + Lost + "\n</think>" + call, written, ""},
		"second call is shown": {chat.Reply{Content: `; {"name": "g", "arguments": {}}`, Calls: served}, call + `; {"name": "g", "arguments": {}}`, written, ""},
		"lost characters":      {chat.Reply{Calls: f(`{"é":"東京"}`)}, `{"name": "f", "arguments": {"` + Lost + `": "` + Lost + `京"}}`, `{"é":"東京"}`, ""},
		"text":                 {chat.Reply{Content: "你好"}, Lost + Lost + "好<|im_end|>", "", ""},
		"text after thinking":  {chat.Reply{Thinking: "Hm", Content: "a"}, "<|channel|>analysis<|message|>Hm<|end|><|start|>assistant<|channel|>final<|message|>a<|return|>", "", ""},
		"only thinking":        {chat.Reply{Thinking: "Hm"}, "<think>Hm</think>\n", "", ""},
		"held bracket":         {chat.Reply{Content: "1 "}, "1 <", "", ""},
		"dropped after text":   {chat.Reply{Thinking: "Hm", Content: "Voilà. "}, "Hm</think>Voil" + Lost + ". <tool_call>{oops", "", "<tool_call>{oops"},
		"unknown in batch":     {chat.Reply{Calls: served}, `[{"name": "g", "arguments": {}}, ` + call + "]", "", swallow},
		"no arguments":         {chat.Reply{Calls: served}, call + `{"name": "f"}`, "", swallow},
		"unfinished batch":     {chat.Reply{Calls: served}, call + `{"na`, "", swallow},
		"repeated key":         {chat.Reply{Calls: f(`{"a":2}`)}, `{"name": "f", "arguments": {"a": 1, "a": 2}}`, "", swallow},
		"other arguments":      {chat.Reply{Calls: f(`{"a":2}`)}, call, "", swallow},
		"renamed outside":      {chat.Reply{Calls: f(`{}`)}, `<tool_call>f_v2 {}`, "", swallow},
		"XML batch cut":        {chat.Reply{Calls: served}, "<function=f></function><function=f><par", "", swallow},
	} {
		got, arguments := Recover(test.reply, test.raw, []chat.Tool{{Name: "f"}}), ""
		for _, call := range got.Calls {
			arguments += call.Arguments
		}
		if test.swallowed == swallow {
			test.swallowed = test.raw
		}
		if arguments != test.arguments || got.Swallowed != test.swallowed || got.Content != test.reply.Content {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

// Whatever Ollama's own generic parser makes of a batch, its calls stay exactly if all were written well.
func TestRecoverAgainstOllamasParser(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		var objects, want []string
		sound := true
		for range rapid.IntRange(1, 3).Draw(t, "calls") {
			name := rapid.SampledFrom([]string{"book", "book", "book", "book_v2", "nope"}).Draw(t, "name")
			arguments := fmt.Sprintf(`{"z":%d,"a":%s}`, rapid.Int64().Draw(t, "z"), jsonval.Encode(rapid.StringMatching(`[x-z{}"\\é ]{0,6}`).Draw(t, "a")))
			if rapid.IntRange(0, 4).Draw(t, "broken") == 0 {
				arguments, sound = strings.Replace(arguments, `"z"`, "z", 1), false
			}
			sound = sound && name == "book"
			objects, want = append(objects, fmt.Sprintf(`{"name": %q, "arguments": %s}`, name, arguments)), append(want, arguments)
		}
		raw := "<tool_call>[" + strings.Join(objects, ", ") + ",]</tool_call>"
		parsed, _ := tools.NewParserWithTag([]api.Tool{{Function: api.ToolFunction{Name: "book"}}}, "<tool_call>").Add(raw)
		var reply chat.Reply
		for _, call := range parsed {
			reply.Calls = append(reply.Calls, chat.Call{Name: call.Function.Name, Arguments: call.Function.Arguments.String()})
		}
		got := Recover(reply, raw, []chat.Tool{{Name: "book"}})
		if !sound && (got.Swallowed != raw || got.Calls != nil) || sound && len(got.Calls) != len(want) {
			t.Fatalf("%s gave %+v", raw, got)
		}
		for i, call := range got.Calls {
			if call.Arguments != want[i] {
				t.Fatalf("%s gave %+v", raw, got)
			}
		}
	})
}

func TestRecoverText(t *testing.T) {
	const raw = `{"name": "f", "arguments": {}}`
	if got := RecoverText(chat.Reply{Calls: []chat.Call{{Name: "f"}}}, raw); got.Content != raw || got.Calls != nil {
		t.Errorf("got %+v", got)
	}
}

func TestAdapt(t *testing.T) {
	const eitherOr = `{{ range .Messages }}{{ if ne .Role "system" }}[{{ if .Content }}{{ .Content }}{{ else if .ToolCalls }}` +
		`<c>{{ range .ToolCalls }}{{ .Function.Name }}={{ .Function.Arguments }};{{ end }}</c>{{ end }}]{{ end }}{{ end }}`
	known := OllamaTemplateTraits("", eitherOr)
	turn := func(content string, arguments ...string) chat.Message {
		message := chat.Message{Role: chat.Assistant, Content: content}
		for _, text := range arguments {
			message.Calls = append(message.Calls, chat.Call{Name: "f", Arguments: text})
		}
		return message
	}
	result, system := chat.Message{Role: chat.ToolRole, Content: "no"}, chat.Message{Role: chat.System, Content: "fix"}
	for _, test := range []struct {
		traits   TemplateTraits
		messages []chat.Message
		want     string
	}{
		{known, []chat.Message{turn("", ""), result}, "assistant::f{} tool(f):no"},
		{known, []chat.Message{turn("", `{}`, `{a`), result}, "assistant:<c>f={};f={a;</c> tool(f):no"},
		{known, []chat.Message{turn("", `{"n":9007199254740993}`)}, `assistant:<c>f={"n":9007199254740993};</c>`},
		{known, []chat.Message{turn("Hi"), turn("", `{}`)}, "assistant:Hi\n\n<c>f={};</c>"},
		{known, []chat.Message{{Role: chat.Assistant, Calls: []chat.Call{{Arguments: "<c>oops"}}}}, "assistant:<c>oops"},
		{known, []chat.Message{system, turn("Hi"), system}, "system:fix assistant:Hi user:fix"},
		{OllamaTemplateTraits("qwen3-coder", ""), []chat.Message{turn("Hi"), system}, "assistant:Hi user:fix"},
		{OllamaTemplateTraits("gemma4", ""), []chat.Message{turn("Hi"), system}, "assistant:Hi system:fix"},
		{TemplateTraits{}, []chat.Message{turn("Hi"), turn("", `{}`)}, "assistant:Hi:f{}"},
		{TemplateTraits{}, []chat.Message{turn("", `[1]`), result, {Role: chat.User, Content: "fix"}},
			"assistant:<tool_call>\n{\"name\": \"f\", \"arguments\": [1]}\n</tool_call> user:<tool_response>\nno\n</tool_response>\n\nfix"},
	} {
		before := jsonval.Encode(test.messages)
		var turns []string
		for _, message := range test.traits.Adapt(test.messages) {
			text := string(message.Role)
			if message.ToolName != "" {
				text += "(" + message.ToolName + ")"
			}
			text += ":" + message.Content
			for _, call := range message.Calls {
				text += ":" + call.Name + call.Arguments
			}
			turns = append(turns, text)
		}
		if got := strings.Join(turns, " "); got != test.want || jsonval.Encode(test.messages) != before {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestAcceptedSchema(t *testing.T) {
	for schema, want := range map[string]string{
		`true`: emptySchema,
		`{"properties": {"a": {"pattern": "x"}}}`:                                         `{"properties": {"a": {"pattern": "x"}}}`,
		`{"type":["object","null"],"properties":{"z":true,"no":false,"a":{"minimum":1}}}`: `{"type":"object","properties":{"z":{},"a":{"minimum":1}}}`,
		`{"properties":{"a":{"required":true,"description":3,"anyOf":[false,true]}}}`:     `{"properties":{"a":{"anyOf":[{}]}},"required":["a"]}`,
	} {
		got := Tools([]chat.Tool{{Parameters: []byte(schema)}}, true)[0].Function.Parameters
		if err := json.Unmarshal(got, new(api.ToolFunctionParameters)); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v", schema, got, err)
		}
	}
}

func TestStreamedCallsAreJoined(t *testing.T) {
	for _, pieces := range [][]string{
		{`"index":0,"id":"a","function":{"name":"f","arguments":"{"}`, `"index":1,"id":"b","function":{"name":"g","arguments":"[]"}`, `"index":0,"function":{"arguments":"}"}`},
		{`"index":0,"id":"a","function":{"name":"f","arguments":"{}"}`, `"index":0,"id":"b","function":{"name":"g","arguments":"[]"}`},
		{`"function":{"name":"f","arguments":"{"}`, `"function":{"arguments":"}"}`, `"function":{"name":"g","arguments":[]}`},
	} {
		var output Output
		for _, piece := range pieces {
			if _, err := output.AddOpenAI([]byte(`{"choices":[{"delta":{"tool_calls":[{` + piece + `}]}}]}`)); err != nil {
				t.Fatal(err)
			}
		}
		if got := output.Served().Calls; len(got) != 2 || got[0].Name+got[0].Arguments+got[1].Name+got[1].Arguments != "f{}g[]" {
			t.Errorf("%s: got %+v", pieces, got)
		}
	}
}

func FuzzOutput(f *testing.F) {
	f.Add(`{"message":{"content":"a","thinking":"é","tool_calls":[{"function":{"name":"f","arguments":{"k":[1]}}}]},"logprobs":[{"token":"é a{\"name\":\"f\",\"arguments\":{\"k\":[1.0]}}"}],"done":true}`)
	f.Add(`{"choices":[{"delta":{"content":"a"},"logprobs":{"content":[{"token":"a<tool_call>{"}]}}]}`)
	f.Fuzz(func(t *testing.T, chunk string) {
		for _, add := range []func(*Output, []byte) (Delta, error){(*Output).AddOllama, (*Output).AddOpenAI} {
			var output Output
			if _, err := add(&output, []byte(chunk)); err != nil {
				continue
			}
			served := output.Served()
			got := Recover(served, output.Raw(), nil)
			if !strings.Contains(output.Raw(), got.Swallowed) || len(got.Calls) != len(served.Calls) && got.Calls != nil {
				t.Errorf("%+v became %+v", served, got)
			}
		}
	})
}
