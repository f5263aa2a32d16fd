// Package terminal keeps users' and models' text from acting on a terminal.
package terminal

import (
	"strconv"
	"strings"
	"unicode"
)

// Text spells out control and bidirectional characters, and keeps line breaks and tabs.
func Text(text string) string { return escape(text, "\n\t") }

// Line is Text for a value that must stay on one line.
func Line(text string) string { return escape(text, "") }

func escape(text, keep string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) && !strings.ContainsRune(keep, r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
