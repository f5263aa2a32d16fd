package english

import (
	"math/big"
	"strconv"
	"strings"
)

// Dimension is what a unit measures.
type Dimension uint8

// The dimensions. Months have their own, since they differ in length.
const (
	NoDimension Dimension = iota
	Duration
	Months
	Money
	Length
	Mass
	Percent
)

// Unit is a unit of measure. Size counts the smallest unit of its dimension.
type Unit struct {
	Dimension Dimension
	Size      int64
}

// Known is false of the zero Unit.
func (u Unit) Known() bool { return u.Dimension != NoDimension }

// Minute and Day are the units that dates and times are counted in.
var (
	Minute = Unit{Duration, 60_000}
	Day    = Unit{Duration, 86_400_000}
)

var units = func() map[string]Unit {
	table := map[string]Unit{}
	for names, unit := range map[string]Unit{
		"ms millisecond millis": {Duration, 1}, "sec second": {Duration, 1000}, "min minute": Minute,
		"h hr hour": {Duration, 3_600_000}, "day night": Day, "week wk": {Duration, 7 * Day.Size},
		"fortnight": {Duration, 14 * Day.Size}, "month": {Months, 1}, "year yr": {Months, 12}, "decade": {Months, 120},
		"cent pence penny pennies":                {Money, 1},
		"$ € £ dollar usd buck euro eur gbp quid": {Money, 100},
		"mm millimeter millimetre":                {Length, 1000},
		"cm centimeter centimetre":                {Length, 10_000},
		"meter metre":                             {Length, 1_000_000},
		"km kilometer kilometre":                  {Length, 1_000_000_000},
		"inch inches":                             {Length, 25_400},
		"ft foot feet":                            {Length, 304_800},
		"mile":                                    {Length, 1_609_344_000},
		"mg milligram":                            {Mass, 1000},
		"gram":                                    {Mass, 1_000_000},
		"kg kilo kilogram":                        {Mass, 1_000_000_000},
		"lb":                                      {Mass, 453_592_370},
		"% percent percentage pct":                {Percent, 1},
	} {
		for name := range strings.FieldsSeq(names) {
			table[name], table[name+"s"] = unit, unit
		}
	}
	return table
}()

// UnitOf is the unit that a word or a sign names, or the zero Unit.
func UnitOf(word string) Unit { return units[word] }

// Quantity is a number that was said, with its unit if it has one.
type Quantity struct {
	Span
	Value *big.Rat
	Unit  Unit
	// Incidental marks a number that is probably not an amount: an ordinal, a
	// part of an id, or the "one" of "a good one".
	Incidental bool
}

// In converts a quantity to a unit of its dimension.
func (q Quantity) In(unit Unit) *big.Rat {
	if unit == q.Unit {
		return q.Value
	}
	return new(big.Rat).Mul(q.Value, big.NewRat(q.Unit.Size, unit.Size))
}

// isPartOf reports whether a quantity is in a smaller unit than whole, and less than one of it.
func (q Quantity) isPartOf(whole Unit) bool {
	return q.Unit.Dimension == whole.Dimension && q.Unit.Size < whole.Size && q.In(whole).Cmp(big.NewRat(1, 1)) < 0
}

func numbered(first int64, step int64, list string, into map[string]int64) map[string]int64 {
	for i, word := range strings.Fields(list) {
		into[word] = first + int64(i)*step
	}
	return into
}

