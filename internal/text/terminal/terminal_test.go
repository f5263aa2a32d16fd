package terminal

import "testing"

func TestControlCharactersAreSpelledOut(t *testing.T) {
	const text = "é\x1b[2J\r\u202e\u009b\n"
	if got, want := Text(text), `é\x1b[2J\r\u202e\u009b`+"\n"; got != want {
		t.Errorf("Text gave %q", got)
	}
	if got := Line("a\nb"); got != `a\nb` {
		t.Errorf("Line gave %q", got)
	}
}
