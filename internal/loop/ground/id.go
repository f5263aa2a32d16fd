package ground

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"toolmend/internal/loop/ground/english"
)

var (
	// chunk is a run of the characters that an id, an address or a URL may have.
	chunk = regexp.MustCompile(`[\pL\d](?:[\pL\d@._+/%=&?#~-]|:/)*`)
	// prefixed is an id whose prefix users leave out, as in "order 905316" for ORD-905316.
	prefixed = regexp.MustCompile(`^[a-z]+[-_]?(\d\w{3,})$`)
)

// SaidWithoutPrefix reports whether lower-case text has an id apart from its prefix.
func SaidWithoutPrefix(text, id string) bool {
	parts := prefixed.FindStringSubmatch(id)
	return parts != nil && HoldsWhole(text, parts[1])
}

func lettersAndDigits(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, s)
}

// digitsOf joins a turn's digits, spelled or not, so that an id that was read out or spaced is found.
func (t *turn) digitsOf() string {
	var digits strings.Builder
	last := 0
	for _, q := range t.quantities {
		if q.From > last+1 {
			digits.WriteByte(' ')
		}
		if last = q.To; t.At(q.From).Kind == english.Digits {
			digits.WriteString(t.At(q.From).Text)
		} else {
			digits.WriteString(q.Value.RatString())
		}
	}
	return digits.String()
}

// spelledNumbers lists the long numbers that a turn has only in words or in parts.
func (t *turn) spelledNumbers() []string {
	return slices.DeleteFunc(strings.Fields(t.digitsOf()), func(digits string) bool { return len(digits) < 5 || strings.Contains(t.Raw, digits) })
}

// namesMember reports whether a word is a member of one of the tool's enums, and so no code.
func (k *checker) namesMember(f *field, t *turn, word string) bool {
	return slices.ContainsFunc(f.others(enumKind), func(other *field) bool {
		return slices.ContainsFunc(k.namings(other, t), func(n naming) bool { return t.Quote(n.Span) == word })
	})
}

func (k *checker) idEvidence(f *field) evidence {
	e := evidence{sure: true}
	constrained := text(f.node, "pattern") != "" || text(f.node, "format") != "" || f.named("email", "emails")
	for _, t := range slices.Backward(k.users) {
		for _, said := range slices.Concat(chunk.FindAllString(t.Raw, -1), t.spelledNumbers()) {
			said = strings.TrimRight(said, "._+/%=&?#~-")
			if value, ok := f.idFrom(said, constrained); ok && !k.takenByAnother(f, value) && !k.namesMember(f, t, said) {
				if !slices.ContainsFunc(e.readings, func(r Reading) bool { return r.Value == value }) {
					e.readings = append(e.readings, Reading{Value: value, Said: said, turn: t})
				}
				e.stated, e.sure = constrained, e.sure && t.fresh && !k.several && (f.required || strings.ContainsAny(said, "@0123456789"))
			}
		}
	}
	if f.value == nil {
		e.tolerated = len(e.readings) == 0 && (k.hasResults || f.isCode() && len(k.properNames(f)) > 0)
		e.stated = e.stated && (f.required || e.sure)
		return e
	}
	value := english.Fold(show(f.value))
	bare := strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(strings.TrimSuffix(value, "/"), "https://"), "http://"), "www.")
	digits := strings.TrimLeftFunc(lettersAndDigits(value), unicode.IsLetter)
	found := HoldsWhole(k.text, bare) && !k.onlyAWord(bare) && (text(f.node, "format") != "hostname" || strings.Contains(bare, ".")) || slices.ContainsFunc(k.users, func(t *turn) bool {
		return SaidWithoutPrefix(english.Fold(t.Raw), value) || len(digits) >= 4 && (HoldsWhole(t.digitsOf(), digits) || f.named("phone") && len(digits) > 9 && strings.Contains(t.digitsOf(), digits[len(digits)-9:]))
	})
	// A value that is one slip away from what was said, or has it inside, was meant for that.
	meant := slices.DeleteFunc(slices.Clone(e.readings), func(r Reading) bool {
		said := strings.ToLower(show(r.Value))
		return !strings.Contains(value, said) && (len(value) > 100 || levenshtein.ComputeDistance(value, said) > 1)
	})
	if len(meant) == 1 && len(e.readings) > 1 {
		e.readings, e.sure = meant, true
	}
	switch {
	case !f.node.Accepts(f.value):
		// The user's own id, which the schema refuses, cannot be mended by guessing.
		e.stated = e.stated || found
		if len(e.readings) == 0 && found {
			e.readings = []Reading{{Said: show(f.value)}}
		}
		e.tolerated = !e.stated && f.isCode() && len(k.properNames(f)) > 0 || found && f.isCode() && e.readings[0].Value == nil
	case found:
		e.traced = true
	default:
		// A model knows the ticker of a company, the code of a country and the address of a well-known site.
		known := f.isCode() || !strings.ContainsAny(value, "@0123456789")
		e.tolerated = known && !e.stated && (len(k.properNames(f)) > 0 || k.mostlySaid(value) || f.named("currency", "language", "lang", "locale", "country", "unit"))
		e.tolerated = e.tolerated || known && (k.several || f.named("country", "state")) && len(k.properNames(f)) > 0
		e.sure = e.sure && (!known || len(k.unclaimed(f)) == 0 || e.stated || !f.node.Accepts(strings.ToLower(value)))
	}
	return e
}