var (
	numberWords = numbered(20, 10, "twenty thirty forty fifty sixty seventy eighty ninety",
		numbered(0, 1, `zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
			sixteen seventeen eighteen nineteen`, map[string]int64{}))
	ordinalWords = numbered(1, 1, `first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth
		fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth`, map[string]int64{"thirtieth": 30})
	scales = map[string]int64{"dozen": 12, "hundred": 100, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
	// counts are words that stand for a number without being one.
	counts = map[string]int64{
		"single": 1, "once": 1, "twice": 2, "double": 2, "couple": 2, "pair": 2, "triple": 3, "thrice": 3, "no": 0,
	}
)

// maxDigits keeps a long run of digits, which is no amount, from costing time.
const maxDigits = 40

// Quantities lists the numbers of a text, in order.
func (t *Text) Quantities() []Quantity {
	var found []Quantity
	for i := 0; i < len(t.Tokens); i++ {
		q, ok := t.quantityAt(i)
		if !ok {
			continue
		}
		// "1 hour 30 minutes" and "5 dollars and 20 cents" are one quantity each.
		if rest, ok := t.quantityAt(t.Skip(q.To, "and")); ok && rest.isPartOf(q.Unit) {
			q.Value, q.To = new(big.Rat).Add(q.Value, rest.In(q.Unit)), rest.To
		}
		found = append(found, q)
		i = q.To - 1
	}
	return found
}

// noQuantity marks a token that has been read, and begins none.
var noQuantity = new(Quantity)

// quantityAt reads each quantity once, since dates and times ask for them too.
func (t *Text) quantityAt(i int) (Quantity, bool) {
	if !t.At(i).mayStartPhrase {
		return Quantity{}, false
	}
	if t.quantities == nil {
		t.quantities = make([]*Quantity, len(t.Tokens))
	}
	if t.quantities[i] == nil {
		t.quantities[i] = noQuantity
		if q, ok := t.readQuantity(i); ok {
			t.quantities[i] = new(q)
		}
	}
	return *t.quantities[i], t.quantities[i] != noQuantity
}

func (t *Text) readQuantity(i int) (Quantity, bool) {
	q := Quantity{Span: Span{From: i}}
	if t.Is(t.Skip(i+1, "-"), "way") {
		return q, false
	}
	if q.Value, q.To = t.numberAt(i); q.Value == nil {
		return t.impliedAt(i)
	}
	q.To = t.addHalf(q.Value, q.To)
	if t.Is(i-1, "-", "−") && t.At(i).Joined && (!t.At(i-1).Joined || t.At(i-2).Kind == Mark) || t.Is(i-1, "minus", "negative") {
		q.Value.Neg(q.Value)
	}
	next := t.Skip(t.Skip(q.To, "-"), "us", "more")
	if unit := units[t.At(i-1).Text]; unit.Dimension == Money && t.At(i-1).Kind == Mark {
		q.From, q.Unit = i-1, unit
	} else if unit, ok := units[t.At(next).Text]; ok {
		q.Unit, q.To = unit, t.addHalf(q.Value, next+1)
	}
	q.Incidental = !q.Unit.Known() && t.incidental(q.Span)
	return q, true
}

func (t *Text) addHalf(value *big.Rat, i int) int {
	if !t.Reads(i, "and", "a", "half") {
		return i
	}
	value.Add(value, big.NewRat(1, 2))
	return i + 3
}

func (t *Text) incidental(s Span) bool {
	first, before, after := t.At(s.From), t.At(s.From-1), t.At(s.To)
	if first.Text == "one" && s.To == s.From+1 {
		return t.Is(s.From-1, "this", "that", "which", "the", "no", "any", "another") ||
			!t.Is(s.From-1, "for", "just", "only", "of", "is", "") && (t.EndsClause(s.To) || FunctionWords[after.Text])
	}
	inID := first.Joined && (before.Kind == Word || t.Is(s.From-1, "-", "_") && before.Joined && t.At(s.From-2).Kind == Word)
	return inID || after.Joined && t.Is(s.To, "st", "nd", "rd", "th")
}

// impliedAt reads a quantity with no number in it: "half an hour", "a week", "twice", "third".
func (t *Text) impliedAt(i int) (Quantity, bool) {
	word, parts, next := t.At(i).Text, int64(1), i+1
	switch word {
	case "half":
		parts, next = 2, t.Skip(t.Skip(next, "of", "-"), "a", "an")
	case "quarter":
		parts, next = 4, t.Skip(t.Skip(next, "of", "-"), "a", "an")
	case "a", "an":
		next = t.Skip(next, "full", "whole")
	case "past", "last", "next":
	default:
		count, ok := counts[word]
		if !ok {
			if count, ok = ordinalWords[word]; !ok {
				return Quantity{}, false
			}
		}
		return Quantity{Span: Span{i, next}, Value: big.NewRat(count, 1), Incidental: true}, true
	}
	unit := units[t.At(next).Text]
	if unit.Dimension != Duration && unit.Dimension != Months {
		return Quantity{}, false
	}
	value := big.NewRat(1, parts)
	return Quantity{Span: Span{i, t.addHalf(value, next+1)}, Value: value, Unit: unit, Incidental: t.Is(i, "past", "last", "next")}, true
}

// ParseNumber reads digits, with any sign, fraction and exponent. It is
// nil for what is no number, and for one that is too large to be an amount.
func ParseNumber(text string) *big.Rat {
	if len(text) > maxDigits {
		return nil
	}
	// Most numbers are whole, and this is ten times as fast as SetString.
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return new(big.Rat).SetInt64(whole)
	}
	if _, exponent, _ := strings.Cut(strings.ToLower(text), "e"); len(exponent) > 3 {
		return nil
	}
	value, _ := new(big.Rat).SetString(text)
	return value
}

