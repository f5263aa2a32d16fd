package dataset

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"toolmend/internal/chat"
)

const (
	courtYAML = `system: You book courts.
now: 2026-07-01T07:30:00Z
time_zone: Europe/Berlin
tools:
  - name: book_court
    parameters: {type: object, properties: {minutes: {type: integer}, name: {type: string}}}
fixtures:
  - {tool: book_court, result: booked}
`
	toolCache = `"tools": [{"type": "function", "function": {"name": "ping", "parameters": {"type": "object"}}}]`
	hello     = `"messages": [{"role": "user", "content": "Hello"}]`
)

// folder writes names and contents, in turn, into a new folder called "my courts".
func folder(t testing.TB, files ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my courts")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func load(ref string) ([]*Case, error) {
	suite, err := Open(ref)
	if err != nil {
		return nil, err
	}
	var cases []*Case
	for c, err := range suite.Cases() {
		if err != nil {
			return nil, err
		}
		cases = append(cases, c)
	}
	return cases, nil
}

func mustLoad(t *testing.T, ref string) []*Case {
	t.Helper()
	cases, err := load(ref)
	if err != nil {
		t.Fatal(err)
	}
	return cases
}

func courtCase(t *testing.T, members string) *Case {
	t.Helper()
	return mustLoad(t, folder(t, "suite.yaml", courtYAML, "cases.jsonl", `{"id": "a", `+members+`}`))[0]
}

func TestWhatACaseTakesFromItsSuite(t *testing.T) {
	const berlin = "You book courts.\nNow: Wednesday 2026-07-01 09:30. Time zone: Europe/Berlin (UTC+02:00)."
	type taken struct {
		first, zone, tool  string
		messages, fixtures int
	}
	for members, want := range map[string]taken{
		hello:                           {berlin, "Europe/Berlin", "book_court", 2, 0},
		hello + `, "run_through": true`: {berlin, "Europe/Berlin", "book_court", 2, 1},
		hello + `, "run_through": true, "fixtures": [{"tool": "book_court", "fault": {}}]`:          {berlin, "Europe/Berlin", "book_court", 2, 2},
		hello + `, "run_through": true, ` + toolCache:                                               {berlin, "Europe/Berlin", "ping", 2, 0},
		hello + `, "origin": {"kind": "generated"}`:                                                 {berlin, "Europe/Berlin", "book_court", 2, 0},
		hello + `, "origin": {"kind": "bfcl"}, ` + toolCache:                                        {"Hello", "", "ping", 1, 0},
		`"messages": [{"role": "developer", "content": "Mine"}, {"role": "user", "content": "Hi"}]`: {"Mine", "Europe/Berlin", "book_court", 2, 0},
		hello + `, "time_zone": "Pacific/Honolulu"`: {
			"You book courts.\nNow: Tuesday 2026-06-30 21:30. Time zone: Pacific/Honolulu (UTC-10:00).", "Pacific/Honolulu", "book_court", 2, 0},
	} {
		c := courtCase(t, members)
		if got := (taken{c.Messages[0].Content, c.TimeZone, c.Tools.Names()[0], len(c.Messages), len(c.Fixtures)}); got != want {
			t.Errorf("%s\ngot  %+v\nwant %+v", members, got, want)
		}
	}
}

func TestClock(t *testing.T) {
	for settings, want := range map[string]string{
		"system: It is {{now}} in {{time_zone}}.\nnow: 2026-01-05 09:00\ntime_zone: Asia/Kolkata": "It is Monday 2026-01-05 09:00 in Asia/Kolkata (UTC+05:30).",
		"system: It is {{now}}.\nnow: 2026-01-05T09:00:00-03:00":                                  "It is Monday 2026-01-05 09:00.\nTime zone: UTC-03:00.",
		"time_zone: UTC": "Time zone: UTC.",
		"system: Plain.": "Plain.",
		"":               "",
	} {
		suite, err := Open(folder(t, "suite.yaml", settings))
		if err != nil || suite.System != want {
			t.Errorf("%q gave %+v, %v; want %q", settings, suite, err, want)
		}
	}
}

