package ground

import (
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/loop/ground/english"
)

var (
	originCues      = english.NewSet("from leave leaving leaves depart departing departs departure origin starting out")
	destinationCues = english.NewSet("to into towards visit visiting destination arrive arriving reach headed heading bound")
	originAsked     = english.NewSet("from leave leaving depart departing departure origin starting")
	destinationAsks = english.NewSet("going go headed heading destination arrive arriving")
	placeCues       = english.NewSet("in at near around for")
	whereWords      = english.NewSet("where city location area town destination origin")
)

// heading tells whether a place is said to be left or gone to. Cued is true if
// the words mark it as a place at all.
func (t *turn) heading(s english.Span) (_ side, cued bool) {
	before := t.Before(s, 5)
	for i, word := range before {
		switch {
		case originCues[word] && (word != "out" || i > 0):
			return start, true
		case destinationCues[word] || word == "for" && i+1 < len(before) && originCues[before[i+1]]:
			return end, true
		}
		if !slices.Contains([]string{"the", "a", "of", "city", "in", "at", "is", "be", "will", "being", "for"}, word) {
			break
		}
	}
	inPlace := len(before) > 0 && placeCues[before[0]]
	if next := s.To + 1; t.Is(s.To, "to") && next < len(t.Tokens) && (t.At(next).Capital || !t.common(next)) {
		return start, true
	}
	if q := t.question; q != nil && q.Has(whereWords) && (inPlace || !t.namesPlaceAfterIn()) {
		if q.Has(originAsked) != (q.Has(destinationAsks) || q.Is(len(q.Tokens)-2, "to")) {
			return map[bool]side{true: start, false: end}[q.Has(originAsked)], true
		}
		return neither, true
	}
	return neither, inPlace
}

// namesPlaceAfterIn is true of "Sushi, in Leeds", whose other names are then no answer to "where?".
func (t *turn) namesPlaceAfterIn() bool {
	for i := range t.Tokens {
		if t.Is(i, "in", "near", "around") && t.At(i+1).Capital && !t.calendar[i+1] {
			return true
		}
	}
	return false
}

// placeSide is the field's side if the tool has a place of the other side too.
func (f *field) placeSide() side {
	if slices.ContainsFunc(f.others(placeKind), func(other *field) bool { return other.side != f.side }) {
		return f.side
	}
	return neither
}

func (k *checker) placeEvidence(f *field) evidence {
	mine := f.placeSide()
	if k.inBatch || f.inList {
		mine = neither
	}
	stated, loose := evidence{stated: true, sure: !k.several}, evidence{}
	unclaimed := k.unclaimed(f)
	for _, p := range k.phrases() {
		said, cued := p.turn.heading(p.Span)
		free := slices.Contains(unclaimed, p)
		switch {
		case mine != neither && said == mine && !k.claimedByOption(f, p):
			if p.proper || !k.capitalsIn(p.turn) && (!k.writesCapitals() || p.turn.question != nil) {
				stated.add(p.quote(), p.turn, p.Span)
				stated.sure = stated.sure && p.turn.fresh && (p.proper || !p.turn.Is(p.From-1, "to"))
			}
		case !free || mine != neither && said != neither:
		case mine == neither && cued && p.proper && len(f.others(placeKind)) == 0 && !p.turn.Is(p.From-1, "for", "the"):
			stated.add(p.quote(), p.turn, p.Span)
			stated.sure = stated.sure && p.turn.fresh && !f.named("country", "state", "address", "street", "region")
		case p.proper && (!p.turn.At(p.From).First || cued || p.To > p.From+1) || cued && (!k.writesCapitals() || !p.turn.Is(p.From-1, "to", "for", "at")):
			loose.add(p.quote(), p.turn, p.Span)
		}
	}
	e := stated
	if len(stated.readings) == 0 {
		e = loose
		e.sure = len(loose.readings) == 0
	} else if !f.required && f.value == nil && mine == neither {
		e.sure = e.sure && !slices.ContainsFunc(f.others(nameKind, wordKind), func(other *field) bool { return other.value == nil && other.required })
	}
	value, ok := f.value.(string)
	if !ok {
		e.tolerated = len(e.readings) == 0 && k.hasResults
		return e
	}
	for _, t := range k.users {
		for _, span := range t.find(value) {
			said, _ := t.heading(span)
			isPhrase := slices.ContainsFunc(k.phrases(), func(p phrase) bool { return p.turn == t && p.Overlaps(span) })
			// A place that is said to be the other end is right only if nothing else is said of this one.
			crossed := mine != neither && said != neither && said != mine && (len(stated.readings) > 0 || k.takenByAnother(f, value))
			twice := mine != neither && said == neither && k.takenByAnother(f, value)
			e.traced = e.traced || isPhrase && !crossed && !twice
			e.tolerated = e.tolerated || !isPhrase && len(e.readings) == 0 && !k.isOwnWords(f, value)
		}
	}
	// A model knows the country of a town, and the code of an airport.
	derived := f.named("country", "state", "region", "province", "county", "airport") || len(value) <= 3 && value == strings.ToUpper(value)
	e.tolerated = e.tolerated || k.saidByOthers(value) || derived && !e.traced && !k.takenByAnother(f, value) && len(k.phrases()) > 0 && (len(stated.readings) == 0 || len(value) <= 3)
	return e
}