// numberAt reads a number in digits or in words. The value is nil if there is none.
func (t *Text) numberAt(i int) (value *big.Rat, end int) {
	token := t.At(i)
	if token.Kind != Digits {
		return t.spelledAt(i)
	}
	if value = ParseNumber(token.Text); value == nil {
		return nil, i
	}
	if at := t.Skip(i+2, "-", "+"); t.Is(i+1, "e") && t.At(i+1).Joined && t.At(at).Kind == Digits && len(t.At(at).Text) <= 2 {
		if _, ok := value.SetString(t.Quote(Span{i, at + 1})); ok {
			return value, at + 1
		}
		return nil, i
	}
	if scale, ok := scales[t.At(i+1).Text]; ok {
		return value.Mul(value, big.NewRat(scale, 1)), i + 2
	}
	if next := t.At(i + 1); next.Text == "k" && next.Joined && !next.Capital {
		return value.Mul(value, big.NewRat(1000, 1)), i + 2
	}
	return value, i + 1
}

func (t *Text) spelledAt(i int) (value *big.Rat, end int) {
	var total, group int64
	end = i
	// room is what the next word must be below: after "twenty" comes "one", but not "ten".
	room := int64(100)
	for at := i; ; at++ {
		word := t.At(at).Text
		number, isNumber := numberWords[word]
		scale, isScale := scales[word]
		switch {
		case isNumber && number < room:
			if group, room = group+number, 0; number >= 20 {
				room = 10
			}
		case isScale && scale <= 100 && group < 100:
			group, room = max(group, 1)*scale, 100
		case isScale && scale > 100 && (group > 0 || at == i):
			total, group, room = total+max(group, 1)*scale, 0, 100
		case at == end && end > i && (word == "-" || word == "and" && room == 100):
			continue
		case end == i:
			return nil, i
		default:
			return big.NewRat(total+group, 1), end
		}
		end = at + 1
	}
}

// wholeAt reads a whole number from low to high.
func (t *Text) wholeAt(i, low, high int) (n, end int, ok bool) {
	if token := t.At(i); !token.mayStartPhrase {
		return 0, i, false
	} else if next := t.At(i + 1); token.Kind == Digits && scales[next.Text] == 0 && next.Text != "e" && next.Text != "k" {
		// Bare digits need no exact arithmetic.
		if n, err := strconv.Atoi(token.Text); err == nil {
			return n, i + 1, low <= n && n <= high
		}
		return 0, i, false
	}
	value, end := t.numberAt(i)
	if value == nil || !value.IsInt() || !value.Num().IsInt64() || strings.Contains(t.At(i).Text, ".") {
		return 0, i, false
	}
	n = int(value.Num().Int64())
	return n, end, low <= n && n <= high
}
