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

// prefixed is an id whose prefix users leave out, as in "order 905316" for ORD-905316.
var prefixed = regexp.MustCompile(`^[a-z]+[-_]?(\d\w{3,})$`)

// idRuns lists the runs of the characters that an id, an address or a URL may have.
// It matches what [\pL\d]([\pL\d@._+/%=&?#~-]|:/)* would, many times as fast.
func idRuns(text string) []string {
	start, runs := -1, make([]string, 0, len(text)/4)
	for i, r := range text + " " {
		switch {
		case unicode.IsLetter(r) || '0' <= r && r <= '9':
			if start < 0 {
				start = i
			}
		case start >= 0 && !strings.ContainsRune("@._+/%=&?#~-", r) && !strings.HasPrefix(text[i:], ":/"):
			runs, start = append(runs, text[start:i]), -1
		}
	}
	return runs
}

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

// possibleIDs lists the runs of characters and the spelled numbers of a turn.
func (t *turn) possibleIDs() []string {
	if t.runs == nil {
		t.runs = append(idRuns(t.Raw), t.spelledNumbers()...)
		for i, run := range t.runs {
			t.runs[i] = strings.TrimRight(run, "._+/%=&?#~-")
		}
	}
	return t.runs
}

// namesMember reports whether a word is a member of one of the tool's enums, and so no code.
func (k *checker) namesMember(f *field, t *turn, word string) bool {
	return slices.ContainsFunc(f.others(enumKind), func(other *field) bool {
		return slices.ContainsFunc(k.enumMentions(other, t), func(n enumMention) bool { return t.Quote(n.Span) == word })
	})
}

func (k *checker) idEvidence(f *field) evidence {
	e, hasNames := k.idsSaid(f), func() bool { return len(k.properNames(f)) > 0 }
	if f.value == nil {
		e.tolerated = len(e.readings) == 0 && (k.hasResults || f.isCode && hasNames())
		e.stated = e.stated && (f.required || e.sure)
		return e
	}
	value := english.Fold(show(f.value))
	// A value that is one slip away from what was said, or has it inside, was meant for that.
	meant := slices.DeleteFunc(slices.Clone(e.readings), func(r Reading) bool {
		said := strings.ToLower(show(r.Value))
		return !strings.Contains(value, said) && (len(value) > 100 || levenshtein.ComputeDistance(value, said) > 1)
	})
	if len(meant) == 1 && len(e.readings) > 1 {
		e.readings, e.sure = meant, true
	}
	switch found, valid := k.hasID(f, value), f.accepts(f.value); {
	case found && valid:
		e.traced = true
	case f.isCode && !e.stated && (hasNames() || found):
		// A model knows the ticker of a company, and the code of a country.
		e.tolerated = true
	case found && len(e.readings) == 0:
		// The user's own id, which the schema refuses, cannot be mended by guessing.
		e.stated, e.readings = true, []Reading{{Said: show(f.value)}}
	case valid && !strings.ContainsAny(value, "@0123456789"):
		// It may also know the address of a well-known site.
		e.tolerated = !e.stated && (hasNames() || k.mostlySaid(value) && strings.Contains(value, ".") || f.named("currency", "language", "lang", "locale")) ||
			hasNames() && (k.several || f.named("country", "state"))
		e.sure = e.sure && (e.stated || len(k.unclaimed(f)) == 0 || f.isCode || !strings.Contains(value, "."))
	}
	return e
}

// idsSaid lists the runs of characters in the user's turns that the field could hold.
func (k *checker) idsSaid(f *field) evidence {
	e := evidence{sure: true}
	constrained := f.pattern != "" || f.format != "" || f.named("email", "emails")
	for _, t := range slices.Backward(k.users) {
		for _, said := range t.possibleIDs() {
			value, ok := f.idFrom(said, constrained)
			// In NYSE:ABC the first code only says where to find the second.
			isScope := f.isCode && strings.Contains(t.Raw, said+":") && !strings.Contains(t.Raw, said+": ")
			if !ok || isScope || len(e.readings) > maxReadings || k.takenByAnother(f, value) || k.namesMember(f, t, said) {
				continue
			}
			if !slices.ContainsFunc(e.readings, func(r Reading) bool { return r.Value == value }) {
				e.readings = append(e.readings, Reading{Value: value, Said: said, turn: t})
			}
			e.stated, e.sure = constrained, e.sure && t.sinceLastCall && !k.several && (f.required || strings.ContainsAny(said, "@0123456789"))
		}
	}
	return e
}

