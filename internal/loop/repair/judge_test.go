package repair_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/repair"
)

const testTools = `[
{"name": "rent_bike", "parameters": {"type": "object", "additionalProperties": false, "required": ["dock"], "properties": {
  "dock": {"type": "string"}, "hours": {"type": "integer"}, "deposit": {"type": "number"}, "withLock": {"type": "boolean"},
  "frame": {"enum": ["step_through", "cargo", "A-", "1-5"]}, "gears": {"enum": [3, 7]},
  "notes": {"type": "array", "items": {"type": "string"}},
  "riders": {"type": "array", "items": {"$ref": "#/$defs/rider"}},
  "until": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
  "code": {"type": ["string", "integer"]},
  "spot": {"type": "array", "prefixItems": [{"type": "string"}, {"type": "number"}]},
  "extras": {"type": "object", "additionalProperties": {"type": "integer"}},
  "pay": {"oneOf": [
    {"type": "object", "required": ["card"], "properties": {"card": {"type": "integer"}}},
    {"type": "object", "required": ["cash"], "properties": {"cash": {"type": "number"}}}]}},
  "$defs": {"rider": {"type": "object", "required": ["age"], "properties": {"age": {"type": "integer"}, "name": {"type": "string"}}}}}},
{"name": "docks.list"},
{"name": "ring", "parameters": {"type": "object", "required": ["times"], "properties": {"times": {"type": "integer"}}}},
{"name": "honk", "parameters": {"type": "object", "required": ["times"], "properties": {"times": {"type": "integer"}}}, "toolmend": {"strict": true}},
{"name": "quote", "parameters": {"type": "object", "properties": {
  "ticker": {"type": "string", "pattern": "^[A-Z]{1,5}$"}, "label": {"type": "string"}}},
 "toolmend": {"normalize": {"ticker": {"trim": true, "upper": true, "remove": "$"}, "label": {"lower": true}}}}
]`

func tools(t testing.TB) *contract.Set {
	t.Helper()
	var set contract.Set
	if err := json.Unmarshal([]byte(testTools), &set); err != nil {
		t.Fatal(err)
	}
	return &set
}

func native(name, arguments string) chat.Reply {
	return chat.Reply{Calls: []chat.Call{{Name: name, Arguments: arguments}}}
}

// outcome spells a judgement: the calls that pass after repair, or else the verdict.
func outcome(calls []repair.Call) string {
	if verdict := repair.VerdictOf(calls); verdict == repair.Invalid || verdict == repair.NoCall {
		return string(verdict)
	}
	var parts []string
	for _, call := range calls {
		for _, final := range call.Final() {
			arguments, _ := jsonval.Object(final.Arguments)
			parts = append(parts, final.Name+jsonval.Encode(arguments))
		}
	}
	return strings.Join(parts, " ")
}

