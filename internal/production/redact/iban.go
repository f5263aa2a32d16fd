package redact

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	ibanShape     = regexp.MustCompile(`^(?i)[a-z]{2}\d\d(?:[ -]?[a-z\d]{4}){2,7}(?:[ -]?[a-z\d]{1,3})?\b`)
	ibanCountries = wordSet(`ad ae al at az ba be bg bh br by ch cr cy cz de dk do ee eg es fi fo fr gb ge gi gl gr gt hr hu ie il iq is it jo
		kw kz lb lc li lt lu lv ly mc md me mk mr mt mu nl no pk pl ps pt qa ro rs ru sa sc se si sk sm st sv tl tn tr ua va vg xk`)
	ibanSeparators = strings.NewReplacer(" ", "", "-", "")
)

// findIBANs edits IBANs, mistyped ones too.
func (s *Scope) findIBANs(v *view) {
	const shortest, longest, fewestDigits = 15, 44, 10
	for start := 0; start+shortest <= len(v.text); start++ {
		if !isDigit(v.text[start+2]) || isWordByte(v.text, start-1) || isDigit(v.text[start]) || !ibanCountries[strings.ToLower(v.text[start:start+2])] {
			continue
		}
		written := ibanShape.FindString(v.text[start:min(len(v.text), start+longest)])
		// The shape may have taken in the next words of the sentence.
		for cut := strings.LastIndexByte(written, ' '); cut > 0 && digitsOf(written[cut:]) == "" && ibanRemainder(written) != 1; cut = strings.LastIndexByte(written, ' ') {
			written = written[:cut]
		}
		iban := strings.ToLower(ibanSeparators.Replace(written))
		isMistyped := written == strings.ToUpper(written) && len(digitsOf(iban)) >= fewestDigits
		if len(iban) < shortest || !standsAlone(v.text, start, start+len(written)) || ibanRemainder(iban) != 1 && !isMistyped {
			continue
		}
		standIn := s.ibans.get(iban, func(n int) string { return standInIBAN(iban, n) })
		for i := range len(written) {
			if isWordByte(written, i) {
				v.overlay(start+i, start+i+1, standIn[:1])
				standIn = standIn[1:]
			}
		}
	}
}

// standInIBAN keeps an IBAN's country and layout, and passes the check only if it did.
func standInIBAN(iban string, n int) string {
	account := scramble(iban[4:], n)
	check := 98 - ibanRemainder(iban[:2]+"00"+account)
	if ibanRemainder(iban) != 1 {
		check--
	}
	return fmt.Sprintf("%s%02d%s", iban[:2], check, account)
}

// ibanRemainder is 1 for an IBAN whose check digits are right (ISO 7064, mod 97-10).
func ibanRemainder(iban string) (remainder int) {
	for _, c := range strings.ToLower(iban[4:] + iban[:4]) {
		if isDigit(byte(c)) {
			remainder = (remainder*10 + int(c-'0')) % 97
		} else if c >= 'a' {
			remainder = (remainder*100 + int(c-'a') + 10) % 97
		}
	}
	return remainder
}