// withoutURLStart takes off a scheme and "www.".
func withoutURLStart(id string) string {
	if scheme, rest, ok := strings.Cut(id, "://"); ok && (scheme == "http" || scheme == "https") {
		id = rest
	}
	return strings.TrimPrefix(id, "www.")
}

// hasID reports whether the conversation has an id in lower case, however it is prefixed or spaced.
func (k *checker) hasID(f *field, id string) bool {
	bare := withoutURLStart(strings.TrimSuffix(id, "/"))
	if HoldsWhole(k.text, bare) && !k.onlyAWord(bare) && (f.format != "hostname" || strings.Contains(bare, ".")) {
		return true
	}
	digits := strings.TrimLeftFunc(lettersAndDigits(id), unicode.IsLetter)
	return slices.ContainsFunc(k.users, func(t *turn) bool {
		// A telephone number may have gained the code of its country.
		isPhone := f.named("phone") && len(digits) > 9 && strings.Contains(t.digitsOf(), digits[len(digits)-9:])
		return isPhone || SaidWithoutPrefix(english.Fold(t.Raw), id) || len(digits) >= 4 && HoldsWhole(t.digitsOf(), digits)
	})
}

// onlyAWord is true of a code that is found only as an everyday word, such as US in "tell us".
func (k *checker) onlyAWord(code string) bool {
	return english.Common(code) && !HoldsWhole(k.sent, code) && !slices.ContainsFunc(slices.Concat(k.users, k.otherTurns()), func(t *turn) bool {
		return slices.ContainsFunc(t.Tokens, func(token english.Token) bool { return token.Text == code && token.Upper })
	})
}

func (f *field) takesCodes() bool {
	return f.pattern != "" && !f.node.Accepts("ABCDEFGHIJKL") && !f.node.Accepts("abcdefghijkl") &&
		slices.ContainsFunc([]string{"AB", "ABC", "ABCD", "ab", "abc"}, func(sample string) bool { return f.node.Accepts(sample) })
}

// literalStart is the letters with which a pattern begins, and any dash or underscore after them.
var literalStart = regexp.MustCompile(`^\^([A-Za-z]+[-_]?)[\[\\(]`)

func (f *field) findPrefix() string {
	if parts := literalStart.FindStringSubmatch(f.pattern); parts != nil {
		return parts[1]
	}
	return ""
}

// idFrom is the value for the field that a run of characters stands for, if any.
func (f *field) idFrom(said string, constrained bool) (any, bool) {
	hasDigit := strings.ContainsFunc(said, func(r rune) bool { return '0' <= r && r <= '9' })
	switch {
	case !f.allowsText:
		return json.Number(said), strings.Trim(said, "0123456789") == "" && said[0] != '0' && f.node.Accepts(json.Number(said))
	case f.named("email", "emails") || f.format == "email":
		if !strings.Contains(said, "@") {
			return nil, false
		}
		return said, f.accepts(said)
	case !constrained:
		return said, hasDigit && len(said) > 2
	case !hasDigit && !strings.ContainsAny(said, "._/"):
		// Of plain words, only one in capitals can be a code.
		return said, len(said) > 1 && said == strings.ToUpper(said) && f.isCode && f.node.Accepts(said)
	case f.format == "hostname" && hasDigit && !strings.ContainsFunc(said, unicode.IsLetter):
		return nil, false
	}
	candidates := []string{said, strings.ToUpper(said), strings.ToLower(said)}
	if f.prefix != "" && len(said) > 4 {
		candidates = append(candidates, f.prefix+said)
	}
	for _, candidate := range candidates {
		if f.accepts(candidate) {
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

// HoldsWhole reports whether lower-case text has value other than as part of a
// longer number or word: an id that was cut to fit a pattern is another id.
func HoldsWhole(text, value string) bool {
	for from := 0; value != ""; from++ {
		at := strings.Index(text[from:], value)
		if at < 0 {
			return false
		}
		from += at
		end := from + len(value)
		// The letter of a JSON escape such as \n is no part of a word.
		startsWhole := from == 0 || !sameRun(text[from-1], text[from]) || strings.HasSuffix(text[:from-1], `\`)
		if startsWhole && (end == len(text) || !sameRun(text[end-1], text[end])) {
			return true
		}
	}
	return true
}

// sameRun knows only ASCII, since other scripts may put no space around an id.
func sameRun(a, b byte) bool {
	within := func(low, high byte) bool { return low <= min(a, b) && max(a, b) <= high }
	return within('0', '9') || within('a', 'z')
}
