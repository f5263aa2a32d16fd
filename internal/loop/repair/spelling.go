package repair

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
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
	if changesSymbol(text, found) {
		return text
	}
	return found
}

// changesSymbol reports whether two spellings differ in the case of a word that
// may be a unit's symbol, where case has a meaning: mW is not MW, nor Mb MB.
func changesSymbol(sent, name string) bool {
	split := func(text string) []string {
		return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	words, nameWords := split(sent), split(name)
	if len(words) != len(nameWords) {
		words, nameWords = []string{strings.Join(words, "")}, []string{strings.Join(nameWords, "")}
	}
	var symbol, plainWord bool
	for i := range words {
		a, b := strings.TrimLeft(words[i], "0123456789"), strings.TrimLeft(nameWords[i], "0123456789")
		letters := utf8.RuneCountInString(a)
		// milli and mega, bit and byte
		prefix := strings.Count(a, "m") != strings.Count(b, "m") || strings.Count(a, "b") != strings.Count(b, "b")
		switch mixed := innerCapital.MatchString(a) || innerCapital.MatchString(b); {
		case a == b:
		case mixed && (letters == 2 || prefix && letters <= 5):
			return true
		case letters == 1 || letters == 2 && prefix:
			symbol = true
		default:
			plainWord = true
		}
	}
	// In TYPE_B for type_b, the long word shows that the case is only a style.
	return symbol && !plainWord
}

// innerCapital matches a word that is neither lower, UPPER nor Title.
var innerCapital = regexp.MustCompile(`\p{Ll}\p{Lu}|\p{Lu}\p{Lu}\p{Ll}`)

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
