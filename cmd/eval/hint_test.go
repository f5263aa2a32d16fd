//go:build unix

package main

import "testing"

func TestProgramAsTyped(t *testing.T) {
	t.Chdir("/")
	for _, test := range []struct {
		program   string
		elsewhere bool
		want      string
	}{
		{"bin/eval", false, "bin/eval"},
		{"bin/eval", true, "/bin/eval"},
		{"/my programs/eval", false, `"/my programs/eval"`},
		{"eval", true, "env eval"},
		{"toolmend-eval", true, "toolmend-eval"},
		{"/tmp/go-build123/b001/exe/eval", false, "go run ./cmd/eval"},
	} {
		if got := programAsTyped(test.program, test.elsewhere); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
