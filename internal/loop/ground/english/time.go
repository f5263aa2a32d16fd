package english

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Time is a phrase that names a time of day.
type Time struct {
	Span
	// Readings are times since midnight, likeliest first: "at 9" has two.
	Readings []time.Duration
	// Earliest and Latest bound a part of the day, such as "morning", which has no Readings.
	Earliest, Latest time.Duration
	// Day is set by a phrase that gives it too, such as "in two hours".
	Day time.Time
	// Zone is the one that the phrase names, if any.
	Zone *time.Location
	// Unknown marks a phrase that cannot be resolved, such as one in a zone that is not known.
	Unknown bool
}

// dayParts gives the first and last hour of each part of the day.
var dayParts = map[string][2]time.Duration{
	"morning": {4, 12}, "afternoon": {12, 18}, "evening": {16, 24}, "night": {18, 24}, "tonight": {17, 24},
}

var (
	clockWords = NewSet("am pm oclock noon midday midnight weekend")
	lateMeals  = NewSet("dinner supper tonight evening afternoon night")
)

type timeReader struct {
	*Text
	now time.Time
	// asked is true if the text answers a question about a time, so that a bare number may be one.
	asked bool
}

// Times lists the times of day in a text, in order, apart from those inside dates.
func (t *Text) Times(now time.Time, dates []Date, asked bool) []Time {
	r := timeReader{t, now, asked}
	inDate := make([]bool, len(t.Tokens))
	for _, date := range dates {
		for i := date.From; i < date.To; i++ {
			inDate[i] = t.Tokens[i].Kind == Digits
		}
	}
	var found []Time
	rules := []func(int) (Time, bool){r.fromNow, r.clock, r.partOfDay}
	for i := 0; i < len(t.Tokens); i++ {
		if inDate[i] || !t.Tokens[i].mayStartPhrase {
			continue
		}
		if one, ok := firstMatch(i, rules); ok {
			found = append(found, one)
			i = one.To - 1
		}
	}
	return found
}

// fromNow reads "in 20 minutes" and "two hours from now".
func (r timeReader) fromNow(i int) (Time, bool) {
	q, ok := r.quantityAt(i)
	if !ok || q.Unit.Dimension != Duration || q.Unit.Size >= Day.Size {
		return Time{}, false
	}
	sign := 1.0
	switch {
	case r.Reads(q.To, "from", "now"):
		q.To += 2
	case r.Is(q.To, "ago"):
		q.To, sign = q.To+1, -1
	case r.Is(q.To, "later", "earlier", "after", "before"):
		return Time{Span: q.Span, Unknown: true}, true
	case !r.Is(i-1, "in"):
		return Time{}, false
	}
	minutes, _ := q.In(Minute).Float64()
	then := r.now.Add(time.Duration(sign * minutes * float64(time.Minute)))
	return Time{Span: q.Span, Readings: []time.Duration{SinceMidnight(then).Truncate(time.Minute)}, Day: DayOf(then), Unknown: r.now.IsZero()}, true
}

// SinceMidnight is what the clock shows at a moment.
func SinceMidnight(moment time.Time) time.Duration {
	hour, minute, second := moment.Clock()
	return time.Duration(hour*3600+minute*60+second) * time.Second
}

func (r timeReader) partOfDay(i int) (Time, bool) {
	hours, ok := dayParts[r.At(i).Text]
	if !ok || r.Is(i-1, "good") {
		return Time{Span: Span{i, i + 1}, Unknown: true}, r.Is(i, "sunrise", "sunset", "dawn", "dusk", "lunchtime", "eod", "asap")
	}
	return Time{Span: Span{i, i + 1}, Earliest: hours[0] * time.Hour, Latest: hours[1] * time.Hour}, true
}

// clockTime is a time as it was said, before morning or afternoon is settled.
type clockTime struct {
	hour   int
	offset time.Duration
	end    int
	// plain is true if the words can only be a time, and exact if they use the 24-hour clock.
	plain, exact bool
}

var clockDigits = regexp.MustCompile(`^([01]?\d|2[0-4])([:.])([0-5]\d)(?::([0-5]\d))?$`)