// claimedByOption reports whether a phrase names a member of one of the call's enums.
func (k *checker) claimedByOption(f *field, p phrase) bool {
	return slices.ContainsFunc(f.others(enumKind), func(other *field) bool { return k.claims(other, p) })
}

// writesCapitals reports whether the user writes names with a capital, so that a word without one is no name.
func (k *checker) writesCapitals() bool {
	return slices.ContainsFunc(k.users, k.capitalsIn)
}

func (k *checker) capitalsIn(t *turn) bool {
	return slices.ContainsFunc(k.phrases(), func(p phrase) bool { return p.turn == t && p.proper && !t.At(p.From).First })
}

// saidByOthers reports whether the system prompt, the assistant, a result or an earlier call has a value.
func (k *checker) saidByOthers(value string) bool {
	main, _, _ := strings.Cut(english.Fold(value), ",")
	return HoldsWhole(k.sent, main) || slices.ContainsFunc(k.turns, func(t *turn) bool {
		return t.role != chat.User && slices.ContainsFunc(t.find(value), func(s english.Span) bool {
			return !t.common(s.From) && !k.vocabulary[t.stems[s.From]] || s.To > s.From+1 && t.At(s.From).Capital
		})
	})
}

// isOwnWords is true of a value such as "hotel" or "the city", which only repeats the tool's words or everyday ones.
func (k *checker) isOwnWords(f *field, value string) bool {
	return !slices.ContainsFunc(english.Words(value), func(word string) bool {
		stem := english.Stem(word)
		if f.kind != placeKind {
			return !english.FunctionWords[word] && !relatedToAny(stem, k.topic) && !relatedToAny(stem, f.subject)
		}
		return !k.vocabulary[stem] && !english.Common(word, stem) || word == "home" || word == "work"
	})
}

// knownWords name fields whose values a model is meant to know, or to spell in the tool's way.
var knownWords = english.NewSet("currency language lang locale unit units timezone zone symbol ticker code format method mode")

