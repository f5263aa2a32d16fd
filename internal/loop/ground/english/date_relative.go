package english

import (
	"slices"
	"time"
)

// shifts says which week, month or year a word points to.
var shifts = map[string]int{"this": 0, "current": 0, "the": 0, "next": 1, "coming": 1, "following": 1, "last": -1, "past": -1, "previous": -1}

func (r *dateReader) monday() time.Time {
	return r.today.AddDate(0, 0, -(int(r.today.Weekday())+6)%7)
}

// shiftAt reads "next week", "of this month" and the like, for one noun.
func (r *dateReader) shiftAt(i int, noun string) (shift, end int, ok bool) {
	at := r.Skip(i, "of", "in", ",")
	if r.Is(at, "the") && !r.Is(at+1, noun) {
		at++
	}
	shift, ok = shifts[r.At(at).Text]
	return shift, at + 2, ok && r.Is(at+1, noun)
}

// weekday reads "Friday", "next Friday", "Friday next week" and "next week on Friday".
func (r *dateReader) weekday(from int) (Date, bool) {
	i, lead := from, ""
	weeks, end, inWeek := r.shiftAt(i, "week")
	if inWeek = inWeek && !r.Is(i, "of", "in"); inWeek {
		i = r.Skip(r.Skip(end, ","), "on")
	} else if r.Is(i, "this", "next", "last", "coming", "past", "upcoming") {
		i = r.Skip(i+1, "coming", "past")
		lead = r.At(i - 1).Text
	}
	n, ok := weekdays[r.At(i).Text]
	if !ok || r.Is(i, "sat", "sun", "wed") && !r.At(i).Capital && lead == "" && r.At(i+1).Kind != Digits {
		return Date{}, false
	}
	if _, _, dayFollows := r.dayAt(r.skipWeekday(i)); dayFollows {
		return Date{}, false
	}
	date := Date{Span: Span{from, i + 1}}
	if shift, end, ok := r.shiftAt(i+1, "week"); ok {
		weeks, date.To, inWeek = shift, end, true
	}
	inThisWeek := r.monday().AddDate(0, 0, int(n))
	coming := inThisWeek
	if !coming.After(r.today) {
		coming = coming.AddDate(0, 0, 7)
	}
	week := func(day time.Time, weeks ...int) (days []time.Time) {
		for _, w := range weeks {
			days = append(days, day.AddDate(0, 0, 7*w))
		}
		return days
	}
	isToday := inThisWeek.Equal(r.today)
	switch {
	case r.Reads(i+1, "after", "next"):
		date.To, date.Readings = i+3, week(coming, 1, 2)
	case inWeek && (n == 6 || r.today.Weekday() == time.Sunday):
		// For some the week begins on Sunday.
		date.Readings, date.Also = week(inThisWeek, weeks), week(inThisWeek, weeks-1, weeks+1)
	case inWeek:
		date.Readings = week(inThisWeek, weeks)
	case lead == "next" && coming.Equal(inThisWeek):
		date.Readings = week(coming, 0, 1)
	case lead == "next":
		date.Readings = week(coming, 0)
	case (lead == "last" || lead == "past") && inThisWeek.Before(r.today):
		date.Readings = week(inThisWeek, 0, -1)
	case lead == "last" || lead == "past":
		date.Readings = week(inThisWeek, -1)
	case isToday && lead == "this":
		date.Readings, date.Also = week(r.today, 0), week(r.today, 1)
	case isToday:
		date.Readings = week(r.today, 0, 1)
	case r.past:
		date.Readings = week(coming, -1, 0)
	default:
		date.Readings = week(coming, 0)
	}
	if lead == "" && !inWeek && date.To == i+1 {
		date = r.inContext(date, int(n))
	}
	return date, true
}

// inContext reads a bare weekday by the dates before it. The Friday of "Monday through Friday"
// follows that Monday, and the Monday of "next week's meetings on Monday" is in that week.
func (r *dateReader) inContext(date Date, weekday int) Date {
	if len(r.found) == 0 {
		return date
	}
	first := func(from time.Time) time.Time { return from.AddDate(0, 0, (weekday+8-int(from.Weekday()))%7) }
	prefer := func(day time.Time) []time.Time {
		return append([]time.Time{day}, slices.DeleteFunc(date.Readings, day.Equal)...)
	}
	switch last := r.found[len(r.found)-1]; {
	case last.To+1 == date.From && r.Is(last.To, "through", "thru", "until", "till", "-", "–") && len(last.Readings) > 0:
		date.Also, date.Readings = date.Readings, nil
		for _, start := range last.Readings {
			date.Readings = append(date.Readings, first(start.AddDate(0, 0, 1)))
		}
	case last.To+1 == date.From && r.Is(last.To, "to") && len(last.Readings) > 0:
		// This may also move something to an earlier day.
		date.Readings = prefer(first(last.Readings[0].AddDate(0, 0, 1)))
	case !last.First.IsZero() && last.Last.Sub(last.First) <= 7*24*time.Hour && last.Allows(first(last.First)):
		date.Readings = prefer(first(last.First))
	}
	return date
}

