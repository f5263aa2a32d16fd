package repair

import (
	"testing"
	"unicode/utf8"

	"toolmend/internal/jsonval"
)

// FuzzReader holds the tolerant reader against the strict one: they agree on
// all JSON, and what the tolerant one reads can be written as JSON.
func FuzzReader(f *testing.F) {
	for _, seed := range []string{
		`{"a": [1.50, -0, 1E+9, null], "": "\u00e9\ud83d\udeb2\/\"", "b": {}}`, `["", "[", "{", "{\""]`, `"a"`,
		`{a: 'b', c: (1, +2.,), /* d */ e: "f "g" h", i: "{"j": 1}"}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r := reader{text: text}
		got, err := r.value(0)
		if want, strictErr := jsonval.Decode(text); strictErr == nil && utf8.ValidString(text) {
			if err != nil || !jsonval.Equal(got, want) || len(r.fixes) > 0 {
				t.Fatalf("read %q as %#v with %q, %v", text, got, r.fixes, err)
			}
		}
		if err == nil && utf8.ValidString(text) {
			if again, err := jsonval.Decode(jsonval.Encode(got)); err != nil || !jsonval.Equal(got, again) {
				t.Fatalf("read %q as %#v, which does not survive as JSON: %v", text, got, err)
			}
		}
	})
}
