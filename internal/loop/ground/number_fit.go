package ground

import (
	"math/big"
	"slices"
	"strings"

	"toolmend/internal/loop/ground/english"
)

// findUnit reads the unit that the field's name gives, or its description after "in".
func (f *field) findUnit() english.Unit {
	for i, word := range slices.Backward(f.words) {
		// "Min" is a minimum, "per day" a rate, and "year" a point in time.
		unit := english.UnitOf(word)
		isAmount := strings.HasSuffix(word, "s") || unit.Dimension > english.Months || word == "min" && i > 0
		if unit.Known() && isAmount {
			return unit
		}
	}
	words := english.Words(f.description)
	for i, word := range words {
		if (word == "in" || word == "of" && i > 0 && words[i-1] == "number") && i+1 < len(words) {
			if i++; words[i] == "us" && i+1 < len(words) {
				i++
			}
			if unit := english.UnitOf(words[i]); unit.Known() && !slices.Contains(words[i:min(i+2, len(words))], "per") {
				return unit
			}
		}
	}
	return english.Unit{}
}

var (
	moneyWords    = english.NewSet("amount price cost budget fee salary payment")
	durationWords = english.NewSet("duration length timeout")
)

// countsPeople is true of a field such as passengers or party_size.
func (f *field) countsPeople() bool {
	return slices.ContainsFunc(f.subject, func(stem string) bool { return english.Related(stem, "peopl") }) || f.named("group")
}

// counts reports whether the field counts what a stem names. In dice_faces and
// speed_of_light the other word only says whose.
func (f *field) counts(stem string) bool {
	if len(f.subject) == 0 || f.named("per") || f.named("of") && !fillers[f.words[0]] {
		return false
	}
	return len(stem) > 1 && english.Related(stem, f.subject[len(f.subject)-1])
}

// How plainly a quantity is meant for a field.
const (
	noFit = iota
	answersQuestion
	countsCompany
	hasItsUnit
	countsItLater
	countsIt
)

// fit rates how plainly a quantity is meant for a field.
func (f *field) fit(t *turn, q english.Quantity) int {
	// What is counted follows within two words: "3-star", "2 checked bags".
	if next := t.Skip(q.To, "-"); !q.Unit.Known() && (!q.Incidental || t.At(q.From).Kind == english.Word) && t.isContent(next) {
		if f.counts(t.stems[next]) {
			return countsIt
		} else if t.isContent(next+1) && f.counts(t.stems[next+1]) {
			return countsItLater
		}
	}
	// The subject may come first: "a rating of 4", "passengers: 2".
	before := q.From - 1
	for t.Is(before, "of", "is", "be", "should", "to", "at", "least", ":", "=", "a", "as") {
		before--
	}
	named := t.isContent(before) && english.RelatedToAny(t.stems[before], f.subject)
	alone := !t.isContent(q.To) || t.calendar[q.To] || t.Is(q.To, "leaving", "going", "departing")
	switch {
	case q.Incidental || q.Unit.Known() && !f.measures(q.Unit.Dimension):
		return noFit
	case q.Unit.Known() && named:
		return countsItLater
	case q.Unit.Known() || named && alone || f.named("year") && isYear(q.Value):
		return hasItsUnit
	case f.countsPeople() && (t.Reads(q.To, "of", "us") || alone && t.Is(q.From-1, "for") || t.Is(q.From-2, "party", "group", "family")):
		return countsCompany
	case alone && t.question.mentions(f.subject):
		return answersQuestion
	}
	return noFit
}

// measures reports whether the field holds amounts of a dimension.
func (f *field) measures(dimension english.Dimension) bool {
	if f.unit.Known() {
		return f.unit.Dimension == dimension
	}
	return dimension == english.Money && moneyWords.Any(f.words) || dimension == english.Duration && durationWords.Any(f.words)
}

// owner is the field that a quantity is most plainly meant for. Shared is true
// if it fits another as well, or none.
func (f *field) owner(t *turn, q english.Quantity) (owner *field, shared bool) {
	best := noFit
	for _, other := range append([]*field{f}, f.others(numberKind)...) {
		if fit := other.fit(t, q); fit > best {
			owner, best, shared = other, fit, false
		} else if fit == best {
			shared = true
		}
	}
	return owner, shared
}

// inUnit is a quantity as the field counts it. Exact is false if the field's unit is not known.
func (f *field) inUnit(q english.Quantity) (value *big.Rat, exact bool) {
	if f.unit.Known() && f.unit.Dimension == q.Unit.Dimension {
		return q.In(f.unit), f.unit.Dimension != english.Percent
	}
	// An amount of money that may have a fraction is not in cents.
	return q.Value, !q.Unit.Known() && !f.unit.Known() || q.Unit.Dimension == english.Money && f.node.Allows("number")
}

func isYear(value *big.Rat) bool {
	return value.IsInt() && value.Cmp(big.NewRat(1000, 1)) >= 0 && value.Cmp(big.NewRat(3000, 1)) < 0
}

// countedTo is the end of a quantity together with what it counts.
func (t *turn) countedTo(q english.Quantity, f *field) int {
	for i := q.To; i < min(q.To+3, len(t.Tokens)) && !q.Unit.Known(); i++ {
		if english.RelatedToAny(t.stems[i], f.subject) {
			return i + 1
		}
	}
	return q.To
}
