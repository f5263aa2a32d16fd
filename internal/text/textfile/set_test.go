package textfile

import (
	"strings"
	"testing"
)

func TestSettingAValueLeavesTheRestOfTheText(t *testing.T) {
	for _, test := range []struct {
		set              func(string, []string, any) (string, error)
		text, path, want string
	}{
		{SetJSON, `{"a": [{"b": 1}, {"b": "\ud83d\ude00", "c": 1.0}]}`, "a 1 b", `{"a": [{"b": 1}, {"b": "x, y", "c": 1.0}]}`},
		{SetJSON, "{\r\n\t\"a\": {}\r\n}", "b", "{\r\n\t\"b\": \"x, y\",\r\n\t\"a\": {}\r\n}"},
		{SetJSON, `{"a": {}}`, "a b c", `{"a": {"b": {"c": "x, y"}}}`},
		{SetJSON, `{"a": 1}`, "a b", ""},
		{SetYAML, "é: {b: old, c: 1}  # why\n", "é b", "é: {b: \"x, y\", c: 1}  # why\n"},
		{SetYAML, "a: old, older # why\nb: 1\n", "a", "a: x, y # why\nb: 1\n"},
		{SetYAML, "a: \"old # one\"\r\nb: 1\r\n", "a", "a: x, y\r\nb: 1\r\n"},
		{SetYAML, "a: >-\n  one,\n  two\n\n# next\nb: 1\n", "a", "a: x, y\n\n# next\nb: 1\n"},
		{SetYAML, "a:\n  - name: n\n", "a 0 b", "a:\n  - b: x, y\n    name: n\n"},
		{SetYAML, "a: {type: t}", "a b", `a: {b: "x, y", type: t}`},
		{SetYAML, "# only this\n", "a b", "# only this\na:\n  b: x, y\n"},
		{SetYAML, "a:\nz: 1\n", "a b", "a:\n  b: x, y\nz: 1\n"},
		{SetYAML, "a: &shared {b: old}\nc: *shared\n", "c b", ""},
	} {
		if got, err := test.set(test.text, strings.Fields(test.path), "x, y"); got != test.want || (err != nil) != (got == "") {
			t.Errorf("%s in %q: got %q, %v, want %q", test.path, test.text, got, err, test.want)
		}
	}
}
