package dataset

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"toolmend/internal/jsonval"
)

const shopYAML = `tools:
  - name: order
    parameters:
      type: object
      properties:
        zip: {type: string}
        qty: {type: integer}
        price: {type: number}
        giftWrap: {type: boolean}
        day: {type: string, format: date}
        colors: {type: array, items: {type: string}}
        to: {type: object, properties: {city: {type: string}}}
`

// bodies is the cases of a file, with the keys of their arguments sorted.
func bodies(t *testing.T, name, text string) string {
	t.Helper()
	var lines []string
	for _, c := range mustLoad(t, folder(t, "suite.yaml", shopYAML, name, text, "prices.csv", "a,b", "notes.yaml", "a: b")) {
		body, _ := jsonval.Decode(string(c.Body()))
		lines = append(lines, jsonval.Encode(body))
	}
	return strings.Join(lines, "\n")
}

func TestEveryFormatGivesTheSameCases(t *testing.T) {
	want := bodies(t, "cases.jsonl", `
		{"id": 1, "messages": [{"role": "user", "content": "Two, to Malmö; \"wrapped\""}], "expect": {"calls": [{"name": "order", "arguments":
			{"zip": "21120", "qty": 2, "price": 1.5, "giftWrap": true, "colors": ["red"], "to": {"city": "Malmö"}}}]}}
		{"id": "few", "prompt": "A few", "expect": {"calls": [{"name": "order", "arguments": {"qty": {"$between": [2, 5]}}}]}}
		{"id": "ask", "prompt": "Order", "expect": {"ask": true}}
		{"id": "none", "prompt": "Hi", "expect": {"no_call": true}}`)
	const semicolons = "Orders;;;\r\n\r\nID;Prompt; Tool;Arguments.ZIP;arguments.qty;arguments.price;arguments.giftwrap;arguments.colors;arguments.to.city;\r\n" +
		`1;"Two, to Malmö; ""wrapped""";order;21120;2;1,5;TRUE;"[""red""]";Malmö;` + "\r\n;;;;;;;;;\r\n" +
		`few;A few;order;;"{""$between"": [2, 5]}"` + "\r\nask;Order;(Ask)\r\nnone;Hi; (none) ;;\r\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(semicolons, "\r\n\r\n", "\r\n"))
	for name, text := range map[string]string{
		"cases.yml": `
- id: 1
  prompt: Two, to Malmö; "wrapped"
  expect:
    calls:
      - name: order
        arguments: {zip: 21120, qty: 2, price: 1.5, giftWrap: true, colors: [red], to: {city: Malmö}}
- {id: few, prompt: A few, expect: {calls: [{name: order, arguments: {qty: {$between: [2, 5]}}}]}}
- {id: ask, prompt: Order, expect: {ask: true}}
- {id: none, prompt: Hi, expect: {no_call: true}}`,
		"cases.csv": `id,prompt,tool,arguments,Remarks
1,"Two, to Malmö; ""wrapped""",order,"{""zip"": ""21120"", ""qty"": 2, ""price"": 1.5, ""giftWrap"": true, ""colors"": [""red""], ""to"": {""city"": ""Malmö""}}"
few,A few,order,"{""qty"": {""$between"": [2, 5]}}"
ask,Order,(ask),,from Ada
none,Hi,(none),`,
		"Cases (1).CSV": "\ufeff" + semicolons,
		"cases-16.csv":  utf16,
	} {
		if got := bodies(t, name, text); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestBadYAMLAndCSVAreRefusedWithLineAndCause(t *testing.T) {
	row := func(column, cell string) string {
		return "id,prompt,tool,arguments." + column + "\n\na,Hi,order," + cell
	}
	for _, test := range [][2]string{
		{"id: a\nprompt: Hi", `cases.yaml:1: the file must be a list`},
		{"- id: a\n  prompt: Hi\n- id: b\n  prompt: Hi\n\n  expect:\n    nocall: true", `cases.yaml:7: expect: unknown key "nocall"`},
		{"- id: a\n  prompt: Hi\n  messages: []", `cases.yaml:2: prompt: give either`},
		{"a,b\n1,2", `cases.csv:1: there is no header`},
		{"id,prompt\n", `cases.csv:1: the column "tool" is missing`},
		{"id,prompt,tool,argument\n", `cases.csv:1: unknown column "argument": did you mean "arguments"?`},
		{"id,prompt,tool,Qty\n", `cases.csv:1: unknown column "Qty": did you mean "arguments.qty"?`},
		{"id,prompt,tool,args.qty\n", `cases.csv:1: unknown column "args.qty": did you mean "arguments.NAME"?`},
		{"id,prompt,tool\na,Hi, there,order", `cases.csv:2: "order" stands under no column's name`},
		{"id,prompt,tool\na,Hi,", `cases.csv:2: tool: the cell is empty`},
		{"id,prompt,tool\na,,order", `cases.csv:2: prompt: it is empty`},
		{"id,prompt,tool\na,Hi,ordr", `cases.csv:2: tool: there is no tool "ordr": did you mean "order"?`},
		{"id,prompt,tool\na,\"Hi,order\nb,Hi,order", `cases.csv:2: invalid CSV`},
		{"id,prompt,tool\na,Caf\xe9,order", `cases.csv:2: byte 0xE9 is not valid UTF-8`},
		{"id,prompt,tool,arguments\na,Hi,order,{qty: 1}", `cases.csv:2: arguments: "{qty: 1}" is not JSON`},
		{"id,prompt,tool,arguments.qty\na,Hi,(ask),1", `cases.csv:2: (ask) expects no call`},
		{"id;prompt;tool;arguments.price\na;Hi;order;1.234", `cases.csv:2: arguments.price: 1.234 has two readings`},
		{row("qtty", "1"), `cases.csv:3: arguments.qtty: this row's tool has no such field: did you mean "qty"?`},
		{row("qty", "two"), `cases.csv:3: arguments.qty: the field does not accept "two": it takes a plain integer`},
		{row("day", "3/2/2026"), `cases.csv:3: arguments.day: the field does not accept "3/2/2026": it takes a date such as`},
		{row("zip", "1.23457E+11"), `cases.csv:3: arguments.zip: a spreadsheet has rounded`},
	} {
		name, _, _ := strings.Cut(test[1], ":")
		if got := refusal(t, "suite.yaml", shopYAML, name, test[0]); !strings.HasPrefix(got, test[1]) {
			t.Errorf("got  %s\nwant %s", got, test[1])
		}
	}
}

func TestNothingIsAppendedToYAMLOrCSV(t *testing.T) {
	dir := folder(t, "suite.yaml", courtYAML, "cases.csv", "id,prompt,tool\na,Hi,(none)")
	c := mustLoad(t, dir)[0]
	if _, err := Append(filepath.Join(dir, "cases-new.yaml"), c); err == nil {
		t.Error("JSON Lines were written to a YAML file")
	}
	if added, err := Append(filepath.Join(dir, "more.jsonl"), c); added != 0 || err != nil {
		t.Errorf("an id of the CSV file was added again: %d, %v", added, err)
	}
}

func TestAPromptCaseFromALogTakesTodaysToolsAndPrompt(t *testing.T) {
	c := courtCase(t, toolCache+`, "origin": {"kind": "proxy", "at": "2026-01-05T09:00:00Z"},
		"messages": [{"role": "system", "content": "Logged."}, {"role": "user", "content": "Tomorrow"}]`)
	const prompt = "You book courts.\nNow: Monday 2026-01-05 10:00. Time zone: Europe/Berlin (UTC+01:00)."
	if names := strings.Join(c.Tools.Names(), " "); names != "book_court ping" || len(c.Messages) != 2 || c.Messages[0].Content != prompt {
		t.Errorf("got %s and %s", names, c.Body())
	}
}
