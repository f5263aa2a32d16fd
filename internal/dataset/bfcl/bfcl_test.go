package bfcl_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"toolmend/internal/config"
	"toolmend/internal/dataset"
	"toolmend/internal/dataset/bfcl"
	"toolmend/internal/grade"
)

const (
	function = `{"name": "loom.weave", "description": "Weave cloth", "parameters": {"type": "dict", "required": ["yarn"], "optional": ["width"], "properties": {
		"yarn": {"type": "String"}, "width": {"type": "float", "default": null}, "type": {"type": "any"}, "rush": {"type": "boolean"},
		"dyes": {"type": "ArrayList", "items": {"type": "string"}, "enum": ["red", "woad"]},
		"ply": {"type": "long", "enum": ["1", "2"]},
		"edge": {"type": "HashMap", "properties": {"stitch": {"type": "string"}, "rows": {"type": "integer"}}}}}}`
	truth = `[{"weave": {"yarn": ["Merino wool", "wool"], "width": ["", 2.0], "type": [null], "dyes": ["", ["woad"]],
		"edge": ["", {"stitch": ["hem"], "rows": ["", 3]}]}}]`
)

func question(id string) string {
	return fmt.Sprintf(`{"id": %q, "question": [[{"role": "user", "content": "Weave wool."}]], "function": [%s]}`, id, function)
}

func answer(id string) string { return fmt.Sprintf(`{"id": %q, "ground_truth": %s}`, id, truth) }

