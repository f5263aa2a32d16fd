package contract

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

const zodEmail = `^(?!\\.)(?!.*\\.\\.)([A-Za-z0-9_'+\\-\\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\\-]*\\.)+[A-Za-z]{2,}$`

const meeting = `{"type":"object","additionalProperties":false,"required":["title","attendees","startsAt","minutes"],"properties":{
	"title":{"type":"string","minLength":3,"description":"Its name."},
	"attendees":{"type":"array","minItems":1,"items":{"type":"string","format":"email"}},
	"startsAt":{"type":"string","format":"date-time"},
	"minutes":{"type":"integer","minimum":15,"maximum":240},
	"priority":{"type":"string","enum":["low","high"],"default":"low"}}}`

const validMeeting = `{"title":"Review","attendees":["a@b.org"],"startsAt":"2026-03-02T10:00:00+01:00","minutes":30,"priority":"high"}`

const pets = `{"oneOf":[
	{"type":"object","properties":{"kind":{"const":"cat"},"lives":{"type":"integer"}},"required":["kind"]},
	{"type":"object","properties":{"kind":{"const":"dog"},"barks":{"type":"boolean"}},"required":["kind","barks"]}]}`

// toolJSON declares the tool "f".
func toolJSON(schema, settings string) []byte {
	return []byte(`{"name":"f","parameters":` + schema + `,"toolmend":{` + settings + `}}`)
}

