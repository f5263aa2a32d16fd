package contract

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
)

func TestReadOnly(t *testing.T) {
	const hint = `"annotations":{"readOnlyHint":true}`
	for tool, want := range map[string]bool{
		`{"name":"f"}`: false,
		`{"name":"f","inputSchema":{},` + hint + `}`:               true,
		`{"name":"f","input_schema":{},` + hint + `}`:              true,
		`{"type":"function","function":{"name":"f",` + hint + `}}`: true,
		`{"type":"function","function":{"name":"f"},` + hint + `}`: true,
		`{"name":"f","annotations":{"readOnlyHint":false}}`:        false,
		`{"name":"f","annotations":{"readOnlyHint":"true"}}`:       false,
		`{"name":"f","toolmend":{"read_only":true}}`:               true,
		`{"name":"f","toolmend":{"strict":true},` + hint + `}`:     true,
		`{"name":"f","toolmend":{"read_only":false},` + hint + `}`: false,
	} {
		specs, err := ParseTools([]byte(tool))
		if err != nil {
			t.Fatalf("%s: %v", tool, err)
		}
		saved, _ := json.Marshal(specs[0])
		var again Spec
		if err := json.Unmarshal(saved, &again); err != nil || specs[0].Settings.ReadOnly != want || again.Settings.ReadOnly != want {
			t.Errorf("%s: read-only is %t, and %t once saved (%v); want %t", tool, specs[0].Settings.ReadOnly, again.Settings.ReadOnly, err, want)
		}
	}
}

func TestProvidersForms(t *testing.T) {
	const schema = `{"type":"object","properties":{"n":{"type":"array","items":{"type":"integer","enum":[1]},"minItems":1}}}`
	const f = `{"name":"f","parameters":` + schema + `}`
	want := mustCompile(t, schema, "")
	for _, form := range []string{
		`{"toolConfig":{"tools":[{"toolSpec":{"name":"f","inputSchema":{"json":` + schema + `}}},{"cachePoint":{"type":"default"}}]}}`,
		`{"name":"f","inputSchema":{"json":` + strconv.Quote(schema) + `}}`,
		`{"name":"f","parameters":{"jsonSchema":` + schema + `}}`,
		`[{"googleSearch":{}},{"function_declarations":[{"name":"f","parameters":null,"parameters_json_schema":` + schema + `}],"code_execution":null}]`,
		`{"functionDeclarations":[{"name":"f","parameters":{"type":"OBJECT","properties":{"n":{"type":"ARRAY","min_items":"1","items":{"type":"INTEGER","enum":["1"]}}}}}]}`,
		`[{"type":"web_search"},{"type":"bash_20250124","name":"bash"},{"type":"namespace","name":"n","tools":[` + f + `]}]`,
		`[{"result":{"tools":[],"nextCursor":"2"}},{"result":{"tools":[` + f + `],"nextCursor":null}}]`,
		`{"model":"m","functions":[` + f + `]}`,
	} {
		if set, err := parseSet([]byte(form), false); err != nil || set.Hash() != want.Hash() {
			t.Errorf("%s: got %s, %v", form, set.Tools(false), err)
		} else if set.IsHosted("bash") != strings.Contains(form, "bash") || set.IsHosted("f") {
			t.Errorf("%s: the hosted tools are %q", form, set.hosted)
		}
	}
}

func TestToolsThatPlainlyHaveNoParameters(t *testing.T) {
	for _, rest := range []string{
		``, `,"parameters":{}`, `,"parameters":null`, `,"inputSchema":[]`, `,"inputSchema":{"json":{}}`,
		`,"inputSchema":{"type":"object","properties":[]}`, `,"parameters":{"$schema":"x","type":"object","title":"T","required":[]}`,
		`,"title":"F","annotations":{"title":"F"},"tags":["a"],"x-owner":{"team":"a"}`,
	} {
		set, err := parseSet([]byte(`{"name":"f"`+rest+`}`), false)
		if err != nil || validate(set, `{}`) != nil || strings.Contains(string(set.Tools(false)[0].Parameters), `"properties":[]`) {
			t.Errorf("%s: got %s, %v", rest, set.Tools(false), err)
		}
	}
}

func TestSchemaThatCannotBeFoundIsRefused(t *testing.T) {
	const schema = `{"type":"object","properties":{"a":{}}}`
	for tools, want := range map[string]string{
		`{"name":"f","args_schema":` + schema + `}`:                               `unknown key "args_schema"`,
		`{"name":"f","spec":` + schema + `}`:                                      `unknown key "spec"`,
		`{"name":"f","parameter_definitions":{"a":{"type":"str"}}}`:               `unknown key "parameter_definitions"`,
		`{"name":"f","options":[{"name":"a"}]}`:                                   `unknown key "options"`,
		`{"name":"f","type":"object","properties":{"a":{}}}`:                      `unknown key "properties"`,
		`{"type":"function","function":{"name":"f"},"parameters":` + schema + `}`: `beside the tool's "name"`,
		`{"name":"f","inputSchema":{"schema":` + schema + `}}`:                    `no "properties"`,
		`{"name":"f","parameters":{"city":{"type":"string"}}}`:                    `has "city", but no "properties"`,
		`{"name":"f","parameters":{"city":"string"}}`:                             `has "city", but no "properties"`,
		`{"name":"f","parameters":{"type":"object","city":{"type":"string"}}}`:    `has "city", but no "properties"`,
		`[{"get_tide":` + schema + `}]`:                                           `tool 1: a tool needs a "name"`,
		`{"tools":[{"name":"f"}],"nextCursor":"2"}`:                               `"nextCursor"`,
	} {
		if _, err := ParseTools([]byte(tools)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", tools, err, want)
		}
	}
}

func TestStoredSchemasStayAsTheyWere(t *testing.T) {
	const stored = `[{"type":"function","function":{"name":"f","parameters":{"city":{"type":"string"}}}}]`
	if set, err := (&Cache{Stored: true}).Parse([]byte(stored)); err != nil || string(set.Tools(false)[0].Parameters) != `{"city":{"type":"string"}}` {
		t.Errorf("got %s, %v", set.Tools(false), err)
	}
}