func TestArgumentsAreRepaired(t *testing.T) {
	set := tools(t)
	for sent, want := range map[string]string{
		// Syntax.
		`{dock: 'Pier', withLock: True, until: None,}`:        `{"dock":"Pier","until":null,"withLock":true}`,
		"{\"dock\": \"P\" // near\n, /* two */ \"hours\": 2}": `{"dock":"P","hours":2}`,
		"{\"dock\": \"P\"\n \"hours\": 2,, \"deposit\": .5}":  `{"deposit":0.5,"dock":"P","hours":2}`,
		`{“dock”: “Pier”}`:                                    `{"dock":"Pier"}`,
		`{"dock": "\d+ \w"}`:                                  `{"dock":"\\d+ \\w"}`,
		`{"dock": "King\'s"}`:                                 `{"dock":"King's"}`,
		`{'dock': 'King's "X"'}`:                              `{"dock":"King's \"X\""}`,
		`{'dock': '\ud83d\udeb2 \xe9'}`:                       `{"dock":"🚲 é"}`,
		`{"dock": "the "old", red one", "hours": 1}`:          `{"dock":"the \"old\", red one","hours":1}`,
		`{"dock": "called "Pier""}`:                           `{"dock":"called \"Pier\""}`,
		`{"dock": "a 26" wheel"}`:                             `{"dock":"a 26\" wheel"}`,
		`{"dock": "P", "dock": "P"}`:                          `{"dock":"P"}`,
		`{"dock": "P", "notes": ("a", "b")}`:                  `{"dock":"P","notes":["a","b"]}`,
		`{"dock": "P", "notes": "["a", "b"]"}`:                `{"dock":"P","notes":["a","b"]}`,
		"```json\n{\"dock\": \"P\"}\n```":                     `{"dock":"P"}`,
		`{"dock": "名叫"码头"的"}`:                                 `{"dock":"名叫\"码头\"的"}`,
		`{"dock": "P"}}</tool_call><|im_end|>`:                `{"dock":"P"}`,
		`{}{"dock": "P"}`:                                     `{"dock":"P"}`,
		`rent_bike(dock="P")`:                                 `{"dock":"P"}`,
		`{"dock": "P"}, {"dock": "Q", "hours": "2"}`:          `{"dock":"P"} rent_bike{"dock":"Q","hours":2}`,
		`{"dock": "P", "hours": 9007199254740993123,}`:        `{"dock":"P","hours":9007199254740993123}`,
		// Quoted values.
		`{"dock": "7", "hours": " 2 ", "deposit": "-1.50", "withLock": "FALSE"}`: `{"deposit":-1.50,"dock":"7","hours":2,"withLock":false}`,
		`{"dock": "P", "hours": "9007199254740993123", "code": "12"}`:            `{"code":"12","dock":"P","hours":9007199254740993123}`,
		`{"dock": "P", "riders": "[{'age': '9'}]", "until": "4"}`:                `{"dock":"P","riders":[{"age":9}],"until":4}`,
		`{"dock": "P", "spot": ["1", "2"], "extras": {"bell": "1"}}`:             `{"dock":"P","extras":{"bell":1},"spot":["1",2]}`,
		`{"dock": "P", "pay": {"cash": "2.5"}, "gears": "7", "until": "null"}`:   `{"dock":"P","gears":7,"pay":{"cash":2.5},"until":null}`,
		// Spelling, null and wrappers.
		`{"Dock": "P", "with-lock": true, "frame": "Step Through"}`:          `{"dock":"P","frame":"step_through","withLock":true}`,
		`{"dock": "P", "hours": null, "riders": [{"AGE": 9, "name": null}]}`: `{"dock":"P","riders":[{"age":9}]}`,
		`{"dock": "P", "hours": null, "until": null}`:                        `{"dock":"P","until":null}`,
		`{"name": "rent_bike", "arguments": "{\"dock\": \"P\"}"}`:            `{"dock":"P"}`,
		`{"type": "object", "properties": {"dock": {"value": "P"}}}`:         `{"dock":"P"}`,
		`{"rent_bike": {"args": {"dock": "P", "notes": {"items": ["a"]}}}}`:  `{"dock":"P","notes":["a"]}`,
		`[{"dock": "P"}]`: `{"dock":"P"}`,
	} {
		calls := repair.Judge(set, native("rent_bike", sent), true)
		if got := outcome(calls); got != "rent_bike"+want || len(calls[0].Repairs) == 0 {
			t.Errorf("%s\n got %s by %q\nwant %s", sent, got, calls[0].Repairs, want)
		}
	}
}

