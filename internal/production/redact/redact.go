// Package redact replaces private values with stand-ins of the same shape. A
// value is private by its shape (an email address, an IBAN, a key), by the name
// or format of its field, or by one of the user's patterns. The package sees
// through JSON and URL escapes, and never parses, so it works on broken JSON too.
package redact

import (
	"fmt"
	"regexp"

	"toolmend/internal/cache"
)

// Rules are the built-in rules and the user's patterns. Nil rules change nothing.
// They are safe for concurrent use.
type Rules struct {
	patterns []*regexp.Regexp
	clean    cache.Sized[bool]
}

// New adds the user's patterns to the built-in rules. Where a pattern has a
// group named "value", only that is replaced.
func New(patterns ...string) (*Rules, error) {
	rules := &Rules{}
	for _, pattern := range patterns {
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return nil, fmt.Errorf("the pattern to redact %q: %w", pattern, err)
		}
		if compiled.MatchString("") {
			return nil, fmt.Errorf("the pattern to redact %q matches empty text", pattern)
		}
		rules.patterns = append(rules.patterns, compiled)
	}
	return rules, nil
}

// Apply redacts texts that belong together, in place, without knowing any schema.
func (r *Rules) Apply(texts ...*string) {
	if r != nil {
		r.NewScope(nil, nil).Apply(texts...)
	}
}

// Finds reports whether the text holds anything to redact.
func (r *Rules) Finds(text string) bool {
	redacted := text
	r.Apply(&redacted)
	return redacted != text
}

// MarkClean notes that the content with this hash holds nothing to redact, so
// that large texts which recur, such as tool definitions, are searched once.
func (r *Rules) MarkClean(hash string) {
	const maxBytes = 256 << 10
	r.clean.Put(hash, true, len(hash), maxBytes)
}

// KnownClean reports whether MarkClean has lately been given the hash.
func (r *Rules) KnownClean(hash string) bool {
	clean, _ := r.clean.Get(hash)
	return clean
}
