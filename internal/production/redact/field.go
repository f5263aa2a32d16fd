package redact

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

var (
	nameParts = regexp.MustCompile(`[\pL\pM\d]+`)
	// particles are parts of names that say nothing about whose they are.
	particles = wordSet(`mr mrs ms miss dr prof sir jr sr de del della der den di da du van von la le el al bin the of and inc ltd llc`)
	// addressLines are the parts of an address that are private on their own: "12 Baker Street", and not "London".
	addressLines = regexp.MustCompile(`[^,\n\s][^,\n]*\d[^,\n]*|\d[^,\n]*`)
	streetStart  = regexp.MustCompile(`^(\d+\pL? )(\pL+)( \pL+)?`)
	cookieValues = regexp.MustCompile(`=([^\s;,"']{6,})`)
)

// maskField replaces the value of a private field, and remembers it for the other places where it stands.
func (s *Scope) maskField(v *view, field fieldValue) {
	start, end := field.start, field.end
	value := v.text[start:end]
	_, lastSize := utf8.DecodeLastRuneInString(value)
	isList := strings.ContainsAny(value, ",;") || field.kind != opaque && strings.Contains(value, " ")
	switch digits := digitsOf(value); {
	case v.isEdited(end-lastSize) && !isList:
		// A rule for its shape has replaced it, and has kept more of its form.
		if standIn, ok := s.words.of[lower(value)]; ok {
			s.rememberParts(value, standIn, field.kind)
		}
	case field.kind == birthDate && s.maskDate(v, start, end):
	case field.kind == personName:
		s.maskName(v, start, end)
	case len(digits) >= subscriberDigits && strings.Trim(value, "0123456789 .()+-") == "" && s.phones.of[digits[len(digits)-subscriberDigits:]] != "":
		v.overlayDigits(end, s.phones.of[digits[len(digits)-subscriberDigits:]])
	default:
		standIn := s.maskWord(v, start, end)
		s.rememberParts(value, standIn, field.kind)
		if len(digits) >= subscriberDigits && len(digitsOf(standIn)) == len(digits) && s.ids.of[digits] == "" {
			s.ids.set(digits, digitsOf(standIn))
		}
	}
}

// maskName gives each word of a name its own stand-in, since people are also called by one of them.
func (s *Scope) maskName(v *view, start, end int) {
	value := v.text[start:end]
	whole := nameParts.ReplaceAllStringFunc(value, func(part string) string {
		if particles[lower(part)] && part != value {
			return lower(part)
		}
		standIn := s.standInFor(part)
		// "Will" is part of a name, and "will" most likely is not.
		s.remember(part, knownWord{standIn: standIn, capitalized: part != lower(part)})
		return standIn
	})
	v.overlay(start, end, whole)
	s.remember(value, knownWord{standIn: whole, capitalized: len(value) <= len("An") && value != lower(value)})
}

// rememberParts remembers a value, and those of its parts that would give it away.
func (s *Scope) rememberParts(value, standIn string, kind fieldKind) {
	runes := []rune(standIn)
	remember := func(start, end int) {
		from := utf8.RuneCountInString(value[:start])
		if part := strings.TrimRight(value[start:end], " ."); len(part) >= shortestKnown {
			s.remember(part, knownWord{standIn: string(runes[from : from+utf8.RuneCountInString(part)])})
		}
	}
	remember(0, len(value))
	if len(value) > longestKnown {
		return
	}
	for _, match := range cookieValues.FindAllStringSubmatchIndex(value, -1) {
		remember(match[2], match[3])
	}
	if kind != postalAddress {
		return
	}
	for _, line := range addressLines.FindAllStringIndex(value, -1) {
		remember(line[0], line[1])
		if street := streetStart.FindStringSubmatchIndex(value[line[0]:line[1]]); street != nil {
			remember(line[0], line[0]+street[5])
			if street[7] > 0 {
				remember(line[0], line[0]+street[7])
				remember(line[0]+street[4], line[0]+street[7])
			}
		}
	}
}