func TestDoubtfulArgumentsGoBackToTheModel(t *testing.T) {
	set := tools(t)
	for _, sent := range []string{
		`{"dock": "P"`, `{"dock": "P", "notes": ["a"}`, `{"dock": "P", "hours": }`, `{"dock": Pier}`,
		`{"dock": "P", "dock": "Q"}`, `{"dock": "P", "hours": 1,000}`, `{"dock": "P", "hours": 010}`,
		`{"dock": "P", "deposit": NaN}`, `{"dock": "P", "deposit": 1/2}`, `{"dock": "P", "withLock": tru}`,
		`{"dock": "P", "notes": ["a", ...]}`, "{\"dock\": \"P\", // ... and so on\n}", `{"dock": "P", "notes": ["a" "b"]}`,
		`{"dock": "P", "notes": ["a",, "b"]}`, `{"dock": "P", "notes": ("a")}`, `{"dock": "P", "notes": ["a "b", "c" d"]}`,
		`{"dock": "\omega", "code": "\frac{1}{x}"}`, `{"dock": "\times", "notes": ["\sigma"]}`,
		`{"dock": "C:\new\dir"}`, `{"dock": "say "P", "code": "x"}`, `{"dock": "P, "code": "x"}`,
		`{"dock": "P"}, "hours": 2}`, `{"dock": "P"} And Q too.`, `{"dock": "P"}{"dock": "P"}`, `{"dock": "P"}{"hours": 2}`,
		`{"dock": "P"}{"dock": "Q`, `[]`, `null`,
		`{"dock": "P", "hours": "2h"}`, `{"dock": "P", "hours": "1.000"}`, `{"dock": "P", "hours": "1,000"}`, `{"dock": "P", "hours": "007"}`,
		`{"dock": "P", "hours": ""}`, `{"dock": "P", "hours": "2 # or 3"}`, `{"dock": "P", "hours": 2.5}`, `{"dock": "P", "hours": true}`,
		`{"dock": "P", "withLock": "1"}`, `{"dock": "P", "withLock": 1}`, `{"dock": "P", "withLock": "on"}`,
		`{"dock": 7}`, `{"dock": null}`, `{"dock": "P", "notes": "a"}`, `{"dock": "P", "notes": "[\"a\""}`, `{"dock": "P", "notes": [null]}`,
		`{"dock": "P", "frame": "a"}`, `{"dock": "P", "frame": "15"}`, `{"dock": "P", "frame": "carg"}`,
		`{"dock": "P", "Dock": "Q"}`, `{"DOCK": "P", "Dock": "Q"}`, `{"dock": "P", "helmet": null}`,
		`{"except": {"dock": "P"}}`, `{"arguments": {"dock": "P"}, "hours": 2}`, `{"name": "ring", "arguments": {"dock": "P"}}`,
		`{"dock": "P", "hours": {"value": 2, "unit": "days"}}`,
	} {
		if got := outcome(repair.Judge(set, native("rent_bike", sent), true)); got != "invalid" {
			t.Errorf("%s became %s", sent, got)
		}
	}
	if got := outcome(repair.Judge(set, native("ring", `{"times": 1}{"times": 2}`), true)); got != "invalid" {
		t.Errorf("a second object that also fits another tool became %s", got)
	}
}

func TestUnescapedBackslashCastsDoubtOnOtherCalls(t *testing.T) {
	reply := chat.Reply{Calls: []chat.Call{{Name: "rent_bike", Arguments: `{"dock": "\omega"}`}, {Name: "rent_bike", Arguments: `{"dock": "\frac"}`}}}
	if got := outcome(repair.Judge(tools(t), reply, true)); got != "invalid" {
		t.Errorf("got %s", got)
	}
}

func TestCaseIsMendedOnlyWhereItMeansNothing(t *testing.T) {
	for pair, mended := range map[[2]string]bool{
		{"MW", "mW"}: false, {"mw", "MW"}: false, {"Mb", "MB"}: false, {"gb", "GB"}: false, {"MBps", "Mbps"}: false,
		{"Mb/s", "MB/s"}: false, {"MWH", "mWh"}: false, {"Gib", "GiB"}: false, {"5M", "5m"}: false, {"T", "t"}: false,
		{"PA", "pA"}: false, {"POWER_MW", "power_mW"}: false,
		{"HIGH", "high"}: true, {"usd", "USD"}: true, {"us", "US"}: true, {"On", "on"}: true, {"kwh", "kWh"}: true, {"ios", "iOS"}: true,
		{"TYPE_B", "type_b"}: true, {"IN_PROGRESS", "inProgress"}: true, {"Medium", "medium"}: true, {"p1", "P1"}: true,
	} {
		var set contract.Set
		if err := json.Unmarshal([]byte(`[{"name": "f", "parameters": {"properties": {"unit": {"enum": ["`+pair[1]+`"]}}}}]`), &set); err != nil {
			t.Fatal(err)
		}
		if got := outcome(repair.Judge(&set, native("f", `{"unit": "`+pair[0]+`"}`), true)); (got != "invalid") != mended {
			t.Errorf("%s for %s: %s", pair[0], pair[1], got)
		}
	}
}

