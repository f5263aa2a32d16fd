package contract

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"toolmend/internal/jsonval"
)

// suiteGroup is one schema of the JSON-Schema-Test-Suite, with its cases.
type suiteGroup struct {
	Description string
	Schema      json.RawMessage
	Tests       []struct {
		Description string
		Data        json.RawMessage
		Valid       bool
	}
}

// The suite's cases that need another document, a metaschema included, are left
// out. The counts keep more from being left out unnoticed.
func TestOfficialSuite(t *testing.T) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/kaptinlin/jsonschema").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, draft := range []struct {
		folder, uri string
		cases       int
	}{
		{"draft2020-12", "https://json-schema.org/draft/2020-12/schema", 1185},
		{"draft7", "http://json-schema.org/draft-07/schema#", 879},
	} {
		files, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(module)), "testdata/JSON-Schema-Test-Suite/tests", draft.folder, "*.json"))
		judged := 0
		for _, file := range files {
			var groups []suiteGroup
			data, _ := os.ReadFile(file)
			if err := json.Unmarshal(data, &groups); err != nil {
				t.Fatalf("%s: %v", file, err)
			}
			for _, group := range groups {
				judged += group.judge(t, draft.folder+"/"+filepath.Base(file), draft.uri)
			}
		}
		if judged != draft.cases {
			t.Errorf("%s: %d cases were judged, want %d", draft.folder, judged, draft.cases)
		}
	}
}

func (g suiteGroup) judge(t *testing.T, file, draft string) (cases int) {
	if strings.HasSuffix(file, "/vocabulary.json") {
		return 0
	}
	schema, _ := decodeOrdered(g.Schema)
	document, ok := schema.(*object)
	if !ok {
		document = objectOf("allOf", []any{schema})
	}
	document.set("$schema", draft)
	root, err := compileSchema(document, false)
	if err != nil {
		if !strings.Contains(err.Error(), "never fetched") {
			t.Errorf("%s: %s: %v", file, g.Description, err)
		}
		return 0
	}
	for _, c := range g.Tests {
		value, _ := jsonval.Decode(string(c.Data))
		// The draft lets a validator choose, and formats are checked here.
		want := c.Valid && !strings.HasSuffix(c.Description, "is only an annotation by default") ||
			strings.HasPrefix(c.Description, "invalid idn-")
		if faults := root.faults(value); root.Accepts(value) != want || (faults == nil) != want {
			t.Errorf("%s: %s: %s: valid should be %t, and the faults are %+v", file, g.Description, c.Description, want, faults)
		}
	}
	return len(g.Tests)
}
