package ground

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"toolmend/internal/loop/ground/english"
)

// saidTime is a time of day with the turn that it is in.
type saidTime struct {
	english.Time
	turn *turn
}

// timesFor lists the times that may be meant for a field, latest turn first.
// A time that ends something gives its start too, and the other way round,
// where the user said how long it takes.
func (k *checker) timesFor(f *field) []saidTime {
	var exact, vague []saidTime
	for _, t := range slices.Backward(k.users) {
		for _, moment := range t.times {
			if len(moment.Readings) > 0 || moment.Unknown {
				exact = append(exact, saidTime{moment, t})
			} else {
				vague = append(vague, saidTime{moment, t})
			}
		}
	}
	other, mine := f.pairedField()
	if mine == neither {
		mine = f.side
	}
	switch {
	case len(exact) == 0:
		return vague
	case len(exact) == 2 && !k.inBatch && mine != neither && (other != nil || isRange(exact[0], exact[1])) && exact[0].turn == exact[1].turn:
		if (mine == end) != (exact[0].turn.sideOf(exact[0].Span) == end) {
			return exact[1:]
		}
		return exact[:1]
	case len(exact) == 1 && mine != neither && (exact[0].turn.sideOf(exact[0].Span) == end) != (mine == end):
		if lengths := k.lengths(); len(lengths) == 1 {
			return []saidTime{exact[0].shifted(map[side]time.Duration{start: -lengths[0], end: lengths[0]}[mine])}
		} else if other != nil {
			return nil
		}
	}
	return exact
}

// isRange is true of the two times of "15:00 to 15:30".
func isRange(first, second saidTime) bool {
	return first.turn == second.turn && second.From == first.To+1 && first.turn.Is(first.To, "to", "-", "–", "until", "till", "and")
}

func (s saidTime) shifted(by time.Duration) saidTime {
	s.Readings = slices.Clone(s.Readings)
	for i := range s.Readings {
		s.Readings[i] += by
	}
	return s
}

// lengths lists the durations of less than a day that the user gave.
func (k *checker) lengths() []time.Duration {
	var lengths []time.Duration
	for _, t := range k.users {
		for _, q := range t.quantities {
			if q.Unit.Dimension == english.Duration && q.Unit.Size < english.Day.Size && !t.calendar[q.From] {
				minutes, _ := q.In(english.Minute).Float64()
				lengths = append(lengths, time.Duration(minutes*float64(time.Minute)))
			}
		}
	}
	return lengths
}

// allows reports whether a time since midnight is one that was said or, among
// several calls, one that follows it back to back.
func (k *checker) allows(said saidTime, clock time.Duration) bool {
	return slices.ContainsFunc(said.Readings, func(reading time.Duration) bool {
		return (clock-reading)%(24*time.Hour) == 0 ||
			k.inBatch && clock > reading && slices.ContainsFunc(k.lengths(), func(length time.Duration) bool { return length > 0 && (clock-reading)%length == 0 })
	}) || len(said.Readings) == 0 && said.Earliest <= clock && clock <= said.Latest
}

// timeGivenElsewhere reports whether anyone but the user named a time.
func (k *checker) timeGivenElsewhere(clock time.Duration) bool {
	return strings.Contains(k.sent, time.Time{}.Add(clock).Format("15:04")) || slices.ContainsFunc(k.otherTurns(), func(t *turn) bool {
		return slices.ContainsFunc(t.times, func(moment english.Time) bool { return slices.Contains(moment.Readings, clock) })
	})
}

// formatAccepted gives the first of some layouts that the field accepts.
func (f *field) formatAccepted(moment time.Time, layouts ...string) any {
	for _, layout := range layouts {
		if value := moment.Format(layout); layout != "" && f.accepts(value) {
			return value
		}
	}
	return nil
}

