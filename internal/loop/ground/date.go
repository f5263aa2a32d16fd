package ground

import (
	"slices"
	"strings"
	"time"

	"toolmend/internal/loop/ground/english"
)

// saidDate is a date with the turn that it is in.
type saidDate struct {
	english.Date
	turn *turn
}

var (
	startCues = english.NewSet(`from start starts starting begin begins beginning since leave leaving leaves depart departing departure
		pick pickup picking go going outbound checkin`)
	endCues = english.NewSet(`until till til through thru return returning returns back drop dropoff dropping end ends ending
		finish finishes finishing checkout`)
	// ownEnds name an end that is an event of its own, and not merely the edge of a range.
	ownEnds = english.NewSet("return returning dropoff drop checkout out inbound")
)

// sideOf tells from the words before a date or a time, or from the question
// that it answers, whether it is a start or an end.
func (t *turn) sideOf(s english.Span) side {
	for i, word := range t.Before(s, 7) {
		switch {
		case endCues[word] || word == "out" && t.Is(s.From-i-2, "check", "checking"):
			return end
		case startCues[word] || word == "in" && t.Is(s.From-i-2, "check", "checking"):
			return start
		case word == "and":
			return neither
		}
	}
	if t.question != nil && t.question.Has(endCues) != t.question.Has(startCues) {
		return map[bool]side{true: end, false: start}[t.question.Has(endCues)]
	}
	return neither
}

// userDates lists the dates that the user named, latest turn first. Those such
// as "now" count only where there is no other.
func (k *checker) userDates() []saidDate {
	var named, incidental []saidDate
	for _, t := range slices.Backward(k.users) {
		for _, date := range t.dates {
			if date.Incidental {
				incidental = append(incidental, saidDate{date, t})
			} else {
				named = append(named, saidDate{date, t})
			}
		}
	}
	if len(named) == 0 {
		return incidental
	}
	// A period is only the setting of a day that is named inside it.
	days := slices.Clone(named)
	return slices.DeleteFunc(named, func(period saidDate) bool {
		return !period.First.IsZero() && slices.ContainsFunc(days, func(day saidDate) bool { return slices.ContainsFunc(day.Readings, period.Allows) })
	})
}

// pairedField is the other field of a pair of dates or times, and mine the side that f is on.
func (f *field) pairedField() (other *field, mine side) {
	others := f.others(f.kind)
	if len(others) != 1 {
		return nil, neither
	}
	other = others[0]
	switch {
	case f.named("arrival") && other.named("departure") || f.named("departure") && other.named("arrival"):
		// A stay begins with the arrival, and a journey with the departure.
		if slices.Index(f.siblings, f) < slices.Index(f.siblings, other) {
			return other, start
		}
		return other, end
	case f.side == end && other.side != end:
		return other, end
	case f.side != end && other.side == end:
		return other, start
	}
	return nil, neither
}

// datesFor picks the dates that may be meant for a field.
func (k *checker) datesFor(f *field) (dates []saidDate, mine side) {
	dates = k.userDates()
	other, mine := f.pairedField()
	isEnd := func(date saidDate) bool { return date.turn.sideOf(date.Span) == end }
	if other == nil && f.side == start && slices.ContainsFunc(dates, func(date saidDate) bool { return !isEnd(date) }) {
		dates = slices.DeleteFunc(dates, isEnd)
	}
	if other == nil || k.inBatch {
		return dates, mine
	}
	var days []time.Time
	for _, date := range dates {
		if len(date.Readings) == 0 {
			return dates, mine
		}
		days = append(days, date.Readings[0])
	}
	slices.SortFunc(days, time.Time.Compare)
	days = slices.CompactFunc(days, time.Time.Equal)
	return slices.DeleteFunc(slices.Clone(dates), func(date saidDate) bool {
		said := date.turn.sideOf(date.Span)
		switch {
		case len(days) == 2 && !isCorrection(dates):
			return date.Readings[0].Equal(days[0]) != (mine == start)
		case mine == start:
			return said == end
		case len(days) == 1 && len(dates) == 1 && ownEnds.Any(f.words):
			return said != end && !date.turn.Has(sameDay)
		}
		return said == start && (len(days) > 1 || len(dates) == 1 && date.turn.Is(date.From-1, "from", "since", "starting"))
	}), mine
}

var sameDay = english.NewSet("same")

// isCorrection is true of a date and its correction: both are said to be starts, or both ends, in different turns.
func isCorrection(dates []saidDate) bool {
	first := dates[0].turn.sideOf(dates[0].Span)
	return first != neither && dates[0].turn != dates[len(dates)-1].turn &&
		!slices.ContainsFunc(dates, func(date saidDate) bool { return date.turn.sideOf(date.Span) != first })
}

