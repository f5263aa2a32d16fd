package jsonval

import "testing"

func TestRawPicksPartsAndLeavesItsBytesAlone(t *testing.T) {
	const text = ` {"a": [1, {"b": "x\né"}], "n": 9007199254740993, "s": "12", "z": null, "e": " {\"k\": [ 1.0 ]}", "cut": "{\"k\"", "o": {"y": 1, "y": "\u0041"}} `
	raw := Raw(text)
	for _, test := range []struct{ got, want any }{
		{raw.Get("a", "1", "b").Text(), "x\né"},
		{raw.Get("a", "2", "b").Exists(), false},
		{raw.Get("n").Int(), int64(9007199254740993)},
		{raw.Get("s").Int(), int64(12)},
		{raw.Get("n").Text(), ""},
		{raw.Get("z").Exists(), false},
		{raw.Get("e").Embedded().Verbatim(), `{"k":[1.0]}`},
		{raw.Get("cut").Embedded().Verbatim(), `{"k"`},
		{raw.Get("o").Verbatim(), `{"y":1,"y":"\u0041"}`},
		{raw.Get("o", "y").Text(), "A"},
		{raw.Fields().Text("z", "n", "s"), "12"},
		{string(List(Quote(`"`), raw.Fields().First("z", "n"))), `["\"",9007199254740993]`},
		{len(Raw(`[1, 2, {"cut`).Items()), 2},
		{string(raw), text},
	} {
		if test.got != test.want {
			t.Errorf("got %#v, want %#v", test.got, test.want)
		}
	}
}