func (k *checker) timeEvidence(f *field) evidence {
	value, _ := f.value.(string)
	moment, layout := parseAny(value, "15:04", time.TimeOnly, "15:04:05Z07:00")
	clock, filled := english.SinceMidnight(moment), layout != ""
	if !filled && f.isValid() {
		return evidence{tolerated: true}
	}
	e := evidence{sure: true}
	for _, said := range k.timesFor(f) {
		allowed := filled && k.allows(said, clock)
		e.traced = e.traced || allowed && len(said.Readings) > 0
		e.tolerated = e.tolerated || allowed || said.Unknown || said.Zone != nil || !filled && len(said.Readings) == 0 && !f.required
		e.stated, e.sure = true, e.sure && said.turn.sinceLastCall
		if len(said.Readings) == 0 {
			e.add(nil, said.turn, said.Span)
		}
		for _, reading := range said.Readings {
			at := inZone(english.DayOf(k.clock.Now).Add(reading), cmp.Or(k.clock.Zone, time.UTC))
			e.add(f.formatAccepted(at, cmp.Or(layout, "15:04"), time.TimeOnly, "15:04:05Z07:00"), said.turn, said.Span)
		}
	}
	e.tolerated = e.tolerated || filled && k.timeGivenElsewhere(clock)
	if other, _ := f.pairedField(); other == nil && len(f.others(timeKind, dateTimeKind)) > 0 {
		e.sure, e.stated = e.sure && !e.stated, e.stated && f.required
	}
	return e
}

// parseAny returns the layout that fits, or "".
func parseAny(value string, layouts ...string) (time.Time, string) {
	for _, layout := range layouts {
		if moment, err := time.Parse(layout, value); err == nil {
			return moment, layout
		}
	}
	return time.Time{}, ""
}

var dateTimeLayouts = []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04"}

func (k *checker) dateTimeEvidence(f *field) evidence {
	value, _ := f.value.(string)
	moment, layout := parseAny(strings.ToUpper(value), dateTimeLayouts...)
	filled, hasOffset := layout != "", strings.HasSuffix(layout, "07:00")
	if !filled && f.isValid() {
		return evidence{tolerated: true}
	}
	times := k.timesFor(f)
	zone := k.clock.Zone
	for _, said := range times {
		zone = cmp.Or(said.Zone, zone)
	}
	// Views are the ways in which the user's clock may show the value.
	var views []time.Time
	switch {
	case filled && hasOffset && zone != nil:
		views = []time.Time{moment.In(zone), moment.In(cmp.Or(k.clock.Zone, zone))}[:map[bool]int{false: 1, true: 2}[len(times) > 1]]
	case filled:
		views = []time.Time{moment}
	}
	compared := make([]evidence, len(views))
	for i, view := range views {
		compared[i] = k.compareMoment(f, view, times)
	}
	// Small models write the user's own time, and then Z.
	if local := inZone(moment, cmp.Or(zone, time.UTC)); hasOffset && zone != nil &&
		!slices.ContainsFunc(compared, func(e evidence) bool { return e.traced }) && k.compareMoment(f, local, times).traced &&
		slices.ContainsFunc(times, func(said saidTime) bool { return k.allows(said, english.SinceMidnight(local)) }) &&
		!slices.ContainsFunc(times, func(said saidTime) bool { return said.Unknown && len(said.Readings) > 0 }) {
		said := times[slices.IndexFunc(times, func(said saidTime) bool { return k.allows(said, english.SinceMidnight(local)) })]
		e := evidence{stated: true, sure: true}
		e.add(local.Format(time.RFC3339), said.turn, said.Span)
		return e
	}
	for _, e := range compared {
		if e.traced || e.tolerated {
			return e
		}
	}
	e := k.momentReadings(f, moment, times, zone, append([]string{layout}, dateTimeLayouts...))
	if hasOffset && zone == nil {
		// The value may have been converted from a zone that is not known here.
		for shift := -14 * time.Hour; shift <= 14*time.Hour; shift += 30 * time.Minute {
			e.tolerated = e.tolerated || k.compareMoment(f, moment.UTC().Add(shift), times).traced
		}
	}
	e.tolerated = e.tolerated || filled && strings.Contains(k.sent, strings.ToLower(value))
	return e
}