// dayEvidence compares a day, which is zero if the field has none, with what was said.
// Its readings are of type time.Time.
func (k *checker) dayEvidence(f *field, day time.Time) evidence {
	dates, mine := k.datesFor(f)
	e := evidence{sure: true}
	for _, date := range dates {
		allowed := !day.IsZero() && date.Allows(day)
		isPeriod := !date.First.IsZero()
		e.traced = e.traced || allowed && (!isPeriod || mine != neither) && !date.Incidental
		e.tolerated = e.tolerated || allowed || (date.Unknown || date.AnyYear && day.IsZero()) && (!date.Incidental || !day.IsZero())
		if date.Incidental && (isPeriod || !f.required) {
			e.sure = e.sure && !isPeriod
			continue
		}
		e.stated, e.sure = true, e.sure && !isPeriod && !date.AnyYear && !date.Incidental && date.turn.sinceLastCall
		switch {
		case isPeriod && mine == end:
			e.add(date.Last, date.turn, date.Span)
		case isPeriod:
			e.add(date.First, date.turn, date.Span)
		case len(date.Readings) == 0:
			e.add(nil, date.turn, date.Span)
		}
		for _, reading := range date.Readings {
			e.add(reading, date.turn, date.Span)
		}
		e.tolerated = e.tolerated || isPeriod && day.IsZero() && mine == neither
	}
	if mine == end {
		k.addLengthOfStay(&e, f, day)
	}
	if !day.IsZero() && !e.traced {
		e.tolerated = e.tolerated || k.givenElsewhere(day) || len(dates) == 0 && k.clock.Now.IsZero() && k.hasResults
	}
	// A range of days is no value for an optional field that holds one.
	if mine == neither && !f.required && len(dates) == 2 && dates[0].turn == dates[1].turn && day.IsZero() {
		e.tolerated = true
	}
	// A date may belong to another of the tool's fields.
	if mine == neither && len(f.others(dateKind, dateTimeKind)) > 0 {
		e.sure, e.stated = e.sure && len(dates) == 0, e.stated && f.required
	}
	return e
}

// addLengthOfStay reads an end from a start and "for three nights".
func (k *checker) addLengthOfStay(e *evidence, f *field, day time.Time) {
	dates := k.userDates()
	for _, t := range k.users {
		for _, q := range t.quantities {
			if t.calendar[q.From] || q.Incidental || q.Unit.Dimension != english.Months && (q.Unit.Dimension != english.Duration || q.Unit.Size < english.Day.Size) {
				continue
			}
			for _, date := range dates {
				for _, first := range date.Readings {
					last, ok := english.Later(first, q, 1)
					if !ok {
						continue
					}
					// Days may be counted with the first one or without.
					e.traced = e.traced || day.Equal(last) || day.Equal(last.AddDate(0, 0, -1)) && !t.Is(q.To-1, "night", "nights")
					if len(dates) == 1 {
						e.readings = slices.DeleteFunc(e.readings, func(r Reading) bool { return r.Value == any(first) })
						e.add(last, t, q.Span)
						e.stated, e.sure = true, e.sure && ownEnds.Any(f.words)
					}
				}
			}
		}
	}
}

// givenElsewhere reports whether the system prompt, the assistant, a result or an earlier call names a day.
func (k *checker) givenElsewhere(day time.Time) bool {
	return strings.Contains(k.sent, day.Format(time.DateOnly)) || slices.ContainsFunc(k.otherTurns(), func(t *turn) bool {
		return slices.ContainsFunc(t.dates, func(date english.Date) bool {
			return !date.Incidental && date.First.IsZero() && date.Allows(day)
		})
	})
}

func (k *checker) dateEvidence(f *field) evidence {
	value, _ := f.value.(string)
	day, err := time.Parse(time.DateOnly, value)
	isISO := err == nil || f.format != "" || f.pattern != "" || strings.Contains(strings.ToUpper(f.description), "YYYY-MM-DD")
	if !isISO && f.value != nil {
		return k.freeDateEvidence(f, value)
	}
	e := k.dayEvidence(f, day)
	for i, reading := range e.readings {
		if day, ok := reading.Value.(time.Time); ok {
			e.readings[i].Value = day.Format(time.DateOnly)
		}
	}
	// The tool may want a date written in some other way.
	e.sure = e.sure && (isISO || len(e.readings) == 0)
	return e
}

// freeDateEvidence compares a date that is written in words, or in an order that is not known.
func (k *checker) freeDateEvidence(f *field, value string) evidence {
	if HoldsWhole(k.text, english.Fold(value)) {
		return evidence{traced: true}
	}
	e := evidence{tolerated: true}
	for _, date := range english.Split(value).Dates(k.clock.Now) {
		for _, day := range date.Readings {
			if e = k.dayEvidence(f, day); e.traced || e.tolerated {
				return e
			}
		}
	}
	for i := range e.readings {
		e.readings[i].Value = nil
	}
	e.sure = e.sure && !e.stated
	return e
}