func TestNamesAndFiles(t *testing.T) {
	dir := folder(t, "suite.yaml", courtYAML, "b.jsonl", `{"id": 12345678901234567890, `+hello+`}`,
		"a.jsonl", "\n"+`{"id": "a", `+hello+`}`, "._a.jsonl", "\x00", "notes.txt", "x")
	alone := folder(t, "night one.jsonl", `{"id": "n", `+hello+`, `+toolCache+`}`)
	t.Chdir(dir)
	const whole = "my courts/a a.jsonl;my courts/12345678901234567890 b.jsonl;"
	for ref, want := range map[string]string{
		dir: whole, ".": whole, "suite.yaml": whole,
		"a.jsonl":                               "my courts/a a.jsonl;",
		filepath.Join(alone, "night one.jsonl"): "night one/n night one.jsonl;",
	} {
		var got string
		for _, c := range mustLoad(t, ref) {
			got += fmt.Sprintf("%s/%s %s;", c.Suite, c.ID, filepath.Base(c.File))
		}
		if got != want {
			t.Errorf("%s gave %s, want %s", ref, got, want)
		}
	}
}

func TestBundledSuitesLoadAndAPathWins(t *testing.T) {
	for _, name := range Bundled() {
		if cases := mustLoad(t, name); cases[0].Suite != name {
			t.Errorf("%s is called %s", name, cases[0].Suite)
		}
	}
	if _, err := Open("calender"); err == nil || !strings.Contains(err.Error(), `did you mean "calendar"?`) {
		t.Errorf("got %v", err)
	}
	t.Chdir(folder(t, "calendar", `{"id": "mine", `+hello+`, `+toolCache+`}`))
	if got := mustLoad(t, "calendar")[0].ID; got != "mine" {
		t.Errorf("got case %s", got)
	}
}