func mustCompile(t testing.TB, schema, settings string) *Set {
	t.Helper()
	set, err := parseSet(toolJSON(schema, settings), false)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// withX is the schema of an object whose field x has the given one.
func withX(schema string) string { return `{"type":"object","properties":{"x":` + schema + `}}` }

func validate(set *Set, arguments string) []chat.Issue {
	issues, _ := set.Validate(chat.Call{Name: "f", Arguments: arguments})
	return issues
}

func kindsAndFields(issues []chat.Issue) string {
	return strings.Join(mapped(issues, func(i chat.Issue) string { return string(i.Kind) + ":" + i.Field }), " ")
}

func TestValues(t *testing.T) {
	for _, c := range []struct{ schema, value, want string }{
		{`{"type":"integer"}`, `3.0`, ""},
		{`{"type":"integer","enum":[1],"minimum":1}`, `"1"`, "type:x"},
		{`{"allOf":[{"type":"integer"},{"enum":[1]}]}`, `"1"`, "type:x"},
		{`{"maximum":9007199254740992}`, `9007199254740993`, "range:x"},
		{`{"const":9007199254740993}`, `9007199254740992`, "enum:x"},
		{`{"multipleOf":0.01}`, `19.99`, ""},
		{`{"type":"integer"}`, `1e999999999`, "range:x"},
		{`{"type":"string"}`, `[1e-999999999]`, "type:x"},
		{`{"minimum":0,"exclusiveMinimum":true}`, `0`, "range:x"},
		{`{"type":"integer","format":"int32"}`, `1`, ""},
		{`{"type":"string","format":"cuid"}`, `"a"`, ""},
		{`{"format":"date"}`, `"2026-02-30"`, "format:x"},
		{`{"format":"uri"}`, `"https://a.org/b c"`, "format:x"},
		{`{"type":"string","contentEncoding":"base64url","contentMediaType":"image/png"}`, `"a"`, ""},
		{`{"format":"email","pattern":"` + zodEmail + `"}`, `"a@b.org"`, ""},
		{`{"format":"email","pattern":"` + zodEmail + `"}`, `"ada"`, "format:x"},
		{`{"pattern":"` + zodEmail + `"}`, `"a..b@c.org"`, "pattern:x"},
		{`{"pattern":"^(?=\\d)\\d+$"}`, `"12\n"`, "pattern:x"},
		{`{"pattern":"^(?=.)\\d+$"}`, `"١٢"`, "pattern:x"},
		{`{"pattern":"^[\\u0041-\\u005a]{1,2000}$"}`, `"AZ"`, ""},
		{`{"pattern":"^\\S+$"}`, `"a\u00a0b"`, "pattern:x"},
		{`{"pattern":"^[\\s-]+$"}`, `"\u00a0-"`, ""},
		{`{"pattern":"^(?=.)\\p{L}+$"}`, `"é"`, ""},
		{`{"pattern":"^a","minLength":3}`, `"b"`, "pattern:x length:x"},
		{`{"maxLength":2}`, `"日本"`, ""},
		{`{"enum":[]}`, `1`, "enum:x"},
		{`false`, `1`, "unknown_field:x"},
		{`{"type":"string","enum":["a"],"nullable":true}`, `null`, ""},
		{`{"type":"string","enum":["a"],"nullable":true}`, `"b"`, "enum:x"},
		{`{"type":"integer, string","enum":null,"items":null}`, `"a"`, ""},
		{`{"anyOf":[{"type":"integer","minimum":1},{"type":"null"}]}`, `0`, "range:x"},
		{`{"anyOf":[{"type":"integer"},{"type":"null"}]}`, `"a"`, "type:x"},
		{`{"anyOf":[{"const":"a"},{"const":"b"}]}`, `"c"`, "enum:x"},
		{`{"oneOf":[{"type":"integer"},{"minimum":0}]}`, `1`, "other:x"},
		{pets, `{"kind":"dog","lives":"9"}`, "missing:x.barks"},
		{pets, `{"kind":"eel"}`, "enum:x.kind"},
		{pets, `{"barks":true}`, "missing:x.kind"},
		{`{"anyOf":[{"properties":{"a":{}},"required":["a"]},{"properties":{"b":{"type":"string"}},"required":["b","c"]}]}`, `{"b":1}`, "type:x.b missing:x.c"},
		{`{"items":{"properties":{"a/b":{"type":"string"}}}}`, `[{},{"a/b":1}]`, "type:x[].a/b"},
		{`{"items":[{"type":"string"}],"additionalItems":false}`, `[1,2]`, "length:x type:x[]"},
		{`{"prefixItems":[{}],"unevaluatedItems":false}`, `[1,2]`, "length:x"},
		{`{"uniqueItems":true}`, `[1,1.0]`, "other:x"},
		{`{"contains":{"const":1}}`, `[2]`, "other:x"},
		{`{"not":{"const":1}}`, `1`, "other:x"},
		{`{"properties":{"a":{"required":true}}}`, `{}`, "missing:x.a"},
		{`{"dependencies":{"a":["b"],"c":{"required":["d"]}}}`, `{"a":1,"c":1}`, "missing:x.b missing:x.d"},
		{`{"if":{"required":["a"]},"then":{"required":["b"]},"else":{"required":["c"]}}`, `{"a":1}`, "missing:x.b"},
		{`{"if":{"required":["a"]},"then":{"required":["b"]},"else":{"required":["c"]}}`, `{}`, "missing:x.c"},
		{`{"additionalProperties":{"type":"integer"}}`, `{"b":"1","a":"1"}`, "type:x.a type:x.b"},
		{`{"propertyNames":{"maxLength":1}}`, `{"ab":1}`, "unknown_field:x.ab"},
		{`{"patternProperties":{"^(?!_)":{"type":"integer"}},"additionalProperties":false}`, `{"a":"1","b":1,"_c":1}`, "unknown_field:x._c type:x.a"},
		{`{"allOf":[{"properties":{"a":{"type":"integer"}}}],"unevaluatedProperties":false}`, `{"a":"1","b":1}`, "type:x.a unknown_field:x.b"},
		{`{"type":"object","properties":{"x":{"type":"string"},"y":{"$ref":"#/properties/x"}}}`, `{"y":{"x":1}}`, "type:x.y.x"},
		{`{"$ref":"#/properties/x/components/n","components":{"n":{"type":"integer"}}}`, `"1"`, "type:x"},
		{`{"items":[{"type":"integer"},{"$ref":"#/properties/x/items/0"}]}`, `[1,"1"]`, "type:x[]"},
		{`{"$ref":"#/properties/x/definitions/n","$defs":{"n":{}},"definitions":{"n":{"type":"integer"}}}`, `"1"`, "type:x"},
		{`{"$defs":{"unused":{"properties":{"a":{},"b":{"type":"float"}}},"gone":{"$ref":"#/nowhere"}}}`, `1`, ""},
		{`{"properties":{"a b%/~#":{"type":"integer"}}}`, `{"a b%/~#":"1"}`, "type:x.a b%/~#"},
		{`{"maxLength":1e30}`, `"a"`, ""},
		{`{"$ref":"#"}`, `{"x":{"x":1}}`, "type:x.x.x"},
		{`{"properties":{"a":{"$anchor":"n","type":"integer"},"b":{"$ref":"#n"}}}`, `{"b":"1"}`, "type:x.b"},
		{`{"$id":"https://example.org/x","$defs":{"n":{"type":"integer"}},"items":{"$ref":"#/$defs/n"}}`, `["1"]`, "type:x[]"},
	} {
		set := mustCompile(t, withX(c.schema), "")
		if got := kindsAndFields(validate(set, `{"x":`+c.value+`}`)); got != c.want {
			t.Errorf("%s with %s: got %q, want %q", c.schema, c.value, got, c.want)
		}
	}
}

func TestDraft7IgnoresKeywordsBesideRef(t *testing.T) {
	const rest = `"definitions":{"n":{"type":"integer"}},"properties":{"x":{"$ref":"#/definitions/n","minimum":5}}}`
	for schema, want := range map[string]string{`{"$schema":"http://json-schema.org/draft-07/schema#",` + rest: "", `{` + rest: "range:x"} {
		if got := kindsAndFields(validate(mustCompile(t, schema, ""), `{"x":1}`)); got != want {
			t.Errorf("%s: got %q, want %q", schema, got, want)
		}
	}
}

func TestEveryIssueComesInSchemaOrder(t *testing.T) {
	set := mustCompile(t, meeting, "")
	want := []string{
		`/title title: got "a" (1 character), expected at least 3 characters`,
		`/attendees/1 attendees[1]: got "bob", expected an email address`,
		`/startsAt startsAt: required but missing, expected a date-time with UTC offset, as YYYY-MM-DDThh:mm:ss+hh:mm`,
		`/minutes minutes: got the string "30", expected an integer from 15 to 240, without quotes`,
		`/priority priority: got null, expected one of "low", "high", or leave the field out`,
		`/room room: unknown field, remove it or use one of: startsAt`,
		`/starts_at starts_at: unknown field, rename it to startsAt`,
	}
	for range 20 {
		issues := validate(set, `{"starts_at":1,"room":1,"priority":null,"minutes":"30","attendees":["a@b.org","bob"],"title":"a"}`)
		if got := mapped(issues, func(i chat.Issue) string { return i.Pointer + " " + i.Message }); !slices.Equal(got, want) {
			t.Fatalf("got\n%s", strings.Join(got, "\n"))
		}
	}
}

func TestMessages(t *testing.T) {
	long := strings.Repeat("é", 100)
	for _, c := range []struct{ schema, value, want string }{
		{`{"pattern":"^ORD-\\d{6}$"}`, `"48213"`, `x: got "48213", expected "ORD-" followed by 6 digits`},
		{`{"pattern":"^[A-Z]{1,5}$"}`, `"a\nb"`, `x: got "a\nb", expected 1 to 5 uppercase letters`},
		{`{"pattern":"^(10-K|10-Q)$"}`, `"a"`, `x: got "a", expected "10-K" or "10-Q"`},
		{`{"pattern":"^\\d{5}(-\\d{4})?$"}`, `"a"`, `x: got "a", expected 5 digits, then optionally ("-" followed by 4 digits)`},
		{`{"minLength":2.0}`, `"a"`, `x: got "a" (1 character), expected at least 2 characters`},
		{`{"pattern":"^https"}`, `"a"`, `x: got "a", expected text starting with "https"`},
		{`{"pattern":"^(?!a)"}`, `"a"`, `x: got "a", expected text matching ^(?!a)`},
		{`{"pattern":"` + zodEmail + `"}`, `"a"`, `x: got "a", expected text in the form that this field requires`},
		{`{"format":"date-time","pattern":"^(?:\\d\\d[2468][048]|\\d\\d[13579][26]|\\d{4})-\\d\\d-\\d\\dT(?:[01]\\d|2[0-3]):[0-5]\\d:[0-5]\\d(?:Z)$"}`,
			`"2026-01-01T10:00:00+01:00"`, `x: got "2026-01-01T10:00:00+01:00", expected a date-time in UTC, as YYYY-MM-DDThh:mm:ssZ`},
		{`{"const":"a"}`, `"` + long + `"`, `x: got "` + long[:120] + `...", expected exactly "a"`},
		{`{"type":"integer","exclusiveMinimum":0,"maximum":9007199254740991}`, `0`, `x: got 0, expected an integer above 0`},
		{`{"type":"integer","minimum":-9007199254740991,"maximum":9007199254740991}`, `9007199254740992`,
			`x: got 9007199254740992, expected an integer of at most 9007199254740991`},
		{pets, `{"kind":"eel"}`, `x.kind: got "eel", expected one of "cat", "dog"`},
		{`{"anyOf":[{"required":["a"]},{"required":["b"]}]}`, `{}`, `x.a: required but missing, expected a value, or send x.b instead`},
		{`{"minimum":1,"errorMessage":"count from one"}`, `0`, `x: got 0; count from one`},
		{`{"minimum":1,"errorMessage":{"maximum":"too many"}}`, `0`, `x: got 0, expected a number of at least 1`},
		{`{"pattern":"^a","errorMessage":{"pattern":"start with a"}}`, `"b"`, `x: got "b"; start with a`},
		{`{"required":["a"],"errorMessage":{"required":{"a":"ask for it"}}}`, `{}`, `x.a: required but missing; ask for it`},
		{`{"properties":{"a":{"minimum":1}},"errorMessage":{"properties":{"a":"outer"}}}`, `{"a":0}`, `x.a: got 0; outer`},
		{`{"properties":{"a":{"minimum":1,"errorMessage":"inner"}},"errorMessage":{"_":"outer"}}`, `{"a":0}`, `x.a: got 0; inner`},
		{`{"type":"integer","nullable":true,"errorMessage":"digits only"}`, `true`, `x: got true; digits only`},
	} {
		issues := validate(mustCompile(t, withX(c.schema), ""), `{"x":`+c.value+`}`)
		if len(issues) != 1 || issues[0].Message != c.want {
			t.Errorf("%s: got %+v, want %s", c.schema, issues, c.want)
		}
	}
}

func TestWholeCalls(t *testing.T) {
	set, err := Compile([]Spec{{Tool: chat.Tool{Name: "get_tide"}}, {Tool: chat.Tool{Name: "a_b"}}, {Tool: chat.Tool{Name: "a.b"}}})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name, arguments, tool, message string
		readable                       bool
	}{
		{"get_tide", " ", "", "", true},
		{"get_tide", `[1]`, "get_tide", "arguments: got [1], expected a JSON object", true},
		{"get_tide", `{"a":`, "get_tide", "it ends too early", false},
		{"get_tide", `{"a":1,"a":2}`, "get_tide", `the key "a" appears twice`, false},
		{"get_tide", `{'a':1}`, "get_tide", "error at `'a':1}`", false},
		{"get_tide", strings.Repeat("[", 1000), "get_tide", "nested more than", false},
		{"GetTide", `{`, "get_tide", "write get_tide", false},
		{"functions.get_tide:0", `{}`, "get_tide", "write get_tide", false},
		{"get_tide<|channel|>commentary", `{}`, "get_tide", "write get_tide", false},
		{"functions.a_b", `{}`, "a_b", "write a_b", false},
		{"get_tides", `{}`, chat.UnknownTool, "the tools are: get_tide, a_b, a.b", false},
		{"AB", `{}`, chat.UnknownTool, `no tool "AB"`, false},
	} {
		issues, readable := set.Validate(chat.Call{Name: c.name, Arguments: c.arguments})
		ok := len(issues) == 0 && c.tool == "" || len(issues) == 1 && issues[0].Tool == c.tool && strings.Contains(issues[0].Message, c.message)
		if !ok || readable != c.readable {
			t.Errorf("%s(%.20s): got %+v, readable %v", c.name, c.arguments, issues, readable)
		}
	}
}