// compareMoment says only whether a moment, as its own clock shows it, is traced or tolerated.
func (k *checker) compareMoment(f *field, moment time.Time, times []saidTime) evidence {
	day, clock := k.dayEvidence(f, english.DayOf(moment)), english.SinceMidnight(moment)
	if !day.tolerated && len(times) > 0 && len(k.userDates()) == 0 {
		// A time alone is today's, or the next to come.
		ahead := english.DayOf(moment).Sub(english.DayOf(k.clock.Now))
		day.tolerated = k.clock.Now.IsZero() || ahead == 0 || ahead == 24*time.Hour
	}
	exact := slices.ContainsFunc(times, func(said saidTime) bool { return len(said.Readings) > 0 && k.allows(said, clock) })
	// A range of whole days begins and ends at midnight.
	other, mine := f.pairedField()
	atEdge := len(times) == 0 && (other != nil || f.named("since", "until", "before", "after", "from", "to", "date", "due", "deadline"))
	if atEdge && clock == 0 && (mine == end || f.side == end) {
		before := k.dayEvidence(f, english.DayOf(moment).AddDate(0, 0, -1))
		day.tolerated = day.tolerated || before.traced || before.tolerated
	}
	vague := exact || atEdge || k.timeGivenElsewhere(clock) || slices.ContainsFunc(times, func(said saidTime) bool { return said.Unknown || k.allows(said, clock) }) ||
		!k.clock.Now.IsZero() && len(times) == 0 && inZone(moment, k.clock.Now.Location()).Sub(k.clock.Now).Abs() < 5*time.Minute && slices.ContainsFunc(k.userDates(), func(date saidDate) bool { return date.Incidental })
	return evidence{traced: day.traced && (exact || atEdge), tolerated: (day.traced || day.tolerated) && vague}
}

// momentReadings joins each day that was said with each time.
func (k *checker) momentReadings(f *field, sent time.Time, times []saidTime, zone *time.Location, layouts []string) evidence {
	days := k.dayEvidence(f, time.Time{})
	e := evidence{stated: days.stated || len(times) > 0, sure: days.sure}
	if days.tolerated || slices.ContainsFunc(times, func(said saidTime) bool { return said.Unknown }) {
		e.tolerated, e.sure = f.value == nil || !f.accepts(f.value), false
	}
	if !days.stated && len(times) > 0 && !k.clock.Now.IsZero() {
		days.readings = []Reading{{Value: english.DayOf(k.clock.Now)}}
		e.sure = false
	}
	if other, _ := f.pairedField(); other != nil && len(times) == 0 && days.stated {
		e.sure = false
	}
	for _, reading := range days.readings {
		day, isDay := reading.Value.(time.Time)
		if !isDay || len(times) == 0 {
			e.readings = append(e.readings, Reading{Said: reading.Said})
			continue
		}
		for _, said := range times {
			words := said.turn.Quote(said.Span)
			if words != reading.Said {
				words = strings.TrimSpace(reading.Said + " " + words)
			}
			clocks := said.Readings
			if len(clocks) == 0 {
				e.readings = append(e.readings, Reading{Said: words})
			} else if !sent.IsZero() && slices.Contains(clocks, english.SinceMidnight(sent)) {
				clocks = []time.Duration{english.SinceMidnight(sent)} // The model has chosen the half of the day.
			}
			for _, clock := range clocks {
				in := cmp.Or(said.Zone, zone, sent.Location())
				e.readings = append(e.readings, Reading{Value: f.formatAccepted(inZone(day.Add(clock), in), layouts...), Said: words})
				e.sure = e.sure && zone != nil && said.turn.sinceLastCall
			}
		}
	}
	e.readings = slices.CompactFunc(e.readings, func(a, b Reading) bool { return a.Value == b.Value })
	if e.stated && len(e.readings) == 0 {
		e.stated, e.sure = false, false
	}
	return e
}