func TestStrictModeAndNormalisers(t *testing.T) {
	set := tools(t)
	for _, test := range []struct{ name, sent, want string }{
		{"honk", `{"times": "2"}`, "invalid"},
		{"honk", `{"arguments": {"times": 2}}`, "invalid"},
		{"Honk", `{'times': 2,}`, `honk{"times":2}`},
		{"quote", `{"ticker": " $acme ", "label": "Mine"}`, `quote{"label":"Mine","ticker":"ACME"}`},
		{"quote", `{"ticker": "ACME", "label": "Mine"}`, `quote{"label":"Mine","ticker":"ACME"}`},
		{"quote", `{"ticker": "toolong"}`, "invalid"},
	} {
		if got := outcome(repair.Judge(set, native(test.name, test.sent), true)); got != test.want {
			t.Errorf("%s %s: got %s, want %s", test.name, test.sent, got, test.want)
		}
	}
}

func TestPartialRepairIsNamedAndKeepsTheID(t *testing.T) {
	reply := chat.Reply{Calls: []chat.Call{{ID: "c7", Name: "RentBike", Arguments: `{"riders": [{"age": "9"}, {"age": "8"}],}`}}}
	call := repair.Judge(tools(t), reply, true)[0]
	if want := []string{"tool name", "trailing comma", "quoted number: riders[].age"}; !slices.Equal(call.Repairs, want) {
		t.Errorf("repairs %q, want %q", call.Repairs, want)
	}
	if call.Tool != "rent_bike" || call.Repaired[0].ID != "c7" || len(call.Remaining) != 1 || call.Remaining[0].Field != "dock" {
		t.Errorf("got %+v", call)
	}
	if call := repair.Judge(tools(t), reply, false)[0]; call.Repaired != nil || call.Repairs != nil {
		t.Errorf("repaired without being asked: %+v", call)
	}
}