func TestConcurrentValidation(t *testing.T) {
	for _, schema := range []string{`{"patternProperties":{"^a":{"pattern":"^b"}}}`, `{"properties":{"a":{"pattern":"^(?=b)"}}}`, `{"properties":{"a":{"pattern":"^b"}}}`} {
		set := mustCompile(t, schema, "")
		var workers sync.WaitGroup
		for range 8 {
			workers.Go(func() {
				for range 20 {
					if got := kindsAndFields(validate(set, `{"a":"c"}`)); got != "pattern:a" || len(set.Tools(true)) != 1 {
						t.Errorf("%s: got %q", schema, got)
					}
				}
			})
		}
		workers.Wait()
	}
}

func TestReferenceReplies(t *testing.T) {
	data, err := os.ReadFile("../../../shared/data/replies.jsonl")
	if err != nil {
		t.Skip("the reference replies are not here")
	}
	for line := range strings.Lines(string(data)) {
		var c struct {
			ID           string
			Tools        *Set
			Messages     []chat.Message
			FinishReason string `json:"finish_reason"`
			Want         struct{ Issues []chat.Issue }
		}
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		calls := c.Messages[len(c.Messages)-1].Calls
		if len(calls) == 0 || c.FinishReason == chat.FinishLength {
			continue
		}
		var issues []chat.Issue
		for _, call := range calls {
			found, _ := c.Tools.Validate(call)
			issues = append(issues, found...)
		}
		asSet := func(issues []chat.Issue) string {
			return jsonval.Encode(slices.Sorted(slices.Values(distinct(strings.Fields(kindsAndFields(issues))))))
		}
		if got, want := asSet(issues), asSet(c.Want.Issues); got != want {
			t.Errorf("%s: got %s, want %s", c.ID, got, want)
		}
	}
}

func BenchmarkValidate(b *testing.B) {
	set := mustCompile(b, meeting, "")
	for name, arguments := range map[string]string{"valid": validMeeting, "invalid": `{"title":"a","minutes":"30"}`} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				validate(set, arguments)
			}
		})
	}
}

func BenchmarkCompile(b *testing.B) {
	for b.Loop() {
		mustCompile(b, meeting, "")
	}
}
