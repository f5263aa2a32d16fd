package capture

import (
	"slices"
	"testing"
)

func TestFaultsReadsAGroupsName(t *testing.T) {
	want := []Fault{{"a", "first name", "missing"}, {"a", "items[].qty", "type"}, {"b", "", "malformed_json"}}
	if got := Faults("a: first name missing, items[].qty type; b: malformed_json"); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
