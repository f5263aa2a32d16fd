package ground

import (
	"encoding/json"
	"math/big"
	"slices"
	"strings"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/loop/ground/english"
)

var (
	calendarParts = english.NewSet("year month day hour hours minute minutes time date century quarter week timestamp season")
	companyWords  = english.NewSet("wife husband partner friend girlfriend boyfriend son daughter kids family myself alone both together")
	superlatives  = english.NewSet("best top most least first last highest lowest largest biggest smallest nearest closest cheapest latest newest oldest")
	periodWords   = english.NewSet("upcoming coming month year weekend fortnight")
	recentWords   = english.NewSet("recent latest newest")
	arithmetic    = english.NewSet("each plus minus double twice times sum apiece extra additional another")
)

func (k *checker) numberEvidence(f *field) evidence {
	value := rational(f.value)
	_, isNumber := f.value.(json.Number)
	// Each of several things may have a count of its own, of which only some are said.
	isUsual := value != nil && (value.Sign() == 0 || equal(value, one) || f.isDefault(f.value))
	if isNumber && value == nil || isUsual && (k.several || f.inList) {
		return evidence{tolerated: true}
	}
	stated, loose := k.splitQuantities(f, value)
	if value != nil && !stated.traced {
		loose.tolerated = loose.tolerated || k.numberGivenElsewhere(f, value) ||
			f.inList && HoldsWhole(k.text, string(decimal(value))) ||
			f.named("top", "limit", "results") && equal(value, one) && k.userSays(superlatives)
	}
	if stated.traced && len(stated.readings) == 1 && f.isValid() {
		return stated
	}
	// "My wife and I" are two, and "me and two friends" three.
	hasCompany := f.countsPeople() && k.userSays(companyWords)
	if len(stated.readings) > 0 {
		stated.tolerated = stated.tolerated || isCombination(value, stated.readings, loose.readings) ||
			loose.tolerated && (f.required || len(f.others(numberKind)) == 0) ||
			hasCompany && isNextTo(value, rational(stated.readings[0].Value))
		stated.sure = stated.sure && (len(loose.readings) == 0 || value == nil || !f.required) && !k.userSays(arithmetic)
		return stated
	}
	loose.traced = loose.traced && len(loose.readings) == 1
	loose.tolerated = loose.tolerated || hasCompany && (value != nil || f.required) ||
		f.required && value != nil && k.mayBeWorkedOut(f, value, len(loose.readings))
	loose.sure = len(loose.readings) == 0 && !k.mayBeImplied(f)
	return loose
}

// splitQuantities splits the user's numbers into those meant for a field and those that no field accounts for.
func (k *checker) splitQuantities(f *field, value *big.Rat) (stated, loose evidence) {
	stated = evidence{stated: true, sure: !k.several}
	for _, t := range slices.Backward(k.users) {
		for _, q := range k.quantitiesOf(t, f) {
			amount, exact := f.inUnit(q)
			rounded := value != nil && !amount.IsInt() && !equal(amount, q.Value) && near(value, amount)
			matches := equal(value, amount) || rounded
			owner, shared := f.owner(t, q)
			switch {
			case t.calendar[q.From] && !q.Unit.Known() && (!f.named("year") || owner != f):
				// The 3 of "March 3" is no count, though "the past 3 days" has one.
				loose.tolerated = loose.tolerated || matches && calendarParts.Any(f.words) && !f.unit.Known()
			case f.unit.Known() && k.saysWhen(t, q):
			case owner == f && (value != nil || f.fit(t, q) > hasItsUnit || !k.takenByAnother(f, decimal(amount))):
				stated.add(decimal(amount), t, english.Span{From: q.From, To: t.countedTo(q, f)})
				stated.sure = stated.sure && exact && !shared && t.sinceLastCall && !t.Negated(q.Span)
				stated.traced = stated.traced || matches
				isBound := t.Is(q.From-1, "than", "under", "over", "below", "above")
				stated.tolerated = stated.tolerated || !exact && equalInSomeUnit(value, amount) || isBound && isNextTo(value, amount)
			case owner != nil && !shared:
				// One number may serve several calls, or both sides of a square.
				loose.tolerated = loose.tolerated || matches && f.required && (k.several || f.isFormula() && f.fit(t, q) > noFit)
			default:
				loose.tolerated = loose.tolerated || matches || (f.required || q.Unit.Known() && !equal(value, q.Value)) && equalInSomeUnit(value, q.Value)
				if owner == nil && !q.Incidental && (!q.Unit.Known() || !f.unit.Known() && !f.countsPeople()) {
					loose.add(decimal(amount), t, q.Span)
					loose.traced = loose.traced || matches && len(f.others(numberKind)) == 0 && !q.Unit.Known()
				}
			}
		}
	}
	return stated, loose
}

