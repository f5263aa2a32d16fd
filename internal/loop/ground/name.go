package ground

import (
	"slices"
	"strings"

	"toolmend/internal/loop/ground/english"
)

// knownWords name fields whose values a model is meant to know, or to spell in the tool's way.
var knownWords = english.NewSet("currency language lang locale unit units timezone zone symbol ticker code format method mode")

// wordsFor lists the phrases that may be the value of a name, a category or other short text.
func (k *checker) wordsFor(f *field) evidence {
	// The model's own value may be the tool's term for what was said, so a reading replaces only an empty one.
	stated, loose := evidence{stated: true, sure: !k.several && f.value == nil}, evidence{}
	for _, p := range k.unclaimed(f) {
		t := p.turn
		switch {
		case k.introduces(f, p):
			stated.add(p.quote(), t, p.Span)
			stated.sure = stated.sure && p.proper && t.sinceLastCall
		case slices.ContainsFunc(f.others(nameKind, wordKind), func(other *field) bool { return k.introduces(other, p) }):
		case len(f.others(placeKind)) > 0 && k.readsAsPlace(p):
		case p.proper || f.kind == wordKind || !k.writesCapitals():
			before := len(loose.readings)
			if loose.add(p.quote(), t, p.Span); len(loose.readings) > before {
				loose.readings[before].weak = (!p.proper || t.At(p.From).First) && t.question == nil
			}
		}
	}
	if len(stated.readings) == 0 {
		loose.sure = len(loose.readings) == 0
		return loose
	}
	if f.required && !stated.sure {
		stated.readings = append(stated.readings, loose.readings...)
	}
	return stated
}

func (k *checker) wordEvidence(f *field) evidence {
	if listed := k.listedEvidence(f); listed.stated {
		return listed
	}
	e := k.wordsFor(f)
	value, ok := f.value.(string)
	if !ok {
		e.tolerated = len(e.readings) == 0 && (k.hasResults || knownWords.Any(f.words))
		return e
	}
	found := slices.ContainsFunc(k.users, func(t *turn) bool { return len(t.find(value)) > 0 })
	isOption := containsValue(f.examples, value)
	switch {
	case len(value) == 1 && HoldsWhole(k.text, strings.ToLower(value)),
		// A few capitals may be a code that the model knows for a name.
		len(value) <= 5 && value == strings.ToUpper(value) && len(k.properNames(f)) > 0,
		(k.several || f.inList) && (found || k.mostlySaid(value) || f.kind == wordKind && len(k.phrases()) > 0):
		return evidence{tolerated: true, traced: found}
	case k.isGenericValue(f, value) && !isOption:
		return e
	case k.repeatsAnother(f, value, e.stated):
		e.sure = e.sure || !f.required && !e.stated
		return e
	}
	e.traced = slices.ContainsFunc(k.unclaimed(f), func(p phrase) bool { return k.claims(f, p) })
	e.tolerated = found || k.saidByOthers(value) || knownWords.Any(f.words) && (f.required || !e.sure)
	if f.kind == wordKind {
		// The model may have put what was said in the tool's own terms, or in a notation.
		e.tolerated = e.tolerated || k.mostlySaid(value) || strings.ContainsAny(value, "0123456789*^=(") || isOption && f.required && !e.stated && !e.sure
	} else {
		e.tolerated = e.tolerated || k.mostlySaid(value) && !k.writesCapitals()
		e.sure = e.sure || !f.required && !e.stated
	}
	return e
}

// readsAsPlace is true of "in the Bay Area", and of the country in "Toronto, Canada".
func (k *checker) readsAsPlace(p phrase) bool {
	t, before := p.turn, p.From-1
	if t.Is(before, ",") && t.At(before-1).Capital && !t.At(before-1).First {
		return p.proper
	}
	for t.Is(before, "the", "city", "of") {
		before--
	}
	return t.Is(before, "in", "near", "around", "from") && !t.Is(before-1, "interested") || t.Is(before, "to") && p.proper && t.Is(before-1, "close", "next", "go", "going")
}

// repeatsAnother reports whether a value is that of another field, to which it belongs.
func (k *checker) repeatsAnother(f *field, value string, stated bool) bool {
	return slices.ContainsFunc(f.others(placeKind, enumKind, nameKind, wordKind), func(other *field) bool {
		if !strings.EqualFold(show(other.value), value) {
			return false
		}
		hasClaim := other.required || slices.Index(f.siblings, other) < slices.Index(f.siblings, f) ||
			slices.ContainsFunc(k.phrases(), func(p phrase) bool { return k.introduces(other, p) })
		return other.kind == placeKind || other.kind == enumKind || !f.required && !stated && hasClaim
	})
}

var (
	categoryWords = english.NewSet("category subcategory type kind genre cuisine style specialty speciality")
	makerWords    = english.NewSet("artist author director singer composer creator by")
)

// introduces reports whether the words around a phrase say that it is the field's
// value: "the album Blue", "Thai cuisine", "jazz songs", "by Joni Mitchell".
func (k *checker) introduces(f *field, p phrase) bool {
	t, subject := p.turn, k.flagSubject(f)
	before := p.From - 1
	for t.Is(before, `"`, "'", "“", "called", "named", "is", ":") {
		before--
	}
	switch {
	case t.Is(before, "by"):
		return makerWords.Any(f.words)
	case before >= 0 && p.proper && english.RelatedToAny(t.stems[before], subject):
		return true
	case p.To < len(t.Tokens) && english.RelatedToAny(t.stems[p.To], subject):
		return true
	case categoryWords.Any(f.words) && p.To < len(t.Tokens) && (english.RelatedToAny(t.stems[p.To], k.topic) || k.namesMember(f, t, t.Quote(english.Span{From: p.To, To: p.To + 1}))):
		return true
	default:
		return HoldsWhole(f.examples, english.Fold(p.quote())) && !t.Negated(p.Span)
	}
}

// isGenericValue is true of a value such as "hotel" or "the city", which only repeats the tool's words or everyday ones.
func (k *checker) isGenericValue(f *field, value string) bool {
	return !slices.ContainsFunc(english.Words(value), func(word string) bool {
		stem, common := english.LookUp(word)
		if f.kind != placeKind {
			return !english.FunctionWords[word] && !english.RelatedToAny(stem, k.topic) && !english.RelatedToAny(stem, f.subject)
		}
		return !k.vocabulary[stem] && !common || word == "home" || word == "work"
	})
}
