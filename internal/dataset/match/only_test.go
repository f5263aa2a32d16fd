package match_test

import (
	"slices"
	"testing"

	"toolmend/internal/dataset/match"
	"toolmend/internal/jsonval"
)

func TestOnlyRefusesUnlistedKeysThatWereSent(t *testing.T) {
	object := func(text string) map[string]any {
		value, _ := jsonval.Object(text)
		return value
	}
	want := object(`{"$only": true, "at": {"$only": true, "x": 1}}`)
	for sent, misses := range map[string][]string{
		`{"at": {"x": 1}}`:                 nil,
		`{"at": {"x": 1, "y": 2}, "z": 3}`: {"at", "z"},
	} {
		filled := object(sent)
		filled["by default"] = true
		if got := (match.Arguments{Sent: object(sent), Filled: filled}).Misses(want); !slices.Equal(got, misses) {
			t.Errorf("%s misses %q, want %q", sent, got, misses)
		}
	}
	if example, _ := match.Example(want); jsonval.Encode(example) != `{"at":{"x":1}}` {
		t.Errorf("the example is %v", example)
	}
	if match.Check(want) != nil || match.Check(object(`{"$only": "yes"}`)) == nil {
		t.Error("$only must take true or false, and nothing else")
	}
}
