package ground

import (
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/loop/ground/english"
)

// flagSubject lists the stems by which a user would ask for a boolean option.
// Those that the whole tool is about say nothing of the option.
func (k *checker) flagSubject(f *field) []string {
	return slices.DeleteFunc(slices.Clone(f.subject), func(stem string) bool {
		return slices.ContainsFunc(k.topic, func(other string) bool { return english.Alike(stem, other) })
	})
}

func (k *checker) flagEvidence(f *field) evidence {
	subject := k.flagSubject(f)
	// In a field such as no_cache or exclude_closed, a denial asks for true.
	inverted := english.Negations.Any(f.words)
	e := evidence{sure: !k.several && !inverted}
	for _, t := range slices.Backward(k.users) {
		// One word of several may be chance, as in "I am free" for free_entry.
		complete := len(subject) == 1 || !slices.ContainsFunc(subject, func(stem string) bool { return !t.mentions([]string{stem}) })
		for i, token := range t.Tokens {
			named := english.RelatedToAny(t.stems[i], subject)
			if !t.isContent(i) || t.calendar[i] || !named && !english.RelatedToAny(deniedStem(token.Text), subject) {
				continue
			}
			span := english.Span{From: i, To: i + 1}
			denied := t.Negated(span) || !named
			telling := !t.common(i) && !english.Related(t.stems[i], "peopl") && !t.Is(i-1, "i", "am", "we", "go")
			if complete || telling {
				e.add(denied == inverted, t, english.Span{From: i - len(t.Before(span, 5)), To: i + 1 + len(t.After(span, 1))})
				e.stated, e.sure = true, e.sure && t.sinceLastCall && complete && !t.Has(indifference)
			}
			e.tolerated = e.tolerated || f.value != nil && (f.value == any(!denied) || inverted)
		}
		if t.question.mentions(subject) && t.Is(0, "yes", "yeah", "sure", "no", "nope") {
			e.add(!t.Is(0, "no", "nope"), t, english.Span{To: 1})
			e.stated, e.sure = true, false
		}
	}
	e.traced = slices.ContainsFunc(e.readings, func(r Reading) bool { return r.Value == f.value })
	if e.stated {
		// Leaving out an option that was turned down is no fault, where nothing says that it is on.
		_, hasDefault := f.defaultValue()
		turnedDown := e.readings[0].Value == false && f.value == nil && !f.required && !hasDefault && !e.sure
		e.tolerated = e.tolerated || turnedDown || k.several
		return e
	}
	_, isFlag := f.value.(bool)
	e.tolerated = e.tolerated || f.required || len(subject) == 0 || isFlag && k.hintsAt(f) || slices.ContainsFunc(k.otherTurns(), func(t *turn) bool {
		return t.role == chat.System && t.mentions(subject)
	}) || HoldsWhole(k.sent, strings.Join(f.words, "_"))
	e.sure = f.value == false || !k.hasQualifier(f)
	return e
}

// deniedStem is the stem of what a word such as "nonsmoking" or "unfurnished" denies.
func deniedStem(word string) string {
	return english.Stem(strings.TrimPrefix(strings.TrimPrefix(word, "non"), "un"))
}

var indifference = english.NewSet("whether matter mind care either few little less")

// hintsAt reports whether the user's words may ask for an option without its name:
// they echo its description, or they turn down something that is on by default.
func (k *checker) hintsAt(f *field) bool {
	if f.value == false && f.isDefault(true) && k.userSays(english.Negations) {
		return true
	}
	return f.value == true && slices.ContainsFunc(english.Words(f.description), func(word string) bool {
		stem, common := english.LookUp(word)
		return !common && !k.vocabulary[stem] && slices.ContainsFunc(k.users, func(t *turn) bool { return slices.Contains(t.stems, stem) })
	})
}