func TestMessagesAsLogsWriteThem(t *testing.T) {
	c := courtCase(t, `"messages": [
		{"role": "user", "content": [{"type": "text", "text": "a"}, {"type": "input_text", "text": "b"}], "images": null},
		{"role": "assistant", "content": null, "refusal": null, "annotations": [], "audio": null, "function_call": null,
		 "tool_calls": [{"id": "c1", "type": "function", "index": 0, "function": {"name": "x", "arguments": "{broken"}}]},
		{"role": "tool", "tool_call_id": "c1", "tool_name": "x", "content": "no"},
		{"role": "assistant", "content": "", "thinking": "hm",
		 "tool_calls": [{"function": {"index": 0, "name": "y", "arguments": {"z": 9007199254740993, "a": 3.0}}}]}]`)
	want := []chat.Message{
		{Role: chat.User, Content: "a\nb"},
		{Role: chat.Assistant, Calls: []chat.Call{{ID: "c1", Name: "x", Arguments: "{broken"}}},
		{Role: chat.ToolRole, Content: "no", CallID: "c1", ToolName: "x"},
		{Role: chat.Assistant, Thinking: "hm", Calls: []chat.Call{{Name: "y", Arguments: `{"z":9007199254740993,"a":3.0}`}}},
	}
	if got := c.Messages[1:]; !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

const fullCase = `{"id": "a", "tags": ["t"], "note": "n", "meta": {"k": [1]}, "must_pass": true, "run_through": true,
 "messages": [{"role": "user", "content": "Café <b>"}, {"role": "assistant", "tool_calls": [{"function": {"name": "book_court", "arguments": {"name": "Café"}}}]}],
 "finish_reason": "stop", "approve": ["book_court"],
 "fixtures": [{"tool": "book_court", "when": {"name": "Café"}, "result": {"z": 1, "a": "é"}, "fault": {"status": 503, "times": 1}}],
 "expect": {"calls": [{"name": "book_court", "arguments": {"minutes": 1234567890123456789, "name": {"$any": ["Café"]}}}], "mentions": ["x", ["y", "z"]]}}`

func TestLayoutChangesNoBody(t *testing.T) {
	var line, pretty bytes.Buffer
	if json.Compact(&line, []byte(fullCase)) != nil || json.Indent(&pretty, []byte("["+fullCase+"]"), "", "\t") != nil {
		t.Fatal("the sample is not JSON")
	}
	body := func(settings, cases string) string {
		return string(mustLoad(t, folder(t, "suite.yaml", settings, "cases.jsonl", cases))[0].Body())
	}
	want := body(courtYAML, line.String())
	for name, save := range map[string]func(string) string{
		"as typed": func(text string) string { return text },
		"Notepad":  func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") + "\r\n\r\n" },
		"escaped":  func(text string) string { return strings.ReplaceAll(text, "é", `\u00e9`) },
		"UTF-16": func(text string) string {
			saved, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return saved
		},
	} {
		for _, cases := range []string{fullCase, pretty.String()} {
			if got := body(save(courtYAML), save(cases)); got != want {
				t.Errorf("%s:\ngot  %s\nwant %s", name, got, want)
			}
		}
	}
}

func TestBodyRoundTripsAndHashIgnoresRemarks(t *testing.T) {
	c := mustLoad(t, folder(t, "suite.yaml", courtYAML, "cases.jsonl", fullCase))[0]
	stored, err := FromBody(c.Suite, c.Body(), c.Tools)
	if err != nil {
		t.Fatal(err)
	}
	if stored.File, stored.Now = c.File, c.Now; !reflect.DeepEqual(stored, c) {
		t.Errorf("got  %+v\nwant %+v", stored, c)
	}
	stored.Note, stored.Meta, stored.Origin, stored.Tools = "other", nil, &Origin{Kind: "proxy"}, nil
	if stored.Hash() != c.Hash() {
		t.Error("a remark changed the hash")
	}
	if stored.Messages[0].Content += "!"; stored.Hash() == c.Hash() {
		t.Error("the system prompt did not change the hash")
	}
}

func TestToolsFiles(t *testing.T) {
	const a, b = `{"name": "a", "inputSchema": {"type": "object"}}`, `{"type": "function", "function": {"name": "b"}}`
	for name, text := range map[string]string{
		"list.json":   "\ufeff[" + a + ",\r\n" + b + "]",
		"mcp.json":    `{"jsonrpc": "2.0", "id": 1, "result": {"tools": [` + a + "," + b + "]}}",
		"lines.jsonl": a + "\n" + b,
		"list.yaml":   "- name: a\n- name: b\n",
		"keyed.yml":   "tools:\n- name: a\n- name: b\n",
	} {
		dir := folder(t, name, text, "suite.yaml", "tools_file: "+name+"\ntools: [{name: c}]", "cases.jsonl", `{"id": 1, `+hello+`}`)
		if got := strings.Join(mustLoad(t, dir)[0].Tools.Names(), ""); got != "abc" {
			t.Errorf("with %s the suite has tools %q", name, got)
		}
		if tools, err := LoadTools(filepath.Join(dir, name)); err != nil || len(tools.Names()) != 2 {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func BenchmarkCases(b *testing.B) {
	var text strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&text, `{"id": "case-%d", "tools": [{"name": "book_court", "parameters": {"type": "object", "properties": {"minutes": {"type": "integer"}}}}], `+
			`"messages": [{"role": "user", "content": "Court 2 for %[1]d minutes"}], "expect": {"calls": [{"name": "book_court", "arguments": {"minutes": %[1]d}}]}}`+"\n", i)
	}
	suite, err := Open(folder(b, "suite.yaml", courtYAML, "cases.jsonl", text.String()))
	if err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(text.Len()))
	for b.Loop() {
		for _, err := range suite.Cases() {
			if err != nil {
				b.Fatal(err)
			}
		}
	}
}

func TestAnImportedCaseUsesTheSuitesToolOfTheSameName(t *testing.T) {
	c := courtCase(t, `"messages": [{"role": "assistant", "content": "Hi"}], "origin": {"kind": "openai"}, "tools": [{"name": "ping", "description": "logged"}, {"name": "book_court", "description": "logged"}]`)
	if book := c.Tools.Lookup("book_court"); book.Description != "" || book.Schema().Property("minutes") == nil {
		t.Errorf("the logged tool was kept: %+v", book.Spec)
	}
	if c.Tools.Lookup("ping").Description != "logged" || len(c.Messages) != 1 {
		t.Errorf("the rest of the case changed: %s", c.Body())
	}
}

func TestASuggestionFromALogMayHoldAnyKey(t *testing.T) {
	courtCase(t, hello+`, "origin": {"kind": "openai"}, "expect": {"unconfirmed": true, "calls": [{"name": "book_court", "arguments": {"$id": 1}}]}`)
}
