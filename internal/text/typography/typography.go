// Package typography undoes the typesetting in a model's prose, so that words
// which read the same also compare the same.
package typography

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Plain writes every kind of space, hyphen and quotation mark as a keyboard
// does, and drops the characters that cannot be seen. Line breaks stay.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r < utf8.RuneSelf:
			return r
		case unicode.Is(unicode.Zs, r):
			return ' '
		case unicode.Is(unicode.Cf, r):
			return -1
		case strings.ContainsRune("\u2010\u2011\u2012\u2013\u2212", r):
			return '-'
		case strings.ContainsRune("‘’ʼ", r):
			return '\''
		case strings.ContainsRune("“”„", r):
			return '"'
		}
		return r
	}, text)
}
