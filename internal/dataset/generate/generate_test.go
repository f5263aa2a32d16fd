package generate

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"toolmend/internal/backend"
	"toolmend/internal/backend/backendtest"
	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/dataset"
	"toolmend/internal/dataset/match"
	"toolmend/internal/grade"
	"toolmend/internal/jsonval"
)

var clock = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

func compile(t *testing.T, tools string) *contract.Set {
	t.Helper()
	set, err := new(contract.Cache).Parse([]byte(tools))
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func withField(t *testing.T, schema string) *contract.Tool {
	t.Helper()
	return compile(t, `{"name": "t", "parameters": {"type": "object", "required": ["v"], "properties": {"v": `+schema+`}}}`).Lookup("t")
}

func TestSamplesAreValid(t *testing.T) {
	for _, schema := range []string{
		`{"type": "integer", "minimum": 1000, "maximum": 1003}`,
		`{"type": "integer", "exclusiveMaximum": -5, "multipleOf": 7}`,
		`{"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.1}`,
		`{"type": "number", "minimum": 1, "maximum": 2, "multipleOf": 0.05}`,
		`{"type": "string", "minLength": 30}`,
		`{"type": "string", "maxLength": 2}`,
		`{"type": "string", "pattern": "^(INV|CRN)-[0-9A-F]{4}(\\.\\d+)?$"}`,
		`{"type": "string", "format": "email", "pattern": "^(?!\\.)[a-z.]+@[a-z.]+$"}`,
		`{"type": "string", "pattern": "^(?=.*\\d)\\w+$", "description": "A code, e.g. 'ab1'."}`,
		`{"type": "string", "format": "uuid"}`, `{"type": "string", "format": "time"}`, `{"type": "string", "format": "duration"}`,
		`{"type": "string", "format": "ipv6"}`, `{"type": "string", "format": "uri"}`,
		`{"anyOf": [{"type": "null"}, {"type": "string", "format": "date"}]}`,
		`{"const": 9007199254740993}`,
		`{"type": "array", "items": {"enum": ["a", "b", "c"]}, "minItems": 2, "uniqueItems": true}`,
		`{"type": "array", "prefixItems": [{"type": "boolean"}, {"type": "integer"}], "items": false}`,
		`{"type": "object", "required": ["kids"], "properties": {"kids": {"type": "array", "items": {"$ref": "#/properties/v"}}}}`,
		`{"oneOf": [{"type": "object", "required": ["a"], "properties": {"a": {"type": "string"}}, "additionalProperties": false},
			{"type": "object", "required": ["b"], "properties": {"b": {"type": "integer"}}, "additionalProperties": false}]}`,
		`{}`,
	} {
		tool := withField(t, schema)
		set := compile(t, jsonval.Encode(tool.Spec))
		for seed := range uint64(20) {
			arguments, err := newSampler(seed, clock).arguments(tool, int(seed%3))
			if issues, _ := set.Validate(chat.Call{Name: "t", Arguments: jsonval.Encode(arguments)}); err != nil || len(issues) > 0 {
				t.Errorf("%s, seed %d: %v %v", schema, seed, err, issues)
				break
			}
		}
	}
}

func TestSchemasBeyondReachAreSkipped(t *testing.T) {
	for _, schema := range []string{
		`{"type": "integer", "minimum": 5, "maximum": 4}`,
		`{"type": "string", "minLength": 2000000000}`,
		`{"type": "array", "minItems": 2000000000}`,
		`{"type": "object", "required": ["next"], "properties": {"next": {"$ref": "#/properties/v"}}}`,
	} {
		if _, err := newSampler(1, clock).arguments(withField(t, schema), 0); err == nil {
			t.Errorf("%s was sampled", schema)
		}
	}
}

func TestStarterExpectationsHold(t *testing.T) {
	var sets []*contract.Set
	for _, name := range dataset.Bundled() {
		suite, err := dataset.Open(name)
		if err != nil {
			t.Fatal(err)
		}
		sets = append(sets, suite.Tools)
	}
	snapshots, _ := filepath.Glob("../../../../shared/data/mcp-github/*.snap")
	for _, path := range snapshots {
		tools, err := dataset.LoadTools(path)
		if err != nil {
			t.Fatal(err)
		}
		sets = append(sets, tools)
	}
	for _, tools := range sets {
		cases, skipped := Starter(tools, clock)
		if len(skipped) > 0 || len(cases) <= len(tools.Names()) {
			t.Errorf("%d cases for %v, and %v", len(cases), tools.Names(), skipped)
		}
		for _, c := range cases {
			c.Tools = tools
			checkTruthful(t, c)
		}
	}
}

// checkTruthful makes the expected call from the request's own values.
func checkTruthful(t *testing.T, c *dataset.Case) {
	t.Helper()
	if err := c.Check(); err != nil {
		t.Errorf("%s: %v", c.ID, err)
	}
	request := c.Messages[0].Content
	if field, ok := strings.CutPrefix(strings.TrimSuffix(c.Note, "."), "The request leaves out "); ok != c.Expect.Ask.Expected ||
		ok && (!c.Tools.Lookup(c.Tags[1]).Schema().Required(field) || strings.Contains(request, "he "+strings.Join(nameWords(field), " ")+" is ")) {
		t.Errorf("%s need not ask: %s", c.ID, request)
	}
	if strings.ContainsAny(request, "{[") || strings.Contains(c.Tags[1], "_") && strings.Contains(request, c.Tags[1]) {
		t.Errorf("%s spells out its call: %s", c.ID, request)
	}
	for _, expected := range c.Expect.Calls {
		want, _ := jsonval.Object(string(expected.Arguments))
		arguments, _ := match.Example(want, nil)
		for pointer, value := range jsonval.Leaves(arguments) {
			if d := (detail{value: value}); !isFlag(d) && !strings.Contains(request, (&drafter{sampler: newSampler(1, clock.UTC()), hasClock: true}).valueText(d)) {
				t.Errorf("%s expects %s, which is not in: %s", c.ID, pointer, request)
			}
		}
		call := chat.Call{Name: expected.Name, Arguments: jsonval.Encode(arguments)}
		issues, _ := c.Tools.Validate(call)
		if got, reason := grade.Calls(c, []chat.Call{call}, ""); got != grade.Right || len(issues) > 0 {
			t.Errorf("%s cannot be met: %s %v", c.ID, reason, issues)
		}
	}
	if _, reply := c.Split(); reply != nil {
		if issues, _ := c.Tools.Validate(reply.Calls[0]); len(issues) == 0 {
			t.Errorf("%s has nothing to heal", c.ID)
		}
	}
}

const courtTool = `{"name": "book_court", "description": "Book a Tennis court.", "parameters": {"type": "object",
	"required": ["player", "minutes", "start", "floodLights"], "properties": {
	"court": {"type": "integer"}, "fee": {"type": "integer", "description": "In cents."}, "towel": {"type": "boolean"},
	"player": {"type": "string"}, "minutes": {"type": "integer"}, "start": {"type": "string", "format": "date-time"},
	"pass": {"type": "string", "pattern": "^P-\\d+$"}, "surface": {"enum": ["red_clay", "grass"]}, "floodLights": {"type": "boolean"}}}}`

func TestAStarterRequestReadsLikeOne(t *testing.T) {
	arguments, _ := jsonval.Object(`{"player": "Ada Novak", "minutes": 30, "fee": 500, "start": "2026-03-05T14:30:00Z", "floodLights": false}`)
	got := newDrafter(chat.ConfiguredModel{}, &dataset.Suite{TimeZone: "UTC"}, 1).request(plan{tool: compile(t, courtTool).Lookup("book_court"), arguments: arguments})
	const want = `Could you book a Tennis court? The fee is 500 cents, the player is "Ada Novak", it should be 30 minutes and the start is March 5, 2026 at 14:30. No flood lights.`
	if got != want {
		t.Error(got)
	}
}

func TestDraftsMustCarryTheirValues(t *testing.T) {
	tool := compile(t, courtTool).Lookup("book_court")
	d := newDrafter(chat.ConfiguredModel{}, &dataset.Suite{Now: clock, TimeZone: "Europe/Berlin"}, 1)
	const start = `{"start": "2026-03-05T14:30:00+01:00"}`
	for _, test := range []struct{ arguments, omitted, request, fault string }{
		{`{"minutes": 30, "player": "Ada Novak"}`, "", "A 30-minute slot for ADA  novak, please.", ""},
		{`{"court": 3}`, "", "3番コートをお願いします", ""},
		{`{"minutes": 30}`, "", "Book 30 mins.", ""},
		{`{"minutes": 30}`, "", "Book 30 hours.", "it lacks minutes 30"},
		{`{"fee": 500}`, "", "I can pay 500 cents.", ""},
		{`{"fee": 500}`, "", "I can pay $500.", "it lacks fee 500 cents"},
		{`{"court": 30, "minutes": 30}`, "", "Court 30 for 30 minutes.", ""},
		{`{"court": 30, "minutes": 30}`, "", "A court for 30 minutes.", "it lacks court"},
		{`{"minutes": 30}`, "", "Half an hour, please.", "it lacks minutes 30"},
		{`{"court": 30}`, "", "Make it 130, 30.5, 1,030, -30 or 14:30.", "it lacks court 30"},
		{`{"player": "Ada"}`, "", "One for Adam.", "it lacks player"},
		{`{"pass": "P-17"}`, "", "My pass is P-17.", ""},
		{`{"pass": "P-17"}`, "", "My pass is p 17, or P-171.", "it lacks pass"},
		{`{"surface": "red_clay", "floodLights": true}`, "", "Red clay, with floodlights.", ""},
		{`{"floodLights": true}`, "", "Any court.", "it lacks flood lights"},
		{`{"floodLights": false}`, "", "No flood light.", ""},
		{`{"towel": true}`, "", "Any court.", ""},
		{start, "", "On March 5th, 2026 at 2:30 PM.", ""},
		{start, "", "At 14:30 on 5 March 2026.", ""},
		{`{"start": "2027-01-03", "end": "2027-01-07"}`, "", "From January 3 to January 7, 2027.", ""},
		{`{"title":"Login timeout","attendees":["mei.tanaka@example.com"],"minutes":90,"priority":"normal"}`, "start", `Hey, can you book a meeting with me? The title is "Login timeout" and the attendee is mei.tanaka@example.com. It's supposed to last for 90 minutes at a normal priority level.`, ""},
		{start, "", "On March 5 at 14:30.", "it lacks the year of start"},
		{start, "", "On March 15, 2026 at 14:30.", "it lacks start"},
		{start, "", "On March 5, 2026 at 2:30 AM.", "it lacks start"},
		{`{"start": "2026-03-05T11:30:00+01:00"}`, "", "On March 5, 2026 at 11:30 PM.", "it lacks start"},
		{`{"minutes": 30}`, "", "I have booked your 30 minutes.", "not a user's request"},
		{`{"court": 3}`, "", `{"court": 3}`, "not a user's request"},
		{`{"court": 3}`, "", "Would you like to book court 3?", "not a user's request"},
		{`{"court": 3}`, "", "I can help you with court 3.", "not a user's request"},
		{`{"player": "Ada"}`, "", "Could I have your name, Ada?", "not a user's request"},
		{`{"court": 3}`, "", "Could you help me book court 3?", ""},
		{`{"court": 3}`, "", "Book court 3, with no candles.", `it copies "candle"`},
		{`{"minutes": 30}`, "", "30 minutes, from 14:00 to 16:00.", "it adds the number 14"},
		{`{"minutes": 30}`, "", "30 minutes, or else 3.", "it adds the number 3"},
		{`{"pass": "P-17"}`, "", "My pass is P-17. Yes, P-17.", ""},
		{`{"player": "Ada Lemon"}`, "", "A court for Ada Lemon.", ""},
		{`{"minutes": 30}`, "", "30 minutes for [Your Name]", "not a user's request"},
		{`{}`, "", "", "empty"},
		{`{"minutes": 30}`, "player", "Hi! I'd like Tennis for 30 minutes. Can you do it?", ""},
		{`{"minutes": 30}`, "player", "Book 30 minutes for Maria.", "it may give player"},
		{`{"minutes": 30}`, "start", "Book 30 minutes tomorrow.", "it may give start"},
		{`{"player": "Ada"}`, "minutes", "Book Ada in for 45 minutes.", "it may give minutes"},
	} {
		arguments, _ := jsonval.Object(test.arguments)
		if got := d.rejectionReason(plan{tool, arguments, test.omitted}, test.request); !strings.Contains(got, test.fault) || (got == "") != (test.fault == "") {
			t.Errorf("%q for %s: got %q, want %q", test.request, test.arguments, got, test.fault)
		}
	}
}

func TestUnits(t *testing.T) {
	for _, test := range []struct{ name, description, want string }{
		{"timeoutMs", "", "30 milliseconds"},
		{"wait_secs", "", "30 seconds"},
		{"height", "Height in whole metres.", "30 meters"},
		{"day", "", "30"},
		{"min", "The lowest price in stock.", "30"},
		{"price_per_kg", "", "30"},
		{"speed", "In miles per hour.", "30"},
		{"speed", "In km/h.", "30"},
	} {
		node := withField(t, `{"type": "integer", "description": "`+test.description+`"}`).Schema().Property("v")
		if got := newDrafter(chat.ConfiguredModel{}, &dataset.Suite{}, 1).formValue(detail{name: test.name, value: json.Number("30"), node: node}); got != test.want {
			t.Errorf("%s %q: got %q, want %q", test.name, test.description, got, test.want)
		}
	}
}

func TestPromptHoldsTheValuesAndNotTheOmittedField(t *testing.T) {
	d := newDrafter(chat.ConfiguredModel{}, &dataset.Suite{Now: clock, TimeZone: "Europe/Berlin"}, 1)
	arguments, _ := jsonval.Object(`{"fee": 500, "towel": false, "start": "2026-03-05T13:30:00Z", "surface": "grass"}`)
	messages := d.prompt(plan{compile(t, courtTool).Lookup("book_court"), arguments, "player"})
	const want = "Task: book court. Book a Tennis court.\n" +
		"- fee: 500 cents\n- towel: no\n- start: March 5, 2026 at 14:30\n- surface: \"grass\"\nWrite"
	if got := messages[len(messages)-1].Content; !strings.HasPrefix(got, want) {
		t.Errorf("got %s", got)
	}
}

// copyist is a scripted writer that copies its details, and fails at a given request.
func copyist(t *testing.T, failAt int) chat.ConfiguredModel {
	served := 0
	server := backendtest.NewServer(func(request backendtest.Request) backendtest.Response {
		if served++; served == failAt {
			return backendtest.Response{Status: 400}
		}
		text := "please book"
		for line := range strings.Lines(request.Messages[len(request.Messages)-1].Content) {
			if detail, ok := strings.CutPrefix(line, "- "); ok {
				text += ", " + strings.ReplaceAll(strings.TrimSpace(detail), `"`, "")
			}
		}
		return backendtest.Response{Reply: chat.Reply{Content: "<think>hm</think>\"" + text + "\""}}
	})
	t.Cleanup(server.Close)
	model, err := backend.Open("copyist", backend.Options{BaseURL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return chat.ConfiguredModel{ModelConfig: chat.ModelConfig{ModelInfo: chat.ModelInfo{Name: "copyist"}}, Model: model}
}

func runJob(t *testing.T, ref, out string, drafts, failAt int) (cases []*dataset.Case, kept int, runErr error) {
	t.Helper()
	job, err := NewJob(ref, out, nil)
	if err != nil {
		t.Fatal(err)
	}
	runErr = job.Run(t.Context(), copyist(t, failAt), drafts, 7, func(draft Draft) {
		if draft.Case != nil {
			kept++
		}
	})
	suite, err := dataset.Open(job.Out)
	if err != nil {
		t.Fatal(err)
	}
	for c, err := range suite.Cases() {
		if err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases, kept, runErr
}

func TestJobKeepsDraftsThroughAnOutageAndAddsNoneTwice(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "courts")
	if err := WriteSuite(folder, ToolSource{Tools: compile(t, courtTool)}, nil, clock); err != nil {
		t.Fatal(err)
	}
	if cases, _, err := runJob(t, folder, "", 24, 4); len(cases) != 3 || !errors.Is(err, ErrNoAnswer) {
		t.Fatalf("%d cases after %v", len(cases), err)
	}
	cases, kept, err := runJob(t, folder, "", 24, 0)
	if len(cases) != 24 || kept != 21 || err != nil {
		t.Fatalf("%d cases, %d of them new, after %v", len(cases), kept, err)
	}
	asks := 0
	for _, c := range cases {
		if c.Expect.Ask.Expected {
			asks++
		} else if expected := string(c.Expect.Calls[0].Arguments); strings.Contains(expected, "floodLights") || !strings.Contains(expected, "minutes") {
			t.Errorf("%s expects %s", c.ID, expected)
		}
		if *c.Origin != (dataset.Origin{Kind: "generated", Model: "copyist"}) || !strings.HasPrefix(c.Messages[1].Content, "please book") {
			t.Errorf("got %s", c.Body())
		}
	}
	if asks == 0 || asks > len(cases)/2 {
		t.Errorf("%d of %d cases expect a question", asks, len(cases))
	}
}

func TestCasesOutsideTheirSuiteStandAlone(t *testing.T) {
	cases, _, err := runJob(t, "calendar", filepath.Join(t.TempDir(), "more.jsonl"), 3, 0)
	if c := cases[0]; err != nil || c.TimeZone == "" || c.Messages[0].Role != chat.System || c.Tools.Lookup("book_meeting") == nil {
		t.Errorf("got %s, %v", c.Body(), err)
	}
}

func TestWriteSuiteLeavesAUsedFolderAlone(t *testing.T) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "mine.jsonl"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	err := WriteSuite(folder, ToolSource{Tools: compile(t, courtTool)}, nil, clock)
	if entries, _ := os.ReadDir(folder); !errors.Is(err, os.ErrExist) || len(entries) != 1 {
		t.Errorf("got %v and %d files", err, len(entries))
	}
}