// onlyAWord is true of a code that is found only as an everyday word, such as US in "tell us".
func (k *checker) onlyAWord(code string) bool {
	return english.Common(code, english.Stem(code)) && !HoldsWhole(k.sent, code) && !slices.ContainsFunc(k.turns, func(t *turn) bool {
		return slices.ContainsFunc(t.Tokens, func(token english.Token) bool { return token.Text == code && token.Upper })
	})
}

// isCode is true of a field that holds a few letters, such as a ticker or a country.
func (f *field) isCode() bool {
	return text(f.node, "pattern") != "" && slices.ContainsFunc([]string{"AB", "ABC", "ABCD", "ab", "abc"}, func(sample string) bool { return f.node.Accepts(sample) })
}

// idFrom is the value for the field that a run of characters stands for, if any.
func (f *field) idFrom(said string, constrained bool) (any, bool) {
	hasDigit := strings.ContainsAny(said, "0123456789")
	switch {
	case !f.node.Allows("string"):
		return json.Number(said), strings.Trim(said, "0123456789") == "" && said[0] != '0' && f.node.Accepts(json.Number(said))
	case f.named("email", "emails") || text(f.node, "format") == "email":
		return said, strings.Contains(said, "@") && f.node.Accepts(said)
	case !constrained:
		return said, hasDigit && len(said) > 2
	case !hasDigit && !strings.ContainsAny(said, "._/"):
		// Of plain words, only one in capitals can be a code.
		return said, len(said) > 1 && said == strings.ToUpper(said) && f.isCode() && f.node.Accepts(said)
	case text(f.node, "format") == "hostname" && hasDigit && !strings.ContainsFunc(said, unicode.IsLetter):
		return nil, false
	}
	candidates := []string{said, strings.ToUpper(said), strings.ToLower(said)}
	if pattern, err := regexp.Compile(strings.TrimPrefix(text(f.node, "pattern"), "^")); err == nil && len(said) > 4 {
		prefix, _ := pattern.LiteralPrefix()
		candidates = append(candidates, prefix+said)
	}
	for _, candidate := range candidates {
		if f.node.Accepts(candidate) {
			return candidate, true
		}
	}
	return nil, false
}

// takenByAnother reports whether another field of the call holds a value.
func (k *checker) takenByAnother(f *field, value any) bool {
	return slices.ContainsFunc(k.fields, func(other *field) bool {
		return other != f && other.value != nil && other.kind != composed && strings.EqualFold(show(other.value), show(value))
	})
}
