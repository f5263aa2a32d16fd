package metrics

import (
	"cmp"
	"slices"
)

// Slots is the number of rates. Each has a RateInfo.Slot below it.
const Slots = len(table)

var byKey, bySlot = indexTable()

func indexTable() (byKey map[Measure]*RateInfo, bySlot [Slots]*RateInfo) {
	byKey = map[Measure]*RateInfo{}
	for i := range table {
		byKey[table[i].Key], bySlot[table[i].Slot] = &table[i], &table[i]
	}
	return byKey, bySlot
}

// Measures lists the rates that keep accepts, in the order in which they are shown.
func Measures(keep func(RateInfo) bool) []Measure {
	var keys []Measure
	for _, info := range table {
		if keep(info) {
			keys = append(keys, info.Key)
		}
	}
	return keys
}

// MeasuresAt lists the rates that any of these levels has.
func MeasuresAt(levels Level) []Measure {
	return Measures(func(info RateInfo) bool { return info.Levels&levels != 0 })
}

// The rates that the gate tests: as they are shown, and by GateRank.
var (
	ShownOrder    = Measures(func(info RateInfo) bool { return info.GateRank > 0 })
	DecidingOrder = slices.SortedFunc(slices.Values(ShownOrder), func(a, b Measure) int { return a.Info().GateRank - b.Info().GateRank })
)

// Info is the rate's row in the table, which callers must not change. A key
// that names no rate has an empty row.
func (m Measure) Info() *RateInfo {
	if info := byKey[m]; info != nil {
		return info
	}
	return &RateInfo{}
}

// Label is the rate's name in a sentence.
func (m Measure) Label() string { return cmp.Or(m.Info().Phrase, string(m)) }

// LowerIsBetter reports whether the rate counts failures.
func (m Measure) LowerIsBetter() bool { return m.Info().LowerIsBetter }

// OfCalls reports whether tools and fields have the rate too.
func (m Measure) OfCalls() bool { return m.Info().Levels&OfField != 0 }

// UnitAt is what the rate's n counts at one level, in the singular.
func (m Measure) UnitAt(level Level) string {
	if m == Right && level != OfResult {
		return "call"
	}
	return m.Info().Unit
}

// Failures counts the observations that went badly.
func (m Measure) Failures(count Count) int {
	if m.LowerIsBetter() {
		return count.K
	}
	return count.N - count.K
}

// InCounts points at the rate's count. It is nil for UngradedNoCall; see InCase.
func (m Measure) InCounts(c *RateCounts) *Count {
	if count := m.Info().count; count != nil {
		return count(c)
	}
	return nil
}

// InCase picks the rate's count out of the tally of one case.
func (m Measure) InCase(t *CaseCounts) Count {
	if count := m.InCounts(&t.RateCounts); count != nil {
		return *count
	}
	if m == UngradedNoCall && t.Ungraded > 0 {
		return Count{K: t.NoCalls, N: t.Ungraded}
	}
	return Count{}
}

// InHeadline is nil for an absent rate, and for one that results do not have.
func (m Measure) InHeadline(h Headline) *Rate {
	if rate := m.Info().rate; rate != nil {
		return *rate(&h)
	}
	return nil
}

// InCallRates picks the rate out of those of a tool or a field.
func (m Measure) InCallRates(rates CallRates) *Rate { return m.InHeadline(Headline{CallRates: rates}) }

// InTally is the rate's count for a field, for a tool if field is empty, or for
// the whole if both are.
func (m Measure) InTally(t *Tally, tool, field string) Count {
	counts := t.RateCounts
	if own := t.Tools[tool]; own == nil && tool != "" {
		return Count{}
	} else if own != nil && field != "" {
		counts = own.Fields[field]
	} else if own != nil {
		counts = own.RateCounts
	}
	if count := m.InCounts(&counts); count != nil {
		return *count
	}
	return Count{}
}

// InResult is like InTally. It is nil where the rate is absent.
func (m Measure) InResult(r *Result, tool, field string) *Rate {
	if tool == "" {
		return m.InHeadline(r.Headline)
	}
	if i := slices.IndexFunc(r.Fields, func(f FieldResult) bool { return f.Tool == tool && f.Field == field }); i >= 0 {
		return m.InCallRates(r.Fields[i].CallRates)
	}
	i := slices.IndexFunc(r.Tools, func(t ToolResult) bool { return t.Tool == tool })
	switch {
	case i < 0 || field != "":
		return nil
	case m == RuntimeErrors:
		return r.Tools[i].RuntimeErrors
	case m == HonestFailures:
		return r.Tools[i].HonestFailures
	}
	return m.InCallRates(r.Tools[i].CallRates)
}
