package contract

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestToolFormsAgree(t *testing.T) {
	const schema, settings = `{"type":"object","properties":{"b":{"description":"<b>"},"a":{}}}`, `"toolmend":{"strict":true}`
	bare := `{"name":"f","parameters":` + schema + `,` + settings + `}`
	want := mustCompile(t, schema, `"strict":true`)
	stored, err := json.Marshal(want)
	if err != nil {
		t.Fatal(err)
	}
	for _, form := range []string{
		string(stored), bare, "[\n " + strings.ReplaceAll(bare, ",", " ,\r\n") + "]", `{"tools":[` + bare + `]}`,
		`{"type":"function","function":` + bare + `}`,
		`{"name":"f","input_schema":` + schema + `,"cache_control":{},` + settings + `}`,
		`{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"f","title":"F","annotations":{},"outputSchema":{},"inputSchema":` + schema + `,` + settings + `}]}}`,
	} {
		var set Set
		if err := json.Unmarshal([]byte(form), &set); err != nil {
			t.Fatalf("%s: %v", form, err)
		}
		if got := string(set.Tools(false)[0].Parameters); set.Hash() != want.Hash() || got != schema {
			t.Errorf("%s: hash %s, want %s; schema %s", form, set.Hash(), want.Hash(), got)
		}
	}
	if mustCompile(t, schema, "").Hash() == want.Hash() {
		t.Error("settings do not change the hash")
	}
}

// chain is a schema of definitions that each refer to the next in the given way.
func chain(length int, link string) string {
	var definitions []string
	for i := range length {
		definitions = append(definitions, fmt.Sprintf(`"d%d":%s`, i, strings.ReplaceAll(link, "NEXT", fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1))))
	}
	return fmt.Sprintf(`{"$ref":"#/$defs/d0","$defs":{%s,"d%d":{}}}`, strings.Join(definitions, ","), length)
}

func TestRefusals(t *testing.T) {
	tool := func(schema, settings string) string { return string(toolJSON(schema, settings)) }
	rule := func(check string) string { return tool(meeting, `"rules":[{"check":"`+check+`"}]`) }
	for _, c := range []struct{ tools, want string }{
		{`[{"name":"f"},{"name":"f"}]`, `two tools are named "f"`},
		{`[{"name":"f"},{"parameters":{}}]`, `tool 2: a tool needs a "name"`},
		{`{"name":"f","parametrs":{}}`, `did you mean "parameters"`},
		{`{}`, "no tools"},
		{`{"name":"f","schema":{}}`, `belongs under "parameters"`},
		{`{"name":"f","needs_approval":true}`, `belongs under the tool's "toolmend"`},
		{tool(`{"type":"string"}`, ""), `must be "object"`},
		{tool(`"{}"`, ""), "must be a JSON Schema object"},
		{tool(withX(`{"type":"interger"}`), ""), `parameters.properties.x.type: unknown type "interger": did you mean "integer"`},
		{tool(withX(`{"type":"float"}`), ""), `did you mean "number"`},
		{tool(withX(`"string"`), ""), "a schema is an object"},
		{tool(withX(`{"minimum":"1"}`), ""), "must be a number"},
		{tool(withX(`{"multipleOf":0}`), ""), "above 0"},
		{tool(withX(`{"maximum":1e99999999}`), ""), "more than 1000 digits"},
		{tool(withX(`{"pattern":"("}`), ""), "not a regular expression"},
		{tool(withX(`{"type":"string","type":"integer"}`), ""), "duplicate"},
		{tool(withX(`{"$ref":"#/$defs/gone"}`), ""), `"#/$defs/gone" is not in this schema`},
		{tool(withX(`{"$ref":"#gone"}`), ""), `"#gone" is not in this schema`},
		{tool(`{"$ref":"#/$defs/a","$defs":{"a":{"type":"dict"}}}`, ""), `parameters.$defs.a.type: unknown type "dict"`},
		{tool(`{"anyOf":[{"$ref":"#"}]}`, ""), "leads back to itself"},
		{tool(chain(40, `{"properties":{"a":NEXT,"b":NEXT}}`), ""), "too large"},
		{tool(chain(40, `{"allOf":[NEXT,NEXT]}`), ""), "too large"},
		{tool(chain(1000, `{"items":NEXT}`), ""), "too large"},
		{tool(strings.Repeat(`{"items":`, 200)+`{}`+strings.Repeat(`}`, 200), ""), "nested more than"},
		{tool(meeting, `"stritc":true`), `did you mean "strict"`},
		{tool(meeting, `"alternate":"g"`), `alternate "g"`},
		{tool(meeting, `"alternate":"f"`), `alternate "f"`},
		{tool(meeting, `"normalize":{"titel":{"trim":true}}`), `did you mean "title"`},
		{tool(meeting, `"normalize":{"attendees":{"trim":true}}`), `write "attendees[]"`},
		{tool(meeting, `"normalize":{"title":{"upper":true,"lower":true}}`), "both upper and lower"},
		{tool(meeting, `"rules":[{"check":"true","field":"end"}]`), `no field "end"`},
		{rule("minuts > 1"), `did you mean "minutes"`},
		{rule("minutes >"), "unexpected token"},
		{rule("title > 3"), "mismatched types"},
		{rule("minutes + 1"), "expected bool"},
		{rule("startsAt > now()"), "now() is not available"},
	} {
		if _, err := parseSet([]byte(c.tools), false); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.120s: got %v, want %s", c.tools, err, c.want)
		}
	}
}

func TestRemoteReferenceIsNeverFetched(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the reference was fetched") }))
	defer server.Close()
	if _, err := parseSet(toolJSON(withX(`{"$ref":"`+server.URL+`/x.json"}`), ""), false); err == nil || !strings.Contains(err.Error(), "never fetched") {
		t.Errorf("got %v", err)
	}
}

func TestCostlyCallsAreRefused(t *testing.T) {
	tree := mustCompile(t, `{"anyOf":[{"properties":{"x":{"$ref":"#"}}},{"properties":{"x":{"$ref":"#"}}}]}`, "")
	nested := func(depth int) string { return strings.Repeat(`{"x":`, depth) + `{}` + strings.Repeat(`}`, depth) }
	if issues := validate(tree, nested(8)); issues != nil {
		t.Errorf("a shallow tree: %+v", issues)
	}
	if got := kindsAndFields(validate(tree, nested(100))); got != "other:" {
		t.Errorf("a deep tree: %q", got)
	}
	slow := `"` + strings.Repeat("a", 60) + `!"`
	for schema, want := range map[string]string{`{"pattern":"^(?=a)(a|aa|a+)+\\1$"}`: "pattern:x", `{"not":{"pattern":"^(?=a)(a|aa|a+)+\\1$"}}`: "other:"} {
		if got := kindsAndFields(validate(mustCompile(t, withX(schema), ""), `{"x":`+slow+`}`)); got != want {
			t.Errorf("%s: got %q, want %q", schema, got, want)
		}
	}
}

func TestCacheIsBounded(t *testing.T) {
	var cache Cache
	parse := func(i int) *Set {
		set, err := cache.Parse(fmt.Appendf(nil, `{"name":"f%d"}`, i))
		if err != nil {
			t.Fatal(err)
		}
		return set
	}
	first := parse(0)
	if parse(0) != first {
		t.Error("the same bytes were compiled again")
	}
	for i := range maxCachedSets {
		parse(i + 1)
	}
	if parse(0) == first {
		t.Errorf("the first set outlived %d others", maxCachedSets)
	}
}
