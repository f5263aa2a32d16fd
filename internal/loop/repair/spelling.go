package repair

import (
	"slices"
	"strings"
	"unicode"
)

// respell returns the one name that differs from text only in letter case and
// separators, or else text itself.
func respell(text string, names []string) string {
	if len(names) == 0 || slices.Contains(names, text) {
		return text
	}
	folded, found := fold(text), text
	for _, name := range names {
		if fold(name) != folded || name == found {
			continue
		}
		if found != text {
			return text
		}
		found = name
	}
	return found
}

// fold drops case and the separators between words. Those at either end or
// between digits carry meaning, as in "A-", "-1" and "1-5".
func fold(text string) string {
	var out strings.Builder
	var previous rune
	var separators []rune
	for _, char := range strings.TrimSpace(text) {
		if char == '_' || char == '-' || char == ' ' {
			separators = append(separators, char)
			continue
		}
		signed := unicode.IsDigit(char) && len(separators) > 1 && separators[len(separators)-1] == '-'
		if len(separators) > 0 && (previous == 0 || signed || unicode.IsDigit(previous) && unicode.IsDigit(char)) {
			out.WriteString(string(separators))
		}
		out.WriteRune(unicode.ToLower(char))
		previous, separators = char, separators[:0]
	}
	return out.String() + string(separators)
}
