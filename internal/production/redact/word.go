package redact

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The lengths, in bytes, of the values that are looked for in other places.
const shortestKnown, longestKnown = 3, 4096

// knownWord is how a private value is replaced where nothing marks it.
type knownWord struct {
	standIn string
	// capitalized leaves the value alone where it is in lower case.
	capitalized bool
	// verbatim means that the stand-in has a length and a case of its own.
	verbatim bool
}

// standInFor scrambles a value. Where the value's schema would judge that
// differently, more and more of its start is kept, up to half of it.
func (s *Scope) standInFor(value string) string {
	const triesPerPrefix = 10
	word, try := lower(value), 0
	sent, isDeclared := s.sentAs[word]
	return s.words.get(word, func(n int) string {
		for runes := []rune(word); isDeclared && try < triesPerPrefix*min(len(runes)/2+1, 8); try++ {
			kept := try / triesPerPrefix
			standIn := string(runes[:kept]) + string([]rune(scramble(word, n+try<<16))[kept:])
			cased := viewOf(sent.value)
			if cased.overlay(0, len(cased.text), standIn); s.declared.equallyValid(sent.field, sent.value, cased.edited()) {
				try++
				return standIn
			}
		}
		return scramble(word, n)
	})
}

// maskWord edits a value, and returns its stand-in.
func (s *Scope) maskWord(v *view, start, end int) string {
	standIn := s.standInFor(v.text[start:end])
	v.overlay(start, end, standIn)
	return standIn
}

// maskSecret edits a value, and remembers it for the places where nothing marks it as private.
func (s *Scope) maskSecret(v *view, start, end int) {
	// A short number stands for too many other things.
	const shortestNumber = 5
	value, standIn := v.text[start:end], s.maskWord(v, start, end)
	if len(value) >= shortestNumber || len(value) >= shortestSecret && !isDigits(value) {
		s.remember(value, knownWord{standIn: standIn})
	}
}

func (s *Scope) remember(value string, word knownWord) {
	key := lower(value)
	if earlier, ok := s.known[key]; ok {
		earlier.capitalized = earlier.capitalized && word.capitalized
		word = earlier
	}
	if utf8.RuneCountInString(value) < 2 || len(value) > longestKnown {
		return
	}
	s.known[key] = word
	lengths := s.knownLengths[firstTwo(value)]
	if at, found := slices.BinarySearchFunc(lengths, len(value), func(a, b int) int { return cmp.Compare(b, a) }); !found {
		s.knownLengths[firstTwo(value)] = slices.Insert(lengths, at, len(value))
	}
}

func firstTwo(text string) [2]rune {
	first, size := utf8.DecodeRuneInString(text)
	second, _ := utf8.DecodeRuneInString(text[size:])
	return [2]rune{unicode.ToLower(first), unicode.ToLower(second)}
}

// findWords edits the known values, where they stand as whole words.
func (s *Scope) findWords(v *view) {
	for start := range v.text {
		if insideWord(v.text, start) || v.spared[start] || v.isEdited(start) {
			continue
		}
		for _, length := range s.knownLengths[firstTwo(v.text[start:])] {
			end := start + length
			if end > len(v.text) || insideWord(v.text, end) {
				continue
			}
			value := v.text[start:end]
			word, ok := s.known[lower(value)]
			if !ok || word.capitalized && value == lower(value) || isDigits(value) && inLongerNumber(v.text, start, end) || s.inDeclaredName(v.text, start, end) {
				continue
			}
			if word.verbatim {
				v.replace(start, end, word.standIn)
			} else {
				v.overlay(start, end, word.standIn)
			}
			break
		}
	}
}

// insideWord reports whether a place is between two characters of one word, in a script that sets spaces.
func insideWord(text string, at int) bool {
	isSpaced := func(r rune) bool {
		return r < utf8.RuneSelf && isAlphanumeric(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Latin, unicode.Cyrillic, unicode.Greek)
	}
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	return isSpaced(before) && isSpaced(after)
}

// inLongerNumber reports whether digits are part of a date, a time or a decimal.
func inLongerNumber(text string, start, end int) bool {
	joins := func(separator, digit int) bool {
		return digit >= 0 && digit < len(text) && isDigit(text[digit]) && strings.IndexByte(".-/:", text[separator]) >= 0
	}
	return joins(start-1, start-2) || joins(end, end+1)
}

// inDeclaredName reports whether a word is, or is part of, the name of a field or tool: the "price" of max_price.
func (s *Scope) inDeclaredName(text string, start, end int) bool {
	isNamePart := func(at int) bool { return isWordByte(text, at) || at >= 0 && at < len(text) && text[at] == '_' }
	from, to := start, end
	for start-from < maxNameBytes && isNamePart(from-1) {
		from--
	}
	for to-end < maxNameBytes && isNamePart(to) {
		to++
	}
	after := strings.TrimLeft(text[to:min(len(text), to+3)], `"' `)
	return s.declared.names[text[from:to]] && (to-from > end-start || strings.IndexAny(after, ":=(") == 0)
}
