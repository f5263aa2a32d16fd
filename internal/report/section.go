package report

import (
	"fmt"
	"slices"
	"strings"

	"toolmend/internal/metrics"
	"toolmend/internal/report/view"
)

// maxItem is how many characters are shown of a text that may quote a whole reply.
const maxItem = 400

// section is one part of a report for people. All its text is plain, and may be a user's.
type section struct {
	title string
	// items come before the table, and notes after it.
	items []string
	table table
	notes []string
}

func (s section) isEmpty() bool { return len(s.items)+len(s.table.rows)+len(s.notes) == 0 }

func withoutEmpty(sections ...section) []section { return slices.DeleteFunc(sections, section.isEmpty) }

// cell is a figure, and below it an optional second line.
type cell struct{ top, below string }

type table struct {
	header []cell
	rows   [][]cell
}

func cells(texts ...string) []cell {
	row := make([]cell, len(texts))
	for i, text := range texts {
		row[i].top = text
	}
	return row
}

func rateCell(rate *metrics.Rate) cell {
	if rate == nil {
		return cell{top: view.Absent}
	}
	return cell{
		fmt.Sprintf("%s %.0f–%.0f", view.Percent(rate.Value()), rate.Low*100, rate.High*100),
		fmt.Sprintf("%d/%d", rate.K, rate.N),
	}
}

// shortRate is a rate and its count on one line.
func shortRate(rate *metrics.Rate) string {
	if rate == nil {
		return view.Absent
	}
	return fmt.Sprintf("%s (%d/%d)", view.Percent(rate.Value()), rate.K, rate.N)
}

// joinNonEmpty leaves out the empty parts.
func joinNonEmpty(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// listFirst names the first few of a list, and counts the rest.
func listFirst[T any](list []T, limit int, name func(T) string) string {
	var names []string
	for _, item := range list[:min(limit, len(list))] {
		names = append(names, name(item))
	}
	if more := len(list) - len(names); more > 0 {
		return strings.Join(names, ", ") + " and " + view.Count(more) + " more"
	}
	return strings.Join(names, ", ")
}
