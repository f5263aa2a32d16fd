package lint

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"toolmend/internal/contract"
	"toolmend/internal/dataset"
)

func compile(t *testing.T, tools string) *contract.Set {
	t.Helper()
	var set contract.Set
	if err := json.Unmarshal([]byte(tools), &set); err != nil {
		t.Fatal(err)
	}
	return &set
}

// summary lists codes and fields, after checking that each finding says what to change.
func summary(t *testing.T, findings []Finding) string {
	t.Helper()
	var parts []string
	for _, finding := range findings {
		if finding.Message == "" || finding.Fix == "" {
			t.Errorf("incomplete: %+v", finding)
		}
		if finding.Code != NoDescription {
			parts = append(parts, string(finding.Code)+":"+finding.Field)
		}
	}
	return strings.Join(parts, " ")
}

func TestFields(t *testing.T) {
	for _, c := range []struct {
		backend      Backend
		schema, want string
	}{
		{Ollama, `{"type":"integer","minimum":15,"maximum":240}`, "hidden_constraint:x"},
		{OpenAI, `{"type":"integer","minimum":15,"maximum":240}`, ""},
		{Ollama, `{"type":"integer","minimum":15,"maximum":240,"description":"15-240"}`, ""},
		{Ollama, `{"type":"integer","minimum":15,"description":"Often 150"}`, "hidden_constraint:x"},
		{Ollama, `{"type":"integer","minimum":-9007199254740991,"maximum":9007199254740991}`, ""},
		{Ollama, `{"type":"string","format":"date","description":"As YYYY-MM-DD"}`, ""},
		{Ollama, `{"type":"array","items":{"type":"string","format":"email"}}`, ""},
		{Ollama, `{"anyOf":[{"type":"string","maxLength":3},{"type":"null"}],"default":null}`, "hidden_constraint:x"},
		{Ollama, `{"$ref":"#/$defs/d"}`, "hidden_schema:x"},
		{Ollama, `{"type":"array","items":{"$ref":"#/$defs/d"}}`, ""},
		{Ollama, `{"oneOf":[{"type":"string"},{"type":"boolean"}]}`, "hidden_schema:x"},
		{Ollama, `true`, "refused:x"},
		{Ollama, `{"type":"string","required":true}`, "refused:x"},
		{Ollama, `{"type":"integer","format":"int64"}`, "rounded_integer:x"},
		{Ollama, `{"enum":[9007199254740993]}`, "rounded_integer:x"},
		{Ollama, `{"properties":{"userId":{"type":"integer"},"paid":{"type":"integer"}}}`, "rounded_integer:x.userId"},
		{OpenAI, `{"type":"integer","format":"int64"}`, ""},
		{OpenAI, `{"type":"array"}`, "refused:x"},
		{LlamaServer, `{"maxLength":5000}`, "refused:x"},
		{LlamaServer, `{"pattern":"^a"}`, "refused:x"},
		{LlamaServer, `{"pattern":"^\\d$"}`, "refused:x"},
		{LlamaServer, `{"pattern":"^[0-9]\\\\d$"}`, ""},
		{LlamaServer, `{"items":{"$ref":"#"}}`, "refused:x[]"},
		{LlamaServer, `{"$ref":"#/$defs/d"}`, "refused:x.a"},
		{OpenAI, `{"type":"string","minlength":3,"x-order":1,"deprecated":true}`, "schema_slip:x"},
		{OpenAI, `{"properties":{"a":{}},"required":["b"]}`, "schema_slip:x"},
		{OpenAI, `{"enum":[]}`, "schema_slip:x"},
		{OpenAI, `{"type":"integer","default":"1","examples":[1,"2"]}`, "bad_default:x bad_example:x"},
	} {
		set := compile(t, `{"name":"f","parameters":{"$defs":{"d":{"properties":{"a":{"pattern":"a"}}}},"properties":{"x":`+c.schema+`}}}`)
		if got := summary(t, c.backend.check(set, contract.View{Stripped: c.backend == Ollama})); got != c.want {
			t.Errorf("%s on %s: got %q, want %q", c.schema, c.backend, got, c.want)
		}
		if got := summary(t, Tools(set, contract.View{Stripped: true, Revealed: true})); strings.Contains(got, "hidden") {
			t.Errorf("%s revealed: got %q", c.schema, got)
		}
	}
}

