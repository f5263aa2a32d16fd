package ground

import (
	"slices"
	"strings"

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

// direction tells whether a place is said to be left or gone to. Cued is true if
// the words mark it as a place at all.
func (t *turn) direction(s english.Span) (_ side, cued bool) {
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

// placesFor lists the places that the user named for a field that is on one side, or on neither.
func (k *checker) placesFor(f *field, mine side) evidence {
	stated, loose := evidence{stated: true, sure: !k.several}, evidence{}
	for _, p := range k.phrases() {
		t := p.turn
		said, cued := t.direction(p.Span)
		// In lower case, what follows "to" is as often a verb as a place.
		mayBeVerb := !p.proper && t.Is(p.From-1, "to")
		switch {
		case mine != neither && said == mine && !k.claimedByOption(f, p):
			if p.proper || !k.capitals[t] && (!k.writesCapitals() || t.question != nil) {
				stated.add(p.quote(), t, p.Span)
				stated.sure = stated.sure && t.sinceLastCall && !mayBeVerb
			}
		case k.claimedByAnother(f, p) || mine != neither && said != neither:
		case mine == neither && cued && p.proper && len(f.others(placeKind)) == 0 && !t.Is(p.From-1, "for", "the"):
			stated.add(p.quote(), t, p.Span)
			stated.sure = stated.sure && t.sinceLastCall && !f.named("country", "state", "address", "street", "region")
		case p.proper && (cued || !t.At(p.From).First || p.To > p.From+1 || t.EndsClause(p.To) || t.calendar[p.To] || k.isToolWord(t, p.To)),
			cued && (!k.writesCapitals() || !t.Is(p.From-1, "to", "for", "at")):
			loose.add(p.quote(), t, p.Span)
		}
	}
	if len(stated.readings) == 0 {
		loose.sure = len(loose.readings) == 0
		return loose
	}
	// The name may be meant for a required field that is still empty.
	if !f.required && f.value == nil && mine == neither {
		stated.sure = stated.sure && !slices.ContainsFunc(f.others(nameKind, wordKind), func(other *field) bool { return other.value == nil && other.required })
	}
	return stated
}

func (k *checker) placeEvidence(f *field) evidence {
	mine := f.placeSide()
	if k.inBatch || f.inList {
		mine = neither
	}
	e := k.placesFor(f, mine)
	value, ok := f.value.(string)
	if !ok {
		e.tolerated = len(e.readings) == 0 && k.hasResults
		return e
	}
	for _, t := range k.users {
		for _, span := range t.find(value) {
			said, _ := t.direction(span)
			isPhrase := slices.ContainsFunc(k.phrases(), func(p phrase) bool { return p.turn == t && p.Overlaps(span) })
			// A place that is said to be the other end is right only if nothing else is said of this one.
			crossed := mine != neither && said != neither && said != mine && (e.stated || k.takenByAnother(f, value))
			twice := mine != neither && said == neither && k.takenByAnother(f, value)
			e.traced = e.traced || isPhrase && !crossed && !twice
			e.tolerated = e.tolerated || !isPhrase && (t.At(span.From).Upper || len(e.readings) == 0 && !k.isGenericValue(f, value))
		}
	}
	// A model knows the country of a town, and the code of an airport.
	isCode := len(value) <= 3 && value == strings.ToUpper(value)
	known := isCode || f.named("country", "state", "region", "province", "county", "airport") && !e.stated
	e.tolerated = e.tolerated || !e.traced && k.saidByOthers(value) || known && len(k.phrases()) > 0 && !k.takenByAnother(f, value)
	return e
}

// claimedByOption reports whether a phrase names a member of one of the call's enums.
func (k *checker) claimedByOption(f *field, p phrase) bool {
	return slices.ContainsFunc(f.others(enumKind), func(other *field) bool { return k.claims(other, p) })
}
