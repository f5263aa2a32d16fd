package redact

import (
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode"
)

// label is a prefix such as "CUST-", which says what a value is and not whose.
var label = regexp.MustCompile(`^\pL+[-_:#=/]+`)

func (s *scope) findPattern(v *view, pattern *regexp.Regexp) {
	group := 2 * max(0, pattern.SubexpIndex("value"))
	mask := func(start, end int) {
		if prefix := label.FindString(v.text[start:end]); len(prefix) < end-start && spellsOut(pattern, prefix, v.text[start:end]) {
			start += len(prefix)
		}
		s.maskWord(v, start, end)
	}
	for _, match := range pattern.FindAllStringSubmatchIndex(v.text, -1) {
		if match[group] < match[group+1] {
			mask(match[group], match[group+1])
		}
	}
	if !strings.Contains(pattern.String(), `\\`) || v.offsets == nil {
		return
	}
	// In a value such as CORP\tom, the backslash starts no escape.
	inView := func(offset int) int {
		return sort.Search(len(v.offsets), func(i int) bool { return int(v.offsets[i]) >= offset })
	}
	for _, match := range pattern.FindAllStringSubmatchIndex(v.source, -1) {
		if start, end := inView(match[group]), inView(match[group+1]); start < end {
			mask(start, end)
		}
	}
}

// spellsOut reports whether a pattern names the prefix, but not the whole value.
func spellsOut(pattern *regexp.Regexp, prefix, value string) bool {
	source := strings.ToLower(strings.ReplaceAll(pattern.String(), `\`, ""))
	return strings.Contains(source, strings.ToLower(prefix)) && !strings.Contains(source, strings.ToLower(value))
}

// maskWord edits a value, and remembers it for the places where nothing marks it as private.
func (s *scope) maskWord(v *view, start, end int) {
	word := strings.Map(unicode.ToLower, v.text[start:end])
	v.overlay(start, end, s.words.get(word, func(n int) string { return scramble(word, n) }))
	// A short number stands for too many other things.
	const minNumber = 5
	if len(word) < minSecret || len(word) < minNumber && digitsOf(word) == word {
		return
	}
	if s.wordLengths == nil {
		s.wordLengths = map[string][]int{}
	}
	if first := strings.ToLower(v.text[start : start+wordStart]); !slices.Contains(s.wordLengths[first], end-start) {
		s.wordLengths[first] = append(s.wordLengths[first], end-start)
	}
}

func (s *scope) findWords(v *view) {
	for start := 0; start+minSecret <= len(v.text); start++ {
		if isWordByte(v.text, start-1) && isWordByte(v.text, start) {
			continue
		}
		for _, length := range s.wordLengths[strings.ToLower(v.text[start:start+wordStart])] {
			end := start + length
			if end > len(v.text) || isWordByte(v.text, end) && isWordByte(v.text, end-1) {
				continue
			}
			if standIn, ok := s.words.of[strings.Map(unicode.ToLower, v.text[start:end])]; ok {
				v.overlay(start, end, standIn)
			}
		}
	}
}
