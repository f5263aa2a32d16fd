package main

import (
	"cmp"
	"path/filepath"
	"runtime"
	"strings"
)

// programAsTyped is how a suggested command should name this program, given its
// argv[0]. If that command is to be run from another folder, a path is made absolute.
func programAsTyped(program string, fromElsewhere bool) string {
	switch hasFolder := filepath.Base(program) != program; {
	case program == "eval" && runtime.GOOS != "windows":
		return "env eval"
	case strings.Contains(filepath.ToSlash(program), "/go-build"):
		return "go run ./cmd/eval"
	case hasFolder && fromElsewhere:
		absolute, _ := filepath.Abs(program)
		return shellWord(cmp.Or(absolute, program))
	default:
		return shellWord(program)
	}
}

// shellWord is a path as it would be typed in a suggested command.
func shellWord(path string) string {
	if path = filepath.ToSlash(path); strings.Contains(path, " ") {
		return `"` + path + `"`
	}
	return path
}
