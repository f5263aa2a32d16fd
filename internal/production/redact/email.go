package redact

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// letter leaves out the scripts that are written without spaces, where an
// address would otherwise swallow the sentence around it.
const letter = `\p{Latin}\p{Cyrillic}\p{Greek}0-9`

var (
	localPart  = regexp.MustCompile(`[` + letter + `_][` + letter + `_.%+-]*(?:'[` + letter + `][` + letter + `_.%+-]*)?$`)
	domainPart = regexp.MustCompile(`^[` + letter + `-]+(?:\.+[` + letter + `-]+)*`)
)

// findEmails edits addresses. With known set, it edits those found elsewhere that
// lack the end of their domain here, and so look just like "react@latest".
func (s *Scope) findEmails(v *view, known bool) {
	const longest = 255
	for from := 0; ; {
		i := strings.IndexByte(v.text[from:], '@')
		if i < 0 {
			return
		}
		at := from + i
		local := localPart.FindString(v.text[max(from, at-longest):at])
		domain := domainPart.FindString(v.text[at+1 : min(len(v.text), at+1+longest)])
		from = at + 1
		key := strings.ToLower(local)
		if _, isKnown := s.locals.of[key]; local == "" || known && !isKnown || !known && !hasTopLevel(domain) {
			continue
		}
		v.overlay(at-len(local), at, s.locals.get(key, func(n int) string { return scramble(key, n) }))
		if domain != "" {
			v.replace(from, from+len(domain), s.domainFor(domain))
		}
	}
}

func hasTopLevel(domain string) bool {
	dot := strings.LastIndexByte(domain, '.')
	return dot > 0 && len(domain)-dot > 2 && !strings.ContainsFunc(domain[dot+1:], func(r rune) bool { return !unicode.IsLetter(r) && r != '-' })
}

// domainFor gives a domain that is reserved for examples, and is as broken as the real one.
func (s *Scope) domainFor(domain string) string {
	if !strings.Contains(domain, ".") {
		return "example"
	}
	reserved := []string{"example.com", "example.org", "example.net"}
	// The prefix lets a reserved domain stand for itself.
	standIn := s.domains.get("@"+strings.ReplaceAll(strings.ToLower(domain), "..", "."), func(n int) string {
		if n <= len(reserved) {
			return reserved[n-1]
		}
		return fmt.Sprintf("mail%d.%s", n, reserved[0])
	})
	if strings.Contains(domain, "..") {
		standIn = strings.Replace(standIn, ".", "..", 1)
	}
	if strings.ContainsFunc(domain, func(r rune) bool { return r > unicode.MaxASCII }) {
		standIn = strings.Replace(standIn, "example", "é.example", 1)
	}
	if strings.ToUpper(domain) == domain {
		return strings.ToUpper(standIn)
	}
	return standIn
}
