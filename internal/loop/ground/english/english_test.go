package english_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"toolmend/internal/loop/ground/english"
	"toolmend/internal/proptest"
)

// now is a Tuesday.
var now = time.Date(2026, 3, 10, 9, 30, 0, 0, time.UTC)

func TestDates(t *testing.T) {
	for text, want := range map[string]string{
		"later today":                    "03-10",
		"the day after tomorrow":         "03-12",
		"on Friday":                      "03-13",
		"this Tuesday":                   "03-10",
		"next Friday":                    "03-13 or 03-20",
		"next Monday":                    "03-16",
		"Friday next week":               "03-20",
		"next week on Wednesday":         "03-18",
		"last Friday":                    "03-06",
		"what did I have on Monday":      "03-09 or 03-16",
		"on the 6th":                     "04-06",
		"the 14th of this month":         "03-14",
		"the twenty-first of next month": "04-21",
		"Thursday 19 March":              "03-19",
		"March the 12th, 2026":           "03-12",
		"from 12 to 14 March":            "03-12, 03-14",
		"March 12-14":                    "03-12, 03-14",
		"2026-04-05":                     "04-05",
		"on 4/5/2026":                    "04-05 or 05-04",
		"on 25/12":                       "12-25",
		"in three days":                  "03-13",
		"two weeks ago":                  "02-24",
		"a week from Friday":             "03-20",
		"next week":                      "03-16 to 03-22",
		"this weekend":                   "03-14 to 03-15",
		"the past 3 days":                "03-07 to 03-10",
		"in May":                         "05-01 to 05-31",
		"April 31st":                     "none",
		"at Christmas":                   "unknown",
		"the 6th floor":                  "",
		"I may need 2":                   "",
		"we sat in the sun":              "",
		"add 1/2 a cup":                  "",
	} {
		var got []string
		for _, date := range english.Split(text).Dates(now) {
			var days []string
			for _, day := range date.Readings {
				days = append(days, day.Format("01-02"))
			}
			switch {
			case date.Unknown:
				days = []string{"unknown"}
			case !date.First.IsZero():
				days = []string{date.First.Format("01-02") + " to " + date.Last.Format("01-02")}
			case days == nil:
				days = []string{"none"}
			}
			got = append(got, strings.Join(days, " or "))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestTimes(t *testing.T) {
	for text, want := range map[string]string{
		"at 3pm":                           "15:00",
		"3:15 p.m.":                        "15:15",
		"12 am":                            "00:00",
		"09:30":                            "09:30",
		"9:30":                             "09:30 or 21:30",
		"dinner at 8":                      "20:00 or 08:00",
		"half past 12 in the afternoon":    "12:30",
		"a quarter to five in the morning": "04:45",
		"ten past six pm":                  "18:10",
		"six thirty in the evening":        "18:30",
		"evening 7 o'clock":                "19:00",
		"8 in the night":                   "20:00",
		"noon":                             "12:00",
		"in 45 minutes":                    "10:15",
		"from 3 to 4 pm":                   "15:00 or 03:00, 16:00",
		"at 5 Mill Lane":                   "",
		"a 2 night stay":                   "",
		"for 3 people":                     "",
	} {
		var got []string
		for _, moment := range english.Split(text).Times(now, nil, false) {
			var clocks []string
			for _, reading := range moment.Readings {
				clocks = append(clocks, time.Time{}.Add(reading).Format("15:04"))
			}
			if clocks != nil {
				got = append(got, strings.Join(clocks, " or "))
			}
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestQuantities(t *testing.T) {
	for text, want := range map[string]string{
		"$1,200.50":                            "2401/2",
		"one hundred and nineteen":             "119",
		"twenty-one thousand":                  "21000",
		"1.5 million":                          "1500000",
		"5,10 and 15":                          "5 10 15",
		"from -2 to 3":                         "-2 3",
		"pages 2-3":                            "2 3",
		"010":                                  "10",
		"8.5e-3":                               "17/2000",
		"9007199254740993":                     "9007199254740993",
		"a quarter of an hour":                 "1/4",
		"two and a half hours":                 "5/2",
		"1 hour 30 minutes":                    "3/2",
		"nine dollars and fifty cents":         "19/2",
		"a one-way ticket, a good one, ORD-12": "",
	} {
		var got []string
		for _, q := range english.Split(text).Quantities() {
			if !q.Incidental {
				got = append(got, q.Value.RatString())
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

// Any day and time that is written out in a usual way is read back as itself.
func TestWrittenMomentsAreReadBack(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		moment := now.Add(time.Duration(rapid.IntRange(0, 200*24*60).Draw(t, "minutes")) * time.Minute)
		layout := rapid.SampledFrom([]string{"Monday 2 January", "Jan 2", "January 2, 2006", "2006-01-02", "2 Jan 2006"}).Draw(t, "day") + " at " +
			rapid.SampledFrom([]string{"3:04pm", "3:04 PM", "03:04 pm"}).Draw(t, "time")
		text := english.Split(fmt.Sprintf("Book it for %s, please.", moment.Format(layout)))
		dates := text.Dates(now)
		times := text.Times(now, dates, false)
		if len(dates) != 1 || len(dates[0].Readings) != 1 || len(times) != 1 || len(times[0].Readings) != 1 || !dates[0].Readings[0].Add(times[0].Readings[0]).Equal(moment) {
			t.Fatalf("%q gave %v and %v", text.Raw, dates, times)
		}
	})
}

// Whatever the text, each phrase that is found can be quoted from it.
func TestSpansLieInTheText(t *testing.T) {
	pieces := strings.Fields(`the 6th of March next week Friday in a an half past to 12 3:30 pm at night $ - / . , ' " UTC + time and hour ago from now 2026 é 東 e k`)
	proptest.Check(t, func(t *rapid.T) {
		text := english.Split(strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), rapid.SampledFrom([]string{" ", ""}).Draw(t, "gap")))
		clock := rapid.SampledFrom([]time.Time{now, {}}).Draw(t, "now")
		dates := text.Dates(clock)
		var spans []english.Span
		for _, date := range dates {
			spans = append(spans, date.Span)
		}
		for _, moment := range text.Times(clock, dates, true) {
			spans = append(spans, moment.Span)
		}
		for _, q := range text.Quantities() {
			spans = append(spans, q.Span)
		}
		for _, span := range spans {
			if span.From < 0 || span.From >= span.To || span.To > len(text.Tokens) {
				t.Fatalf("%q has %d tokens, and a span %v", text.Raw, len(text.Tokens), span)
			}
		}
	})
}
