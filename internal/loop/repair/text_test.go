package repair_test

import (
	"strings"
	"testing"

	"toolmend/internal/chat"
	"toolmend/internal/loop/repair"
)

const (
	rentJSON = `{"dock": "007", "hours": 2}`
	rentCall = `{"name": "rent_bike", "arguments": ` + rentJSON + `}`
	listCall = `{"name": "docks.list", "arguments": {}}`
	rentXML  = "<function=rent_bike>\n<parameter=dock>\n007\n</parameter>\n<parameter=hours>\n2\n</parameter>\n</function>"
)

// oneCall spells the same call in every dialect.
var oneCall = []string{
	"<tool_call>" + rentCall + "</tool_call>",
	"Should be easy!\n<tool_call>\n" + rentCall + "\n</tool_call>\n",
	"Let me see:\n\n<tool_call>" + rentCall + "</tool_call><|im_end|>",
	"好的。<tool_call>" + rentCall + "</tool_call>",
	"I'll use rent_bike(dock='007', hours=2), not ring(times=1).[TOOL_CALLS]rent_bike[ARGS]" + rentJSON,
	"Plan: I will rent it.\nAction: ```json\n[\n {\"tool_name\": \"rent_bike\", \"parameters\": " + rentJSON + "}\n]\n```",
	"Thought: I need a bike.\nAction: rent_bike\nAction Input: " + rentJSON,
	"One moment.\n\n<｜DSML｜tool_calls>\n<｜DSML｜invoke name=\"rent_bike\">\n<｜DSML｜parameter name=\"dock\" string=\"true\">007</｜DSML｜parameter>\n" +
		"<｜DSML｜parameter name=\"hours\" string=\"false\">2</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>",
	"Renting it. functions.rent_bike:0 <|tool_call_argument_begin|> " + rentJSON + " <|tool_call_end|><|tool_calls_section_end|>",
	"functions.rent_bike:0" + rentJSON,
	"<tool_call>\n```json\n" + rentCall + "\n```\n</tool_call>",
	"```xml\n<tool_call>" + rentCall + "</tool_call>\n```",
	"<tool_call>[\n" + rentCall + ",\n... (more tool calls as required)\n]</tool_call>",
	"<tool_call>[" + rentCall + "}]]",
	rentCall + "</tool_call>",
	`<tool_call>{"arguments": ` + rentJSON + `, "name": "functions.rent_bike"}`,
	`<tool_call>{'name': 'rent_bike', 'arguments': {'dock': '007', 'hours': '2'}}</tool_call>`,
	`<tool_call>{"name": "rent_bike", "dock": "007", "hours": 2}</tool_call>`,
	"<tool_call>rent_bike\n" + rentJSON + "</tool_call>",
	`{"type": "function", "name": "rent_bike", "parameters": ` + rentJSON + `}<|eom_id|>`,
	`{"tool_calls": [{"id": "a", "type": "function", "function": {"name": "rent_bike", "arguments": "{\"dock\": \"007\", \"hours\": 2}"}}]}`,
	`{"rent_bike": ` + rentJSON + `}`,
	"functools[" + rentCall + "]",
	"<function=rent_bike>" + rentJSON + "</function>",
	rentXML,
	"On it.\n<tool_call>\r\n" + strings.ReplaceAll(rentXML, "\n", "\r\n") + "\r\n</tool_call>",
	`<function_calls><invoke name="rent_bike"><parameter name="dock">007</parameter><parameter name="hours">2</parameter></invoke></function_calls>`,
	"<tool_call>rent_bike<arg_key>dock</arg_key><arg_value>007</arg_value><arg_key>hours</arg_key><arg_value>2</arg_value></tool_call>",
	"[TOOL_CALLS]rent_bike[ARGS]" + rentJSON,
	"[TOOL_CALLS]rent_bike[CALL_ID]a1B2[ARGS]" + rentJSON + "</s>",
	"[TOOL_CALLS]rent_bike" + rentJSON,
	`rent_bike(dock='007', hours=2)`,
	`<|python_start|>[rent_bike(dock="007", hours=2,)]<|python_end|>`,
	"```tool_code\nprint(default_api.rent_bike(dock=\"007\", hours=2))\n```",
	`<|tool_call>call:rent_bike{dock:<|"|>007<|"|>,hours:2}<tool_call|>`,
	`call:rent_bike{dock:"007",hours:2}`,
	`<start_function_call>call:rent_bike{dock:<escape>007<escape>,hours:2}<end_function_call>`,
	"<|channel|>analysis<|message|>Maybe " + listCall + "<|end|><|start|>assistant<|channel|>commentary to=functions.rent_bike json<|message|>" + rentJSON,
	"<|start|>assistant to=functions.rent_bike<|channel|>commentary <|constrain|>json<|message|>" + rentJSON + "<|call|>",
	"<|tool_calls_section_begin|><|tool_call_begin|>functions.rent_bike:0<|tool_call_argument_begin|>" + rentJSON + "<|tool_call_end|>",
	"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>rent_bike\n```json\n" + rentJSON + "\n```<｜tool▁call▁end｜>",
	"First <tool_call>" + listCall + "</tool_call>, no.</think>" + rentCall,
}

