package ground

import (
	"encoding/json"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/loop/ground/english"
)

// rational is nil for anything but a number of ordinary size.
func rational(value any) *big.Rat {
	number, ok := value.(json.Number)
	if !ok || len(number) > 40 {
		return nil
	}
	if _, exponent, found := strings.Cut(strings.ToLower(string(number)), "e"); found && len(exponent) > 3 {
		return nil
	}
	r, _ := new(big.Rat).SetString(string(number))
	return r
}

func decimal(r *big.Rat) json.Number {
	digits, exact := r.FloatPrec()
	if !exact {
		digits = 4
	}
	return json.Number(r.FloatString(digits))
}

// near allows for the rounding of a value that was converted.
func near(a, b *big.Rat) bool {
	gap := new(big.Rat).Sub(a, b)
	return gap.Abs(gap).Mul(gap, big.NewRat(100, 1)).Cmp(new(big.Rat).Abs(b)) <= 0
}

func isNextTo(a, b *big.Rat) bool {
	return b != nil && new(big.Rat).Abs(new(big.Rat).Sub(a, b)).Cmp(big.NewRat(1, 1)) == 0
}

// factors lead from one unit to another, where the units are not known.
var factors = []int64{1, 7, 12, 24, 60, 100, 365, 1000, 3600, 1e6, 1e9}

// scaled reports whether value is a number that was said, perhaps in another unit.
func scaled(value, said *big.Rat) bool {
	a, b := new(big.Rat).Abs(value), new(big.Rat).Abs(said)
	if a.Cmp(b) < 0 {
		a, b = b, a
	}
	return slices.ContainsFunc(factors, func(factor int64) bool { return a.Cmp(new(big.Rat).Mul(b, big.NewRat(factor, 1))) == 0 })
}

// findUnit reads the unit that the field's name gives, or its description after "in".
func (f *field) findUnit() english.Unit {
	for i, word := range slices.Backward(f.words) {
		// "Min" is a minimum, "per day" a rate, and "year" a point in time.
		if unit := english.UnitOf(word); unit.Dimension != english.NoDimension && (strings.HasSuffix(word, "s") || unit.Dimension > english.Months || word == "min" && i > 0) {
			return unit
		}
	}
	words := english.Words(f.description)
	for i, word := range words {
		if (word == "in" || word == "of" && i > 0 && words[i-1] == "number") && i+1 < len(words) {
			if i++; words[i] == "us" && i+1 < len(words) {
				i++
			}
			if unit := english.UnitOf(words[i]); unit.Dimension != english.NoDimension && !slices.Contains(words[i:min(i+2, len(words))], "per") {
				return unit
			}
		}
	}
	return english.Unit{}
}

