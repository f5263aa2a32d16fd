package sheet

import (
	"strings"
	"testing"
)

func TestFormulasBecomeText(t *testing.T) {
	for _, formula := range []string{"=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "\u200b=1", "＝1"} {
		if got := Text(formula); got != "'"+formula {
			t.Errorf("Text(%q) = %q", formula, got)
		}
	}
	for _, plain := range []string{"", " ", "a=b", "qwen3:8b", "注文"} {
		if got := Text(plain); got != plain {
			t.Errorf("Text(%q) = %q", plain, got)
		}
	}
}

func TestNumbersStayNumbers(t *testing.T) {
	type name string
	var out strings.Builder
	w := NewWriter(&out)
	w.Row(-3, -0.25, nil, name("=x"), "a,\"b\"", true)
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	if want := "-3,-0.25,,'=x,\"a,\"\"b\"\"\",true\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
