package main

import (
	"cmp"
	"path/filepath"
	"runtime"
	"strings"
)

// programAsTyped is how to call this program again, given its own argv[0]. From
// another folder, a relative path would lead nowhere.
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
