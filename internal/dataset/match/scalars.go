package match

import (
	"cmp"
	"encoding/json"
	"math/big"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

func (c comparer) sameText(want, got string) bool {
	if want == got {
		return true
	}
	// Instants come first, since a loose comparison would drop an offset's sign.
	if wantTime, ok := Instant(want, c.zone); ok {
		if gotTime, ok := Instant(got, c.zone); ok {
			return wantTime.Equal(gotTime)
		}
	}
	return c.normalize(want) == c.normalize(got)
}

func (c comparer) normalize(text string) string {
	if c.loose {
		return Loosen(text)
	}
	return norm.NFC.String(text)
}

// Loosen drops case, spaces and punctuation from text.
func Loosen(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.IsPunct(r) || r == '^' {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFC.String(text)))
}

// unknownZone has an offset of one second, which no real date-time carries.
var unknownZone = time.FixedZone("", 1)

// Instant reads an ISO 8601 date-time. Zone serves one without an offset, and may be nil.
func Instant(text string, zone *time.Location) (time.Time, bool) {
	const dateLength = len(time.DateOnly)
	if len(text) <= dateLength || text[4] != '-' {
		return time.Time{}, false
	}
	if text = strings.ToUpper(text); len(text) > dateLength && text[dateLength] == ' ' {
		text = text[:dateLength] + "T" + text[dateLength+1:]
	}
	return parseTime(text, zone, time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04")
}

func parseTime(text string, zone *time.Location, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if at, err := time.ParseInLocation(layout, text, cmp.Or(zone, unknownZone)); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

// order compares two numbers, date-times, dates or times of day. Beside a date,
// a date-time counts as its day. It reports false for any other pair.
func (c comparer) order(a, b any) (int, bool) {
	if x, ok := number(a); ok {
		y, ok := number(b)
		if !ok {
			return 0, false
		}
		return x.Cmp(y), true
	}
	first, _ := a.(string)
	second, _ := b.(string)
	for _, read := range []func(string, *time.Location) (time.Time, bool){Instant, day, timeOfDay} {
		x, firstOK := read(first, c.zone)
		if y, secondOK := read(second, c.zone); firstOK && secondOK {
			return x.Compare(y), true
		}
	}
	return 0, false
}

func number(value any) (*big.Float, bool) {
	const bits = 512
	digits, _ := value.(json.Number)
	parsed, _, err := big.ParseFloat(string(digits), 10, bits, big.ToNearestEven)
	return parsed, err == nil
}

func day(text string, zone *time.Location) (time.Time, bool) {
	if at, ok := Instant(text, zone); ok {
		text = at.In(cmp.Or(zone, at.Location())).Format(time.DateOnly)
	}
	return parseTime(text, time.UTC, time.DateOnly)
}

func timeOfDay(text string, _ *time.Location) (time.Time, bool) {
	return parseTime(text, time.UTC, time.TimeOnly, "15:04")
}
