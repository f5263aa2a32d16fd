package english

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// Date is a phrase that names a day or a period. Days are midnight in UTC.
type Date struct {
	Span
	// Readings are the days that it may mean, likeliest first. Also holds those
	// that are unlikely, but not wrong.
	Readings, Also []time.Time
	// First and Last bound a period, such as "next week", which has no Readings.
	First, Last time.Time
	// AnyYear means that only the month and day of Also are known.
	AnyYear bool
	// Unknown marks a phrase that cannot be resolved, such as "at Easter".
	Unknown bool
	// Incidental marks words such as "now" or a bare year, which may be no date at all.
	Incidental bool
}

// Allows reports whether the phrase can mean a day.
func (d Date) Allows(day time.Time) bool {
	same := func(other time.Time) bool {
		return other.Equal(day) || d.AnyYear && other.Month() == day.Month() && other.Day() == day.Day()
	}
	return slices.ContainsFunc(d.Readings, same) || slices.ContainsFunc(d.Also, same) ||
		!d.First.IsZero() && !day.Before(d.First) && !day.After(d.Last)
}

// DayOf is the day of a moment in its own zone.
func DayOf(moment time.Time) time.Time {
	return time.Date(moment.Year(), moment.Month(), moment.Day(), 0, 0, 0, 0, time.UTC)
}

var (
	months = numbered(1, 1, "january february march april may june july august september october november december",
		numbered(1, 1, "jan feb mar apr may jun jul aug sep oct nov dec", map[string]int64{"sept": 9}))
	weekdays = numbered(0, 1, "monday tuesday wednesday thursday friday saturday sunday",
		numbered(0, 1, "mon tue wed thu fri sat sun", map[string]int64{"tues": 1, "weds": 2, "thur": 3, "thurs": 3}))
	daysAhead = map[string]int{
		"yesterday": -1, "today": 0, "tonight": 0, "tonite": 0,
		"tomorrow": 1, "tommorow": 1, "tomorow": 1, "tommorrow": 1, "tmrw": 1, "tmr": 1,
	}
	pastTense = NewSet("was were did had ago since happened last previous")
)

func calendarWord(word string) bool {
	_, isMonth := months[word]
	_, isWeekday := weekdays[word]
	_, isDay := daysAhead[word]
	_, isPart := dayParts[word]
	_, isOrdinal := ordinalWords[word]
	return isMonth || isWeekday || isDay || isPart || isOrdinal || clockWords[word]
}

// dateReader finds the dates of one text.
type dateReader struct {
	*Text
	// today is zero if it is not known.
	today time.Time
	// past is true if the text speaks of the past, so that "Monday" may be the last one.
	past  bool
	found []Date
}

// Dates lists the dates of a text, in order. Now may be zero, and phrases that
// depend on it are then Unknown.
func (t *Text) Dates(now time.Time) []Date {
	r := dateReader{Text: t, past: t.Has(pastTense)}
	if !now.IsZero() {
		r.today = DayOf(now)
	}
	absolute := []func(int) (Date, bool){r.numeric, r.withMonth}
	relative := []func(int) (Date, bool){r.counted, r.weekday, r.dayOfMonth, r.named, r.period}
	for i := 0; i < len(t.Tokens); i++ {
		if !t.Tokens[i].mayStartPhrase {
			continue
		}
		date, ok := firstMatch(i, absolute)
		if !ok {
			if date, ok = firstMatch(i, relative); ok && now.IsZero() {
				date = Date{Span: date.Span, Unknown: true, Incidental: date.Incidental}
			}
		}
		if !ok {
			date, ok = r.vague(i)
		}
		if ok {
			r.found = append(r.found, date)
			i = date.To - 1
		}
	}
	return r.found
}

func firstMatch[T any](i int, rules []func(int) (T, bool)) (found T, ok bool) {
	for _, rule := range rules {
		if found, ok = rule(i); ok {
			break
		}
	}
	return found, ok
}

// realDay lists the day if the calendar has it.
func realDay(year, month, day int) []time.Time {
	if date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC); date.Day() == day {
		return []time.Time{date}
	}
	return nil
}

// dateOn resolves a month and a day. Year is 0 if it was not said. A day such as
// 31 April has no readings.
func (r *dateReader) dateOn(s Span, year, month, day int) Date {
	date := Date{Span: s}
	switch this := r.today.Year(); {
	case year != 0:
		date.Readings = realDay(year, month, day)
	case r.today.IsZero():
		date.Also, date.AnyYear = realDay(2000, month, day), true
	default:
		last, now, next := realDay(this-1, month, day), realDay(this, month, day), realDay(this+1, month, day)
		gone := len(now) > 0 && now[0].Before(r.today)
		switch {
		case gone && r.past:
			date.Readings, date.Also = now, next
		case gone && r.today.Sub(now[0]) < 90*24*time.Hour:
			date.Readings = slices.Concat(now, next)
		case gone:
			date.Readings = slices.Concat(next, now)
		case r.past:
			date.Readings, date.Also = now, last
		default:
			date.Readings = now
		}
		// "From March 3 to March 9, 2022" gives its year once.
		for i := range min(len(r.Tokens), maxYearSearch) {
			if year, _ := r.yearAt(i); year != 0 && year != this {
				date.Readings = slices.Concat(realDay(year, month, day), date.Readings)
				break
			}
		}
	}
	return date
}

// maxYearSearch keeps a long text with many dates from being searched once for each.
const maxYearSearch = 200

