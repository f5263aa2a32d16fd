// Package redact replaces private values with stand-ins of the same shape:
// email addresses, phone and card numbers, keys and tokens, and whatever the
// user's own patterns match. It sees through JSON and URL escapes, and never
// parses, so it works on broken JSON too.
package redact

import (
	"fmt"
	"regexp"
	"sync"
)

// Rules are the built-in rules and the user's patterns. Nil rules change nothing.
// They are safe for concurrent use.
type Rules struct {
	patterns []*regexp.Regexp

	mutex sync.Mutex
	clean map[string]bool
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

// Apply redacts the texts of one case in place. A value has one stand-in in
// all of them, however it is spelled. Stand-ins are dealt in order of
// appearance, and say nothing about the values but their shape.
func (r *Rules) Apply(texts ...*string) {
	if r == nil {
		return
	}
	s := &scope{}
	views := make([]*view, len(texts))
	for i, text := range texts {
		views[i] = viewOf(*text)
		s.findPrivate(views[i], r.patterns)
	}
	for i, v := range views {
		s.findKnown(v)
		*texts[i] = v.edited()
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
	const remembered = 1024
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.clean == nil || len(r.clean) >= remembered {
		r.clean = map[string]bool{}
	}
	r.clean[hash] = true
}

// KnownClean reports whether MarkClean has lately been given the hash.
func (r *Rules) KnownClean(hash string) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.clean[hash]
}

// scope holds the stand-ins of one case.
type scope struct {
	locals, domains, phones, cards, words standIns
	// wordLengths gives, for the first bytes of the words, the lengths that they come in.
	wordLengths map[string][]int
}

// findPrivate edits what is private on its face, or by the words around it.
func (s *scope) findPrivate(v *view, patterns []*regexp.Regexp) {
	s.findSecrets(v)
	s.findEmails(v, false)
	s.findNumbers(v, false)
	for _, pattern := range patterns {
		s.findPattern(v, pattern)
	}
}

// findKnown edits the other places where those values stand.
func (s *scope) findKnown(v *view) {
	if len(s.words.of) > 0 {
		s.findWords(v)
	}
	if len(s.locals.of) > 0 {
		s.findEmails(v, true)
	}
	if len(s.phones.of)+len(s.cards.of) > 0 {
		s.findNumbers(v, true)
	}
}