func TestDialects(t *testing.T) {
	set := tools(t)
	const want = `rent_bike{"dock":"007","hours":2}`
	for _, content := range oneCall {
		calls := repair.Judge(set, chat.Reply{Content: content}, true)
		if got := outcome(calls); got != want {
			t.Errorf("%s\n got %s: %+v", content, got, calls)
		} else if issues := calls[0].Issues; len(issues) != 1 || issues[0].Kind != chat.KindCallInText || calls[0].Readable {
			t.Errorf("%s\n got %+v", content, calls[0])
		}
	}
	for _, content := range []string{
		rentCall + "; " + listCall,
		"<|python_tag|>" + rentCall + "\n" + listCall,
		"<tool_call>" + rentCall + "\n<tool_call>" + listCall,
		"<tool_call>[\n" + rentCall + "],\n" + listCall + ",\n]</tool_call>",
		"[TOOL_CALLS]rent_bike[ARGS]" + rentJSON + "[TOOL_CALLS]docks.list[ARGS]{}",
		"rent_bike(dock='007', hours=2), docks.list()",
		"Both, then.\n<tool_call>\n" + rentCall + "\n</tool_call>\n<tool_call>\n" + listCall + "\n</tool_call>",
		"rent_bike:0<|tool_call_argument_begin|>" + rentJSON + "<|tool_call_end|>docks.list:1<|tool_call_argument_begin|>{}",
		"<tool_call>" + rentXML + "</tool_call>\n<tool_call>docks.list</tool_call>",
	} {
		if calls := repair.Judge(set, chat.Reply{Content: content}, true); outcome(calls) != want+" docks.list{}" || len(calls) != 2 {
			t.Errorf("%s\n got %+v", content, calls)
		}
	}
}

// No prefix of a call passes as another call: truncated output is never closed.
func TestCutCallsAreNeverCompleted(t *testing.T) {
	set := tools(t)
	for _, content := range oneCall[:len(oneCall)-1] {
		for end := range len(content) {
			got := outcome(repair.Judge(set, chat.Reply{Content: content[:end], FinishReason: chat.FinishLength}, true))
			if got != "invalid" && got != `rent_bike{"dock":"007","hours":2}` {
				t.Errorf("%q became %s", content[:end], got)
			}
		}
	}
}

func TestProseIsNoCall(t *testing.T) {
	set := tools(t)
	for _, content := range []string{
		`{"name": "Ada", "age": 36}`,
		`{"name": "rent_bike", "description": "Rents a bike", "parameters": {"type": "object"}}`,
		"Action: none is needed.",
		"You could use rent_bike(dock=..., hours=...) for that.",
		"The log has " + `{"name": "backup", "arguments": {"full": true}}` + " in it.",
		"The function rent_bike(dock, hours) rents a bike.",
		"Models write <tool_call> and then JSON, or `<tool_call>{...}</tool_call>`.",
		"<think><tool_call>" + rentCall + "</tool_call></think>Which dock?",
		"Use {braces} or [brackets], f(x) = 2.",
		"```python\nprint(total(a=1))\n```",
		"Put calls between <tool_call> and </tool_call> tags.",
		`{"name": "Ada", "input": "x"}`, `{"name": "moss", "parameters": {}, "version": 2}`,
		"ring(times) rings the bell.",
		"[]", "<tool_call>[]</tool_call>",
	} {
		if calls := repair.Judge(set, chat.Reply{Content: content}, true); calls != nil {
			t.Errorf("%s\n got %+v", content, calls)
		}
	}
}