func write(t *testing.T, path string, records ...string) string {
	t.Helper()
	if len(records) == 0 {
		return ""
	}
	path = filepath.Join(t.TempDir(), path)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	lines := strings.NewReplacer("\n", " ", "\x00", "\n").Replace(strings.Join(records, "\x00"))
	if err := os.WriteFile(path, []byte(lines), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, questions, answers, results []string) (cases []*dataset.Case, faults []string) {
	t.Helper()
	for c, err := range bfcl.Cases([]string{write(t, "q.json", questions...)}, write(t, "a.json", answers...), write(t, "result/tiny/r.json", results...)) {
		if err != nil {
			faults = append(faults, err.Error())
		} else {
			cases = append(cases, c)
		}
	}
	return cases, faults
}

func TestResultsAreGradedByTheGeneralMatchers(t *testing.T) {
	const id = "live_simple_3-1-0"
	for result, want := range map[string]string{
		`"[loom.weave(yarn='merino-wool', width=2)]"`:                      "right right",
		`"loom.weave(yarn='wool', dyes=['woad'], edge={'stitch': 'HEM'})"`: "right right",
		`"loom.weave(yarn='wool', dyes=[], type=None)"`:                    "right right",
		`"loom.weave(yarn='wool', width='2')"`:                             "wrong right",
		`"loom.weave(yarn='wool', invented=1)"`:                            "wrong wrong",
		`"loom.weave(yarn='wool', edge={'stitch': 'hem', 'invented': 1})"`: "wrong wrong",
		`"loom.weave(yarn='silk')"`:                                        "wrong wrong",
		`"loom.weave(yarn='wool', rush=True)"`:                             "wrong wrong",
		`"loom.weave(yarn='wool', edge={'stitch': 'hem', 'rows': 4})"`:     "wrong wrong",
		`"loom.weave(yarn='wool'), loom.weave(yarn='wool')"`:               "wrong wrong",
		`[{"loom_weave": "{\"yarn\": \"wool\"}"}]`:                         "right right",
		`[{"loom.weave": {"yarn": "wool"}}]`:                               "right right",
		`[{"name": "loom.weave", "arguments": {"yarn": "wool"}}]`:          "right right",
		`[{"loom.weave": "{\"yarn\": \"wool\",}"}]`:                        "wrong right",
		`[]`: "wrong wrong",
	} {
		cases, faults := load(t, []string{question(id), question("live_simple_4-2-0")}, []string{answer(id)},
			[]string{fmt.Sprintf(`{"id": %q, "result": %s}`, id, result)})
		if len(cases) != 1 || faults != nil || cases[0].ID != id || cases[0].Tags[1] != "live_simple" || cases[0].Origin.Model != "tiny" {
			t.Fatalf("%s: got %+v, %q", result, cases, faults)
		}
		_, reply := cases[0].Split()
		if checked := grade.Reply(cases[0], *reply, config.Policy{Repair: true}); string(checked.AsWritten+" "+checked.Grade) != want {
			t.Errorf("%s: got %+v, want %s", result, checked, want)
		}
	}
}

func TestQuestionsAloneGivePromptCases(t *testing.T) {
	cases, faults := load(t, []string{question("simple_java_0"), question("live_irrelevance_1-0-1")}, nil, nil)
	if len(cases) != 2 || faults != nil || cases[0].IsReplay() || cases[0].Expect != nil || !cases[1].Expect.NoCall {
		t.Fatalf("got %+v, %q", cases, faults)
	}
	const want = `{"type":"object","required":["yarn"],"properties":{"yarn":{"type":"string"},"width":{"type":"number","default":null},` +
		`"type":{},"rush":{"type":"boolean"},"dyes":{"type":"array","items":{"type":"string","enum":["red","woad"]}},"ply":{"type":"integer"},` +
		`"edge":{"type":"object","properties":{"stitch":{"type":"string"},"rows":{"type":"integer"}}}}}`
	if got := strings.ReplaceAll(string(cases[0].Tools.Specs()[0].Parameters), " ", ""); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestIrrelevanceIsMetByAReplyWithoutCalls(t *testing.T) {
	for result, want := range map[string]grade.Grade{`"I only weave."`: grade.Right, `[]`: grade.Right, `"[loom.weave(yarn='x')]"`: grade.Wrong} {
		cases, _ := load(t, []string{question("irrelevance_0")}, nil, []string{`{"id": "irrelevance_0", "result": ` + result + `}`})
		_, reply := cases[0].Split()
		if checked := grade.Reply(cases[0], *reply, config.Policy{Repair: true}); checked.Grade != want || checked.AsWritten != want {
			t.Errorf("%s: got %+v, want %s", result, checked, want)
		}
	}
}

func TestBadInputIsNamed(t *testing.T) {
	one := []string{question("simple_0")}
	multiTurn := `{"id": "multi_turn_base_0", "question": [[{"role": "user", "content": "a"}], [{"role": "user", "content": "b"}]]}`
	for _, test := range []struct {
		questions, answers, results []string
		cases                       int
		want                        string
	}{
		{[]string{multiTurn, strings.Replace(multiTurn, "_0", "_1", 1), one[0]}, nil, nil, 1, "q.json:1: multi_turn_base_0: multi-turn"},
		{[]string{one[0], one[0]}, nil, nil, 1, "q.json:2: simple_0: this id was already used"},
		{[]string{`{"id": }`, one[0]}, nil, nil, 1, "q.json:1:"},
		{one, []string{answer("simple_9")}, nil, 0, "a.json has no answer with this id"},
		{one, []string{`{"id": "simple_0", "ground_truth": ["weave(yarn='wool')"]}`}, nil, 0, `a.json:1: simple_0: "ground_truth" must be`},
		{one, nil, []string{`{"id": "simple_python_0", "result": "x"}`}, 0, "r.json:1: simple_python_0: no question has this id"},
		{one, nil, []string{`{"id": "simple_0", "result": "Error during inference: timeout"}`}, 0, "no reply from the model"},
		{one, nil, []string{`{"id": "simple_0", "result": [[1]]}`}, 0, `"result" must be text`},
		{one, nil, []string{answer("simple_0"), answer("simple_1")}, 0, `r.json:1: a record of this BFCL file needs "id" and "result"`},
	} {
		cases, faults := load(t, test.questions, test.answers, test.results)
		if len(cases) != test.cases || len(faults) != 1 || !strings.Contains(faults[0], test.want) {
			t.Errorf("got %d cases and %q, want %d and %q", len(cases), faults, test.cases, test.want)
		}
	}
	if !bfcl.Detect([]byte(multiTurn)) || !bfcl.Detect([]byte(one[0])) || bfcl.Detect([]byte(`{"id": 1, "question": "Why?", "messages": []}`)) {
		t.Error("Detect does not tell questions from logs")
	}
}
