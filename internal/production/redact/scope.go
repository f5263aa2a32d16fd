package redact

import (
	"regexp"

	"toolmend/internal/contract"
)

// Scope redacts the texts of one case. A value has one stand-in in all of them,
// however it is spelled. Stand-ins are chosen in order of appearance, and say
// nothing about the values but their shape.
type Scope struct {
	patterns []*regexp.Regexp
	declared declared
	kinds    map[nestedName]fieldKind
	// sentAs gives the declared field that a value, in lower case, was sent in.
	sentAs map[string]sentValue

	locals, domains, phones, cards, ids, ibans, ips, dates, words standIns
	// known holds, in lower case, the values that are replaced wherever they stand as whole words.
	known map[string]knownWord
	// knownLengths gives the lengths of those values, longest first, by their first two characters.
	knownLengths map[[2]rune][]int
}

type nestedName struct {
	name   string
	parent fieldKind
}

type sentValue struct{ field, value string }

// NewScope starts a case in which the named tools were called. Their schemas mark
// fields as private by format, and keep a stand-in as valid as its value was.
func (r *Rules) NewScope(tools *contract.Set, called []string) *Scope {
	return &Scope{
		patterns: r.patterns, declared: declaredBy(tools, called), kinds: map[nestedName]fieldKind{},
		sentAs: map[string]sentValue{}, known: map[string]knownWord{}, knownLengths: map[[2]rune][]int{},
	}
}

// Apply redacts texts in place, by what they and the scope's earlier texts show to be private.
func (s *Scope) Apply(texts ...*string) {
	views := make([]*view, len(texts))
	for i, text := range texts {
		views[i] = viewOf(*text)
		s.findFields(views[i])
	}
	for _, v := range views {
		s.maskPrivate(v)
	}
	for i, v := range views {
		s.maskKnown(v)
		*texts[i] = v.edited()
	}
}

// Mentions reports whether a text holds a value that earlier texts showed to be private.
func (s *Scope) Mentions(text string) bool {
	v := viewOf(text)
	s.maskKnown(v)
	return len(v.edits) > 0
}

// Remembers reports whether Mentions could be true of any text.
func (s *Scope) Remembers() bool {
	return len(s.known)+len(s.locals.of)+len(s.phones.of)+len(s.cards.of)+len(s.ids.of) > 0
}

func (s *Scope) kindOf(name string, parent fieldKind) fieldKind {
	kind, ok := s.kinds[nestedName{name, parent}]
	if !ok {
		if kind = kindOf(name, parent); !kind.private() {
			kind = max(kind, s.declared.kinds[name])
		}
		s.kinds[nestedName{name, parent}] = kind
	}
	return kind
}

// maskPrivate edits what is private by its shape, by the words around it, or by its field.
func (s *Scope) maskPrivate(v *view) {
	s.findSecrets(v)
	s.findEmails(v, false)
	s.findIBANs(v)
	s.findIPs(v)
	s.findNumbers(v, false)
	for _, pattern := range s.patterns {
		s.findPattern(v, pattern)
	}
	for _, field := range v.fields {
		s.maskField(v, field)
	}
}

// maskKnown edits the other places where those values stand.
func (s *Scope) maskKnown(v *view) {
	if len(s.known) > 0 {
		s.findWords(v)
	}
	if len(s.locals.of) > 0 {
		s.findEmails(v, true)
	}
	if len(s.phones.of)+len(s.cards.of)+len(s.ids.of) > 0 {
		s.findNumbers(v, true)
	}
}
