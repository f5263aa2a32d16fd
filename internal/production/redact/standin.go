package redact

import (
	"math/rand/v2"
	"strings"
	"unicode"
	"unicode/utf8"
)

// standIns chooses the stand-ins for one kind of value.
type standIns struct {
	of    map[string]string
	taken map[string]bool
	tried int
}

// get returns a value's stand-in. A new value gets the next candidate that is
// neither taken nor the value itself.
func (s *standIns) get(value string, candidate func(n int) string) string {
	if standIn, ok := s.of[value]; ok {
		return standIn
	}
	// A value of one or two characters has few stand-ins, so those may run out.
	const tries = 100
	standIn := strings.Repeat("*", utf8.RuneCountInString(value))
	for try := range tries {
		s.tried++
		if next := candidate(s.tried); next != value && (!s.taken[next] || try > tries/2) {
			standIn = next
			break
		}
	}
	s.set(value, standIn)
	return standIn
}

func (s *standIns) set(value, standIn string) {
	if s.of == nil {
		s.of, s.taken = map[string]string{}, map[string]bool{}
	}
	s.of[value], s.taken[standIn] = standIn, true
}

// scramble replaces each letter and digit of a value in lower case with
// another of its class, and keeps the rest. The result depends on n and the
// value's shape alone. Words come out pronounceable, so that a small model
// copies them as well as it did the real ones; a long run, as in a key, is
// filled so that no secret scanner takes it for real.
func scramble(value string, n int) string {
	const longRun, varied = 16, 6
	random := rand.New(rand.NewPCG(uint64(n), 0))
	isHex := len(value) >= 8 && strings.Trim(value, "0123456789abcdef-:") == ""
	runes := []rune(value)
	run := 0
	for i, r := range runes {
		var class string
		switch {
		case r == '0' && run == 0:
			class = "0"
		case unicode.IsDigit(r) && run == 0:
			class = "123456789"
		case unicode.IsDigit(r):
			class = "0123456789"
		case !unicode.IsLetter(r):
			run = 0
			continue
		case r >= utf8.RuneSelf:
			class = "éöåüñç"
		case isHex:
			class = "abcdef"
		case run%2 == 1:
			class = "aeiou"
		default:
			class = "bdfgklmnprstv"
		}
		choices := []rune(class)
		runes[i] = choices[random.IntN(len(choices))]
		if run++; len(runes) > longRun && i < len(runes)-varied && !strings.ContainsAny(value[:longRun], " .") {
			runes[i] = choices[0]
		}
	}
	return string(runes)
}
