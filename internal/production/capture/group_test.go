package capture

import (
	"slices"
	"testing"
)

func TestFaultsReadsAGroupsName(t *testing.T) {
	want := []Fault{
		{"a", `"x"`, "enum"}, {"a", "doc type, number", "missing"}, {"a", "City, State", "type"}, {"a", "first name", "missing"},
		{"a", "items[].qty", "type"}, {"a", "type", "type"}, {"b", "", "malformed_json"}, {"b", "time range; UTC", "omitted"},
	}
	got := Faults(groupName(want))
	if len(got) != len(want) || slices.ContainsFunc(want, func(fault Fault) bool { return !slices.Contains(got, fault) }) {
		t.Errorf("%s gave %v", groupName(want), got)
	}
	if got := groupName(want[2:4]); got != "a: City, State type, first name missing" {
		t.Errorf("got %s", got)
	}
}