// dayOfMonth reads "the 6th" and "the 6th of next month", but not "the 6th floor".
func (r *dateReader) dayOfMonth(i int) (Date, bool) {
	day, end, ordinal := r.dayAt(i)
	if day == 0 {
		return Date{}, false
	}
	inMonth := func(shift int) []time.Time {
		first := r.today.AddDate(0, shift, 1-r.today.Day())
		return realDay(first.Year(), int(first.Month()), day)
	}
	if shift, last, ok := r.shiftAt(end, "month"); ok && (ordinal || r.Is(end, "of")) {
		date := Date{Span: Span{i, last}, Readings: inMonth(shift)}
		if r.Is(last-2, "the") && day < r.today.Day() {
			date.Readings = slices.Concat(inMonth(1), date.Readings)
		}
		return date, true
	}
	next := r.At(end)
	standsAlone := next.Kind != Word || FunctionWords[next.Text] && next.Text != "of" || calendarWord(next.Text)
	introduced := r.Is(i-1, "on") || r.Is(i-1, "the") && r.Is(i-2, "on", "until", "till", "by", "from")
	if r.At(i).Kind == Digits {
		standsAlone = standsAlone || Common(next.Text) && (introduced || r.Is(i-1, "the")) && !r.Is(end, "of", "time", "place", "item", "option", "result")
	}
	if !ordinal || !standsAlone || r.At(i).Kind == Word && !introduced {
		return Date{}, false
	}
	date := Date{Span: Span{i, end}}
	switch gone := day < r.today.Day(); {
	case gone && r.past:
		date.Readings, date.Also = inMonth(0), inMonth(1)
	case gone:
		date.Readings, date.Also = inMonth(1), inMonth(0)
	case r.past:
		date.Readings, date.Also = inMonth(0), inMonth(-1)
	default:
		date.Readings = inMonth(0)
	}
	return date, true
}

// named reads "tomorrow", "the day after tomorrow", "this evening" and "now".
func (r *dateReader) named(i int) (Date, bool) {
	at, ahead := i, 0
	if r.Is(i, "day") && r.Is(i+1, "after", "before") {
		at, ahead = i+2, map[string]int{"after": 1, "before": -1}[r.At(i+1).Text]
	}
	days, ok := daysAhead[r.At(at).Text]
	_, partOfDay := dayParts[r.At(i+1).Text]
	switch {
	case ok:
		return Date{Span: Span{i, at + 1}, Readings: []time.Time{r.today.AddDate(0, 0, ahead+days)}}, true
	case r.Is(i, "this") && partOfDay:
		return Date{Span: Span{i, i + 1}, Readings: []time.Time{r.today}}, true
	case r.Reads(i, "last", "night"):
		return Date{Span: Span{i, i + 2}, Readings: []time.Time{r.today.AddDate(0, 0, -1)}, Incidental: true}, true
	}
	return Date{Span: Span{i, i + 1}, Readings: []time.Time{r.today}, Incidental: true},
		r.Is(i, "now", "currently", "current", "asap", "immediately", "latest")
}

// Later is the day that lies a quantity of days or months after day.
func Later(day time.Time, q Quantity, sign int) (time.Time, bool) {
	unit := Day
	if q.Unit.Dimension == Months {
		unit = units["month"]
	}
	if q.Unit.Dimension != unit.Dimension || !q.In(unit).IsInt() || q.In(unit).Num().BitLen() > 16 {
		return day, false
	}
	n := sign * int(q.In(unit).Num().Int64())
	if unit == Day {
		return day.AddDate(0, 0, n), true
	}
	return day.AddDate(0, n, 0), true
}

