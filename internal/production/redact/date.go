package redact

import (
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// dateLayouts are the ways in which people write a date. DAY stands for "23rd".
var dateLayouts = []string{
	"2006-01-02", "2006/01/02", "20060102", "01/02/2006", "02/01/2006", "1/2/2006", "2/1/2006",
	"02.01.2006", "2.1.2006", "01-02-2006", "02-01-2006", "01/02/06", "02/01/06",
	"January 2, 2006", "January 2 2006", "2 January 2006", "Jan 2, 2006", "Jan 2 2006", "2 Jan 2006",
	"January DAY, 2006", "January DAY 2006", "DAY January 2006", "DAY of January 2006", "DAY of January, 2006",
	"Jan DAY, 2006", "Jan DAY 2006", "DAY Jan 2006",
}

var (
	ordinalSuffix = regexp.MustCompile(`(\d)(?:st|nd|rd|th)(?: of)?\b`)
	timeOfDay     = regexp.MustCompile(`[T ]\d\d:\d\d.*$`)
)

// maskDate replaces a date of birth with another real date, in every layout.
// It reports false for a value that is no date.
func (s *Scope) maskDate(v *view, start, end int) (isDate bool) {
	value := timeOfDay.ReplaceAllString(v.text[start:end], "")
	var standIn time.Time
	for _, layout := range dateLayouts {
		date, err := time.Parse(layout, ordinalSuffix.ReplaceAllString(value, "$1"))
		if err != nil {
			continue
		}
		if isDate {
			// 04/05/1990 has a second reading, and so has its stand-in.
			s.rememberDate(date, time.Date(standIn.Year(), time.Month(standIn.Day()), int(standIn.Month()), 0, 0, 0, 0, time.UTC))
			continue
		}
		isDate = true
		standIn, _ = time.Parse(time.DateOnly, s.dates.get(date.Format(time.DateOnly), func(n int) string { return standInDate(date, n) }))
		s.rememberDate(date, standIn)
		s.remember(value, knownWord{standIn: standIn.Format(layout)})
	}
	if isDate {
		v.replace(start, start+len(value), s.known[lower(value)].standIn)
	}
	return isDate
}

// standInDate is a date whose day could be read as a month only if the real one's could.
func standInDate(date time.Time, n int) string {
	day := 1 + n*5%12
	if date.Day() > 12 {
		day = 13 + n*5%16
	}
	return time.Date(1970+n*7%30, time.Month(1+n*7%12), day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

func (s *Scope) rememberDate(date, standIn time.Time) {
	spell := func(date time.Time, layout string) string {
		return strings.Replace(date.Format(layout), "DAY", humanize.Ordinal(date.Day()), 1)
	}
	for _, layout := range dateLayouts {
		s.remember(spell(date, layout), knownWord{standIn: spell(standIn, layout), verbatim: true})
	}
}