// wordEvidence compares a name, a category or other short text.
func (k *checker) wordEvidence(f *field) evidence {
	// The model's own value may be the tool's term for what was said, so a reading replaces only an empty one.
	stated, loose := evidence{stated: true, sure: !k.several && f.value == nil}, evidence{}
	for _, p := range k.unclaimed(f) {
		t := p.turn
		_, isPlace := t.heading(p.Span)
		switch {
		case k.introduces(f, p):
			stated.add(p.quote(), p.turn, p.Span)
			stated.sure = stated.sure && p.proper && t.fresh
		case slices.ContainsFunc(f.others(nameKind, wordKind), func(other *field) bool { return k.introduces(other, p) }):
		case isPlace && p.proper && t.Is(p.From-1, "in", "near", "around", "from", "to") && len(f.others(placeKind)) > 0:
		case p.proper || f.kind == wordKind || !k.writesCapitals():
			loose.add(p.quote(), p.turn, p.Span)
			loose.readings[len(loose.readings)-1].chance = (!p.proper || t.At(p.From).First) && t.question == nil
		}
	}
	e := stated
	if len(stated.readings) == 0 {
		e = loose
		e.sure = len(loose.readings) == 0
	} else if f.required && !stated.sure {
		e.readings = append(e.readings, loose.readings...)
	}
	value, ok := f.value.(string)
	if !ok {
		e.tolerated = len(e.readings) == 0 && (k.hasResults || knownWords.Any(f.words))
		return e
	}
	found := slices.ContainsFunc(k.users, func(t *turn) bool { return len(t.find(value)) > 0 })
	// A letter may name a thing, and a few capitals may be a code that the model knows.
	if len(value) == 1 && HoldsWhole(k.text, strings.ToLower(value)) || len(value) <= 5 && value == strings.ToUpper(value) && len(k.properNames(f)) > 0 || (k.several || f.inList) && (found || k.mostlySaid(value) || f.kind == wordKind && len(k.phrases()) > 0) {
		return evidence{tolerated: true, traced: found}
	}
	if k.isOwnWords(f, value) && !describes(strings.ToLower(f.description), value) {
		e.tolerated = found && f.required && len(e.readings) > 0
		return e
	}
	repeated := slices.ContainsFunc(f.others(placeKind, enumKind), func(other *field) bool { return strings.EqualFold(show(other.value), value) })
	// Of two fields with the same words, the one that they were not said of is wrong.
	repeated = repeated || !f.required && !e.stated && slices.ContainsFunc(f.others(nameKind, wordKind), func(other *field) bool {
		return strings.EqualFold(show(other.value), value) && (other.required || slices.Index(f.siblings, other) < slices.Index(f.siblings, f) ||
			slices.ContainsFunc(k.phrases(), func(p phrase) bool { return k.introduces(other, p) }))
	})
	e.traced = found && !repeated && slices.ContainsFunc(k.unclaimed(f), func(p phrase) bool { return k.claims(f, p) })
	e.tolerated = found && !repeated || k.saidByOthers(value) || knownWords.Any(f.words) && (f.required || !e.sure) ||
		!repeated && k.mostlySaid(value) && (f.kind == wordKind || !k.writesCapitals()) ||
		strings.ContainsFunc(value, func(r rune) bool { return strings.ContainsRune("0123456789*^=(", r) }) && f.kind == wordKind ||
		// The model may have put what the user said in the tool's own terms.
		f.kind == wordKind && f.required && !e.stated && !e.sure && !repeated && describes(strings.ToLower(f.description), value)
	// Of a name it is sure that it was not said. A category may be another word for something that was.
	e.sure = e.sure || !f.required && !e.stated && (f.kind == nameKind || repeated)
	return e
}

var (
	categoryWords = english.NewSet("category type kind genre cuisine style specialty speciality")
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
	switch _, examples := f.splitDescription(); {
	case t.Is(before, "by"):
		return makerWords.Any(f.words)
	case before >= 0 && p.proper && relatedToAny(t.stems[before], subject):
		return true
	case p.To < len(t.Tokens) && relatedToAny(t.stems[p.To], subject):
		return true
	case categoryWords.Any(f.words) && p.To < len(t.Tokens) && relatedToAny(t.stems[p.To], k.topic):
		return true
	default:
		return HoldsWhole(examples, english.Fold(p.quote()))
	}
}