var (
	moneyWords    = english.NewSet("amount price cost budget fee salary payment")
	durationWords = english.NewSet("duration length timeout")
	calendarParts = english.NewSet("year month day hour hours minute minutes time date century quarter week timestamp season")
	companyWords  = english.NewSet("wife husband partner friend girlfriend boyfriend son daughter kids family myself alone both together")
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

// fit rates how plainly a quantity is meant for a field. At 0 it is not.
func (f *field) fit(t *turn, q english.Quantity) int {
	unit := f.unit
	// What is counted follows within two words: "2 checked bags", "3-star".
	next := t.Skip(q.To, "-")
	for i := next; i < min(next+2, len(t.Tokens)) && t.Tokens[i].Kind == english.Word && !english.FunctionWords[t.Tokens[i].Text] && q.Unit == (english.Unit{}); i++ {
		if f.counts(t.stems[i]) && (!q.Incidental || t.At(q.From).Kind == english.Word) {
			return 5 - (i - next)
		}
	}
	if q.Incidental {
		return 0
	}
	sameDimension := q.Unit.Dimension != english.NoDimension && (q.Unit.Dimension == unit.Dimension || unit == english.Unit{} &&
		(q.Unit.Dimension == english.Money && moneyWords.Any(f.words) || q.Unit.Dimension == english.Duration && durationWords.Any(f.words)))
	// The subject may come first: "a rating of 4", "passengers: 2".
	before := q.From - 1
	for t.Is(before, "of", "is", "be", "should", "to", "at", "least", ":", "=", "a", "as") {
		before--
	}
	named := before >= 0 && t.Tokens[before].Kind == english.Word && relatedToAny(t.stems[before], f.subject)
	standsAlone := t.At(q.To).Kind == english.Mark || english.FunctionWords[t.At(q.To).Text] || t.calendar[q.To] || t.Is(q.To, "leaving", "going", "departing")
	switch {
	case sameDimension && named:
		return 4
	case sameDimension:
		return 3
	case q.Unit != english.Unit{}:
		return 0
	case f.named("year") && q.Value.IsInt() && len(t.At(q.From).Text) == 4:
		return 3
	case named && standsAlone:
		return 3
	case f.countsPeople() && (t.Reads(q.To, "of", "us") || standsAlone && t.Is(q.From-1, "for") || t.Is(q.From-2, "party", "group", "family")):
		return 2
	case standsAlone && t.question.mentions(f.subject):
		return 1
	}
	return 0
}

// owner is the field that a quantity is most plainly meant for. Shared is true
// if it fits another as well, or none.
func (f *field) owner(t *turn, q english.Quantity) (owner *field, shared bool) {
	best := 0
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
	if unit := f.unit; unit.Dimension == q.Unit.Dimension && unit.Dimension != english.NoDimension {
		return q.In(unit), unit.Dimension != english.Percent
	}
	return q.Value, q.Unit == english.Unit{} && f.unit == english.Unit{} || q.Unit.Dimension == english.Money && !f.node.Allows("string") && f.node.Allows("number")
}

func (k *checker) numberEvidence(f *field) evidence {
	value := rational(f.value)
	if _, isNumber := f.value.(json.Number); isNumber && value == nil {
		return evidence{tolerated: true}
	}
	stated, loose, borrowed := evidence{stated: true, sure: !k.several}, evidence{}, false
	for _, t := range slices.Backward(k.users) {
		for _, q := range k.quantitiesOf(t, f) {
			amount, exact := f.inUnit(q)
			matches := value != nil && (value.Cmp(amount) == 0 || q.Unit != english.Unit{} && amount.Cmp(q.Value) != 0 && near(value, amount) && !amount.IsInt())
			owner, shared := f.owner(t, q)
			// "The past 3 days" is a date and a quantity, but the 3 of "March 3" is only a date.
			inCalendar := t.calendar[q.From] && q.Unit == english.Unit{}
			switch {
			case inCalendar && (!f.named("year") || owner != f):
				loose.tolerated = loose.tolerated || matches && calendarParts.Any(f.words) && f.unit == english.Unit{}
			case t.calendar[q.From] && f.unit.Dimension != english.NoDimension && f.unit.Size < english.Day.Size && q.To <= len(t.Tokens) && !k.onlyLength(t, q):
				// "In two hours" says when, and not for how long.
			case owner == f && (value != nil || !k.takenByAnother(f, decimal(amount)) || f.fit(t, q) > 3):
				stated.add(decimal(amount), t, english.Span{From: q.From, To: t.countedTo(q, f)})
				stated.sure = stated.sure && exact && !shared && t.fresh && !t.Negated(q.Span)
				stated.traced = stated.traced || matches
				stated.tolerated = stated.tolerated || value != nil && (!exact && scaled(value, amount) || t.Is(q.From-1, "than", "under", "over", "below", "above") && isNextTo(value, amount))
			case owner != nil && !shared:
				// One number may serve two fields, as the side of a square does.
				borrowed = borrowed || matches && f.required
			default:
				loose.tolerated = loose.tolerated || matches || value != nil && scaled(value, q.Value) && (value.Cmp(q.Value) != 0 && q.Unit != english.Unit{} || f.required)
				if owner == nil && !q.Incidental && (q.Unit == english.Unit{} || f.unit == english.Unit{} && !f.countsPeople()) {
					loose.add(decimal(amount), t, q.Span)
					loose.traced = loose.traced || matches && len(f.others(numberKind)) == 0 && q.Unit == english.Unit{}
				}
			}
		}
	}
	tolerated := loose.tolerated || value != nil && (k.numberGivenElsewhere(f, value) || f.inList && HoldsWhole(k.text, string(decimal(value))))
	if f.named("top", "limit", "results") && value != nil && value.Cmp(big.NewRat(1, 1)) == 0 && k.userSays(superlatives) {
		tolerated = true
	}
	if value != nil && (k.several || f.inList) && (value.Sign() == 0 || value.Cmp(big.NewRat(1, 1)) == 0 || f.isDefault(f.value)) {
		// Each of several things may have a count of its own, of which only some are said.
		return evidence{tolerated: true}
	}
	if len(stated.readings) > 0 {
		// Where several amounts fit, the value may be their sum, or one of them times a count.
		stated.tolerated = stated.tolerated || tolerated && !stated.traced && (f.required || len(f.others(numberKind)) == 0) || value != nil && combines(value, stated.readings, loose.readings)
		stated.sure = stated.sure && (len(loose.readings) == 0 || value == nil || !f.required) && !k.userSays(arithmetic)
		if k.userSays(companyWords) && f.countsPeople() {
			stated.tolerated = stated.tolerated || value != nil && isNextTo(value, rational(stated.readings[0].Value))
		}
		return stated
	}
	loose.traced = loose.traced && len(loose.readings) == 1
	loose.tolerated = tolerated || borrowed && (k.several || len(f.others(numberKind)) == len(f.siblings)-1) || f.countsPeople() && k.userSays(companyWords) && (value != nil || f.required) ||
		f.required && value != nil && k.mayBeWorkedOut(f, value, len(loose.readings))
	loose.sure = len(loose.readings) == 0
	if unit := f.unit; unit.Dimension == english.Duration || unit.Dimension == english.Months || f.named("year") {
		// "For the coming month" and "during the Civil War" say how long and when, with no number.
		loose.sure = loose.sure && !k.userSays(periodWords) && (!f.named("year") || len(k.properNames(f)) == 0)
	} else if f.required && unit == (english.Unit{}) && !f.countsPeople() {
		loose.sure = loose.sure && !k.userMentions(f.subject)
	}
	return loose
}

var superlatives = english.NewSet("best top most least first last highest lowest largest biggest smallest nearest closest cheapest latest newest oldest")

var periodWords = english.NewSet("upcoming coming month year weekend fortnight")

var arithmetic = english.NewSet("each plus minus double twice times sum apiece extra additional another")

func (k *checker) userSays(words english.Set) bool {
	return slices.ContainsFunc(k.users, func(t *turn) bool { return t.Has(words) })
}

// onlyLength is true of a duration inside a date, such as "the past 3 hours", as against a time such as "in 3 hours".
func (k *checker) onlyLength(t *turn, q english.Quantity) bool {
	return !slices.ContainsFunc(t.times, func(moment english.Time) bool { return moment.Overlaps(q.Span) }) ||
		!slices.ContainsFunc(k.fields, func(f *field) bool { return f.kind == timeKind || f.kind == dateTimeKind })
}

// countedTo is the end of a quantity together with what it counts.
func (t *turn) countedTo(q english.Quantity, f *field) int {
	for i := q.To; i < min(q.To+3, len(t.Tokens)) && q.Unit == (english.Unit{}); i++ {
		if relatedToAny(t.stems[i], f.subject) {
			return i + 1
		}
	}
	return q.To
}

// quantitiesOf adds to a turn's quantities those that only some fields can take:
// the length of "15:00 to 15:30", and the year of "FY2023", "'19" or "last year".
func (k *checker) quantitiesOf(t *turn, f *field) []english.Quantity {
	quantities := slices.Clone(t.quantities)
	for i := 1; i < len(t.times); i++ {
		first, second := saidTime{t.times[i-1], t}, saidTime{t.times[i], t}
		if isRange(first, second) && len(first.Readings) > 0 && len(second.Readings) > 0 {
			length := (second.Readings[0] - first.Readings[0] + 24*time.Hour) % (12 * time.Hour)
			// The span is that of the joining word, which is no part of either time.
			quantities = append(quantities, english.Quantity{
				Span: english.Span{From: first.To, To: second.To}, Value: big.NewRat(int64(length/time.Minute), 1), Unit: english.Minute,
			})
		}
	}
	if f.named("year") {
		for i, q := range quantities {
			if t.Is(q.From-1, "fy") || t.Is(q.From-1, "'", "’") && len(t.At(q.From).Text) == 2 {
				quantities[i].Incidental = false
				if q.Value.Cmp(big.NewRat(100, 1)) < 0 {
					quantities[i].Value = new(big.Rat).Add(q.Value, big.NewRat(2000, 1))
				}
			}
		}
	}
	return quantities
}

// combines reports whether value is the sum or the product of what was said.
func combines(value *big.Rat, stated, loose []Reading) bool {
	sum := new(big.Rat)
	for _, reading := range stated {
		amount := rational(reading.Value)
		if amount == nil {
			continue
		}
		sum.Add(sum, amount)
		for _, other := range slices.Concat(stated, loose) {
			if by := rational(other.Value); by != nil && other != reading && (value.Cmp(new(big.Rat).Mul(amount, by)) == 0 || value.Cmp(new(big.Rat).Sub(amount, by)) == 0) {
				return true
			}
		}
	}
	return len(stated) > 1 && value.Cmp(sum) == 0
}

// numberGivenElsewhere reports whether a number comes from the clock, the system prompt, the assistant or a result.
func (k *checker) numberGivenElsewhere(f *field, value *big.Rat) bool {
	if calendarParts.Any(f.words) && value.IsInt() {
		for _, date := range k.userDates() {
			if date.Unknown || f.unit == (english.Unit{}) && slices.ContainsFunc(append(date.Readings, date.First, date.Last), func(day time.Time) bool {
				return !day.IsZero() && slices.Contains([]string{strconv.Itoa(day.Year()), strconv.Itoa(int(day.Month())), strconv.Itoa(day.Day())}, value.RatString())
			}) {
				return true
			}
		}
		if f.named("timestamp", "time", "hour", "date") || f.named("hours", "minutes") && k.isOnClock(f, value) || f.named("year") && k.userSays(english.NewSet("recent latest newest")) && value.RatString() == strconv.Itoa(k.clock.Now.Year()) {
			return true
		}
	}
	return HoldsWhole(k.sent, string(decimal(value))) || slices.ContainsFunc(k.turns, func(t *turn) bool {
		return t.role != chat.User && slices.ContainsFunc(t.quantities, func(q english.Quantity) bool {
			amount, _ := f.inUnit(q)
			return !q.Incidental && !t.calendar[q.From] && amount.Cmp(value) == 0 && (t.role != chat.System || f.fit(t, q) > 0)
		})
	})
}

// isOnClock reports whether a number is the hour or the minute of a time that no other field takes.
func (k *checker) isOnClock(f *field, value *big.Rat) bool {
	return len(f.others(timeKind, dateTimeKind)) == 0 && slices.ContainsFunc(k.timesFor(f), func(said saidTime) bool {
		return slices.ContainsFunc(said.Readings, func(clock time.Duration) bool {
			hour, minute := int(clock.Hours()), int(clock.Minutes())%60
			return slices.Contains([]string{strconv.Itoa(hour), strconv.Itoa(hour % 12), strconv.Itoa(minute)}, value.RatString())
		})
	})
}

// mayBeWorkedOut is true of a required number that a model may know or compute,
// such as the 52 cards of a deck or a start from rest. A count of people, a
// duration or a price has to be said.
func (k *checker) mayBeWorkedOut(f *field, value *big.Rat, unclaimed int) bool {
	if unit := f.unit.Dimension; unclaimed == 0 && (unit == english.Duration || unit == english.Money || f.countsPeople() || moneyWords.Any(f.words) || f.named("year")) {
		return value.Sign() == 0
	}
	return value.Sign() == 0 || len(f.others(numberKind)) == len(f.siblings)-1 && len(f.siblings) > 1 || describes(strings.ToLower(f.description), f.value)
}