// numeric reads 2026-03-11, 3/11/2026, 11.3.2026 and "on 3/11".
func (r *dateReader) numeric(i int) (Date, bool) {
	if r.At(i).Kind != Digits {
		return Date{}, false
	}
	parts, end := strings.Split(r.At(i).Text, "."), i+1
	if len(parts) != 3 {
		for parts = []string{r.At(i).Text}; len(parts) < 3 && r.Is(end, "/", "-") && r.At(end).Joined && r.At(end+1).Kind == Digits; end += 2 {
			parts = append(parts, r.At(end+1).Text)
		}
	}
	var n [3]int
	for k, part := range parts {
		n[k], _ = strconv.Atoi(part)
	}
	span := Span{i, end}
	switch {
	case len(parts) == 3 && len(parts[0]) == 4:
		return r.dateOn(span, n[0], n[1], n[2]), 1 <= n[1] && n[1] <= 12 && n[2] <= 31
	case len(parts) == 3 && len(parts[2]) == 2 && r.Is(i+1, "/"):
		n[2] += 2000
	case len(parts) == 3 && len(parts[2]) == 4:
	case len(parts) == 2 && r.Is(i+1, "/") && (r.Is(i-1, "on", "from", "to", "until", "till", "by", "for", "") || calendarWord(r.At(i-1).Text)):
	default:
		return Date{}, false
	}
	date, ok := Date{Span: span}, false
	for _, order := range slices.Compact([][2]int{{n[0], n[1]}, {n[1], n[0]}}) {
		if month, day := order[0], order[1]; 1 <= month && month <= 12 && 1 <= day && day <= 31 {
			one := r.dateOn(span, n[2], month, day)
			date.Readings, date.Also, date.AnyYear, ok = append(date.Readings, one.Readings...), append(date.Also, one.Also...), one.AnyYear, true
		}
	}
	return date, ok
}

// dayAt reads 6, 6th, sixth or twenty-first. Day is 0 if there is none.
func (r *dateReader) dayAt(i int) (day, end int, ordinal bool) {
	if n, ok := ordinalWords[r.At(i).Text]; ok {
		return int(n), i + 1, true
	}
	day, end, ok := r.wholeAt(i, 1, 31)
	if !ok {
		return 0, i, false
	}
	if n := ordinalWords[r.At(r.Skip(end, "-")).Text]; r.Is(i, "twenty", "thirty") && 0 < n && n < 10 {
		return day + int(n), r.Skip(end, "-") + 1, true
	}
	suffixed := r.Skip(end, "st", "nd", "rd", "th")
	return day, suffixed, suffixed > end
}

func (r *dateReader) yearAt(i int) (year, end int) {
	at := r.Skip(i, ",", "of")
	if token := r.At(at); token.Kind == Digits && len(token.Text) == 4 && !r.Is(at-1, "$") {
		if year, _ = strconv.Atoi(token.Text); 1500 <= year && year <= 2200 {
			return year, at + 1
		}
	}
	return 0, i
}

func (r *dateReader) skipWeekday(i int) int {
	if _, ok := weekdays[r.At(i).Text]; ok {
		return r.Skip(r.Skip(i+1, ","), "the")
	}
	return i
}

func (r *dateReader) joinsDays(i int) bool {
	return r.Is(i, "-", "–", "to", "and", "or", "through", "until", "till")
}

// countsSomething is true where a number is followed by a time of day or by what it counts.
func (r *dateReader) countsSomething(end int) bool {
	next := r.At(end)
	_, isUnit := units[next.Text]
	return r.Is(end, "am", "pm", "oclock") || isUnit || Related(Stem(next.Text), "peopl")
}

// withMonth reads "Friday 6 March", "March the 6th, 2026", and each day of "6 to 8 March" or "March 6-8".
func (r *dateReader) withMonth(from int) (Date, bool) {
	i := r.skipWeekday(from)
	if month, ok := months[r.At(i).Text]; ok {
		day, end, ordinal := r.dayAt(r.Skip(r.Skip(i+1, "."), "the"))
		year, last := r.yearAt(end)
		if day == 0 || !ordinal && r.countsSomething(end) {
			return Date{}, false
		}
		return r.dateOn(Span{from, last}, year, int(month), day), true
	}
	day, end, ordinal := r.dayAt(i)
	if day == 0 {
		return Date{}, false
	}
	monthAt, sharesMonth := r.Skip(end, "of", "-"), false
	if other, otherEnd, _ := r.dayAt(r.Skip(end+1, "the")); other != 0 && r.joinsDays(end) {
		monthAt, sharesMonth = r.Skip(otherEnd, "of"), true
	}
	if month, ok := months[r.At(monthAt).Text]; ok && (!r.Is(monthAt, "may") || ordinal || r.At(monthAt).Capital || r.At(i).Kind == Digits) {
		// In "for 2 March 6th" the month goes with the day after it.
		if _, _, dayFollows := r.dayAt(monthAt + 1); !dayFollows {
			year, last := r.yearAt(monthAt + 1)
			if sharesMonth {
				last = end
			}
			return r.dateOn(Span{from, last}, year, int(month), day), true
		}
	}
	if n := len(r.found); n > 0 && r.joinsDays(r.found[n-1].To) && r.Skip(r.found[n-1].To+1, "the") == i && !r.Is(end, "of") && !r.countsSomething(end) {
		if days := slices.Concat(r.found[n-1].Readings, r.found[n-1].Also); len(days) > 0 && days[0].Day() < day && r.At(i).Kind == Digits {
			year, last := r.yearAt(end)
			if year == 0 && !r.found[n-1].AnyYear {
				year = days[0].Year()
			}
			return r.dateOn(Span{from, last}, year, int(days[0].Month()), day), true
		}
	}
	return Date{}, false
}