func TestFollowingTheFixClearsTheFinding(t *testing.T) {
	for _, keywords := range []string{`"pattern":"^ORD-\\d{6}$"`, `"format":"date-time"`, `"minLength":2,"maxLength":8,"default":"abc"`, `"uniqueItems":true`} {
		tool := func(description string) *contract.Set {
			quoted, _ := json.Marshal(description)
			return compile(t, `{"name":"f","description":"F","parameters":{"properties":{"x":{"description":`+string(quoted)+`,`+keywords+`}}}}`)
		}
		before := Tools(tool("X"), contract.View{Stripped: true})
		if len(before) != 1 {
			t.Fatalf("%s: %+v", keywords, before)
		}
		if after := Tools(tool("X: "+strings.Split(before[0].Fix, "`")[1]), contract.View{Stripped: true}); after != nil {
			t.Errorf("%s: %+v", keywords, after)
		}
	}
}

func TestToolLevelFindings(t *testing.T) {
	for tools, want := range map[string]string{
		`[{"name":"get_user"},{"name":"getUser"}]`:                                    "confusable_name:",
		`[{"name":"get_user"},{"name":"user_get"}]`:                                   "confusable_name:",
		`[{"name":"get_user"},{"name":"get_users"}]`:                                  "confusable_name:",
		`[{"name":"add","description":"D"},{"name":"put","description":"D"}]`:         "confusable_name:",
		`[{"name":"get_user"},{"name":"get_order"}]`:                                  "",
		`{"name":"math.sum","parameters":{"anyOf":[{}]}}`:                             "refused: refused:",
		`{"name":"f","toolmend":{"example":[]}}`:                                      "bad_example:",
		`{"name":"f","toolmend":{"rules":[{"check":"true","message":"be careful"}]}}`: "hidden_constraint:",
	} {
		if got := summary(t, OpenAI.check(compile(t, tools), contract.View{})); got != want {
			t.Errorf("%s: got %q, want %q", tools, got, want)
		}
	}
	undescribed := compile(t, `{"name":"f","parameters":{"properties":{"a":{"description":"A","items":{"properties":{"b":{}}}}}}}`)
	if got := Tools(undescribed, contract.View{}); len(got) != 2 || got[0].Field != "" || got[1].Field != "a[].b" || got[1].Code != NoDescription {
		t.Errorf("missing descriptions: %+v", got)
	}
}

func TestExpectations(t *testing.T) {
	tools := compile(t, `{"name":"f","parameters":{"required":["at"],"properties":{
		"at":{"type":"string","format":"date-time"},"n":{"type":"integer","minimum":1},"size":{"enum":["Extra Large"]}}}}`)
	for arguments, want := range map[string]string{
		`{"at":"2026-03-02T10:00"}`:                      "",
		`{"at":"Monday"}`:                                "bad_expectation:at",
		`{"n":{"$any":[2,3]}}`:                           "",
		`{"n":{"$optional":true}}`:                       "",
		`{"n":{"$any":[0]}}`:                             "bad_expectation:n",
		`{"n":9007199254740993}`:                         "rounded_integer:n",
		`{"size":{"$any":["extralarge"],"$loose":true}}`: "",
		`{"size":{"$any":["small"],"$loose":true}}`:      "bad_expectation:size",
	} {
		c := &dataset.Case{ID: "c", Tools: tools, Expect: &dataset.Expect{Calls: []dataset.ExpectedCall{{Name: "f", Arguments: []byte(arguments)}}}}
		if got := summary(t, Ollama.Expectation(c)); got != want {
			t.Errorf("%s: got %q, want %q", arguments, got, want)
		}
	}
}

func TestFolderOfTools(t *testing.T) {
	folder := t.TempDir()
	for name, text := range map[string]string{
		"a.snap": "\ufeff{\r\n\"name\":\"first\",\"inputSchema\":{}}", "b.json": `[{"name":"second"}]`, "c.yaml": "- name: third\n", "LICENSE": "text",
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	report := NewReport(Ollama, false)
	if err := report.Add(folder); err != nil || report.Tools != 3 || len(report.Findings) != 3 {
		t.Errorf("got %+v, %v", report, err)
	}
}

func TestBundledSuitesHaveNoSlips(t *testing.T) {
	report := NewReport(Ollama, true)
	for _, name := range dataset.Bundled() {
		if err := report.Add(name); err != nil {
			t.Fatal(err)
		}
	}
	for _, finding := range report.Findings {
		if finding.Code != NoDescription && finding.Code != ConfusableName {
			t.Errorf("%+v", finding)
		}
	}
}
