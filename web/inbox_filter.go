package web

import (
	"strings"
	"time"

	"toolmend/internal/loop"
	"toolmend/internal/production/capture"
	"toolmend/internal/report/view"
	"toolmend/internal/store"
)

// inboxFilterKeys select steps. They travel from Production to the inbox, and on to a group.
var inboxFilterKeys = []string{"model", "days", "day", "tool", "field", "with", "outcome"}

// The values of the filter "with".
const (
	withIssues = "issues"
	withDoubts = "doubts"
)

// knownOutcome stands for every outcome but "no retry seen", as in correction success.
const knownOutcome = "known"

// periodStart is a time on the first of the last so many days.
func periodStart(query params) (time.Time, error) {
	const mostDays = 36_500
	days, err := query.number("days", mostDays, mostDays)
	return time.Now().UTC().AddDate(0, 0, 1-days), err
}

func captureFilter(query params) (filter store.CaptureFilter, err error) {
	with, err := oneOf(query, "with", []string{withIssues, withDoubts})
	if err != nil {
		return filter, err
	}
	filter = store.CaptureFilter{
		Model: query.get("model"), Outcome: loop.Outcome(query.get("outcome")), Tool: query.get("tool"), Field: query.get("field"),
		Issues: with == withIssues, Doubts: with == withDoubts,
	}
	if filter.Outcome == knownOutcome {
		filter.Outcome, filter.NotOutcome = "", capture.NoRetrySeen
	}
	if day := query.get("day"); day != "" {
		if filter.From, err = time.Parse(time.DateOnly, day); err != nil {
			return filter, badRequest("day must be like 2026-10-05, not %.40q", day)
		}
		filter.To = filter.From
		return filter, nil
	}
	filter.From, err = periodStart(query)
	return filter, err
}

// describeFilter words a filter, as in "Failures of book.minutes, from qwen3:8b, today". It is "" without one.
func describeFilter(query params) string {
	if len(query.only(inboxFilterKeys...)) == 0 {
		return ""
	}
	parts := []string{map[string]string{withIssues: "Failures", withDoubts: "Doubts", "": "Failures and doubts"}[query.get("with")]}
	if place := strings.Trim(query.get("tool")+"."+query.get("field"), "."); place != "" {
		parts[0] += " of " + view.Clip(place, 120)
	}
	for _, part := range [][2]string{
		{"from ", query.get("model")}, {"on ", query.get("day")}, {"with the outcome ", view.Words(query.get("outcome"))},
	} {
		if part[1] != "" {
			parts = append(parts, part[0]+view.Clip(part[1], 80))
		}
	}
	if days := query.get("days"); days == "1" && query.get("day") == "" {
		parts = append(parts, "today")
	} else if days != "" && query.get("day") == "" {
		parts = append(parts, "in the last "+days+" days")
	}
	return strings.Join(parts, ", ")
}
