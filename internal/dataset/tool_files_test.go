package dataset

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
)

func TestReportedToolFiles(t *testing.T) {
	const folder = "../../../shared/data/reported/tools"
	data, err := os.ReadFile(filepath.Join(folder, "expected.json"))
	if err != nil {
		t.Skip("the reported tool files are not here")
	}
	type call struct {
		Name      string
		Arguments json.RawMessage
	}
	var expected map[string]struct {
		Tools          []string
		Valid, Invalid []call
	}
	if err := json.Unmarshal(data, &expected); err != nil {
		t.Fatal(err)
	}
	for file, want := range expected {
		tools, err := LoadTools(filepath.Join(folder, file))
		if err != nil || !slices.Equal(tools.Names(), want.Tools) {
			t.Errorf("%s: got %q, %v", file, tools.Names(), err)
			continue
		}
		for i, c := range slices.Concat(want.Valid, want.Invalid) {
			if issues, _ := tools.Validate(chat.Call{Name: c.Name, Arguments: string(c.Arguments)}); (issues == nil) != (i < len(want.Valid)) {
				t.Errorf("%s: %s(%s): got %+v", file, c.Name, c.Arguments, issues)
			}
		}
	}
}

func TestSavedListingNeedsItsLastPage(t *testing.T) {
	const first, last = `{"result":{"tools":[{"name":"a"}],"nextCursor":"2"}}`, `{"result":{"tools":[{"name":"b"}]}}`
	for text, want := range map[string]error{first: contract.ErrMorePages, first + "\n" + last: nil, "[" + first + "," + last + "]": nil} {
		path := filepath.Join(t.TempDir(), "tools.json")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if tools, err := LoadTools(path); !errors.Is(err, want) || err == nil && len(tools.Names()) != 2 {
			t.Errorf("%s: got %q, %v", text, tools.Names(), err)
		}
	}
}
