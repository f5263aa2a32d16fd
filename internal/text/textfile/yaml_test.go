package textfile

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

type settings struct {
	Name   string          `json:"name"`
	Free   json.RawMessage `json:"free"`
	Models map[string]struct {
		Retries *int    `json:"retries"`
		Heat    float64 `json:"temperature"`
		Think   bool    `json:"think"`
	} `json:"models"`
	Inner []nested `json:"inner"`
}

type nested struct{}

func (*nested) UnmarshalJSON(data []byte) error {
	return Unmarshal(data, &struct {
		Size int `json:"size"`
	}{})
}

func load(text string) (into settings, problem string) {
	document, err := ReadYAML(Decode(strings.NewReader(text)), "f")
	if err == nil {
		err = document.Decode(&into)
	}
	if err != nil {
		return into, err.Error()
	}
	return into, ""
}

func TestYAMLKeepsWhatWasWritten(t *testing.T) {
	for text, want := range map[string]string{
		"free: {z: 1, a: 2}": `{"z":1,"a":2}`,
		"free: [12345678901234567890123, 3.10, 1e3, -.5, +2]":  `[12345678901234567890123,3.10,1e3,-0.5,2]`,
		"free: [2026-03-02, 2026-03-02T09:00:00+01:00, 12:30]": `["2026-03-02","2026-03-02T09:00:00+01:00","12:30"]`,
		"free: [00417, 0x1F, 1_000, no, NO, on, '7', !!str 8]": `["00417","0x1F","1_000","no","NO","on","7","8"]`,
		"free: [~, null, True, false, {1: x}]":                 `[null,null,true,false,{"1":"x"}]`,
		"\ufeff---\r\nfree: |\r\n  a\r\n  日本\r\n---\r\n":       `"a\n日本\n"`,
		"free:\n- &a {x: 1, y: 2}\n- {<<: *a, y: 3}\n- *a":     `[{"x":1,"y":2},{"x":1,"y":3},{"x":1,"y":2}]`,
		"# nothing yet\n": ``,
	} {
		if got, problem := load(text); problem != "" || string(got.Free) != want {
			t.Errorf("%q gave %s %s, want %s", text, got.Free, problem, want)
		}
	}
}

func TestYAMLNamesLineAndCause(t *testing.T) {
	word := strings.Repeat("x", 1000)
	lists, merges := "free:\n- &l0 ["+word+"]\n", "free:\n- &l0 {"+word+": 1}\n"
	for i := range 40 {
		lists += fmt.Sprintf("- &l%d [*l%d, *l%[2]d]\n", i+1, i)
		merges += fmt.Sprintf("- &l%d {<<: [*l%d, *l%[2]d]}\n", i+1, i)
	}
	for text, want := range map[string]string{
		"name: a\nnane: b": `:2: unknown key "nane": did you mean "name"?`,
		"Name: a":          `:1: unknown key "Name": did you mean "name"?`,
		"colour: a":        `:1: unknown key "colour" (known: name, free, models, inner)`,
		"models:\n  m:\n    think: true\n    retrys: 2": `:4: models.m: unknown key "retrys": did you mean "retries"?`,
		"models:\n  m:\n    retries: 1.5":               `:3: models.m.retries: must be a whole number, not 1.5`,
		"models:\n  m:\n    temperature: hot":           `:3: models.m.temperature: must be a number, not text`,
		"models:\n  m:\n    think: yes":                 `:3: models.m.think: must be true or false, not text`,
		"name: 12":                                      `:1: name: must be text in quotes, not a number`,
		"inner:\n- size: 1\n- size: 2\n  sise: 3":       `:4: inner[1]: unknown key "sise": did you mean "size"?`,
		"- a":                                   `:1: must be an object, not a list`,
		"name: a\n\nname: b":                    `:3: the key "name" appears twice, first on line 1`,
		"name: a\nfree: b: c":                   `:2: invalid YAML`,
		"name: a\nfree:\n\tx: 1":                `:3: invalid YAML near "\tx: 1": indent with spaces, not tabs`,
		"name: a\nfree: *gone":                  `:2: invalid YAML`,
		"name: {{now}}":                         `:1: a key must be text`,
		"name: !include x":                      `:1: the tag !include is not supported`,
		"name: a\n---\nname: b":                 `:2: a second document`,
		"name: a\nfree: caf\xe9":                `:2: byte 0xE9 is not valid UTF-8`,
		"free: &a [*a]":                         `nested deeper than the limit`,
		"free: &a {<<: *a}":                     `nested deeper than the limit`,
		lists:                                   `aliases expand to more than the limit`,
		merges:                                  `aliases expand to more than the limit`,
		"name: " + strings.Repeat("x", MaxYAML): `larger than the limit of 2 MiB`,
	} {
		if _, problem := load(text); !strings.Contains(problem, want) {
			t.Errorf("%.60q gave %q, want %q", text, problem, want)
		}
	}
}

func TestLocateFindsTheLineInAPrettyRecord(t *testing.T) {
	for text, want := range map[string]string{
		"{\n \"name\": \"a\",\n \"inner\": [\n  {},\n  {\"sise\": 1}\n ]\n}": `f:14: inner[1]: unknown key "sise": did you mean "size"?`,
		`{"free": {"a": 1, "a": 2}}`:                                         `f:10: free: the key "a" appears twice`,
	} {
		record := Record{Line: 10, JSON: []byte(text)}
		if got := record.Locate("f", Unmarshal(record.JSON, &settings{})).Error(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzYAML(f *testing.F) {
	f.Add("name: a\nfree: [&a {x: 1.5}, {<<: *a}, !!float 3]\nmodels: {m: {retries: 2}}\n")
	f.Fuzz(func(t *testing.T, text string) {
		document, err := ReadYAML(strings.NewReader(text), "f")
		if err != nil {
			return
		}
		if !json.Valid(document.JSON) {
			t.Fatalf("got %s", document.JSON)
		}
		if err := document.Decode(&settings{}); err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Fatalf("%v names no file", err)
		}
	})
}
