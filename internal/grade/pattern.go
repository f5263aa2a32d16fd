package grade

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"toolmend/internal/contract"
	"toolmend/internal/dataset/match"
	"toolmend/internal/jsonval"
)

// Pattern is a known way for a value to be wrong, which suggests a fix.
type Pattern string

// The patterns, in the order that they are tried.
const (
	// PatternSwapped is the value that another field should have.
	PatternSwapped Pattern = "swapped"
	// PatternSpelling differs only in case, spaces or punctuation.
	PatternSpelling Pattern = "spelling"
	// PatternDays is a date that is off by up to a week, and PatternYear one in another year.
	PatternDays Pattern = "days"
	PatternYear Pattern = "year"
	// PatternHours is a time that is off by whole hours, as in another zone.
	PatternHours Pattern = "hours"
	// PatternFactor is a number in another unit, such as dollars for cents.
	PatternFactor Pattern = "factor"
	PatternSign   Pattern = "sign"
	// PatternDefault is the schema's default.
	PatternDefault Pattern = "default"
	// PatternDescription is copied from the field's or the tool's description.
	PatternDescription Pattern = "description"
)

// wrongValue is a difference, with what its pattern is found from.
type wrongValue struct {
	match.Difference
	// others are all the differences of the same call.
	others []match.Difference
	tool   *contract.Tool
	zone   *time.Location
}

func (w wrongValue) schema(field string) *contract.Node {
	if w.tool == nil {
		return nil
	}
	return w.tool.Schema().Field(field)
}

func (w wrongValue) pattern() (Pattern, string) {
	expected, _ := match.Example(w.Expected, w.schema(w.Field))
	if other := w.swappedWith(); other != "" {
		return PatternSwapped, "swapped with " + other
	}
	if pattern, words := textPattern(expected, w.Actual, w.zone); pattern != "" {
		return pattern, words
	}
	if pattern, words := numberPattern(expected, w.Actual); pattern != "" {
		return pattern, words
	}
	if fallback, ok := w.schema(w.Field).Keyword("default"); ok && jsonval.Equal(fallback, w.Actual) {
		return PatternDefault, "the default"
	}
	if w.isInDescription() {
		return PatternDescription, "a word of the description"
	}
	return "", ""
}

// swappedWith names another wrong field whose expected value this one holds.
func (w wrongValue) swappedWith() string {
	if _, isFlag := w.Actual.(bool); isFlag {
		return "" // Any two wrong flags would look swapped.
	}
	for _, other := range w.others {
		moved := map[string]any{"value": w.Actual}
		if other.Field != w.Field && other.Kind != match.Extra &&
			(match.Arguments{Sent: moved, Filled: moved, Zone: w.zone}).Matches(map[string]any{"value": other.Expected}) {
			return other.Field
		}
	}
	return ""
}

func textPattern(expected, actual any, zone *time.Location) (Pattern, string) {
	want, wantsText := expected.(string)
	got, isText := actual.(string)
	if !wantsText || !isText {
		return "", ""
	}
	wantTime, wantLayout := readTime(want, zone)
	if gotTime, gotLayout := readTime(got, zone); wantLayout != "" && wantLayout == gotLayout {
		return timePattern(wantTime, gotTime)
	}
	if match.Loosen(want) == match.Loosen(got) {
		return PatternSpelling, "only its case or punctuation differs"
	}
	return "", ""
}

// readTime reads a date-time, a date or a time of day, and says which it was.
func readTime(text string, zone *time.Location) (at time.Time, layout string) {
	if at, ok := match.Instant(text, zone); ok {
		return at, time.RFC3339
	}
	for _, layout := range []string{time.DateOnly, time.TimeOnly, "15:04"} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, layout
		}
	}
	return time.Time{}, ""
}

func timePattern(want, got time.Time) (Pattern, string) {
	const day = 24 * time.Hour
	sameDay := func(a, b time.Time) bool { return a.Month() == b.Month() && a.Day() == b.Day() }
	switch gap := got.Sub(want).Abs(); {
	case want.Year() != got.Year() && sameDay(want, got):
		return PatternYear, "another year"
	case gap == day:
		return PatternDays, "off by a day"
	case gap%day == 0 && gap <= 7*day:
		return PatternDays, fmt.Sprintf("off by %d days", gap/day)
	case gap == time.Hour:
		return PatternHours, "off by an hour"
	case gap%time.Hour == 0 && gap < day:
		return PatternHours, fmt.Sprintf("off by %d hours", gap/time.Hour)
	default:
		return "", ""
	}
}

// unitFactors are the ratios between common units of money, size and time.
var unitFactors = []float64{10, 24, 60, 100, 1000, 1024, 3600, 1e6}

func numberPattern(expected, actual any) (Pattern, string) {
	read := func(value any) float64 {
		digits, _ := value.(json.Number)
		number, _ := digits.Float64()
		return number
	}
	// The ratio is near nothing if either value is zero or not a number.
	ratio := read(actual) / read(expected)
	near := func(a, b float64) bool { return math.Abs(a/b-1) < 1e-9 }
	if near(ratio, -1) {
		return PatternSign, "the opposite sign"
	}
	for _, factor := range unitFactors {
		if near(ratio, factor) {
			return PatternFactor, fmt.Sprintf("%.0f times too large", factor)
		} else if near(ratio, 1/factor) {
			return PatternFactor, fmt.Sprintf("%.0f times too small", factor)
		}
	}
	return "", ""
}

// isInDescription reports whether the value stands, as whole words, in a
// description. An enum's member does not count, as descriptions often list them all.
func (w wrongValue) isInDescription() bool {
	node := w.schema(w.Field)
	text, isText := w.Actual.(string)
	if digits, isNumber := w.Actual.(json.Number); isNumber {
		text = string(digits)
	} else if !isText || slices.Contains(node.Enum(), w.Actual) {
		return false
	}
	words := func(text string) string {
		return " " + strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }), " ") + " "
	}
	keyword, _ := node.Keyword("description")
	description, _ := keyword.(string)
	if w.tool != nil {
		description += " " + w.tool.Description
	}
	return match.Loosen(text) != "" && strings.Contains(words(description), words(text))
}
