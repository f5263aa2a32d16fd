package redact

import (
	"fmt"
	"iter"
	"regexp"
	"strings"
)

// subscriberDigits is how much of a phone number is replaced. What comes
// before, the country and the area, keeps the number plausible, and is what
// differs between its spellings.
const subscriberDigits = 7

var (
	cardShape  = regexp.MustCompile(`\d{4}(?:[ -]\d{4}){3}|\d{4}[ -]\d{6}[ -]\d{4,5}|\d{13,19}`)
	cardIssuer = regexp.MustCompile(`^(?:4\d{15}|4\d{12}|(?:5[1-5]|2[2-7]|6\d|35)\d{14}|3[47]\d{13}|3[068]\d{12})$`)
	cardCue    = regexp.MustCompile(`(?i)(?:card|visa|amex|\bpan\b|\bcc\b)[^\d,;]{0,20}$`)

	ssnShape = regexp.MustCompile(`\d{3}-\d\d-\d{4}|\d{3} \d\d \d{4}`)

	phoneShape = regexp.MustCompile(`\+1(?:[ .()-]{0,2}\d){10}` + // North American, with its country code
		`|\+ ?[1-9](?:[ .()-]{0,2}\d){7,14}` + // international
		`|(?:1[ .-]?)?(?:\(\d{3}\)[ -]?|\d{3}[ .-])\d{3}[ .-]\d{4}` + // North American
		`|\(?0\d{1,4}\)?(?:[ .-]\d{2,8}){1,4}`) // national, with a trunk prefix
	anyNumber = regexp.MustCompile(`\d(?:[ .()-]{0,2}\d){6,14}`)
	bareRun   = regexp.MustCompile(`\d{7,15}`)
	phoneCue  = regexp.MustCompile(`(?i)(?:phone|telefon|mobile|\bcell|\btel\b|\bfax|whatsapp|\bsms|(?:call|text|reach|ring) (?:me|us|him|her|them)|my number)[^\d,;]{0,20}$`)
	// notPhone is a date, a decimal or an IP address.
	notPhone = regexp.MustCompile(`^(?:(?:19|20)\d\d[.-]\d\d?[.-]\d\d?\b|\d\d?[.-]\d\d?[.-](?:19|20)\d\d\b|\+?\d+\.\d+$|\d{1,3}(?:\.\d{1,3}){3}$)`)
)

// findNumbers edits card, social security and phone numbers. With known set it edits the ones
// that have been found elsewhere, in whatever spelling.
func (s *Scope) findNumbers(v *view, known bool) {
	for start, end := range numberRuns(v.text) {
		each := func(shape *regexp.Regexp, visit func(start, end int, digits string)) {
			for _, match := range shape.FindAllStringIndex(v.text[start:end], -1) {
				if from, to := start+match[0], start+match[1]; standsAlone(v.text, from, to) && !v.isEdited(to-1) {
					visit(from, to, digitsOf(v.text[from:to]))
				}
			}
		}
		if run := strings.Trim(v.text[start:end], " ."); len(run) <= len("2026-10-06") && notPhone.MatchString(run) {
			continue
		}
		each(ssnShape, func(_, end int, digits string) {
			v.overlayDigits(end, s.ids.get(digits, func(n int) string { return standInSSN(digits, n) }))
		})
		for _, shape := range []*regexp.Regexp{anyNumber, bareRun} {
			if len(s.ids.of) > 0 {
				each(shape, func(start, end int, digits string) {
					if !v.spared[start] {
						v.overlayDigits(end, s.ids.of[digits])
					}
				})
			}
		}
		each(cardShape, func(start, end int, digits string) {
			isGrouped := end-start > len(digits)
			isCard := cardIssuer.MatchString(digits) && (isGrouped || passesLuhn(digits)) || cued(cardCue, v.text, start)
			if known && s.cards.of[digits] != "" || !known && isCard {
				v.overlayDigits(end, s.cards.get(digits, func(n int) string { return standInCard(digits, n) }))
			}
		})
		for _, shape := range []*regexp.Regexp{phoneShape, anyNumber, bareRun} {
			each(shape, func(start, end int, digits string) {
				number, subscriber := v.text[start:end], digits[max(0, len(digits)-subscriberDigits):]
				isPhone := shape == phoneShape && (number[0] == '+' || len(digits) >= 10 && len(digits) <= 14) || cued(phoneCue, v.text, start)
				if len(digits) >= subscriberDigits && !notPhone.MatchString(number) && (known && s.phones.of[subscriber] != "" || !known && isPhone) {
					// 555-0100 to 555-0199 are reserved for fiction.
					v.overlayDigits(end, s.phones.get(subscriber, func(n int) string { return fmt.Sprint(5550100 + n) }))
				}
			})
		}
	}
}

// numberRuns yields the stretches of digits and their punctuation that are long enough to matter.
func numberRuns(text string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		start, digits := 0, 0
		for i := 0; i <= len(text); i++ {
			switch {
			case i < len(text) && isDigit(text[i]):
				digits++
			case i < len(text) && strings.IndexByte("+ .()-", text[i]) >= 0:
			case digits >= subscriberDigits && !yield(start, i):
				return
			default:
				start, digits = i+1, 0
			}
		}
	}
}

// standsAlone is false for part of an id or of a longer number.
func standsAlone(text string, start, end int) bool {
	joinedBefore := start > 1 && isWordByte(text, start-2) && (text[start-1] == '-' && text[start] != '+' || text[start-1] == '.' && isDigit(text[start-2]))
	joinedAfter := isWordByte(text, end+1) && (text[end] == '-' || text[end] == '.' && isDigit(text[end+1]))
	hasExtension := isWordByte(text, end+1) && text[end] == 'x'
	return !isWordByte(text, start-1) && (!isWordByte(text, end) || hasExtension) && !joinedBefore && !joinedAfter
}

func cued(cue *regexp.Regexp, text string, start int) bool {
	const window = 40
	return cue.MatchString(text[max(0, start-window):start])
}

func digitsOf(number string) string {
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, number)
}

// standInCard keeps a card's network and length, and passes the Luhn check only if it did.
func standInCard(digits string, n int) string {
	body := fmt.Sprintf("%s%0*d", digits[:2], len(digits)-3, n)
	for last := '0'; ; last++ {
		if standIn := body + string(last); passesLuhn(standIn) == passesLuhn(digits) {
			return standIn
		}
	}
}

// standInSSN keeps the parts that make a social security number invalid, and replaces the others.
func standInSSN(digits string, n int) string {
	parts := []string{digits[:3], digits[3:5], digits[5:]}
	for i, standIn := range []int{100 + n*37%500, 10 + n*7%90, 1000 + n*271%9000} {
		if strings.Trim(parts[i], "0") != "" && parts[i] != "666" {
			parts[i] = fmt.Sprint(standIn)
		}
	}
	if digits[0] == '9' {
		parts[0] = "9" + parts[0][1:]
	}
	return strings.Join(parts, "")
}

func passesLuhn(digits string) bool {
	sum := 0
	for i := range len(digits) {
		digit := int(digits[len(digits)-1-i] - '0')
		if i%2 == 1 {
			digit = digit*2%10 + digit/5
		}
		sum += digit
	}
	return sum%10 == 0
}
