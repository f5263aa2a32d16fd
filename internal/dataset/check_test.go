package dataset

import (
	"path/filepath"
	"strings"
	"testing"
)

func refusal(t *testing.T, files ...string) string {
	t.Helper()
	dir := folder(t, files...)
	_, err := load(dir)
	if err == nil {
		return "no error"
	}
	return strings.ReplaceAll(err.Error(), dir+string(filepath.Separator), "")
}

func TestBadCasesAreRefusedWithLineAndCause(t *testing.T) {
	with := func(members string) string { return `{"id": "b", ` + hello + `, ` + members + `}` }
	message := func(members string) string { return `{"id": "b", "messages": [{` + members + `}]}` }
	expect := func(members string) string { return with(`"expect": {` + members + `}`) }
	arguments := func(value string) string {
		return expect(`"calls": [{"name": "book_court", "arguments": ` + value + `}]`)
	}
	fixture := func(members string) string { return with(`"fixtures": [{` + members + `}]`) }
	for _, test := range [][2]string{
		{`{"id": "b",`, "invalid JSON"},
		{`[["a list"]]`, "must be an object, not a list"},
		{"{\"id\": \"caf\xe9\"}", "byte 0xE9 is not valid UTF-8"},
		{`{"id": "a", ` + hello + `}`, `duplicate id "a", first used at cases.jsonl:1`},
		{`{` + hello + `}`, `the case has no "id"`},
		{with(`"meta": [` + strings.Repeat("0,", maxJSONTokens) + `0]`), "more than the limit of 500000 keys"},
		{`{"id": true}`, "id: must be text or a number"},
		{`{"id": "b", "messages": []}`, `the case has no "messages"`},
		{with(`"expcet": {}`), `unknown key "expcet": did you mean "expect"?`},
		{with(`"Expect": {}`), `unknown key "Expect": did you mean "expect"?`},
		{with(`"mustPass": true`), `unknown key "mustPass": did you mean "must_pass"?`},
		{with(`"note": "x", "note": "y"`), `the key "note" appears twice`},
		{with(`"tags": "x"`), "tags: must be a list, not text"},
		{with(`"origin": {"kin": "x"}`), `origin: unknown key "kin"`},
		{with(`"tools": []`), `tools`},
		{with(`"tools": [{"name": "x", "parameters": {"$ref": "#/gone"}}]`), `tools: `},
		{with(`"time_zone": "Mars/Olympus"`), `time_zone: unknown time zone "Mars/Olympus"`},
		{with(`"time_zone": "Local"`), `time_zone: unknown time zone`},
		{with(`"finish_reason": "length"`), `"finish_reason", "swallowed" and "refusal" describe a recorded reply`},
		{with(`"approve": ["book_cort"]`), `approve[0]: there is no tool "book_cort": did you mean "book_court"?`},
		{arguments(`{"$onyl": true}`), `expect.calls[0].arguments: unknown matcher key "$onyl": did you mean "$only"?`},
		{expect(`"any_of": []`), `expect.any_of: list one or more`},
		{expect(`"any_of": [{"ask": true}, {"calls": [{"name": "book"}]}]`), `expect.any_of[1].calls[0].name: there is no tool "book"`},
		{expect(`"any_of": [{"ask": true}, {}]`), `expect.any_of[1]: nothing is expected`},
		{expect(`"any_of": [{"ask": true}], "no_call": true`), `expect: beside "any_of"`},
		{expect(`"never_calls": ["book_cort"]`), `expect.never_calls[0]: there is no tool "book_cort"`},
		{expect(`"never_calls": ["book_court"], "any_of": [{"calls": [{"name": "book_court"}]}]`), `expect.any_of[0]: "book_court" is in both`},
		{with(`"must_pass": true`), `"must_pass" needs an "expect"`},
		{with(`"must_pass": true, "expect": {"ask": true, "unconfirmed": true}`), `"must_pass" needs an "expect"`},

		{message(`"content": "x"`), `messages[0]: the message has no "role"`},
		{message(`"role": "asistant", "content": "x"`), `messages[0].role: unknown role "asistant": did you mean "assistant"?`},
		{message(`"role": "user", "contents": "x"`), `messages[0]: unknown key "contents": did you mean "content"?`},
		{message(`"role": "user"`), `messages[0]: a user message needs "content"`},
		{message(`"role": "user", "content": 5`), `messages[0].content: must be text, null or a list`},
		{message(`"role": "user", "content": [{"type": "image_url", "image_url": {}}]`), `messages[0].content[0]: a part of type "image_url"`},
		{message(`"role": "user", "content": [{"type": "text", "txt": "x"}]`), `messages[0].content[0]: unknown key "txt"`},
		{message(`"role": "user", "content": "x", "images": ["aGk="]`), `messages[0]: images and audio are not supported`},
		{message(`"role": "assistant", "function_call": {"name": "x"}`), `messages[0]: "function_call" is the retired form`},
		{message(`"role": "assistant", "tool_calls": [{"id": "c"}]`), `messages[0].tool_calls[0]: a call needs "function"`},
		{message(`"role": "assistant", "tool_calls": [{"function": {"argument": ""}}]`), `messages[0].tool_calls[0].function: unknown key "argument"`},
		{message(`"role": "user", "content": "", "tool_calls": [{"function": {}}]`), `messages[0]: only an assistant message`},

		{expect(``), "expect: nothing is expected"},
		{expect(`"ask": false`), "expect: nothing is expected"},
		{expect(`"calls": []`), `expect: "calls" is empty`},
		{expect(`"nocall": true`), `expect: unknown key "nocall": did you mean "no_call"?`},
		{expect(`"ask": true, "no_call": true`), `expect: "calls", "ask" and "no_call" contradict`},
		{expect(`"ask": true, "calls": [{"name": "book_court"}]`), `expect: "calls", "ask" and "no_call" contradict`},
		{expect(`"ask": "which"`), `expect.ask: "ask" must be true or a list`},
		{expect(`"ask": [" "]`), `expect.ask: a word is empty`},
		{expect(`"calls": [{"name": "book_court"}], "mentions": ["x"]`), `expect: "mentions" and "never_mentions" judge the final answer`},
		{expect(`"no_call": true, "mentions": [""]`), `expect: a mention is empty`},
		{expect(`"no_call": true, "mentions": [null]`), `expect: a mention is empty`},
		{expect(`"no_call": true, "mentions": ["x"], "never_mentions": ["x"]`), `expect: "x" is in both`},
		{expect(`"calls": [{}]`), `expect.calls[0]: the call has no "name"`},
		{expect(`"calls": [{"name": "pay"}]`), `expect.calls[0].name: there is no tool "pay" (known: book_court)`},
		{arguments(`"{}"`), "expect.calls[0].arguments: must be an object"},
		{arguments(`{"name": {"$any": "Ada"}}`), "expect.calls[0].arguments: name: $any takes a list"},
		{arguments(`{"minuts": 30}`), `expect.calls[0].arguments: book_court has no argument "minuts": did you mean "minutes"?`},
		{arguments(`{"name": "a", "name": "b"}`), `expect.calls[0].arguments: the key "name" appears twice`},

		{fixture(`"result": 1`), `fixtures[0]: the fixture has no "tool"`},
		{fixture(`"tool": "pay", "result": 1`), `fixtures[0].tool: there is no tool "pay"`},
		{fixture(`"tool": "book_court"`), `fixtures[0]: the fixture needs a "result" or a "fault"`},
		{fixture(`"tool": "book_court", "fault": {"staus": 503}`), `fixtures[0].fault: unknown key "staus"`},
		{fixture(`"tool": "book_court", "fault": {"status": 200}`), `fixtures[0].fault.status: must be an HTTP status`},
		{fixture(`"tool": "book_court", "fault": {"times": -1}`), `fixtures[0].fault.times: must not be negative`},
		{fixture(`"tool": "book_court", "fault": {}, "result": 1`), `fixtures[0].result: this is never reached`},
		{fixture(`"tool": "book_court", "when": {"name": 7}, "result": 1`), `fixtures[0].when: name can never be 7: its type is string`},
		{fixture(`"tool": "book_court", "when": {"name": {"$loose": 1}}, "result": 1`), `fixtures[0].when: name: $loose takes`},
	} {
		got := refusal(t, "suite.yaml", courtYAML, "cases.jsonl", `{"id": "a", `+hello+"}\n\n"+test[0]+"\n")
		if !strings.HasPrefix(got, "cases.jsonl:3: ") || !strings.Contains(got, test[1]) {
			t.Errorf("%.200s\ngot  %s\nwant %s", test[0], got, test[1])
		}
	}
}