func TestWholeReplyIssues(t *testing.T) {
	const ring = `{"name": "ring", "arguments": {"times": 2}}`
	kept := []chat.Call{{Name: "ring", Arguments: `{"times":2}`}}
	set := tools(t)
	for _, test := range []struct {
		reply chat.Reply
		// want has each call's tool and the kind of its first issue.
		want string
	}{
		{chat.Reply{}, "(unknown):unparsed"},
		{chat.Reply{Refusal: "failed to parse JSON"}, "(unknown):unparsed"},
		{chat.Reply{Content: "Well, well, well", FinishReason: "length"}, "(unknown):truncated"},
		{chat.Reply{Content: "<think>" + ring, FinishReason: "length"}, "(unknown):truncated"},
		{chat.Reply{Content: "<tool_call>" + ring[:38], FinishReason: "length"}, "ring:truncated"},
		{chat.Reply{Content: "<tool_call>" + ring[:38]}, "ring:call_in_text"},
		{chat.Reply{Content: "<tool_call>[" + ring + ",", FinishReason: "length"}, "ring:call_in_text (unknown):truncated"},
		{chat.Reply{Content: "<tool_call>ring twice please</tool_call>"}, "ring:call_in_text"},
		{chat.Reply{Content: "<tool_call></tool_call>"}, "(unknown):call_in_text"},
		{chat.Reply{Calls: []chat.Call{{Name: "ring"}}, FinishReason: "length"}, "ring:truncated"},
		{chat.Reply{Calls: kept, FinishReason: "length"}, "ring:"},
		{chat.Reply{Calls: kept, Content: "<tool_call>" + ring + "</tool_call>"}, "ring:"},
		{chat.Reply{Calls: kept, Content: "<tool_call>docks.list()</tool_call>"}, "ring: docks.list:call_in_text"},
		{chat.Reply{Swallowed: "<tool_call>[\n" + ring + ",\n]</tool_call>"}, "ring:"},
		{chat.Reply{Swallowed: ring, Refusal: "error parsing tool call"}, "ring:"},
		{chat.Reply{Swallowed: `<tool_call>{"name": "ring", "arguments": {"times": "2"}}`}, "ring:type"},
		{chat.Reply{Swallowed: `<tool_call>{"name": "ring", "arguments": {"times": 2,}}`}, "ring:malformed_json"},
		{chat.Reply{Swallowed: `<tool_call>{"name": "ring", "arguments": {"times": two}}`}, "ring:malformed_json"},
		{chat.Reply{Swallowed: `<tool_call>{"name": "wave", "arguments": {}}`}, "(unknown):unknown_tool"},
		{chat.Reply{Swallowed: "<tool_call>" + ring[:38], FinishReason: "length"}, "ring:truncated"},
		{chat.Reply{Swallowed: "<tool_call>[]</tool_call>"}, "(unknown):unparsed"},
		{chat.Reply{Swallowed: "<tool_call>[]</tool_call>", Content: "Hello!"}, ""},
		{chat.Reply{Swallowed: "<tool_call>"}, "(unknown):malformed_json"},
		{chat.Reply{Calls: kept, Swallowed: `<tool_call>[` + ring + `, {"name": "wave", "arguments": {}}]`}, "ring: (unknown):unknown_tool"},
		{chat.Reply{Swallowed: `[{"name": "ring", "arguments": {"times": x}}, ` + ring + "]"}, "ring:malformed_json ring:"},
	} {
		var parts []string
		for _, call := range repair.Judge(set, test.reply, false) {
			part := call.Tool + ":"
			if !call.Valid() {
				part += string(call.Issues[0].Kind)
			}
			parts = append(parts, part)
		}
		if got := strings.Join(parts, " "); got != test.want {
			t.Errorf("%+v\n got %s\nwant %s", test.reply, got, test.want)
		}
	}
}

func TestProse(t *testing.T) {
	for content, want := range map[string]string{
		"<think>Ask?</think>\nDone. <think>more</think>": "Done.",
		"the template opened it</think>Which dock?":      "Which dock?",
		"Hm. <think>never closed":                        "Hm.",
		"Use `<think>` if a < b [sic]":                   "Use `<think>` if a < b [sic]",
	} {
		if got := repair.Prose(content); got != want {
			t.Errorf("Prose(%q) = %q, want %q", content, got, want)
		}
	}
}

func TestTooManyValuesAreRefusedInEverySpelling(t *testing.T) {
	notes := func(count int) string { return `[` + strings.Repeat(`"a",`, count-1) + `"a"]` }
	for name, reply := range map[string]func(notes string) chat.Reply{
		"JSON":   func(notes string) chat.Reply { return native("rent_bike", `{"dock":"A","notes":`+notes+`}`) },
		"Python": func(notes string) chat.Reply { return native("rent_bike", `{'dock':'A','notes':`+notes+`}`) },
		"text": func(notes string) chat.Reply {
			return chat.Reply{Content: `<tool_call>{"name":"rent_bike","arguments":{"dock":"A","notes":` + notes + `}}</tool_call>`}
		},
	} {
		for count, refused := range map[int]bool{1000: false, jsonval.MaxValues: true} {
			if verdict := repair.VerdictOf(repair.Judge(tools(t), reply(notes(count)), true)); (verdict == repair.Invalid) != refused {
				t.Errorf("%s with %d values is %s", name, count, verdict)
			}
		}
	}
}
