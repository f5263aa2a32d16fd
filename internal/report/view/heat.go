package view

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	"toolmend/internal/metrics"
)

// heatRow is a tool, or one of its fields, with its rates in each result.
type heatRow struct {
	tool, field string
	rates       []metrics.CallRates
	// toolFailures and failures order the rows.
	toolFailures, failures int
}

// heatRows lists every tool that any result has, each followed by its fields, the worst first.
func (b Board) heatRows(measure metrics.Measure) []heatRow {
	rows := map[[2]string]heatRow{}
	for column, result := range b.Results {
		add := func(tool, field string, rates metrics.CallRates) {
			key := [2]string{tool, field}
			if rows[key].rates == nil {
				rows[key] = heatRow{tool: tool, field: field, rates: make([]metrics.CallRates, len(b.Results))}
			}
			rows[key].rates[column] = rates
		}
		for _, field := range result.Fields {
			add(field.Tool, field.Field, field.CallRates)
		}
		for _, tool := range result.Tools {
			add(tool.Tool, "", tool.CallRates)
		}
	}
	failures := func(tool, field string) (n int) {
		for _, rates := range rows[[2]string{tool, field}].rates {
			if rate := measure.InCallRates(rates); rate != nil {
				n += measure.Failures(metrics.Count{K: rate.K, N: rate.N})
			}
		}
		return n
	}
	for key, row := range rows {
		row.toolFailures, row.failures = failures(row.tool, ""), failures(row.tool, row.field)
		if row.field == "" {
			row.failures = math.MaxInt
		} else if !slices.ContainsFunc(row.rates, func(rates metrics.CallRates) bool { return measure.InCallRates(rates) != nil }) {
			row.failures = -1
		}
		rows[key] = row
	}
	return slices.SortedFunc(maps.Values(rows), func(a, b heatRow) int {
		return cmp.Or(b.toolFailures-a.toolFailures, cmp.Compare(a.tool, b.tool), cmp.Compare(b.failures, a.failures), cmp.Compare(a.field, b.field))
	})
}

const heatLevels = 5

// heat is 0 for a perfect rate and heatLevels for the worst, whichever way the measure runs.
func heat(rate *metrics.Rate, measure metrics.Measure) string {
	if rate == nil {
		return "none"
	}
	bad := measure.Failures(metrics.Count{K: rate.K, N: rate.N})
	return strconv.Itoa(int(math.Ceil(float64(bad*heatLevels) / float64(rate.N))))
}