// isFormula is true of a field among others that are all numbers.
func (f *field) isFormula() bool {
	return len(f.siblings) > 1 && len(f.others(numberKind)) == len(f.siblings)-1
}

// mayBeImplied reports whether the user may have given a number without one:
// "for the coming month", "during the Civil War", "a few bedrooms".
func (k *checker) mayBeImplied(f *field) bool {
	switch {
	case f.named("year"):
		return k.userSays(periodWords) || len(k.properNames(f)) > 0
	case f.measures(english.Duration) || f.measures(english.Months):
		return k.userSays(periodWords)
	}
	return f.required && !f.unit.Known() && !f.countsPeople() && k.userMentions(f.subject)
}

// saysWhen is true of "in two hours" for a tool that takes a time: it does not say for how long.
func (k *checker) saysWhen(t *turn, q english.Quantity) bool {
	return slices.ContainsFunc(t.times, func(moment english.Time) bool { return moment.From == q.From }) &&
		slices.ContainsFunc(k.fields, func(f *field) bool { return f.kind == timeKind || f.kind == dateTimeKind })
}

// quantitiesOf adds to a turn's quantities those that only some fields can take:
// the length of "15:00 to 15:30", and the year of "FY2023" or "'19".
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

// numberGivenElsewhere reports whether a number comes from the calendar, the system prompt, the assistant or a result.
func (k *checker) numberGivenElsewhere(f *field, value *big.Rat) bool {
	if calendarParts.Any(f.words) && value.IsInt() && k.isOnCalendar(f, value) || HoldsWhole(k.sent, string(decimal(value))) {
		return true
	}
	return slices.ContainsFunc(k.otherTurns(), func(t *turn) bool {
		return slices.ContainsFunc(t.quantities, func(q english.Quantity) bool {
			amount, _ := f.inUnit(q)
			return !q.Incidental && !t.calendar[q.From] && equal(amount, value) && (t.role != chat.System || f.fit(t, q) > noFit)
		})
	})
}

// isOnCalendar reports whether a number may be a part of a date or a time that was said.
func (k *checker) isOnCalendar(f *field, value *big.Rat) bool {
	for _, date := range k.userDates() {
		for _, day := range slices.Concat(date.Readings, []time.Time{date.First, date.Last}) {
			if date.Unknown || !f.unit.Known() && !day.IsZero() && isOneOf(value, day.Year(), int(day.Month()), day.Day()) {
				return true
			}
		}
	}
	return f.named("timestamp", "time", "hour", "date") || f.named("hours", "minutes") && k.isOnClock(f, value) ||
		f.named("year") && k.userSays(recentWords) && isOneOf(value, k.clock.Now.Year())
}

func isOneOf(value *big.Rat, numbers ...int) bool {
	return slices.ContainsFunc(numbers, func(n int) bool { return equal(value, big.NewRat(int64(n), 1)) })
}

// isOnClock reports whether a number is the hour or the minute of a time that no other field takes.
func (k *checker) isOnClock(f *field, value *big.Rat) bool {
	return len(f.others(timeKind, dateTimeKind)) == 0 && slices.ContainsFunc(k.timesFor(f), func(said saidTime) bool {
		return slices.ContainsFunc(said.Readings, func(clock time.Duration) bool {
			hour, minute := int(clock.Hours()), int(clock.Minutes())%60
			return isOneOf(value, hour, hour%12, minute)
		})
	})
}

// mayBeWorkedOut is true of a required number that a model may know or compute,
// such as the 52 cards of a deck or a start from rest. A count of people, a
// duration or a price has to be said.
func (k *checker) mayBeWorkedOut(f *field, value *big.Rat, unclaimed int) bool {
	mustBeSaid := f.measures(english.Duration) || f.measures(english.Money) || f.countsPeople() || f.named("year")
	if mustBeSaid && unclaimed == 0 {
		return value.Sign() == 0
	}
	return value.Sign() == 0 || f.isFormula() || containsValue(strings.ToLower(f.description), f.value)
}
