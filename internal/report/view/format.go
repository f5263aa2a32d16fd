package view

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"toolmend/internal/metrics"
	"toolmend/internal/text/terminal"
)

// Absent stands where there is no figure.
const Absent = "–"

// Percent writes a share in whole percent. Only none is 0%, and only all is 100%.
func Percent(share float64) string {
	rounded := math.Round(share * 100)
	switch {
	case math.IsNaN(share):
		return Absent
	case rounded == 0 && share > 0:
		return "<1%"
	case rounded == 100 && share < 1:
		return ">99%"
	}
	return strconv.Itoa(int(rounded)) + "%"
}

// Points writes a difference of shares in percentage points, with its sign.
func Points(difference float64) string {
	if text := fmt.Sprintf("%+.1f", difference*100); text[1:] != "0.0" {
		return text
	}
	return "0.0"
}

// Count writes a whole number with its thousands marked.
func Count(n int) string { return humanize.Comma(int64(n)) }

// Rounded is Count for a mean.
func Rounded(value float64) string { return Count(int(math.Round(value))) }

// Plural writes a count and its noun, which takes an s.
func Plural(n int, noun string) string {
	if n != 1 && strings.HasSuffix(noun, "s") {
		noun += "es"
	} else if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Duration writes milliseconds in the unit that suits them.
func Duration(ms float64) string {
	if ms < 999.5 {
		return fmt.Sprintf("%.0f ms", ms)
	}
	return fmt.Sprintf("%.1f s", ms/1000)
}

// Moment writes a time in UTC, so that everyone in a team reads the same one.
func Moment(t time.Time) string { return t.UTC().Format("2 Jan 2006 15:04 UTC") }

// Words turns a key such as no_call into words.
func Words[S ~string](key S) string { return strings.ReplaceAll(string(key), "_", " ") }

// Clip shortens text to one line of at most limit characters.
func Clip(text string, limit int) string {
	for i := range text {
		if limit--; limit < 0 {
			text = text[:i] + "…"
			break
		}
	}
	return terminal.Line(text)
}

// Few reports whether a rate rests on so little that it should look uncertain.
func Few(rate *metrics.Rate) bool { return rate != nil && (rate.N < 15 || rate.High-rate.Low > 0.45) }

func bounds(rate *metrics.Rate) string {
	return strconv.Itoa(int(math.RoundToEven(rate.Low*100))) + "–" + strconv.Itoa(int(math.RoundToEven(rate.High*100)))
}

func fraction(rate *metrics.Rate) string { return strconv.Itoa(rate.K) + "/" + strconv.Itoa(rate.N) }

// Describe spells a rate out, for tooltips and screen readers.
func Describe(rate *metrics.Rate) string {
	if rate == nil {
		return "Nothing was counted"
	}
	text := Percent(rate.Value()) + ": " + strconv.Itoa(rate.K) + " of " + strconv.Itoa(rate.N) + ", 95% interval " + bounds(rate) + "%"
	if Few(rate) {
		text += ", small sample"
	}
	return text
}

// Length is a share as an SVG length, which lets bars do without inline styles.
func Length(share float64) string { return strconv.FormatFloat(share*100, 'f', 1, 64) + "%" }

func mean(value *float64, format func(float64) string) string {
	if value == nil {
		return Absent
	}
	return format(*value)
}

// TokensPerTrial writes a result's mean tokens, or a dash.
func TokensPerTrial(r metrics.Result) string { return mean(r.TokensPerTrial, Rounded) }

// RetriesPerTrial writes a result's mean retries, or a dash.
func RetriesPerTrial(r metrics.Result) string {
	return mean(r.RetriesPerTrial, func(v float64) string { return strconv.FormatFloat(v, 'f', 2, 64) })
}

// LatencyPerTrial writes a result's mean latency, or a dash.
func LatencyPerTrial(r metrics.Result) string { return mean(r.LatencyMSPerTrial, Duration) }