func (r timeReader) clockTimeAt(i int) (clockTime, bool) {
	if r.Is(i, "noon", "midday", "midnight") {
		return clockTime{hour: map[bool]int{false: 12}[r.Is(i, "midnight")], end: i + 1, plain: true, exact: true}, true
	}
	if r.At(i).Kind == Digits && strings.ContainsAny(r.At(i).Text, ":.") {
		if parts := clockDigits.FindStringSubmatch(r.At(i).Text); parts != nil {
			hour, _ := strconv.Atoi(parts[1])
			offset, _ := time.ParseDuration(parts[3] + "m0" + parts[4] + "s")
			return clockTime{hour, offset, i + 1, parts[2] == ":", hour > 12 || parts[1][0] == '0'}, true
		}
	}
	hour, end, ok := r.wholeAt(i, 0, 24)
	d := clockTime{hour: hour, end: end, exact: hour > 12}
	if minutes, last, said := r.wholeAt(r.Skip(end, "-", "oh"), 1, 59); said && r.At(i).Kind == Word && r.At(last-1).Kind == Word {
		d.offset, d.end = time.Duration(minutes)*time.Minute, last
	}
	if last := r.Skip(r.Skip(d.end, "o"), "oclock", "clock"); r.Is(last-1, "oclock", "clock") {
		d.end, d.plain = last, true
	}
	return d, ok
}

// pastOrTo reads "half past 12", "quarter to five" and "ten minutes past 3".
func (r timeReader) pastOrTo(i int) (clockTime, bool) {
	minutes, at, ok := r.wholeAt(i, 1, 30)
	counted := ok && !r.Is(at, "minutes")
	if r.Is(i, "half", "quarter") {
		minutes, at, ok = map[string]int{"half": 30, "quarter": 15}[r.At(i).Text], i+1, true
	}
	at = r.Skip(at, "minutes", "-")
	if !ok || !r.Is(at, "past", "after", "to", "till", "before") {
		return clockTime{}, false
	}
	d, ok := r.clockTimeAt(at + 1)
	if !r.Is(at, "past", "after") {
		// "From 5 to 6" is a range.
		ok, minutes = ok && (!counted || r.At(i).Kind == Word && minutes%5 == 0 && r.Is(i-1, "at")), -minutes
	}
	d.offset, d.plain = d.offset+time.Duration(minutes)*time.Minute, true
	return d, ok
}

// halfAt reads "pm" or "in the evening". It gives "" if neither is there.
func (r timeReader) halfAt(i int) (half string, end int) {
	if r.Is(i, "am", "pm") {
		_, end = r.halfAt(i + 1)
		return r.At(i).Text, end
	}
	at := r.Skip(r.Skip(i, "in", "at", "this", "of"), "the")
	if _, ok := dayParts[r.At(at).Text]; ok {
		return r.At(at).Text, at + 1
	}
	return "", i
}

// clock reads a time with an hour in it.
func (r timeReader) clock(from int) (Time, bool) {
	i, half := from, ""
	if _, ok := dayParts[r.At(i).Text]; ok {
		i, half = r.Skip(i+1, "at", "around"), r.At(i).Text
	}
	d, ok := firstMatch(i, []func(int) (clockTime, bool){r.pastOrTo, r.clockTimeAt})
	if !ok || r.At(i).Joined && (r.Is(i-1, "+", "$") || r.At(i-1).Kind == Word && !r.Is(i-1, "t")) {
		return Time{}, false
	}
	after, end := r.halfAt(d.end)
	if after == "night" && end == d.end+1 {
		after, end = "", d.end // "A 2 night stay"
	}
	// The first time of "3 to 4 pm" may be in either half of the day.
	ranged := false
	if other, ok := r.clockTimeAt(end + 1); ok && r.Is(end, "-", "–", "to", "and", "until", "till") {
		otherHalf, _ := r.halfAt(other.end)
		ranged = otherHalf != "" || other.plain
	}
	next := r.At(end)
	alone := next.Kind == Mark && !r.Is(end, "%", "-", "/") || FunctionWords[next.Text] && next.Text != "of" || calendarWord(next.Text) || next.Text == "sharp"
	cued := half != "" || r.Is(i-1, "at") || r.asked && !r.Is(i, "one") || r.Is(i-1, "until", "till") && r.At(i).Kind == Digits
	if after != "" {
		half = after
	} else if !d.plain && !ranged && (!cued || !alone) {
		return Time{}, false
	}
	found := Time{Span: Span{from, end}, Readings: r.readings(d, half)}
	found.Zone, found.To, found.Unknown = r.zoneAt(end)
	return found, true
}

func (r timeReader) readings(d clockTime, half string) []time.Duration {
	at := func(hours ...int) (times []time.Duration) {
		for _, hour := range hours {
			times = append(times, (time.Duration(hour+24)*time.Hour+d.offset)%(24*time.Hour))
		}
		return times
	}
	early, late := d.hour%12, d.hour%12+12
	switch {
	case d.hour > 12 || d.exact && half == "":
		return at(d.hour)
	case half == "morning" && d.hour == 12 && d.offset < 0:
		return at(12)
	case half == "am" || half == "morning" || strings.HasSuffix(half, "night") && early < 5:
		return at(early)
	case half != "":
		return at(late)
	case early < 7 || r.Has(lateMeals):
		return at(late, early)
	default:
		return at(early, late)
	}
}
