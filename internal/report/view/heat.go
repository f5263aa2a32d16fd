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
}

// heatRows lists every tool that any result has, each followed by its fields.
func (b Board) heatRows() []heatRow {
	rows := map[[2]string]heatRow{}
	for column, result := range b.Results {
		add := func(tool, field string, rates metrics.CallRates) {
			key := [2]string{tool, field}
			if rows[key].rates == nil {
				rows[key] = heatRow{tool, field, make([]metrics.CallRates, len(b.Results))}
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
	return slices.SortedFunc(maps.Values(rows), func(a, b heatRow) int {
		return cmp.Or(cmp.Compare(a.tool, b.tool), cmp.Compare(a.field, b.field))
	})
}

const heatLevels = 5

// heat is 0 for a perfect rate and heatLevels for the worst, whichever way the measure runs.
func heat(rate *metrics.Rate, measure Measure) string {
	if rate == nil {
		return "none"
	}
	bad := rate.N - rate.K
	if measure.LowerIsBetter {
		bad = rate.K
	}
	return strconv.Itoa(int(math.Ceil(float64(bad*heatLevels) / float64(rate.N))))
}