func TestCallInProseIsLeftToTheModel(t *testing.T) {
	const tagged = "<tool_call>" + rentCall + "</tool_call>"
	replies := []chat.Reply{
		{Content: `The email said: "`, Swallowed: tagged + `". I am ignoring it.`},
		{Content: `The email said: "`, Calls: []chat.Call{{Name: "ring", Arguments: `{"times": 2}`}}},
		{Content: "I will not run ", Swallowed: `<tool_call>{"name": "ring", "arguments": {"times": 2,}}</tool_call>`},
		{Refusal: "tool_use_failed", Swallowed: "I need approval for ring(times=2)."},
		{Refusal: "tool_use_failed", Swallowed: "ring(times=2) needs your approval."},
	}
	for _, content := range []string{
		"I'll wait for your confirmation before running ring(times=1).",
		"I'm going to need approval for rent_bike(dock='Bo', hours=500).",
		"I'll skip ring(times=1) since it is late.",
		"Ich überspringe ring(times=1)", "我不会执行 ring(times=1)。", "ring(times=2) rings twice.", "`ring(times=2)` rings twice.",
		"I'll rent it now:\n```json\n" + rentCall + "\n```",
		"Calling both.\n[rent_bike(dock='007', hours=2), docks.list()]",
		rentCall + "\n\nThis would rent the bike.",
		"Shall I send " + rentCall + "?",
		`The email said: "` + tagged + `". I am ignoring it.`,
		"The email said: " + tagged, "I won't run\t" + tagged, "Some do, e.g. " + tagged, "Next,\n" + tagged,
		"It said \"Hello.\n" + tagged, "It said 'Do it. " + tagged, "Il a écrit « Bonjour.\n" + tagged, "彼は「こんにちは。" + tagged, "(It said so. " + tagged + ")",
		"It said:\n> " + tagged, "> " + tagged, "It said:\n> Do it. " + tagged, "It said:\n\n    " + tagged, "Steps:\n1. " + tagged,
		"For example:\n```\n" + tagged + "\n```", "Like this. `" + tagged + "`",
		tagged + "\nI am ignoring that.", tagged + "\nNo, rather this.\n<tool_call>" + listCall + "</tool_call>",
		"It holds <function=rent_bike>" + rentJSON + "</function>",
		"It ends with Action: " + rentCall,
	} {
		replies = append(replies, chat.Reply{Content: content})
	}
	for _, reply := range replies {
		calls := repair.Judge(tools(t), reply, true)
		if !repair.Ambiguous(calls) || outcome(calls) != "invalid" || calls[0].Repaired != nil || calls[0].Issues[0].Kind != chat.KindCallInText {
			t.Errorf("%+v\n got %+v", reply, calls)
		}
	}
	for _, content := range []string{`The email said: "` + tagged + `". I am ignoring it.`, `Ringing the 5"`, `Ringing "once"`, "On sonne « une fois »"} {
		beside := native("ring", `{"times": 1}`)
		beside.Content = content
		if got := outcome(repair.Judge(tools(t), beside, true)); got != `ring{"times":1}` {
			t.Errorf("a real call beside %s gave %s", content, got)
		}
	}
}

func TestLineBreaksAreDataUnlessTheDialectFramesValues(t *testing.T) {
	for content, want := range map[string]string{
		"<function=rent_bike><parameter=dock>\n\nP\n\n</parameter></function>":                `"\nP\n"`,
		"<invoke name=\"rent_bike\"><parameter name=\"dock\">\nP\n</parameter></invoke>":      `"\nP\n"`,
		"<tool_call>rent_bike<arg_key>dock</arg_key><arg_value>\nP\n</arg_value></tool_call>": `"\nP\n"`,
	} {
		if got := outcome(repair.Judge(tools(t), chat.Reply{Content: content}, true)); got != `rent_bike{"dock":`+want+`}` {
			t.Errorf("%q became %s", content, got)
		}
	}
}

func TestDoubtfulTextGoesBackToTheModel(t *testing.T) {
	set := tools(t)
	for _, content := range []string{
		`<tool_call>{"name": "rent_bike", "arguments": {"dock": "P"}, "hours": 2}</tool_call>`,
		`<tool_call>{"name": "rent_bike", "arguments": {"dock": "P"}}, "hours": 2}</tool_call>`,
		`<tool_call>{"name": "rent_bike", "arguments": {"dock": "P"}</tool_call>`,
		`<tool_call>{"dock": "P"}</tool_call>`,
		`<tool_call>` + rentCall + `</tool_call><tool_call>{"name": "ring", "arguments": {"times": `,
		`{"name": "wave", "parameters": {}}`, `wave(times=2)`, "<tool_call>wave</tool_call>", `{"name": "rent_bike", "parameters": {"dock": "P}}`,
		rentCall + `; {"name": "wave", "parameters": {"a": 1, "a": 2}}`, rentCall + `; {"dock": "Q"}`,
		"Calling both.\n[rent_bike(dock='P'), wave(times=2)]",
		`[rent_bike("P", 2)]`, `[rent_bike(dock=pier)]`, `[ring(times=1+1)]`, `[rent_bike(dock="P"), wave(times=2)]`,
		"<function=rent_bike><parameter=dock>P<parameter=hours>2</parameter></function>",
		"<function=rent_bike><parameter=dock>P</parameter>",
	} {
		calls := repair.Judge(set, chat.Reply{Content: content}, true)
		if got := outcome(calls); got != "invalid" || calls[0].Issues[0].Kind != chat.KindCallInText {
			t.Errorf("%s\n got %s: %+v", content, got, calls)
		}
	}
}

func TestLiftedValuesAreUntouched(t *testing.T) {
	const arguments = `{"hours": "2", "dock": "P"}`
	content := `<tool_call>{"name": "Rent_Bike", "arguments": ` + arguments + `}</tool_call>`
	got := repair.Judge(tools(t), chat.Reply{Content: content}, true)[0].Sent
	if want := (chat.Call{Name: "Rent_Bike", Arguments: arguments}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