// counted reads "in 3 days", "two weeks ago", "a week from Friday" and "two days later".
func (r *dateReader) counted(i int) (Date, bool) {
	q, ok := r.quantityAt(i)
	if !ok || q.Incidental {
		return Date{}, false
	}
	date, sign, bases := Date{Span: q.Span}, 1, []time.Time{r.today}
	switch {
	case r.Is(q.To, "ago"):
		date.To, sign = q.To+1, -1
	case r.Is(q.To, "from", "after", "before"):
		base, ok := firstMatch(r.Skip(q.To+1, "the"), []func(int) (Date, bool){r.withMonth, r.weekday, r.named})
		// "Three nights from Friday" is a stay that begins on Friday.
		if !ok || r.Is(q.To-1, "night", "nights") || r.Is(i-1, "for") && r.Is(q.To, "from") && !r.Is(q.To+1, "now", "today") {
			return Date{}, false
		}
		if date.To, bases, date.Also = base.To, base.Readings, base.Readings; r.Is(q.To, "before") {
			sign = -1
		}
	case r.Is(q.To, "later") && len(r.found) > 0:
		date.To, bases = q.To+1, r.found[len(r.found)-1].Readings
	case !r.Is(i-1, "in"):
		return Date{}, false
	}
	for _, base := range bases {
		day, ok := Later(base, q, sign)
		if !ok {
			return Date{}, false
		}
		date.Readings = append(date.Readings, day)
	}
	date.Unknown = len(bases) == 0
	return date, true
}

// period reads "next week", "this weekend", "last quarter" and "the past 3 days".
func (r *dateReader) period(i int) (Date, bool) {
	shift, ok := shifts[r.At(i).Text]
	if !ok || r.Is(i, "the") && !r.Is(i+1, "weekend") && !r.Is(i-1, "of") {
		return Date{}, false
	}
	date := Date{Span: Span{i, i + 2}}
	inMonths := func(length int) {
		date.First = r.today.AddDate(0, shift*length-(int(r.today.Month())-1)%length, 1-r.today.Day())
		date.Last = date.First.AddDate(0, length, -1)
	}
	switch r.At(i + 1).Text {
	case "week":
		date.First = r.monday().AddDate(0, 0, 7*shift)
		date.Last, date.Also = date.First.AddDate(0, 0, 6), []time.Time{date.First.AddDate(0, 0, -1)}
	case "weekend":
		if r.Is(i, "coming") {
			shift = 0
		}
		date.First = r.monday().AddDate(0, 0, 7*shift+5)
		date.Last, date.Also = date.First.AddDate(0, 0, 1), []time.Time{date.First.AddDate(0, 0, -1)}
		if shift == 1 {
			date.Also = append(date.Also, date.First.AddDate(0, 0, -7), date.First.AddDate(0, 0, -6))
		}
	case "month":
		inMonths(1)
	case "quarter":
		inMonths(3)
	case "year":
		inMonths(12)
	default:
		q, isQuantity := r.quantityAt(i + 1)
		if !isQuantity || shift == 0 {
			return Date{}, false
		}
		other, ok := Later(r.today, q, shift)
		date.To, date.First, date.Last = q.To, r.today, other
		if shift < 0 {
			date.First, date.Last = other, r.today
		}
		return date, ok
	}
	// "The last month" may also be the 30 days up to today.
	if q, ok := r.impliedAt(i); ok && shift != 0 && (r.Is(i-1, "the") || r.Is(i, "past")) {
		other, _ := Later(r.today, q, shift)
		date.Also = append(date.Also, r.today, other, other.AddDate(0, 0, -shift))
	}
	return date, true
}

var occasions = NewSet(`christmas xmas easter thanksgiving halloween valentine ramadan eid diwali hanukkah passover
	eve summer winter autumn spring eod eow eom ytd weekday weekdays`)

// vague reads a month or a year that stands alone, and phrases that name a day in a way that is not known here.
func (r *dateReader) vague(i int) (Date, bool) {
	date := Date{Span: Span{i, i + 1}}
	if month, ok := months[r.At(i).Text]; ok && (r.At(i).Capital && !r.At(i).First || r.Is(i-1, "in", "of", "during")) {
		year, end := r.yearAt(i + 1)
		if year == 0 {
			date.Unknown = r.today.IsZero()
			if year = r.today.Year(); time.Month(month) < r.today.Month() && !r.past {
				year++
			} else if time.Month(month) > r.today.Month() && r.past {
				year--
			}
		}
		date.To, date.First = end, realDay(year, int(month), 1)[0]
		date.Last = date.First.AddDate(0, 1, -1)
		return date, true
	}
	if year, _ := r.yearAt(i); year != 0 && r.At(i).Kind == Digits {
		date.First, date.Last, date.Incidental = realDay(year, 1, 1)[0], realDay(year, 12, 31)[0], true
		return date, true
	}
	date.Unknown = true
	return date, occasions[r.At(i).Text] || r.Is(i, "q") && r.Is(i+1, "1", "2", "3", "4") ||
		r.Is(i, "day", "week") && (r.Is(i-1, "next", "same", "following", "previous", "labor", "memorial", "independence", "year", "business") || r.Is(i+1, "after", "before"))
}