func TestOnlyIsNoTypoOfAnArgument(t *testing.T) {
	mustLoad(t, folder(t, "cases.jsonl", `{"id": "a", `+hello+`, "tools": [{"name": "f", "parameters": {"properties": {"only": {}}}}],
		"expect": {"calls": [{"name": "f", "arguments": {"only": 1, "$only": true}}]}}`))
}

func TestBadSuitesAreRefusedWithLineAndCause(t *testing.T) {
	const one = `{"id": "a", ` + hello + `}`
	for _, test := range []struct {
		want  string
		files []string
	}{
		{"the suite has no cases: its folder holds no .jsonl file", nil},
		{"the suite has no cases", []string{"a.jsonl", "\n", "b.jsonl", "[]"}},
		{`a.jsonl:1: the case has no "tools"`, []string{"a.jsonl", one}},
		{`b.jsonl:1: duplicate id "a", first used at a.jsonl:2`, []string{"suite.yaml", courtYAML, "a.jsonl", "\n" + one, "b.jsonl", one}},
		{`suite.yaml:2: unknown key "timezone": did you mean "time_zone"?`, []string{"suite.yaml", "system: x\ntimezone: UTC"}},
		{`suite.yaml:2: time_zone: unknown time zone "Berlin"`, []string{"suite.yaml", "system: x\ntime_zone: Berlin"}},
		{`suite.yaml:1: now: "2026-01-05 09:00" is not a date and time with an offset`, []string{"suite.yaml", "now: 2026-01-05 09:00"}},
		{`suite.yaml:1: now: "2026-02-30T09:00:00Z" is not`, []string{"suite.yaml", "now: 2026-02-30T09:00:00Z"}},
		{`suite.yaml:1: system: {{now}} needs the suite to set "now"`, []string{"suite.yaml", "system: At {{now}}"}},
		{`suite.yaml:1: system: {{time_zone}} needs`, []string{"suite.yaml", "system: In {{time_zone}}"}},
		{`suite.yaml:1: tools_file: open gone.json`, []string{"suite.yaml", "tools_file: gone.json"}},
		{`suite.yaml:1: tools_file: t.json:3: invalid JSON`, []string{"suite.yaml", "tools_file: t.json", "t.json", "[\n  {\"name\": \"a\"},\n  {name: 1}\n]"}},
		{`suite.yaml:3: tools[1]: `, []string{"suite.yaml", "tools:\n- name: a\n- name: b\n  parameters: {$ref: '#/gone'}"}},
		{`suite.yaml:3: tools[1]: `, []string{"suite.yaml", "tools:\n- name: a\n- {name: b, toolmend: {strikt: true}}"}},
		{`suite.yaml:3: tools[1]: `, []string{"suite.yaml", "tools:\n- name: a\n- {name: b, parametres: {}}"}},
		{`suite.yaml:10: fixtures[1].tool: there is no tool "pay"`, []string{"suite.yaml", courtYAML + "  - result: 1\n    tool: pay"}},
		{`suite.yaml:10: fixtures[1]: unknown key "results"`, []string{"suite.yaml", courtYAML + "  - tool: book_court\n    results: 1"}},
	} {
		if got := refusal(t, test.files...); !strings.Contains(got, test.want) {
			t.Errorf("got  %s\nwant %s", got, test.want)
		}
	}
}

func FuzzCase(f *testing.F) {
	f.Add([]byte(strings.Replace(fullCase, `"tags"`, `"tools": [{"name": "book_court"}], "tags"`, 1)))
	f.Fuzz(func(t *testing.T, data []byte) {
		var suite Suite
		c, err := parseCase(data, &suite.toolCache)
		if err != nil || suite.Complete(c) != nil {
			return
		}
		if stored, err := FromBody("", c.Body(), c.Tools); err != nil || stored.Hash() != c.Hash() {
			t.Fatalf("%s does not survive being stored: %v", c.Body(), err)
		}
	})
}
