package view

import (
	"cmp"
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/metrics"
)

// Board is the results of one run, ranked.
type Board struct {
	Results []metrics.Result
	Link    Linker
}

func targetOf(result metrics.Result) Target {
	return Target{Model: result.Model, Policy: result.Policy}
}

// place is the rank of a row. Equal right rates share one, and an absent rate has none.
func (b Board) place(row int) string {
	if b.Results[row].Right == nil {
		return Absent
	}
	value := b.Results[row].Right.Value()
	return Count(1 + slices.IndexFunc(b.Results, func(r metrics.Result) bool { return r.Right.Value() == value }))
}

// BestPolicies keeps the first row of each model.
func (b Board) BestPolicies() Board {
	best := Board{Link: b.Link}
	for _, result := range b.Results {
		if !slices.ContainsFunc(best.Results, func(r metrics.Result) bool { return r.Model == result.Model }) {
			best.Results = append(best.Results, result)
		}
	}
	return best
}

// Failing is one field under one model and policy.
type Failing struct {
	Target
	metrics.CallRates
}

// ownFailures leaves out the recorded calls of replay cases.
func (f Failing) ownFailures() int {
	if f.Validity == nil {
		return 0
	}
	return f.Validity.N - f.Validity.K
}

// WorstFields ranks fields by their failed calls. Calls that named no tool have
// no fields, so their row competes too.
func (b Board) WorstFields(limit int) []Failing {
	var rows []Failing
	for _, result := range b.Results {
		add := func(tool, field string, rates metrics.CallRates) {
			if rates.Failures() > 0 {
				rows = append(rows, Failing{Target{Model: result.Model, Policy: result.Policy, Tool: tool, Field: field}, rates})
			}
		}
		for _, field := range result.Fields {
			add(field.Tool, field.Field, field.CallRates)
		}
		for _, tool := range result.Tools {
			if tool.Tool == chat.UnknownTool {
				add(tool.Tool, "", tool.CallRates)
			}
		}
	}
	slices.SortStableFunc(rows, func(a, b Failing) int { return cmp.Compare(b.Failures(), a.Failures()) })
	return rows[:min(limit, len(rows))]
}
